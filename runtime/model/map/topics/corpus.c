#include "runtime/model/map/topics/corpus.h"

#include "runtime/base/special.h"

#include <math.h>

enum { TABULATED = 256 }; /* log factorials */

const double *cof_corpus_row(const cof_corpus *corpus, long node_index, long n)
{
    const cof_node node = cof_node_of(corpus->model, corpus->data->coding, node_index);
    const double *values = cof_node_block(&node, corpus->data)->values;
    return values ? values + n * node.D : NULL;
}

static long count_cells(const cof_corpus *corpus, long node_index)
{
    const long D = corpus->first_word[node_index + 1] - corpus->first_word[node_index];
    const double *y = cof_corpus_row(corpus, node_index, 0);
    long cells = 0;
    for (long i = 0; y && i < corpus->data->rows * D; i++) cells += y[i] > 0;
    return cells;
}

static void add_cells(cof_corpus *corpus, long node_index, long n, const double *log_factorial)
{
    const long first = corpus->first_word[node_index],
               D = corpus->first_word[node_index + 1] - first;
    const double *y = cof_corpus_row(corpus, node_index, n);
    long gaps = 0;
    double total = 0;
    for (long d = 0; y && d < D; d++) {
        gaps += isnan(y[d]) != 0;
        if (!(y[d] > 0)) continue;
        const long cell = corpus->first_cell[n + 1]++;
        corpus->word[cell] = (int32_t)(first + d);
        total += corpus->count[cell] = y[d];
        corpus->constant[n] -=
            y[d] < TABULATED ? log_factorial[(long)y[d]] : cof_log_gamma(y[d] + 1);
    }
    corpus->length[n] += total;
    corpus->constant[n] += cof_log_gamma(total + 1);
    corpus->has_gaps[n] |= gaps > 0 && gaps < D;
}

cof_status cof_corpus_of(cof_arena *arena, const cof_model *model, const cof_data *data,
                         cof_corpus *corpus)
{
    const long N = data->rows, S = model->node_count;
    *corpus = (cof_corpus){.model = model,
                           .data = data,
                           .first_word = COF_NEW(arena, long, S + 1),
                           .first_cell = COF_NEW(arena, long, N + 1),
                           .length = cof_doubles(arena, N),
                           .constant = cof_doubles(arena, N),
                           .has_gaps = COF_NEW(arena, bool, N)};
    COF_TRY(cof_arena_status(arena));
    long cells = 0;
    for (long s = 0; s < S; s++) {
        corpus->first_word[s + 1] = corpus->words += cof_node_of(model, data->coding, s).D;
        cells += count_cells(corpus, s);
    }
    if (corpus->words > INT32_MAX)
        return COF_FAIL(arena->context, "topics take at most %d columns in all", INT32_MAX);
    corpus->word = COF_NEW(arena, int32_t, cells);
    corpus->count = cof_doubles(arena, cells);
    COF_TRY(cof_arena_status(arena));
    double log_factorial[TABULATED];
    for (long i = 0; i < TABULATED; i++) log_factorial[i] = cof_log_gamma((double)i + 1);
    for (long n = 0; n < N; n++) {
        corpus->first_cell[n + 1] = corpus->first_cell[n];
        for (long s = 0; s < S; s++) add_cells(corpus, s, n, log_factorial);
    }
    return COF_OK;
}

/* Groups rows by their gaps, and replaces a large group by a square root of its products. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/gaps.h"
#include "runtime/train/marginal/problem.h"

#include <math.h>

enum {
    GRAM_ROWS = 512,     /* gathered at a time */
    RUN_CELLS = 1 << 18, /* a run's residuals stay near the cache */
    LEAST_RUN_ROWS = 32,
    MOST_RUN_ROWS = 512
};

static const double ROUNDING = 1e-14;

long cof_count_observed(long D, const bool *observed)
{
    long count = 0;
    for (long d = 0; d < D; d++) count += observed[d];
    return count;
}

void cof_ml_gather(const cof_ml_problem *problem, long count, const long *rows, double *U,
                   long U_stride, double *Y, long Y_stride)
{
    const cof_data *data = problem->data;
    for (long n = 0; n < count; n++) U[n * U_stride] = 1;
    for (long slot = 0; slot < problem->model->slot_count; slot++) {
        if (problem->input_at[slot] == 0) continue;
        const long width = data->coding->of[slot].layouts[0].width;
        for (long n = 0; n < count; n++)
            cof_copy(width, data->of[slot].blocks[0].values + rows[n] * width,
                     U + n * U_stride + problem->input_at[slot]);
    }
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        const cof_block *block = cof_node_block(&term->node, data);
        for (long n = 0; n < count; n++) {
            double *y = Y + n * Y_stride + term->first;
            cof_copy(term->D, block->values + rows[n] * term->D, y);
            for (long d = 0; !block->complete && d < term->D; d++)
                if (isnan(y[d])) y[d] = 0;
        }
    }
}

static cof_status find_patterns(cof_ml_problem *problem, cof_arena *arena)
{
    cof_gapped *cells = COF_NEW(arena, cof_gapped, problem->term_count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < problem->term_count; s++) {
        const cof_block *block = cof_node_block(&problem->terms[s].node, problem->data);
        cells[s] = (cof_gapped){problem->terms[s].D, block->complete ? NULL : block->values};
    }
    cof_patterns found;
    COF_TRY(cof_row_patterns(arena, problem->data->rows, problem->term_count, cells, &found));
    problem->order = found.order;
    problem->pattern_count = found.count;
    problem->patterns = COF_NEW(arena, cof_run_span, found.count);
    COF_TRY(cof_arena_status(arena));
    for (long g = 0; g < found.count; g++) {
        const long rows = found.first[g + 1] - found.first[g];
        problem->patterns[g] =
            (cof_run_span){found.first[g], rows, (double)rows, found.observed[g]};
    }
    return COF_OK;
}

/* How many rows of the table a pattern takes, at most. */
static long table_rows(const cof_ml_problem *problem, const cof_run_span *pattern)
{
    const long cells = cof_count_observed(problem->D, pattern->observed);
    if (cells == 0) return 0;
    return 2 * pattern->rows > 3 * (problem->P + problem->D) ? problem->P + cells : pattern->rows;
}

/* Writes at most *rows rows with the pattern's products, and sets how many. */
static cof_status compress(const cof_ml_problem *problem, const cof_run_span *pattern, double *U,
                           double *Y, long *rows)
{
    const long P = problem->P, D = problem->D, width = P + D;
    COF_SCRATCH(scratch, problem->context);
    double *gram = cof_doubles(&scratch, width * width);
    double *Z = cof_doubles(&scratch, cof_max(cof_min(GRAM_ROWS, pattern->rows), *rows) * width);
    COF_TRY(cof_arena_status(&scratch));
    for (long done = 0; done < pattern->rows; done += GRAM_ROWS) {
        const long count = cof_min(GRAM_ROWS, pattern->rows - done);
        cof_ml_gather(problem, count, problem->order + pattern->first + done, Z, width, Z + P,
                      width);
        cof_syrk(COF_T, width, count, 1, Z, 1, gram);
    }
    COF_TRY(cof_gram_root(problem->context, width, gram, ROUNDING, *rows, Z, rows));
    cof_copy_corner(*rows, P, Z, width, U, P);
    cof_copy_corner(*rows, D, Z + P, width, Y, D);
    return COF_OK;
}

void cof_ml_add_runs(const cof_ml_problem *problem, cof_run_table *table, long rows, double count,
                     const bool *observed)
{
    for (long done = 0; done < rows; done += problem->run_rows)
        table->runs[table->run_count++] =
            (cof_run_span){table->rows + done, cof_min(problem->run_rows, rows - done),
                           done ? 0 : count, observed};
    table->rows += rows;
}

cof_status cof_ml_group_rows(cof_ml_problem *problem, cof_arena *arena)
{
    const long P = problem->P, D = problem->D;
    COF_TRY(find_patterns(problem, arena));
    long most = 0, longest = 1;
    for (long g = 0; g < problem->pattern_count; g++) {
        most += table_rows(problem, &problem->patterns[g]);
        longest = cof_max(longest, problem->patterns[g].rows);
    }
    problem->run_rows =
        cof_min(cof_min(longest, MOST_RUN_ROWS), cof_max(RUN_CELLS / D, LEAST_RUN_ROWS));
    cof_run_table *table = &problem->table;
    table->U = cof_doubles(arena, most * P);
    table->Y = cof_doubles(arena, most * D);
    table->runs = COF_NEW(arena, cof_run_span, problem->pattern_count + most / problem->run_rows);
    COF_TRY(cof_arena_status(arena));
    for (long g = 0; g < problem->pattern_count; g++) {
        const cof_run_span *pattern = &problem->patterns[g];
        double *U = table->U + table->rows * P, *Y = table->Y + table->rows * D;
        long rows = table_rows(problem, pattern);
        if (rows == pattern->rows)
            cof_ml_gather(problem, rows, problem->order + pattern->first, U, P, Y, D);
        else if (rows > 0)
            COF_TRY(compress(problem, pattern, U, Y, &rows));
        cof_ml_add_runs(problem, table, rows, pattern->count, pattern->observed);
    }
    return COF_OK;
}

void cof_ml_residuals(const cof_ml_problem *problem, const double *B, double *residual)
{
    const cof_run_table *table = &problem->table;
    const long D = problem->D;
    cof_copy(table->rows * D, table->Y, residual);
    cof_gemm(COF_N, COF_N, table->rows, D, problem->P, -1, table->U, B, 1, residual);
    for (long r = 0; !problem->complete && r < table->run_count; r++) {
        const cof_run_span *run = &table->runs[r];
        for (long n = run->first; n < run->first + run->rows; n++)
            for (long d = 0; d < D; d++) residual[n * D + d] *= run->observed[d];
    }
}

#include "runtime/query/probes.h"

#include "runtime/base/vector.h"
#include "runtime/query/batch.h"

#include <math.h>

enum { FEWEST_ROWS = 12, MOST_PROBES = 200, MOST_PROBES_WITH_INPUTS = 64, RUNS = 5, FAR = 10 };

/* The mean squared distance between the latents of rows `lag` apart, over a sample of them. */
static double step_length(const cof_fit *fit, long lag)
{
    const long Q = fit->model->dimension_count, pairs = cof_min(fit->rows - FAR, 4096);
    double sum = 0;
    for (long i = 0; i < pairs; i++) {
        const double *x = fit->mean + i * (fit->rows - FAR) / pairs * Q;
        for (long q = 0; q < Q; q++) sum += cof_square(x[lag * Q + q] - x[q]);
    }
    return sum;
}

/* Rows that are merely sorted by class are as far from the next row as from the tenth. */
static bool is_serial(const cof_fit *fit)
{
    return step_length(fit, 1) < 0.5 * step_length(fit, FAR);
}

cof_status cof_probes_choose(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                             cof_probes *probes)
{
    *probes = (cof_probes){0};
    const long N = training->rows;
    if (N < FEWEST_ROWS) return COF_OK;
    cof_exemplars exemplars;
    COF_TRY(cof_exemplars_load(arena, fit, &exemplars));
    const long P = cof_min(N, cof_fit_maps_inputs(fit) ? MOST_PROBES_WITH_INPUTS : MOST_PROBES);
    long *rows = COF_NEW(arena, long, P);
    probes->fold = COF_NEW(arena, long, P);
    probes->fold_of_exemplar = COF_NEW(arena, long, exemplars.count);
    COF_TRY(cof_arena_status(arena));
    const long folds = is_serial(fit) ? RUNS : N;
    cof_random random = cof_random_seeded(0, 0);
    for (long i = 0; i < P; i++) {
        rows[i] = i * N / P + cof_random_below(&random, (i + 1) * N / P - i * N / P);
        probes->fold[i] = rows[i] * folds / N;
    }
    for (long a = 0; a < exemplars.count; a++)
        probes->fold_of_exemplar[a] = exemplars.row[a] * folds / N;
    return cof_data_subset(arena, training, P, rows, &probes->whole);
}

/* The indicators of one table column go together. */
static cof_status punch_gaps(cof_arena *arena, const cof_layout *layout, long rows,
                             cof_random *random, cof_block *block)
{
    const long D = layout->width;
    double *values = cof_copy_doubles(arena, block->values, rows * D);
    COF_TRY(cof_arena_status(arena));
    bool gap = false;
    for (long i = 0; i < rows * D; i++) {
        const long d = i % D;
        if (d == 0 || layout->column[d] != layout->column[d - 1])
            gap = cof_random_below(random, 4) == 0;
        if (gap) values[i] = NAN;
    }
    *block = (cof_block){.values = values};
    return COF_OK;
}

cof_status cof_probes_withhold(cof_arena *arena, cof_probes *probes, long target)
{
    const cof_coding *coding = probes->whole.coding;
    cof_data *given = &probes->given;
    COF_TRY(cof_batch_of(arena, &probes->whole, 0, probes->whole.rows, target, given));
    cof_random random = cof_random_seeded(0, 1);
    for (long slot = 0; target == COF_EVERY_VIEW && slot < coding->slot_count; slot++) {
        cof_block *blocks = (cof_block *)given->of[slot].blocks; /* the batch's own */
        for (long cut = 0; !coding->slots[slot].is_input && cut < coding->slots[slot].cut_count;
             cut++)
            if (blocks[cut].values)
                COF_TRY(punch_gaps(arena, &coding->of[slot].layouts[cut], given->rows, &random,
                                   &blocks[cut]));
    }
    return COF_OK;
}

/* One look at a node's cells: where the gaps are, and each column's mean and variance. */
#include "runtime/train/variational/state.h"

/* A count column's mean may be this many times its data's before it is restrained. The mean of a
 * sample of log-normal rates is usually too low, though seldom by more. */
static const double RATE_MARGIN = 2;

typedef struct {
    const cof_vb_term *v;
    const double *offsets;
} surveying;

/* The sums are count, total and square [D], then the rows with any cell and those with all, and
 * last the totals [D] of counts at the mean exposure. */
static void survey_rows(void *closure, int thread, long first, long rows, double *sums)
{
    (void)thread;
    const cof_vb_term *v = ((const surveying *)closure)->v;
    const double *offsets = ((const surveying *)closure)->offsets;
    const long D = v->D;
    const bool counts = v->node.spec->family->support == COF_RATES;
    double *count = sums, *total = sums + D, *square = sums + 2 * D;
    for (long n = first; n < first + rows; n++) {
        const double *y = v->y + n * D, factor = offsets ? exp(-offsets[n]) : 1;
        long seen = 0;
        if (v->complete && !counts) {
#pragma omp simd
            for (long d = 0; d < D; d++) total[d] += y[d], square[d] += y[d] * y[d];
            seen = D;
        } else {
            for (long d = 0; d < D; d++) {
                if (isnan(y[d])) continue;
                const double value = counts ? log1p(factor * y[d]) : y[d];
                count[d]++, total[d] += value, square[d] += value * value, seen++;
                sums[3 * D + 2 + d] += factor * y[d];
            }
        }
        sums[3 * D] += seen > 0;
        sums[3 * D + 1] += seen == D;
    }
    for (long d = 0; v->complete && !counts && d < D; d++) count[d] += (double)rows;
}

static void scatter_rows(void *closure, int thread, long first, long rows, double *sums)
{
    (void)thread;
    const cof_vb_term *v = closure;
    for (long begin = first, end = first; begin < first + rows; begin = ++end) {
        while (end < first + rows && !isnan(v->y[end * v->D])) end++;
        if (end > begin) cof_syrk(COF_T, v->D, end - begin, 1, v->y + begin * v->D, 1, sums);
    }
}

/* Y'Y never changes unless gaps have to be filled in. */
static cof_status survey_full_noise(cof_arena *arena, const cof_variational *q, cof_vb_term *v)
{
    if ((double)v->D >= v->rows)
        return COF_FAIL(q->context,
                        "view '%s' has %ld columns and only %.0f rows, too few to estimate "
                        "'noise = full'; use 'noise = diagonal' or 'noise = isotropic', with "
                        "private latent dimensions for what its columns have in common",
                        v->node.view, v->D, v->rows);
    COF_TRY(cof_memory_check(q->context, 12 * cof_square((double)v->D) * sizeof(double),
                             "the full noise of view '%s'", v->node.view));
    if (v->ragged) return COF_OK;
    v->scatter = cof_doubles(arena, v->D * v->D + 1);
    COF_TRY(cof_arena_status(arena));
    COF_SCRATCH(scratch, q->context);
    cof_reducer reducer;
    COF_TRY(cof_reducer_init(&reducer, &scratch, v->D * v->D));
    cof_reduce(&reducer, q->data->rows, 16 * COF_VB_BLOCK, scatter_rows, v, v->scatter);
    return COF_OK;
}

static cof_status survey(cof_arena *arena, const cof_variational *q, cof_vb_term *v)
{
    const long D = v->D;
    double *sums = cof_doubles(arena, 4 * D + 2);
    v->variance = cof_doubles(arena, D);
    cof_reducer reducer;
    COF_TRY(cof_reducer_init(&reducer, arena, 4 * D + 2));
    cof_reduce(&reducer, q->data->rows, 16 * COF_VB_BLOCK, survey_rows,
               &(surveying){v, cof_node_offsets(&v->node, q->data)}, sums);
    v->count = sums, v->centre = sums + D, v->square = sums + 2 * D;
    v->rows = sums[3 * D];
    v->complete = sums[3 * D + 1] == q->N;
    v->ragged = sums[3 * D + 1] < v->rows;
    if (q->capacity > 0) { /* later rows may have other gaps, and never the same scatter */
        v->complete = cof_node_block(&v->node, q->data)->complete && !v->full_noise;
        v->ragged = v->full_noise ||
                    (!v->complete && v->node.coding->of[v->node.spec->view].missing_cells > 0);
    }
    v->by_cell = !v->normal || v->groups > 0 || (v->ragged && !v->full_noise);

    for (long d = 0; d < D; d++) {
        const double count = fmax(v->count[d], 1), mean_square = v->square[d] / count;
        v->centre[d] /= count;
        v->variance[d] = mean_square - cof_square(v->centre[d]);
        if (!(v->variance[d] > 1e-12 * mean_square))
            v->variance[d] = 1; /* constant in these rows */
    }
    v->unit = v->normal && D > 0 ? cof_sum(D, v->variance) / (double)D : 1;
    if (v->node.spec->family->support == COF_RATES && v->latents > 0) {
        double *totals = v->restraint.log_limit = sums + 3 * D + 2;
        for (long d = 0; d < D; d++)
            totals[d] = log(RATE_MARGIN * (totals[d] + 1) / fmax(v->count[d], 1));
    }
    return v->full_noise ? survey_full_noise(arena, q, v) : COF_OK;
}

static void borrow(const cof_vb_term *like, cof_vb_term *v)
{
    v->complete = like->complete, v->ragged = like->ragged, v->by_cell = like->by_cell;
    v->rows = like->rows, v->count = like->count;
    v->centre = like->centre, v->square = like->square, v->scatter = like->scatter;
    v->variance = like->variance, v->unit = like->unit;
    v->restraint.log_limit = like->restraint.log_limit;
}

cof_status cof_vb_survey(cof_arena *arena, cof_variational *q, cof_vb_term *v,
                         const cof_vb_term *like)
{
    if (like)
        borrow(like, v);
    else
        COF_TRY(survey(arena, q, v));
    q->cells += cof_sum(v->D, v->count);
    if (!v->restraint.log_limit) return COF_OK;
    v->restraint =
        (cof_vb_restraint){v->restraint.log_limit, cof_doubles(arena, v->latents * v->latents),
                           cof_doubles(arena, v->D), cof_doubles(arena, v->D)};
    return cof_arena_status(arena);
}

/* `by`: groups of rows with their own noise, and their own variance for each latent dimension.
 *
 * A pass keeps a node's statistics apart by group. Its loadings then see their sum, weighted by
 * each group's precisions, and each group's noise is updated as if it were a node of its own. */
#include "runtime/model/groups.h"
#include "runtime/train/variational/rows.h"

/* A dimension's variance in a group has a prior worth this many rows, at the harmonic mean over the
 * groups. That leaves the scale free, and keeps the variance of a small group above 0. */
static const double PRIOR_ROWS = 1;

/* What one group's rows add up to. The columns share a gram unless their gaps differ. */
typedef struct {
    double *gram, *cross, *count, *square; /* [packed(size),grams], [size,D], [D], [D] */
} statistics;

static long grams(const cof_vb_term *v) { return v->ragged ? v->D : 1; }

long cof_vb_group_size(const cof_vb_term *v)
{
    return cof_packed(v->size) * grams(v) + (v->size + 2) * v->D;
}

static statistics statistics_of(const cof_vb_term *v, double *sums, long g)
{
    double *gram = sums + v->groups_at + g * cof_vb_group_size(v);
    double *cross = gram + cof_packed(v->size) * grams(v), *count = cross + v->size * v->D;
    return (statistics){gram, cross, count, count + v->D};
}

static long group_of(const cof_variational *q, const cof_vb_block *block, long n)
{
    return q->data->of[q->by].group[block->first + n];
}

/* Lists in rows [count] those of row n's group, and counts them; 0 unless n is the first. */
static long list_group(const cof_variational *q, const cof_vb_block *block, long n, long *rows)
{
    long count = 0;
    for (long m = 0; m < block->count; m++) {
        if (group_of(q, block, m) != group_of(q, block, n)) continue;
        if (m < n) return 0;
        rows[count++] = m;
    }
    return count;
}

/* to [height,count] = those columns of from [height,the block's rows]. */
static void take_rows(const cof_vb_block *block, long height, const double *from, long count,
                      const long *rows, double *to)
{
    for (long i = 0; i < height; i++)
        for (long j = 0; j < count; j++) *to++ = from[i * block->count + rows[j]];
}

void cof_vb_weigh_cells(const cof_variational *q, const cof_vb_block *block, const cof_vb_term *v,
                        const cof_vb_cells *cells)
{
    for (long n = 0; v->groups > 0 && n < block->count; n++) {
        const double *ratio = v->ratio + group_of(q, block, n) * v->D;
        double *precision = cells->precision + n * v->D, *shift = cells->shift + n * v->D;
#pragma omp simd
        for (long d = 0; d < v->D; d++) precision[d] *= ratio[d], shift[d] *= ratio[d];
    }
}

void cof_vb_add_by_group(const cof_variational *q, const cof_vb_block *block, const cof_vb_term *v,
                         const cof_vb_cells *cells, double *sums)
{
    const long D = v->D, packed = cof_packed(v->size);
    double *seen = block->of_group.precision, *y = block->of_group.shift;
    for (long n = 0, rows[COF_VB_BLOCK]; n < block->count; n++) {
        const long count = list_group(q, block, n, rows);
        if (count == 0) continue;
        const statistics to = statistics_of(v, sums, group_of(q, block, n));
        for (long j = 0; j < count; j++) {
            cof_copy(D, cells->precision + rows[j] * D, seen + j * D);
            cof_copy(D, cells->shift + rows[j] * D, y + j * D);
            cof_axpy(D, 1, seen + j * D, to.count);
            for (long d = 0; d < D; d++) to.square[d] += cof_square(y[j * D + d]);
        }
        take_rows(block, packed, block->x.second, count, rows, block->work);
        cof_gemm_strided(COF_N, COF_N, packed, grams(v), count, 1, block->work, count, seen, D, 1,
                         to.gram, grams(v));
        take_rows(block, v->size, block->x.mean, count, rows, block->work);
        cof_gemm(COF_N, COF_N, v->size, D, count, 1, block->work, y, 1, to.cross);
    }
}

/* to [height,D] += from [height,width], where width is D or 1, with column d times weight [D]. */
static void add_weighted(long height, long D, const double *weight, long width, const double *from,
                         double *to)
{
    for (long i = 0; i < height; i++, to += D, from += width) {
        if (width < D) cof_axpy(D, *from, weight, to);
        for (long d = 0; width == D && d < D; d++) to[d] += weight[d] * from[d];
    }
}

void cof_vb_weigh_groups(const cof_variational *q, cof_vb_term *v)
{
    const long D = v->D, packed = cof_packed(v->size);
    cof_fill(packed * D, 0, v->gram);
    cof_fill(v->size * D, 0, v->cross);
    for (long g = 0; g < v->groups; g++) {
        const statistics own = statistics_of(v, q->sums, g);
        add_weighted(packed, D, v->ratio + g * D, grams(v), own.gram, v->gram);
        add_weighted(v->size, D, v->ratio + g * D, D, own.cross, v->cross);
    }
}

/* Takes the groups' precisions from `ratio`, and leaves in `tau` that of their mean variance. A
 * group that has no cells gets that. */
static void factor_out_mean(const cof_variational *q, cof_vb_term *v)
{
    const long D = v->D;
    double *cells = v->column[0], *sum = v->column[1], *weight = v->column[2];
    cof_fill(D, 0, cells);
    cof_fill(D, 0, sum);
    for (long g = 0; g < v->groups; g++) {
        cof_copy(D, statistics_of(v, q->sums, g).count, weight);
        if (v->node.spec->noise == COF_NOISE_ISOTROPIC) cof_fill(D, cof_sum(D, weight), weight);
        for (long d = 0; d < D; d++) {
            cells[d] += weight[d];
            sum[d] += weight[d] / v->ratio[g * D + d];
            if (weight[d] == 0) v->ratio[g * D + d] = 0;
        }
    }
    for (long d = 0; d < D; d++)
        if (cells[d] > 0) v->tau[d] = cells[d] / sum[d];
    for (long i = 0; i < v->groups * D; i++)
        v->ratio[i] = v->ratio[i] > 0 ? v->ratio[i] / v->tau[i % D] : 1;
}

cof_status cof_vb_update_group_noise(const cof_variational *q, cof_vb_term *v)
{
    const long D = v->D, packed = cof_packed(v->size);
    v->data_bound = 0;
    for (long g = 0; g < v->groups; g++) {
        const statistics sums = statistics_of(v, q->sums, g);
        cof_vb_term own = *v;
        own.gram = v->ragged ? sums.gram : v->information;
        for (long i = 0; !v->ragged && i < packed; i++) cof_fill(D, sums.gram[i], own.gram + i * D);
        own.cross = sums.cross, own.count = sums.count, own.square = sums.square;
        own.tau = v->ratio + g * D;
        own.pool = cof_vb_pools(v) > 0 ? v->pool + g * COF_VB_POOL : NULL;
        COF_TRY(cof_vb_update_noise(q, &own));
        v->data_bound += own.data_bound;
    }
    factor_out_mean(q, v);
    return COF_OK;
}

static bool has_variances(const cof_variational *q, long k)
{
    return q->groups > 0 && cof_latent_of(q->model, k)->node.by != COF_NONE;
}

static double moment(const cof_variational *q, long g, long k)
{
    return q->group_moments[(g * q->E + k) * q->E + k];
}

static double rows_in(const cof_variational *q, long g) { return moment(q, g, q->E - 1); }

void cof_vb_set_group_priors(const cof_variational *q, cof_vb_block *block)
{
    for (long k = 0; k < q->Q; k++) {
        if (!has_variances(q, k)) continue;
        double *precision = block->rows.precision + cof_packed_at(k, k) * block->count;
        for (long n = 0; n < block->count; n++)
            precision[n] = q->group_precision[group_of(q, block, n) * q->Q + k];
    }
}

void cof_vb_add_group_moments(const cof_variational *q, const cof_vb_block *block, double *sums)
{
    const long Q = q->Q, E = q->E;
    for (long n = 0, rows[COF_VB_BLOCK]; q->groups > 0 && n < block->count; n++) {
        const long count = list_group(q, block, n, rows);
        if (count == 0) continue;
        double *moments = sums + q->groups_at + group_of(q, block, n) * E * E;
        take_rows(block, Q, block->rows.mean, count, rows, block->work);
        take_rows(block, E - Q, block->given, count, rows, block->work + Q * count);
        cof_gemm(COF_N, COF_T, E, E, count, 1, block->work, block->work, 1, moments);
        take_rows(block, cof_packed(Q), block->rows.covariance, count, rows, block->work);
        for (long i = 0; i < Q * Q; i++)
            moments[i / Q * E + i % Q] +=
                cof_sum(count, block->work + cof_packed_at(i / Q, i % Q) * count);
    }
}

static double harmonic_mean(const cof_variational *q, long k)
{
    double sum = 0;
    for (long g = 0; g < q->groups; g++) sum += q->group_precision[g * q->Q + k];
    return (double)q->groups / sum;
}

void cof_vb_update_group_priors(cof_variational *q)
{
    for (long k = 0; k < q->Q; k++) {
        if (!has_variances(q, k)) continue;
        const double centre = harmonic_mean(q, k);
        double sum = 0;
        for (long g = 0; g < q->groups; g++) {
            double *precision = q->group_precision + g * q->Q + k;
            *precision = (rows_in(q, g) + PRIOR_ROWS) / (moment(q, g, k) + PRIOR_ROWS * centre);
            sum += rows_in(q, g) / *precision;
        }
        q->omega[k * q->Q + k] = q->N / sum;
    }
}

double cof_vb_prior_square(const cof_variational *q, long j, long k)
{
    if (!has_variances(q, j)) return q->omega[j * q->Q + j] * q->moments[k * q->E + k];
    double sum = 0;
    for (long g = 0; g < q->groups; g++) sum += q->group_precision[g * q->Q + j] * moment(q, g, k);
    return sum;
}

double cof_vb_groups_bound(const cof_variational *q)
{
    double twice = 0;
    for (long k = 0; k < q->Q; k++) {
        if (!has_variances(q, k)) continue;
        twice += q->omega[k * q->Q + k] * q->moments[k * q->E + k] - cof_vb_prior_square(q, k, k);
        const double centre = harmonic_mean(q, k);
        for (long g = 0; g < q->groups; g++) {
            const double precision = q->group_precision[g * q->Q + k];
            twice += rows_in(q, g) * log(precision) + PRIOR_ROWS * log(precision * centre);
        }
    }
    return 0.5 * twice;
}

void cof_vb_pull_by_group(const cof_variational *q, const double *inverse, double *pulled,
                          double *work)
{
    const long Q = q->Q, E = q->E, n = E - 1;
    for (long g = 0; g < q->groups; g++) {
        cof_gemm_strided(COF_N, COF_N, Q, n, n, 1, inverse, n, q->group_moments + g * E * E, E, 0,
                         work, n);
        for (long k = 0; k < Q; k++) {
            if (!has_variances(q, k)) continue;
            if (g == 0) cof_fill(n, 0, pulled + k * n);
            cof_axpy(n, q->group_precision[g * Q + k], work + k * n, pulled + k * n);
        }
    }
}

cof_status cof_vb_put_groups(const cof_variational *q, const cof_model *shown, const long *kept,
                             cof_archive *fit)
{
    if (q->groups == 0) return COF_OK;
    COF_SCRATCH(scratch, q->context);
    const long G = q->groups, Q = shown->dimension_count;
    double *rows = cof_doubles(&scratch, G), *variance = cof_doubles(&scratch, G * Q);
    double *noise = cof_doubles(&scratch, q->width * G);
    COF_TRY(cof_arena_status(&scratch));
    for (long g = 0; g < G; g++) {
        rows[g] = rows_in(q, g);
        for (long j = 0; j < Q; j++)
            variance[g * Q + j] =
                q->omega[kept[j] * (q->Q + 1)] / q->group_precision[g * q->Q + kept[j]];
    }
    cof_groups_put(shown, q->data->coding, rows, variance, fit);
    for (const cof_vb_term *v = q->terms; v < q->end; v++) {
        if (v->groups == 0) continue;
        for (long i = 0; i < G * v->D; i++)
            noise[i % v->D * G + i / v->D] = 1 / (v->tau[i % v->D] * v->ratio[i]);
        const cof_folder folder = cof_group_noise_folder(&v->node, fit);
        cof_save_modelled(&folder, &COF_GROUP_NOISE, noise);
    }
    return COF_OK;
}

/* The posterior of a normal node's noise, and with it the node's expected log density. */
#include "runtime/base/special.h"
#include "runtime/train/variational/state.h"

/* Shares of a column's variance: the least noise, and the inverse Wishart prior's mean. */
static const double NOISE_FLOOR = 1e-6, WISHART_MEAN = 0.01;

/* The shapes of pooled noise. A rung off the best costs a column under 0.01 nats. */
static const double LEAST_SHAPE = 0.1, MOST_SHAPE = 1e5, SHAPE_RUNG = 1.25;

/* No pooled noise is below this share of its view's mean. Repeated columns, and those that are
 * nearly always 0, would otherwise get factors of their own and outweigh the rest. On inner splits
 * of six real pairs of tables, held-out R2 was 0.401 with no floor, 0.404 at 0.02 and 0.410 here.
 */
static const double POOLED_FLOOR = 0.1;

/* At first the shape is at most that of four rows; or more for few rows, which need the pool. */
static const double FIRST_SHAPE = 2, FEW_ROWS = 250;

double cof_vb_gamma_bound(const cof_vb_term *v, double n, double square, double precision)
{
    const double shape = COF_VB_VAGUE + 0.5 * n, prior_rate = COF_VB_VAGUE * v->unit;
    return COF_VB_VAGUE * log(prior_rate) - cof_log_gamma(COF_VB_VAGUE) + cof_log_gamma(shape) +
           shape * (1 + log(precision / shape)) - precision * (prior_rate + 0.5 * square);
}

double cof_vb_alpha_cost(const cof_vb_term *v, long k)
{
    const double D = (double)v->D;
    return 0.5 * D * log(v->alpha[k]) - cof_vb_gamma_bound(v, D, 0, v->alpha[k]);
}

/* Where the Gamma prior stops the precision of weights that the data do not need. `evidence` is
 * the precision that the data give one such weight. */
double cof_vb_off_precision(const cof_vb_term *v, double evidence)
{
    return sqrt(0.5 * (double)v->D * evidence / (COF_VB_VAGUE * v->unit));
}

/* work [size,D] = gram mean - 2 cross, so that a column's residual is y'y + mean' work. */
static void measure_misfit(const cof_vb_term *v)
{
    const long D = v->D, size = v->size;
    if (v->by_cell) {
        for (long k = 0; k < size; k++) cof_vb_gram_row(v, k, v->work + k * D);
    } else {
        cof_vb_unpack(size, v->gram, v->small[0]);
        cof_gemm(COF_N, COF_N, size, D, size, 1, v->small[0], v->w.mean, 0, v->work);
    }
    cof_axpy(size * D, -2, v->cross, v->work);
}

/* Returns the precision of n cells, and adds their share of the bound. */
static double update_precision(cof_vb_term *v, double n, double residual, double variance)
{
    const double rate = COF_VB_VAGUE * v->unit + 0.5 * residual;
    const double precision = fmin((COF_VB_VAGUE + 0.5 * n) / rate, 1 / (NOISE_FLOOR * variance));
    v->data_bound += cof_vb_gamma_bound(v, n, residual, precision) - 0.5 * n * COF_LOG_2PI;
    return precision;
}

/* Under pooled noise each precision has the prior Gamma(shape, shape scale). */
typedef struct {
    double shape, scale, bound;
} pooling;

static double least_pooled(const cof_vb_term *v, long d)
{
    return fmax(NOISE_FLOOR * v->variance[d], v->pool[3]);
}

static double pooled_precision(const cof_vb_term *v, const pooling *prior, long d, double residual)
{
    return fmin((prior->shape + 0.5 * v->count[d]) / (prior->shape * prior->scale + 0.5 * residual),
                1 / least_pooled(v, d));
}

/* The prior with its share of the bound, when every precision has its best posterior. */
static pooling assess(const cof_vb_term *v, const double *residual, double shape, double scale)
{
    pooling prior = {shape, scale,
                     (double)v->D * (shape * log(shape * scale) - cof_log_gamma(shape))};
    double constant = 0;
    for (long d = 0; d < v->D; d++) {
        const double n = v->count[d], posterior = shape + 0.5 * n;
        const double precision = pooled_precision(v, &prior, d, residual[d]);
        if (d == 0 || n != v->count[d - 1])
            constant =
                cof_log_gamma(posterior) + posterior * (1 - log(posterior)) - 0.5 * n * COF_LOG_2PI;
        prior.bound +=
            constant + posterior * log(precision) - precision * (shape * scale + 0.5 * residual[d]);
    }
    return prior;
}

/* A step towards the best scale, at which the prior's mean is that of the posteriors. */
static double next_scale(const cof_vb_term *v, const double *residual, const pooling *prior)
{
    double squares = 0, cells = 0;
    for (long d = 0; d < v->D; d++) {
        const double square = fmax(residual[d], v->count[d] * least_pooled(v, d));
        const double weight = 1 / (prior->shape * prior->scale + 0.5 * square);
        squares += weight * square;
        cells += weight * v->count[d];
    }
    return cells > 0 ? squares / cells : prior->scale;
}

/* Empirical Bayes. The shape climbs a ladder, as its best is infinite for columns that are alike.
 */
static void update_pooled(cof_vb_term *v, const double *residual)
{
    const double mean_noise = cof_sum(v->D, residual) / fmax(cof_sum(v->D, v->count), 1);
    /* A rise of the floor could lower the bound, and a steady fall would put off convergence. */
    if (SHAPE_RUNG * POOLED_FLOOR * mean_noise < v->pool[3]) v->pool[3] = POOLED_FLOOR * mean_noise;
    pooling best = assess(v, residual, v->pool[0], v->pool[1]);
    const pooling moved = assess(v, residual, best.shape, next_scale(v, residual, &best));
    if (moved.bound > best.bound) best = moved;
    for (int up = 0; up < 2 && best.shape == v->pool[0]; up++)
        for (;;) {
            const double shape = up ? best.shape * SHAPE_RUNG : best.shape / SHAPE_RUNG;
            if (shape < LEAST_SHAPE || shape > v->pool[2]) break;
            const pooling tried = assess(v, residual, shape, best.scale);
            if (!(tried.bound > best.bound)) break;
            best = tried;
        }
    v->pool[0] = best.shape, v->pool[1] = best.scale;
    v->data_bound = best.bound;
    for (long d = 0; d < v->D; d++) v->tau[d] = pooled_precision(v, &best, d, residual[d]);
}

/* With many rows, spare factors can make any noises look alike, and a tight pool would then keep
 * those factors. So the shape is held down until the factors have settled. */
void cof_vb_reset_pool(cof_vb_term *v)
{
    const long pools = cof_vb_pools(v);
    for (double *pool = v->pool; pool < v->pool + pools * COF_VB_POOL; pool += COF_VB_POOL) {
        pool[0] = 1;
        pool[1] = pool[3] = v->unit;
        pool[2] = fmax(FIRST_SHAPE, FEW_ROWS * FIRST_SHAPE / fmax(v->rows / (double)pools, 1));
    }
}

bool cof_vb_release_pool(cof_vb_term *v)
{
    bool held = false;
    for (double *pool = v->pool; pool < v->pool + cof_vb_pools(v) * COF_VB_POOL;
         pool += COF_VB_POOL) {
        held |= pool[2] < MOST_SHAPE && pool[0] * SHAPE_RUNG > pool[2];
        pool[2] = MOST_SHAPE;
    }
    return held;
}

static void update_independent(cof_vb_term *v, double *residual)
{
    const long D = v->D;
    cof_axpy(D, 1, v->square, residual);
    for (long k = 0; k < v->size; k++) {
#pragma omp simd
        for (long d = 0; d < D; d++) residual[d] += v->w.mean[k * D + d] * v->work[k * D + d];
    }
    for (long d = 0; d < D; d++) residual[d] = fmax(residual[d], 0);
    v->data_bound = 0;
    if (v->node.spec->noise == COF_NOISE_POOLED)
        update_pooled(v, residual);
    else if (v->node.spec->noise == COF_NOISE_ISOTROPIC)
        cof_fill(D, update_precision(v, cof_sum(D, v->count), cof_sum(D, residual), v->unit),
                 v->tau);
    else
        for (long d = 0; d < D; d++)
            v->tau[d] = update_precision(v, v->count[d], residual[d], v->variance[d]);
}

/* The prior has D + 2 degrees of freedom, the fewest that give it a mean. At its optimum the
 * posterior leaves the ratio of the two normalising constants in the bound. */
static bool update_full(cof_vb_term *v, const double *uncertainty)
{
    const long D = v->D;
    const double prior_degrees = (double)D + 2, degrees = prior_degrees + v->rows;
    double *scale = v->lambda, *turned = v->large[0], log_det = 0;
    cof_copy(D * D, v->scatter, scale);
    cof_gemm(COF_T, COF_N, D, D, v->size, 0.5, v->w.mean, v->work, 1, scale);
    cof_gemm(COF_T, COF_N, D, D, v->size, 0.5, v->work, v->w.mean, 1, scale);
    for (long i = 0; i < D * D; i++) turned[i] = uncertainty[i / D] * v->axes[i];
    cof_gemm(COF_T, COF_N, D, D, D, 1, v->axes, turned, 1, scale);

    v->data_bound = v->scatter[D * D] - 0.5 * v->rows * (double)D * log(COF_PI);
    for (long d = 0; d < D; d++) {
        const double prior_scale = WISHART_MEAN * v->variance[d];
        scale[d * D + d] += prior_scale;
        v->data_bound += 0.5 * prior_degrees * log(prior_scale) +
                         cof_log_gamma(0.5 * (degrees - (double)d)) -
                         cof_log_gamma(0.5 * (prior_degrees - (double)d));
    }
    if (!cof_invert_spd(D, scale, &log_det)) return false;
    v->data_bound -= 0.5 * degrees * log_det;
    cof_scale(D * D, degrees, v->lambda);
    cof_gemm(COF_N, COF_N, D, D, D, 1, v->axes, v->lambda, 0, turned);
    for (long d = 0; d < D; d++) v->tau[d] = cof_dot(D, turned + d * D, v->axes + d * D);
    return true;
}

cof_status cof_vb_update_noise(const cof_variational *q, cof_vb_term *v)
{
    double *uncertainty = v->column[0];
    cof_vb_uncertainty(v, uncertainty);
    measure_misfit(v);
    if (!v->full_noise)
        update_independent(v, uncertainty);
    else if (!update_full(v, uncertainty))
        return cof_vb_broke(q, v, "noise covariance");
    return COF_OK;
}

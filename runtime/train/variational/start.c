/* A start: the views are fitted to the seeded latents. Under a sparse prior, whose updates can
 * hardly rotate, that is done with `ard`, and the result is turned to simple structure. */
#include "runtime/train/variational/rows.h"

enum {
    NORMAL_ROUNDS = 2, /* of fitting the views to the seeded latents */
    OTHER_ROUNDS = 6,  /* the same if some are not normal */
    SIMPLIFYING_ROUNDS = 20
};

static const double STARTING_VARIANCE = 0.05;
static const double ACTIVE =
    0.005; /* a dimension is in use above this share of a view's variance */

static double first_intercept(const cof_vb_term *v, long d)
{
    const double mean = v->centre[d], share = (mean * v->count[d] + 0.5) / (v->count[d] + 1);
    const cof_family *family = v->node.spec->family;
    if (family->support == COF_RATES) return family->link(expm1(mean + 0.5 * v->variance[d]));
    return family->link ? family->link(share) : mean;
}

/* Weights of zero, a broad prior, and all variance left to the noise. */
static void reset_term(cof_vb_term *v)
{
    const long D = v->D, K = v->K;
    const bool isotropic = v->node.spec->noise == COF_NOISE_ISOTROPIC;
    if (v->prior == COF_LOADINGS_SPARSE) v->prior = COF_LOADINGS_ARD;
    cof_identity(K, v->basis);
    cof_fill(K, 1 / v->unit, v->alpha);
    cof_fill(K, 1, v->boost);
    cof_fill(D, 1, v->step);
    cof_fill(v->groups * D, 1, v->ratio);
    if (v->full_noise) cof_identity(D, v->axes);
    cof_vb_reset_pool(v);
    if (v->dispersions > 0) cof_likelihood_start(&v->likelihood, v->prior_centre, v->dispersion);
    for (long d = 0; d < D; d++) {
        v->w.mean[K * D + d] = first_intercept(v, d);
        v->tau[d] = !v->normal ? 1 : 1 / (isotropic ? v->unit : v->variance[d]);
        if (v->full_noise) v->lambda[d * D + d] = v->tau[d];
        if (!cof_vb_holds_covariances(v)) continue;
        const double variance = v->unit / ((double)K * (1 + v->count[d]));
        for (long k = 0; k < K; k++) v->w.covariance[cof_packed_at(k, k) * D + d] = variance;
        v->w.log_det[d] = (double)K * log(variance);
    }
}

static cof_status fit_to_start(cof_variational *q)
{
    const cof_vb_krylov *krylov = &q->krylov;
    double *map = krylov->fresh, *covariance = q->small[0];
    cof_gemm(COF_N, COF_N, q->Q, q->width, krylov->rank, 1, krylov->coordinates, krylov->directions,
             0, map);
    cof_identity(q->Q, covariance);
    cof_scale(q->Q * q->Q, STARTING_VARIANCE, covariance);
    if (q->condensed) cof_vb_condensed_statistics(q, covariance);
    for (long round = 0; round < (q->kept_rows ? OTHER_ROUNDS : NORMAL_ROUNDS); round++) {
        if (!q->condensed && (round == 0 || q->kept_rows))
            cof_vb_start_rows(q, map, STARTING_VARIANCE);
        for (cof_vb_term *v = q->terms; v < q->end; v++) cof_fill(v->K, 1 / v->unit, v->alpha);
        COF_TRY(cof_update_views(q));
    }
    return COF_OK;
}

/* loadings [Q,width], in units of each column's standard deviation; zero where not in use. */
static void stack_loadings(const cof_variational *q, double *loadings)
{
    cof_fill(q->Q * q->width, 0, loadings);
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        for (long k = 0; k < v->latents; k++) {
            double *to = loadings + v->at[k] * q->width + v->offset;
            for (long d = 0; d < v->D; d++)
                to[d] = v->w.mean[k * v->D + d] / (v->normal ? sqrt(v->variance[d]) : 1);
            if (cof_dot(v->D, to, to) < ACTIVE * fmin((double)v->D, 100)) cof_fill(v->D, 0, to);
        }
}

/* The angle that maximises the fourth powers of two dimensions' loadings; 0 unless the same
 * nodes use both, as `ard` has settled the others. */
static double simplest_angle(const cof_variational *q, const double *a, const double *b)
{
    double sine = 0, cosine = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        const double *x = a + v->offset, *y = b + v->offset;
        if ((cof_dot(v->D, x, x) > 0) != (cof_dot(v->D, y, y) > 0)) return 0;
        for (long d = 0; d < v->D && v->node.spec->loading_prior == COF_LOADINGS_SPARSE; d++) {
            const double difference = x[d] * x[d] - y[d] * y[d], product = 2 * x[d] * y[d];
            sine += 2 * difference * product;
            cosine += difference * difference - product * product;
        }
    }
    return 0.25 * atan2(sine, cosine);
}

/* Quartimax, by rotations of pairs. */
static cof_status simplify(cof_variational *q)
{
    const long n = q->E - 1, width = q->width;
    double *loadings = q->krylov.image, *turn = q->small[0], *R = q->small[1], largest = 1;
    stack_loadings(q, loadings);
    cof_identity(n, turn);
    for (long round = 0; round < SIMPLIFYING_ROUNDS && largest > 1e-3; round++) {
        largest = 0;
        for (long j = 0; j < q->Q; j++)
            for (long k = 0; k < j; k++) {
                if (!cof_vb_may_mix(q, j, k) || !cof_vb_may_mix(q, k, j)) continue;
                const double angle = simplest_angle(q, loadings + j * width, loadings + k * width);
                cof_turn_pair(width, angle, loadings + j * width, loadings + k * width);
                cof_turn_pair(n, angle, turn + j * n, turn + k * n);
                largest = fmax(largest, fabs(angle));
            }
    }
    cof_transpose(n, n, turn, R);
    return cof_vb_rotate(q, R);
}

/* Every weight keeps its mean, with the inclusion that its size suggests under a broad slab. */
static void make_sparse(const cof_variational *q, cof_vb_term *v)
{
    const long D = v->D, K = v->K;
    const cof_vb_weights *w = &v->w;
    v->prior = COF_LOADINGS_SPARSE;
    cof_identity(K, v->basis);
    cof_fill(K, 1, v->boost);
    if (v->full_noise) cof_identity(D, v->axes);
    for (long d = 0; d < D && v->full_noise; d++) v->tau[d] = v->lambda[d * D + d];
    for (long k = 0; k < K; k++) {
        const double square = q->moments[v->at[k] * q->E + v->at[k]] / q->N + 1e-9;
        double included = 1, size = v->unit;
        for (long d = 0, i = k * D; d < D; d++, i++) {
            const double precision = v->normal ? v->tau[d] : 0.25;
            w->slab_variance[i] = 1 / (precision * v->count[d] * square + 1 / v->unit);
            w->slab_mean[i] = w->mean[i];
            const double z2 = cof_square(w->mean[i]) / w->slab_variance[i];
            included += w->inclusion[i] = 1 / (1 + 10 * exp(-0.5 * z2));
            size += w->inclusion[i] * (cof_square(w->mean[i]) + 4 * w->slab_variance[i]);
        }
        v->alpha[k] = included / size;
    }
    cof_vb_sparse_moments(v);
}

cof_status cof_vb_begin_sweeps(cof_variational *q)
{
    cof_vb_rotation_renew(q);
    q->bound = -INFINITY;
    q->streak = q->settled = q->calm = 0;
    q->centring = true;
    q->switching = false;
    return cof_vb_sweep(q);
}

cof_status cof_vb_seed(cof_variational *q, long start, cof_random *random,
                       const cof_variational *guide)
{
    cof_fill(q->state_size, 0, q->state);
    cof_identity(q->Q, q->omega);
    cof_fill(q->groups * q->Q, 1, q->group_precision);
    q->sweeps = 0;
    q->gain = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        reset_term(v);
        if (guide && !v->full_noise) cof_copy(v->D, guide->terms[v - q->terms].tau, v->tau);
    }
    COF_TRY(cof_vb_pca_start(q, start, random));
    return fit_to_start(q);
}

cof_status cof_vb_make_sparse(cof_variational *q)
{
    COF_TRY(simplify(q));
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        if (v->node.spec->loading_prior == COF_LOADINGS_SPARSE) make_sparse(q, v);
    return cof_vb_begin_sweeps(q);
}

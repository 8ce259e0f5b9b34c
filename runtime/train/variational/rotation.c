/* The likelihood does not change under w <- R' w, x <- R^-1 x, and the other updates move only
 * slowly along R. With each alpha at its best, S the moments of x and WW a node's of w, R
 * changes the bound by
 *
 *     - tr(Omega R^-1 S R^-T) / 2 - N log |R|
 *     + the sum over ard nodes of D log |R_s| - D / 2 sum_k log (R_s' WW R_s)_kk,
 *
 * and by the restraint on Poisson rates.
 *
 * R is [n,n], over the latents and the inputs, whose own rows stay those of the identity. */
#include "runtime/optim/objective.h"
#include "runtime/train/variational/rows.h"

enum { MOST_STEPS = 20 };

/* The preconditioner keeps a pair's two entries from being more correlated than this. */
static const double MOST_COUPLING = 0.995;

/* One free entry of R - I, as a combination of its own variable and that of its mirror image. */
typedef struct {
    long row, column;
    long mirror; /* the entry (column, row), or COF_NONE */
    double own, other;
} entry;

typedef struct cof_vb_rotation {
    cof_variational *q;
    long n, entry_count;
    entry *entries;
    /* Dimensions that may mix both ways form a group. R is block triangular over groups, so each
     * determinant is a product of theirs. */
    long *group;     /* [Q] the first member of each dimension's */
    long *members;   /* [Q] scratch */
    double *log_det; /* [Q] of the group that starts there; 0 elsewhere */
    double *power;   /* [Q] the multiple of its group's log determinant in the bound */
    double *R, *inverse, *gradient, *small[3]; /* [E,E] */
    cof_minimiser *minimiser;
} rotation;

static bool reads(const cof_vb_term *v, long argument)
{
    for (long k = 0; k < v->K; k++)
        if (v->at[k] == argument) return true;
    return false;
}

bool cof_vb_may_mix(const cof_variational *q, long j, long k)
{
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        if (j != k && reads(v, j) && (!reads(v, k) || v->prior == COF_LOADINGS_SPARSE))
            return false;
    return true;
}

/* Sets inverse and log_det. */
static bool invert(rotation *self, const double *R)
{
    const long n = self->n, Q = self->q->Q;
    double whole = 0;
    cof_copy(n * n, R, self->inverse);
    if (!cof_invert(n, self->inverse, &whole)) return false;
    cof_fill(Q, 0, self->log_det);
    for (long first = 1; first < Q; first++) {
        long size = 0;
        for (long k = first; k < Q; k++)
            if (self->group[k] == first) self->members[size++] = k;
        for (long i = 0; i < size * size; i++)
            self->small[0][i] = R[self->members[i / size] * n + self->members[i % size]];
        if (size > 0 && !cof_invert(size, self->small[0], &self->log_det[first])) return false;
        whole -= self->log_det[first];
    }
    self->log_det[0] = whole;
    return true;
}

/* own [K,K] = the node's rows and columns of R. */
static void restrict_to(const rotation *self, const cof_vb_term *v, const double *R, double *own)
{
    for (long i = 0; i < v->K; i++)
        for (long j = 0; j < v->K; j++) own[i * v->K + j] = R[v->at[i] * self->n + v->at[j]];
}

static double latents_term(rotation *self)
{
    const cof_variational *q = self->q;
    const long n = self->n, Q = q->Q;
    double *pulled = self->small[0], *moved = self->small[1], *outer = self->small[2];
    cof_gemm_strided(COF_N, COF_N, Q, n, n, 1, self->inverse, n, q->moments, q->E, 0, moved, n);
    cof_gemm(COF_N, COF_N, Q, n, Q, 1, q->omega, moved, 0, pulled);
    cof_vb_pull_by_group(q, self->inverse, pulled, moved);
    cof_gemm(COF_N, COF_T, Q, n, n, 1, pulled, self->inverse, 0, outer); /* Omega R^-1 S R^-T */
    cof_gemm_strided(COF_T, COF_N, Q, n, Q, 1, self->inverse, n, outer, n, 0, self->gradient, n);
    double value = -0.5 * cof_dot(Q * n, pulled, self->inverse);
    for (long j = 0; j < Q; j++) {
        value += self->power[j] * self->log_det[j];
        for (long k = 0; k < Q; k++)
            if (self->group[j] == self->group[k])
                self->gradient[j * n + k] += self->power[j] * self->inverse[k * n + j];
    }
    return value;
}

static double weights_term(rotation *self, const cof_vb_term *v)
{
    const long K = v->K;
    const double shape = COF_VB_VAGUE + 0.5 * (double)v->D;
    double *own = self->small[0], *pulled = self->small[1], *alpha = self->small[2], value = 0;
    restrict_to(self, v, self->R, own);
    cof_gemm(COF_N, COF_N, K, K, K, 1, v->second, own, 0, pulled);
    cof_fill(K, COF_VB_VAGUE * v->unit, alpha);
    for (long j = 0; j < K; j++) {
#pragma omp simd
        for (long k = 0; k < K; k++) alpha[k] += 0.5 * own[j * K + k] * pulled[j * K + k];
    }
    for (long k = 0; k < K; k++) {
        value -= shape * log(alpha[k]);
        alpha[k] = shape / alpha[k];
    }
    for (long j = 0; j < v->latents; j++)
        for (long k = 0; k < K; k++)
            self->gradient[v->at[j] * self->n + v->at[k]] -= alpha[k] * pulled[j * K + k];
    return value;
}

static double restraint_term(rotation *self, const cof_vb_term *v)
{
    const long L = v->latents;
    double *own = self->small[0], *slope = self->small[1];
    restrict_to(self, v, self->R, own);
    const double penalty = cof_vb_restraint_rotated(v, own, slope);
    for (long i = 0; i < L * L; i++)
        self->gradient[v->at[i / L] * self->n + v->at[i % L]] -= slope[i];
    return -penalty;
}

static void build(rotation *self, const double *x)
{
    cof_identity(self->n, self->R);
    for (long i = 0; i < self->entry_count; i++) {
        const entry *e = &self->entries[i];
        self->R[e->row * self->n + e->column] +=
            e->own * x[i] + (e->mirror == COF_NONE ? 0 : e->other * x[e->mirror]);
    }
}

/* Minus the change in the bound, for each row. */
static cof_status evaluate(void *closure, const double *x, double *value, double *gradient)
{
    rotation *self = closure;
    const cof_variational *q = self->q;
    build(self, x);
    if (!invert(self, self->R)) return COF_FAIL_NUMERIC(q->context, "a rotation was singular");
    double sum = latents_term(self);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (v->prior == COF_LOADINGS_ARD) sum += weights_term(self, v);
        if (v->restraint.log_limit) sum += restraint_term(self, v);
    }
    *value = -sum / q->N;
    cof_fill(self->minimiser->objective.n, 0, gradient);
    for (long i = 0; i < self->entry_count; i++) {
        const entry *e = &self->entries[i];
        const double slope = -self->gradient[e->row * self->n + e->column] / q->N;
        gradient[i] += e->own * slope;
        if (e->mirror != COF_NONE) gradient[e->mirror] += e->other * slope;
    }
    return COF_OK;
}

/* Finds what may mix, which changes when a start gives way to a sparse prior. */
static void list_entries(rotation *self)
{
    const cof_variational *q = self->q;
    entry *entries = self->entries;
    long count = 0;
    for (long j = 0; j < q->Q; j++) {
        self->group[j] = j;
        self->power[j] = -q->N;
        for (cof_vb_term *v = q->terms; v < q->end; v++)
            if (v->prior == COF_LOADINGS_ARD && reads(v, j)) self->power[j] += (double)v->D;
        for (long k = 0; k < self->n; k++) {
            if (!cof_vb_may_mix(q, j, k)) continue;
            if (k == j || k >= q->Q || !cof_vb_may_mix(q, k, j)) {
                entries[count++] = (entry){.row = j, .column = k, .mirror = COF_NONE};
            } else if (k < j) {
                self->group[j] = self->group[k];
                entries[count] = (entry){.row = j, .column = k, .mirror = count + 1};
                entries[count + 1] = (entry){.row = k, .column = j, .mirror = count};
                count += 2;
            }
        }
    }
    self->entry_count = count;
}

/* Near a joint diagonalisation, the curvature couples each entry with its mirror image alone.
 * The variables whiten those 2 x 2 blocks. */
static void precondition(rotation *self)
{
    const cof_variational *q = self->q;
    const long n = self->n;
    double *curvature = self->gradient;
    for (long j = 0; j < q->Q; j++)
        for (long k = 0; k < n; k++)
            curvature[j * n + k] = cof_vb_prior_square(q, j, k) + 1e-9 * q->N;
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        for (long j = 0; j < v->latents && v->prior == COF_LOADINGS_ARD; j++)
            for (long k = 0; k < v->K; k++)
                if (j != k)
                    curvature[v->at[j] * n + v->at[k]] += v->alpha[k] * v->second[j * v->K + j];
    for (entry *e = self->entries; e < self->entries + self->entry_count; e++) {
        const double own = curvature[e->row * n + e->column] + (e->row == e->column ? q->N : 0);
        e->own = sqrt(q->N / own);
        if (e->mirror == COF_NONE) continue;
        const double coupling =
            fmin(MOST_COUPLING,
                 (self->power[e->row] + 2 * q->N) / sqrt(own * curvature[e->column * n + e->row]));
        const double alike = 1 / sqrt(1 + coupling), opposed = 1 / sqrt(1 - coupling);
        e->other = 0.5 * e->own * (alike - opposed);
        e->own *= 0.5 * (alike + opposed);
    }
}

static void rotate_sparse(cof_vb_term *v, const double *own)
{
    const long D = v->D;
    for (long k = 0; k < v->K; k++) {
        const double factor = own[k * v->K + k];
        cof_scale(D, factor, v->w.slab_mean + k * D);
        cof_scale(D, factor, v->last_mean + k * D);
        cof_scale(D, factor * factor, v->w.slab_variance + k * D);
        v->alpha[k] /= factor * factor;
    }
    cof_vb_sparse_moments(v);
}

static void rotate_term(rotation *self, cof_vb_term *v, const double *R)
{
    const long D = v->D, K = v->K;
    double *own = self->small[0], *turned = self->small[1], log_det = 0;
    restrict_to(self, v, R, own);
    if (v->prior == COF_LOADINGS_SPARSE) {
        rotate_sparse(v, own);
        return;
    }
    double *const means[] = {v->w.mean, v->last_mean};
    for (int i = 0; i < 2; i++) {
        cof_copy(K * D, means[i], v->work);
        cof_gemm(COF_T, COF_N, K, D, K, 1, own, v->work, 0, means[i]);
    }
    if (v->prior == COF_LOADINGS_FREE) return;

    for (long k = 0; k < v->latents; k++) log_det += 2 * self->log_det[v->at[k]];
    v->log_det += (double)D * log_det;
    cof_gemm(COF_N, COF_N, K, K, K, 1, v->second, own, 0, turned);
    cof_gemm(COF_T, COF_N, K, K, K, 1, own, turned, 0, v->second);
    cof_vb_update_alpha(v);
    if (!v->by_cell) {
        cof_copy(K * K, v->basis, turned);
        cof_gemm(COF_N, COF_N, K, K, K, 1, turned, own, 0, v->basis);
        return;
    }
    cof_transpose(K, K, own, turned);
    for (long first = 0; first < D; first += COF_VB_BLOCK)
        cof_vb_congruence(K, turned, cof_min(COF_VB_BLOCK, D - first), D, v->w.covariance + first,
                          self->q->blocks->work);
    for (long d = 0; d < D; d++) v->w.log_det[d] += log_det;
}

cof_status cof_vb_rotate(cof_variational *q, const double *R)
{
    rotation *self = q->rotation;
    const long E = q->E, n = self->n;
    if (!invert(self, R)) return COF_FAIL_NUMERIC(q->context, "a rotation was singular");
    for (cof_vb_term *v = q->terms; v < q->end; v++) rotate_term(self, v, R);
    double *map = self->small[0], *moved = self->small[1];
    const double log_det = -cof_sum(q->Q, self->log_det);
    cof_identity(E, map);
    for (long i = 0; i < q->Q; i++) cof_copy(n, self->inverse + i * n, map + i * E);
    for (long g = 0; g <= q->groups; g++) {
        double *moments = g < q->groups ? q->group_moments + g * E * E : q->moments;
        cof_gemm(COF_N, COF_N, E, E, E, 1, map, moments, 0, moved);
        cof_gemm(COF_N, COF_T, E, E, E, 1, moved, map, 0, moments);
    }
    q->log_det += 2 * q->N * log_det;
    cof_vb_move_kept_rows(q, map, log_det);
    return COF_OK;
}

cof_status cof_update_rotation(cof_variational *q)
{
    rotation *self = q->rotation;
    precondition(self);
    for (cof_vb_term *v = q->terms; v < q->end; v++) cof_vb_restraint_prepare(q, v);
    cof_fill(self->minimiser->objective.n, 0, self->minimiser->x);
    COF_TRY(cof_minimise(self->minimiser, MOST_STEPS, 0.003 * fmax(q->gain, 1e-6) / q->N));
    build(self, self->minimiser->x);
    return cof_vb_rotate(q, self->R);
}

void cof_vb_rotation_renew(cof_variational *q) { list_entries(q->rotation); }

cof_status cof_vb_rotation_create(cof_arena *arena, cof_variational *q)
{
    rotation *self = q->rotation = COF_NEW(arena, rotation, 1);
    COF_TRY(cof_arena_status(arena));
    const long Q = q->Q, n = q->E - 1, size = q->E * q->E;
    *self = (rotation){.q = q,
                       .n = n,
                       .entries = COF_NEW(arena, entry, Q * n),
                       .group = COF_NEW(arena, long, Q),
                       .members = COF_NEW(arena, long, Q),
                       .log_det = cof_doubles(arena, Q + 1),
                       .power = cof_doubles(arena, Q),
                       .R = cof_doubles(arena, size),
                       .inverse = cof_doubles(arena, size),
                       .gradient = cof_doubles(arena, size)};
    for (int i = 0; i < 3; i++) self->small[i] = cof_doubles(arena, size);
    COF_TRY(cof_arena_status(arena));
    list_entries(self);
    const cof_objective objective = {.n = Q * n, .evaluate = evaluate, .closure = self};
    return cof_lbfgs.create(arena, &objective, &self->minimiser);
}

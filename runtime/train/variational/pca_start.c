/* The first latent means: principal components of the nodes' columns, found within the span.
 * Each node is weighted so that the largest eigenvalue of its noise alone would be 1. A
 * factor then ranks by how far it stands out in its own views, however narrow they are. */
#include "runtime/train/variational/state.h"

/* The span is extended this often; the larger number applies while a pass is cheap. */
enum { FEWEST_ROUNDS = 2, MOST_ROUNDS = 4 };
static const double CHEAP_PASS = 2e8; /* multiplications */

static const double LEAST_NOISE = 1e-3; /* of a node's variance, when it is weighted */

typedef struct {
    cof_variational *q;
    double *weight;  /* [width] of each column's square */
    double *noise;   /* [term_count] the share of each node's variance that seems noise */
    double *favour;  /* [term_count] 1, or random after the first start */
    long *order;     /* [Q] the dimensions, from the most shared down, with those alike together */
    double *ranking; /* [Q] scratch */
    long *ranked;    /* [Q] scratch */
} seeder;

static bool reads(const cof_vb_term *v, long dimension)
{
    for (long k = 0; k < v->latents; k++)
        if (v->at[k] == dimension) return true;
    return false;
}

static bool alike(const cof_variational *q, long j, long k)
{
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        if (reads(v, j) != reads(v, k)) return false;
    return true;
}

static void order_dimensions(const seeder *self)
{
    const cof_variational *q = self->q;
    for (long k = 0; k < q->Q; k++) {
        long first = 0;
        while (!alike(q, first, k)) first++;
        self->ranking[k] = (double)first;
        for (cof_vb_term *v = q->terms; v < q->end; v++)
            self->ranking[k] -= reads(v, k) ? (double)q->Q : 0;
    }
    cof_sort_order(q->Q, self->ranking, self->order);
}

/* Columns count in units of their first noise, which is all their variance unless it is known. */
static double column_weight(const cof_vb_term *v, long d)
{
    return v->normal ? v->tau[d] : 1 / v->variance[d];
}

/* The largest eigenvalue of Y'Y for noise of unit variance (Marchenko and Pastur). */
static double noise_edge(const cof_vb_term *v)
{
    return cof_square(sqrt(v->rows) + sqrt((double)v->D));
}

static void set_weights(const seeder *self)
{
    for (cof_vb_term *v = self->q->terms; v < self->q->end; v++) {
        const long i = v - self->q->terms;
        for (long d = 0; d < v->D; d++)
            self->weight[v->offset + d] =
                self->favour[i] * column_weight(v, d) / (self->noise[i] * noise_edge(v));
    }
}

static double weighted_square(const cof_vb_term *v, const double *row)
{
    double square = 0;
    for (long d = 0; d < v->D; d++) square += column_weight(v, d) * cof_square(row[v->offset + d]);
    return square;
}

/* The noise is what is left by the inputs and by the components that stand out of it, which are at
 * most half as many as the columns or the rows. loadings is [Q,width]. */
static void estimate_noise(const seeder *self, const cof_vb_term *v, const double *loadings)
{
    const cof_variational *q = self->q;
    const double D = (double)v->D;
    double total = 0, noise = 1;
    for (long d = 0; d < v->D; d++) total += column_weight(v, d) * v->count[d] * v->variance[d];
    double left = total;
    for (long d = 0; d < v->D; d++) left += column_weight(v, d) * q->N * cof_square(v->centre[d]);
    for (long i = 0; i < q->krylov.fixed; i++)
        left -= weighted_square(v, q->krylov.table + i * q->width);
    for (long k = 0; k < q->Q; k++) self->ranking[k] = -weighted_square(v, loadings + k * q->width);
    cof_sort_order(q->Q, self->ranking, self->ranked);
    for (long k = 0;; k++) {
        noise = left / fmax((D - (double)k) * (v->rows - (double)k), 1);
        if (k == q->Q || 2 * (double)(k + 1) > fmin(D, v->rows)) break;
        const double square = -self->ranking[self->ranked[k]];
        if (square < 0.5 * noise * noise_edge(v)) break;
        left -= square;
    }
    self->noise[v - q->terms] = fmax(noise, LEAST_NOISE);
}

/* sum [free,free] += the node's weighted scatter S over the span; or S (S + 1)^-1, in which
 * no one node's factor, however strong, outranks one that two have in common. */
static void add_scatter(const seeder *self, const cof_vb_term *v, bool saturate, double *sum)
{
    const cof_vb_krylov *krylov = &self->q->krylov;
    const long D = v->D, free = krylov->rank - krylov->fixed;
    double *scaled = krylov->image, *own = krylov->small[1], *root = v->column[0];
    for (long d = 0; d < D; d++) root[d] = sqrt(self->weight[v->offset + d]);
    for (long i = 0; i < free; i++) {
        const double *row = krylov->table + (krylov->fixed + i) * self->q->width + v->offset;
        for (long d = 0; d < D; d++) scaled[i * D + d] = root[d] * row[d];
    }
    cof_syrk(COF_N, free, D, 1, scaled, 0, own);
    if (saturate) {
        cof_add_diagonal(free, 1, own);
        if (!cof_invert_spd(free, own, NULL)) return;
        cof_scale(free * free, -1, own);
        cof_add_diagonal(free, 1, own);
    }
    cof_axpy(free * free, 1, own, sum);
}

/* chosen [Q,free] gains rows first .. end - 1, orthogonal to those before them. */
static cof_status choose_group(const seeder *self, long first, long end, double *chosen)
{
    const cof_variational *q = self->q;
    const long free = q->krylov.rank - q->krylov.fixed, dimension = self->order[first];
    double *sum = q->krylov.small[0], *overlap = q->krylov.small[1];
    long readers = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++) readers += reads(v, dimension);
    cof_fill(free * free, 0, sum);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        const bool has_others = v->latents > end - first || v->full_noise;
        if (reads(v, dimension)) add_scatter(self, v, readers > 1 && has_others, sum);
    }
    cof_add_diagonal(free, 1e-6, sum);
    cof_gemm(COF_N, COF_N, first, free, free, 1, chosen, sum, 0, overlap);
    cof_gemm(COF_T, COF_N, free, free, first, -1, chosen, overlap, 1, sum);
    cof_gemm(COF_N, COF_T, free, first, free, 1, sum, chosen, 0, overlap);
    cof_gemm(COF_N, COF_N, free, free, first, -1, overlap, chosen, 1, sum);
    if (!cof_eigen(free, sum, overlap))
        return COF_FAIL_NUMERIC(q->context, "the principal components could not be found");
    cof_copy(cof_max(cof_min(end, free) - first, 0) * free, sum, chosen + first * free);
    return COF_OK;
}

/* Sets the latents' coordinates, of unit length, or zero where the span is too small. */
static cof_status choose(const seeder *self)
{
    const cof_variational *q = self->q;
    const cof_vb_krylov *krylov = &q->krylov;
    const long free = krylov->rank - krylov->fixed;
    double *chosen = krylov->small[2];
    cof_fill(q->Q * free, 0, chosen);
    for (long first = 0, end = 0; first < q->Q; first = end) {
        while (end < q->Q && alike(q, self->order[first], self->order[end])) end++;
        COF_TRY(choose_group(self, first, end, chosen));
    }
    cof_fill(q->Q * krylov->rank, 0, krylov->coordinates);
    for (long i = 0; i < q->Q; i++)
        cof_copy(free, chosen + i * free,
                 krylov->coordinates + self->order[i] * krylov->rank + krylov->fixed);
    return COF_OK;
}

/* One step of the power method for every dimension, on its own nodes' columns. */
static cof_status refine(const seeder *self)
{
    cof_variational *q = self->q;
    const cof_vb_krylov *krylov = &q->krylov;
    const long width = q->width;
    cof_gemm(COF_N, COF_N, q->Q, width, krylov->rank, 1, krylov->coordinates, krylov->table, 0,
             krylov->fresh);
    for (cof_vb_term *v = q->terms; v < q->end; v++) estimate_noise(self, v, krylov->fresh);
    set_weights(self);
    for (long k = 0; k < q->Q; k++) {
        double *direction = krylov->fresh + k * width;
        for (long i = 0; i < width; i++) direction[i] *= self->weight[i];
        for (cof_vb_term *v = q->terms; v < q->end; v++)
            if (!reads(v, k)) cof_fill(v->D, 0, direction + v->offset);
    }
    COF_TRY(cof_vb_krylov_extend(q, q->Q));
    return choose(self);
}

/* Turns each pair of dimensions that are alike by a random angle. */
static void scramble(const cof_variational *q, cof_random *random)
{
    const long rank = q->krylov.rank;
    for (long j = 0; j < q->Q; j++)
        for (long k = 0; k < j; k++)
            if (alike(q, j, k))
                cof_turn_pair(rank, 2 * COF_PI * cof_random_uniform(random),
                              q->krylov.coordinates + j * rank, q->krylov.coordinates + k * rank);
}

cof_status cof_vb_pca_start(cof_variational *q, long start, cof_random *random)
{
    COF_SCRATCH(scratch, q->context);
    const seeder self = {q,
                         cof_doubles(&scratch, q->width),
                         cof_doubles(&scratch, q->term_count),
                         cof_doubles(&scratch, q->term_count),
                         COF_NEW(&scratch, long, q->Q),
                         cof_doubles(&scratch, q->Q),
                         COF_NEW(&scratch, long, q->Q)};
    COF_TRY(cof_arena_status(&scratch));
    order_dimensions(&self);
    cof_fill(q->term_count, 1, self.noise);
    for (long i = 0; i < q->term_count; i++)
        self.favour[i] = start == 0 ? 1 : exp(cof_random_normal(random));
    set_weights(&self);

    const long count = q->Q > 0 ? q->Q + COF_VB_SPARE : 0;
    for (long i = 0; i < count * q->width; i++)
        q->krylov.fresh[i] = (cof_random_uniform(random) - 0.5) * sqrt(self.weight[i % q->width]);
    COF_TRY(cof_vb_krylov_begin(q, count));
    COF_TRY(choose(&self));
    const bool cheap = q->N * (double)q->width * (double)q->Q < CHEAP_PASS || q->krylov.gram;
    for (long round = 0; round < (cheap ? MOST_ROUNDS : FEWEST_ROUNDS); round++)
        COF_TRY(refine(&self));
    if (start > 0) scramble(q, random);
    cof_scale(q->Q * q->krylov.rank, sqrt(q->N), q->krylov.coordinates);
    return COF_OK;
}

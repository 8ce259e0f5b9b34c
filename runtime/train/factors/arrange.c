/* Orients the factors of a fit that a solver has already published. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/linear/map.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/factors/orient.h"

#include <math.h>

/* Arrays of a node with a column for each argument, and no sign. */
static const char *const UNSIGNED[] = {"loadings_variance", "loadings_precision", "inclusion"};

typedef struct {
    cof_arena *scratch;
    const cof_model *model;
    const cof_coding *coding;
    cof_archive *fit;
    long Q;
    double *T, *mixing; /* [Q,Q] */
    double *row;        /* [Q] */
} arranger;

static cof_folder covariance_folder(cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "factors/posterior");
}

static long triangle(long n) { return n * (n + 1) / 2; }

void cof_factors_put_covariance(long N, long Q, const double *covariance, cof_archive *fit)
{
    const cof_folder folder = covariance_folder(fit);
    cof_put(&folder, "covariance", COF_MATRIX(N, triangle(Q)), covariance);
}

/* Appends one node's columns. Those that are not normal count as having unit noise. */
static cof_status gather_node(const arranger *self, const cof_node *node, long first,
                              const cof_factors *factors, double *noise, bool *own_noise)
{
    cof_map *map = NULL;
    COF_TRY(cof_linear_map.open(self->scratch, node, self->fit, &map));
    const double *loadings = ((const cof_linear_fitted *)map)->weights.loadings;
    for (long d = 0; d < node->D; d++) {
        noise[first + d] = map->likelihood.dispersion ? map->likelihood.dispersion[d] : 1;
        own_noise[first + d] =
            map->likelihood.dispersion && node->spec->noise != COF_NOISE_ISOTROPIC;
        for (long k = 0; k < node->spec->dimension_count; k++)
            factors->W[node->spec->dimensions[k] * factors->D + first + d] =
                loadings[d * node->K + k];
    }
    return COF_OK;
}

static cof_status gather_correlations(const arranger *self, double *Phi)
{
    cof_identity(self->Q, Phi);
    for (long i = 0; i < self->model->latent_count; i++) {
        const cof_latent *latent = &self->model->latents[i];
        const cof_folder folder = cof_latent_folder(latent, self->fit);
        const long k = latent->size;
        const double *own = NULL;
        if (!cof_find(&folder, "correlation")) continue;
        COF_TRY(cof_get(&folder, "correlation", COF_MATRIX(k, k), &own));
        for (long j = 0; j < k; j++)
            cof_copy(k, own + j * k, Phi + (latent->offset + j) * self->Q + latent->offset);
    }
    return COF_OK;
}

static cof_status gather(const arranger *self, cof_factors *factors)
{
    const cof_model *model = self->model;
    const long Q = self->Q;
    long D = 0;
    for (long s = 0; s < model->node_count; s++)
        if (model->nodes[s].form == COF_MAP_LINEAR) D += cof_node_of(model, self->coding, s).D;
    double *noise = cof_doubles(self->scratch, D), *whitened = cof_doubles(self->scratch, Q * D);
    double *information = cof_doubles(self->scratch, Q * Q);
    bool *own_noise = COF_NEW(self->scratch, bool, D);
    *factors = (cof_factors){D,
                             cof_doubles(self->scratch, Q * D),
                             cof_doubles(self->scratch, Q * Q),
                             noise,
                             information,
                             own_noise};
    COF_TRY(cof_arena_status(self->scratch));
    for (long s = 0, first = 0; s < model->node_count; s++) {
        if (model->nodes[s].form != COF_MAP_LINEAR) continue;
        const cof_node node = cof_node_of(model, self->coding, s);
        COF_TRY(gather_node(self, &node, first, factors, noise, own_noise));
        first += node.D;
    }
    for (long q = 0; q < Q; q++)
        for (long d = 0; d < D; d++) whitened[q * D + d] = factors->W[q * D + d] / sqrt(noise[d]);
    cof_syrk(COF_N, Q, D, 1, whitened, 0, information);
    return gather_correlations(self, factors->Phi);
}

/* Multiplies the latent columns of an array by T, or by the squares of its entries. */
static void turn_array(const arranger *self, const cof_node *node, const char *name, bool is_signed)
{
    const cof_folder folder = cof_node_folder(node, self->fit);
    const cof_entry *entry = cof_find(&folder, name);
    if (!entry || !entry->numbers) return;
    const long K = node->spec->dimension_count, *dimensions = node->spec->dimensions;
    const long width = entry->shape.size[entry->shape.rank - 1];
    for (long at = 0; K > 0 && width >= K && at < cof_shape_count(entry->shape); at += width) {
        cof_fill(K, 0, self->row);
        for (long i = 0; i < K; i++)
            for (long j = 0; j < K; j++) {
                const double t = self->T[dimensions[i] * self->Q + dimensions[j]];
                self->row[i] += (is_signed ? t : t * t) * entry->numbers[at + j];
            }
        cof_copy(K, self->row, entry->numbers + at);
    }
}

/* The correlation of dimensions a > b, from the lower triangle of a covariance. */
static double correlation_in(const double *C, long a, long b)
{
    return C[triangle(a) + b] / sqrt(C[triangle(a) + a] * C[triangle(b) + b]);
}

/* One row's variances [k] of a block; C gives its posterior correlations, or is NULL. */
static void turn_variances(const arranger *self, const cof_latent *latent, const double *C,
                           double *variance)
{
    const long k = latent->size, Q = self->Q, first = latent->offset;
    for (long i = 0; i < k; i++) {
        const double *mix = self->mixing + (first + i) * Q + first;
        self->row[i] = 0;
        for (long a = 0; a < k; a++) {
            if (mix[a] == 0 || variance[a] == 0) continue;
            self->row[i] += mix[a] * mix[a] * variance[a];
            for (long b = 0; C && b < a; b++)
                if (mix[b] != 0 && variance[b] != 0)
                    self->row[i] += 2 * mix[a] * mix[b] * sqrt(variance[a] * variance[b]) *
                                    correlation_in(C, first + a, first + b);
        }
    }
    cof_copy(k, self->row, variance);
}

static cof_status turn_block(const arranger *self, const cof_latent *latent)
{
    const cof_folder folder = cof_latent_folder(latent, self->fit);
    const cof_folder posterior = covariance_folder(self->fit);
    const cof_entry *mean = cof_find(&folder, "mean"), *variance = cof_find(&folder, "variance");
    const cof_entry *covariance = cof_find(&posterior, "covariance");
    if (!mean || !variance) return COF_OK;
    const long N = mean->shape.size[0], k = latent->size, Q = self->Q;
    const double *before = cof_copy_doubles(self->scratch, mean->numbers, N * k);
    COF_TRY(cof_arena_status(self->scratch));
    const cof_entry *shape = cof_find(&folder, "shape"); /* of sources, which are only permuted */
    if (shape) turn_variances(self, latent, NULL, shape->numbers);
    cof_gemm_strided(COF_N, COF_T, N, k, k, 1, before, k, self->mixing + latent->offset * (Q + 1),
                     Q, 0, mean->numbers, k);
    for (long n = 0; n < N; n++)
        turn_variances(self, latent, covariance ? covariance->numbers + n * triangle(Q) : NULL,
                       variance->numbers + n * k);
    return COF_OK;
}

static cof_status arrange(arranger *self, cof_rotation rotation)
{
    const cof_model *model = self->model;
    self->T = cof_doubles(self->scratch, self->Q * self->Q);
    self->mixing = cof_doubles(self->scratch, self->Q * self->Q);
    self->row = cof_doubles(self->scratch, self->Q);
    cof_factors factors;
    COF_TRY(gather(self, &factors));
    COF_TRY(cof_factors_orient(self->scratch->context, model, rotation, &factors, self->T,
                               self->mixing));
    for (long s = 0; s < model->node_count; s++) {
        if (model->nodes[s].form != COF_MAP_LINEAR) continue;
        const cof_node node = cof_node_of(model, self->coding, s);
        turn_array(self, &node, "loadings", true);
        for (long i = 0; i < COF_COUNT(UNSIGNED); i++) turn_array(self, &node, UNSIGNED[i], false);
    }
    for (long i = 0; i < model->latent_count; i++) COF_TRY(turn_block(self, &model->latents[i]));
    cof_factors_put(model, rotation, factors.Phi, self->fit);
    return cof_archive_status(self->fit);
}

cof_status cof_factors_arrange(const cof_model *model, const cof_coding *coding,
                               cof_rotation rotation, cof_archive *fit)
{
    const cof_folder root = cof_root(fit), posterior = covariance_folder(fit);
    bool moves = false;
    for (long q = 0; q < model->dimension_count; q++) moves |= cof_dimension_moves(model, q);
    COF_SCRATCH(scratch, fit->context);
    arranger self = {&scratch, model, coding, fit, .Q = model->dimension_count};
    if (moves && !cof_find(&root, "factors/rotation")) COF_TRY(arrange(&self, rotation));
    cof_remove_folder(&posterior);
    return COF_OK;
}

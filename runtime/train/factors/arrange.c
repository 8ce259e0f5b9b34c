/* Orients the factors of a fit that a solver has already published. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/map.h"
#include "runtime/model/turn.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/factors/orient.h"

#include <math.h>

/* Each row's lower triangle. It is removed before the fit is saved. */
COF_FIELD(COVARIANCE, "covariance", {COF_BY_ROW, COF_BY_ITEM}, COF_MAY_BE_NAN);

typedef struct {
    cof_arena *scratch;
    const cof_model *model;
    const cof_coding *coding;
    cof_archive *fit;
    long Q;
} arranger;

static cof_folder covariance_folder(cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "factors/posterior");
}

void cof_factors_put_covariance(long N, long Q, const double *covariance, cof_archive *fit)
{
    cof_folder folder = covariance_folder(fit);
    folder.size[COF_BY_ROW] = N;
    folder.size[COF_BY_ITEM] = Q * (Q + 1) / 2;
    cof_save(&folder, &COVARIANCE, covariance);
}

/* Appends one node's columns. Those that are not normal count as having unit noise. */
static cof_status gather_node(const arranger *self, const cof_node *node, long first,
                              const cof_factors *factors, double *noise, bool *own_noise)
{
    cof_map *map = NULL;
    COF_TRY(node->spec->map->open(self->scratch, node, self->fit, &map));
    const double *loadings = map->weights.loadings;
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

/* A parent that has no loadings is judged by its effects on the columns, through its children. */
static cof_status add_effects(const arranger *self, const cof_factors *factors)
{
    const long D = factors->D;
    bool *is_bare = COF_NEW(self->scratch, bool, self->Q);
    COF_TRY(cof_arena_status(self->scratch));
    for (long q = 0; q < self->Q; q++)
        is_bare[q] = cof_dot(D, factors->W + q * D, factors->W + q * D) == 0;
    for (long i = self->model->latent_count - 1; i >= 0; i--) {
        const cof_latent *child = &self->model->latents[i];
        if (!child->node.map || !child->node.map->turns) continue;
        cof_node node;
        cof_map *map = NULL;
        COF_TRY(cof_hidden_node(self->scratch, self->model, self->coding, child, &node));
        COF_TRY(node.spec->map->open(self->scratch, &node, self->fit, &map));
        for (long k = 0; k < node.spec->dimension_count; k++)
            for (long d = 0, q = node.spec->dimensions[k]; is_bare[q] && d < node.D; d++)
                cof_axpy(D, map->weights.loadings[d * node.K + k],
                         factors->W + (child->offset + d) * D, factors->W + q * D);
    }
    return COF_OK;
}

static cof_status gather(const arranger *self, cof_factors *factors)
{
    const cof_model *model = self->model;
    const long Q = self->Q;
    long D = 0;
    for (long s = 0; s < model->node_count; s++)
        if (model->nodes[s].map->turns) D += cof_node_of(model, self->coding, s).D;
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
        if (!model->nodes[s].map->turns) continue;
        const cof_node node = cof_node_of(model, self->coding, s);
        COF_TRY(gather_node(self, &node, first, factors, noise, own_noise));
        first += node.D;
    }
    COF_TRY(add_effects(self, factors));
    for (long q = 0; q < Q; q++)
        for (long d = 0; d < D; d++) whitened[q * D + d] = factors->W[q * D + d] / sqrt(noise[d]);
    cof_syrk(COF_N, Q, D, 1, whitened, 0, information);
    return cof_latents_correlation(model, self->fit, factors->Phi);
}

static cof_status arrange(const arranger *self, cof_rotation rotation)
{
    const cof_model *model = self->model;
    const cof_folder posterior = covariance_folder(self->fit);
    const cof_entry *covariance = cof_held(&posterior, &COVARIANCE);
    double *T = cof_doubles(self->scratch, self->Q * self->Q);
    double *mixing = cof_doubles(self->scratch, self->Q * self->Q);
    cof_factors factors;
    COF_TRY(gather(self, &factors));
    COF_TRY(cof_factors_orient(self->scratch->context, model, rotation, &factors, T, mixing));
    const cof_change change = {T, mixing, covariance ? covariance->numbers : NULL};
    COF_TRY(cof_fit_turn(model, self->coding, &change, self->fit));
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
    if (moves && !cof_held(&root, &COF_ROTATION)) COF_TRY(arrange(&self, rotation));
    cof_remove_folder(&posterior);
    return COF_OK;
}

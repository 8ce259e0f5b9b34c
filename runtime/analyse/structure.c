#include "runtime/analyse/structure.h"

#include "runtime/analyse/depth.h"
#include "runtime/analyse/inferred.h"
#include "runtime/analyse/predictable.h"
#include "runtime/analyse/sharing.h"
#include "runtime/analyse/sobol.h"
#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/infer/exemplars/calibration.h"
#include "runtime/infer/exemplars/hmm.h"
#include "runtime/model/ram.h"

#include <math.h>

enum { MOST_CELLS = 1 << 23 }; /* of a node, that its columns' variances are taken from */
enum { STORED_ROWS = 8192 };   /* the same, of tables that were left in their files */

/* Writes the variance [D] of each column's observed cells. */
static cof_status put_column_variance(const cof_fit *fit, const cof_node *node,
                                      const cof_data *training)
{
    COF_SCRATCH(scratch, fit->context);
    const long D = node->D;
    double *count = cof_doubles(&scratch, D), *sum = cof_doubles(&scratch, D);
    double *squares = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    const double *Y = cof_node_block(node, training)->values;
    const long N = training->rows, rows = cof_min(N, cof_max(4096, MOST_CELLS / (D + 1)));
    for (long r = 0; Y && r < rows; r++) {
        const double *y = Y + r * N / rows * D;
        for (long d = 0; d < D; d++) {
            const double value = isnan(y[d]) ? 0 : y[d];
            count[d] += !isnan(y[d]);
            sum[d] += value;
            squares[d] += value * value;
        }
    }
    for (long d = 0; d < D; d++)
        if (count[d] > 0)
            squares[d] = fmax(0, squares[d] / count[d] - cof_square(sum[d] / count[d]));
    cof_node_save(node, fit->archive, &COF_COLUMN_VARIANCE, squares);
    return COF_OK;
}

/* Weighted sums over a view's columns. */
typedef struct {
    double *driven; /* [Q + 1] by each dimension, and by the inputs together */
    double explained, total;
} view_sums;

static cof_status add_map(const cof_fit *fit, const cof_exemplars *exemplars, const cof_map *map,
                          view_sums *sums)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_node_spec *spec = map->node.spec;
    const long K = map->node.K, D = map->node.D, latents = spec->dimension_count;
    cof_sobol spread;
    COF_TRY(cof_sobol_open(&scratch, fit, exemplars, map, &spread));
    bool *shuffled = COF_NEW(&scratch, bool, K);
    double *change = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));

    const double share = cof_map_share(map), *weight = spread.columns.weight;
    const double total = share * cof_dot(D, weight, spread.columns.total);
    const bool is_deep = cof_model_is_deep(fit->model);
    const long causes = fit->model->dimension_count + cof_fit_maps_inputs(fit);
    for (long q = 0; is_deep && q < causes; q++) {
        COF_TRY(cof_sobol_through_layers(&spread, exemplars, q, change));
        sums->driven[q] += share * cof_dot(D, weight, change);
    }
    for (long k = 0; !is_deep && k < cof_min(latents + 1, K); k++) {
        for (long l = 0; l < K; l++) shuffled[l] = cof_min(l, latents) == k;
        COF_TRY(cof_sobol_of(&spread, shuffled, change));
        const long place = k < latents ? spec->dimensions[k] : fit->model->dimension_count;
        sums->driven[place] += share * cof_dot(D, weight, change);
    }
    sums->total += total;
    sums->explained += total - share * cof_dot(D, weight, spread.columns.noise);
    return COF_OK;
}

/* Latents that stand for the cells themselves, as those that keep a view's distances do. */
static cof_status add_mapless(const cof_fit *fit, const cof_node *node, const double *variance,
                              view_sums *sums)
{
    COF_SCRATCH(scratch, fit->context);
    const double *column_variance = NULL;
    COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_COLUMN_VARIANCE, &column_variance));
    sums->total += cof_sum(node->D, column_variance);
    for (long k = 0; k < node->spec->dimension_count; k++) {
        const long q = node->spec->dimensions[k];
        const double modelled = variance[q] / cof_square(node->spec->map->unit(node));
        sums->driven[q] += modelled;
        sums->explained += modelled;
    }
    return COF_OK;
}

/* An interaction counts towards each of its dimensions, so total indices may add up to more than 1.
 * Each layer of a deep model accounts for the view anew; the inputs count with the top one. */
static void normalise(const cof_model *model, double unit, double *driven)
{
    const long Q = model->dimension_count;
    long depth[Q + 1], top = 0;
    for (long q = 0; q < Q; q++) {
        depth[q] = cof_model_is_deep(model) ? cof_latent_depth(model, cof_latent_of(model, q)) : 0;
        top = cof_max(top, depth[q] + cof_latent_is_hidden(cof_latent_of(model, q)));
    }
    depth[Q] = top;
    for (long layer = 0; layer <= top; layer++) {
        double sum = 0;
        for (long q = 0; q <= Q; q++) sum += depth[q] == layer ? driven[q] : 0;
        for (long q = 0; q <= Q; q++)
            if (depth[q] == layer) driven[q] *= unit / fmax(1, unit * sum);
    }
}

static cof_status measure_view(const cof_fit *fit, const cof_exemplars *exemplars, long view)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_model *model = fit->model;
    const long Q = model->dimension_count;
    const double *variance = cof_sobol_variances(&scratch, fit);
    view_sums sums = {.driven = cof_doubles(&scratch, Q + 1)};
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < model->node_count; s++) {
        const cof_node *node = &fit->nodes[s];
        if (node->spec->view != view) continue;
        COF_TRY(fit->maps[s] ? add_map(fit, exemplars, fit->maps[s], &sums)
                             : add_mapless(fit, node, variance, &sums));
    }
    const double unit = sums.total > 0 ? 1 / sums.total : 0;
    const cof_folder folder = cof_view_folder(fit, view);
    normalise(model, unit, sums.driven);
    COF_TRY(cof_ram_relevance(model, &fit->coding, fit->archive, view, sums.driven));
    cof_save(&folder, &COF_RELEVANCE, sums.driven);
    cof_save_number(&folder, &COF_INPUT_RELEVANCE, sums.driven[Q]);
    cof_save_number(&folder, &COF_VARIANCE_EXPLAINED, fmin(1, fmax(0, unit * sums.explained)));
    return cof_archive_status(fit->archive);
}

static cof_status measure_views(const cof_fit *fit)
{
    COF_SCRATCH(scratch, fit->context);
    cof_fit narrow = *fit;
    cof_exemplars exemplars;
    if (cof_fit_is_curved(fit)) COF_TRY(cof_fit_narrow(&scratch, fit, &narrow));
    COF_TRY(cof_exemplars_load(&scratch, fit, &exemplars));
    for (long view = 0; view < cof_view_count(fit->model); view++)
        COF_TRY(measure_view(&narrow, &exemplars, view));
    return cof_layers_measure(&exemplars);
}

static cof_status put_column_variances(const cof_fit *fit, const cof_data *training)
{
    COF_SCRATCH(scratch, fit->context);
    cof_data rows = *training;
    const long *index = NULL;
    for (long s = 0; !index && s < training->coding->slot_count; s++)
        if (training->of[s].stored)
            COF_TRY(cof_data_sample(&scratch, training, STORED_ROWS, &rows, &index));
    for (long s = 0; s < fit->model->node_count; s++) {
        COF_TRY(put_column_variance(fit, &fit->nodes[s], &rows));
    }
    return COF_OK;
}

cof_status cof_fit_complete(const cof_fit *fit, const cof_data *training, uint64_t seed,
                            bool calibrate)
{
    COF_TRY(put_column_variances(fit, training));
    COF_TRY(cof_exemplars_choose(fit, training, seed));
    COF_TRY(measure_views(fit));
    COF_SCRATCH(scratch, fit->context);
    const double *relevance = NULL;
    COF_TRY(cof_fit_relevance(&scratch, fit, &relevance));
    cof_data evidence;
    COF_TRY(cof_without_inferred(&scratch, fit, training, &evidence));
    COF_TRY(cof_sharing_test(fit, &evidence, relevance));
    COF_TRY(cof_hmm_prepare(fit));
    if (!calibrate) return COF_OK;
    COF_TRY(cof_calibrate(fit, training));
    return cof_predictable_measure(fit, &evidence);
}

/* Whether the view's noise can take up all that is private to it. */
static bool absorbs_private(const cof_model *model, long view)
{
    for (long s = 0; s < model->node_count; s++)
        if (model->nodes[s].view == view && model->nodes[s].noise != COF_NOISE_FULL) return false;
    return true;
}

/* A dimension above the threshold in several views stays on in those that share it beyond chance,
 * passed [V,Q]. If none do, it is private to the view that it drives most. */
static void assign_role(const cof_model *model, long q, double threshold, const bool *passed,
                        cof_structure *structure)
{
    const long V = structure->views, Q = model->dimension_count;
    const double *relevance = structure->relevance + q * V;
    bool *on = structure->on + q * V;
    long sharers = 0, owner = COF_NONE;
    for (long v = 0; v < V; v++) {
        if (relevance[v] <= threshold) continue;
        sharers += on[v] = passed[v * Q + q];
        if (!on[v] && absorbs_private(model, v)) continue;
        if (owner == COF_NONE || relevance[v] > relevance[owner]) owner = v;
    }
    for (long v = 0; sharers < 2 && v < V; v++) on[v] = v == owner;
    structure->role[q] = sharers > 1 ? COF_SHARED : owner == COF_NONE ? COF_OFF : COF_PRIVATE;
}

/* Factorised topics are shared by the classes or private to one, whatever views they serve. */
static cof_status assign_class_roles(const cof_fit *fit, cof_structure *structure)
{
    if (fit->model->nodes[0].factorise == COF_NONE) return COF_OK;
    const long Q = fit->model->dimension_count;
    const cof_folder folder = cof_latent_folder(fit->model->latents, fit->archive);
    const double *owner = NULL;
    COF_TRY(cof_load(&folder, &COF_OWNER, &owner));
    for (long q = 0; q < Q; q++)
        if (structure->role[q] != COF_OFF)
            structure->role[q] = owner[q] > 0 ? COF_PRIVATE : COF_SHARED;
    return COF_OK;
}

/* Total indices need not add up, so what the view explains is divided in proportion to them.
 * A hidden dimension counts for its own [Q] share, as its parents count for the rest. */
static void split_variance(long Q, long view, double inputs, const double *own,
                           cof_structure *structure)
{
    const long V = structure->views;
    double *split = structure->split + 4 * view;
    for (long q = 0; q < Q; q++) {
        const bool shared = structure->role[q] == COF_SHARED && structure->on[q * V + view];
        split[shared ? 0 : 1] += own[q] * structure->relevance[q * V + view];
    }
    split[2] = inputs;
    const double driven = cof_sum(3, split);
    if (driven > 0) cof_scale(3, structure->variance_explained[view] / driven, split);
    split[3] = fmax(0, 1 - cof_sum(3, split));
}

cof_status cof_fit_structure(cof_arena *arena, const cof_fit *fit, double threshold,
                             cof_structure *structure)
{
    const long Q = fit->model->dimension_count, V = cof_view_count(fit->model);
    *structure = (cof_structure){.views = V,
                                 .on = COF_NEW(arena, bool, Q *V),
                                 .role = COF_NEW(arena, cof_role, Q),
                                 .variance_explained = cof_doubles(arena, V),
                                 .split = cof_doubles(arena, V * 4)};
    double *inputs = cof_doubles(arena, V), *own = cof_doubles(arena, Q);
    bool *passed = COF_NEW(arena, bool, V *Q);
    COF_TRY(cof_fit_relevance(arena, fit, &structure->relevance));
    for (long v = 0; v < V; v++) {
        const cof_folder folder = cof_view_folder(fit, v);
        COF_TRY(cof_load_number(&folder, &COF_INPUT_RELEVANCE, &inputs[v]));
        COF_TRY(
            cof_load_number(&folder, &COF_VARIANCE_EXPLAINED, &structure->variance_explained[v]));
        COF_TRY(cof_sharing_get(fit, v, passed + v * Q));
    }
    for (long q = 0; q < Q; q++) assign_role(fit->model, q, threshold, passed, structure);
    COF_TRY(assign_class_roles(fit, structure));
    COF_TRY(cof_own_shares(fit, own));
    for (long v = 0; v < V; v++) split_variance(Q, v, inputs[v], own, structure);
    return COF_OK;
}

cof_status cof_weigh_latents(const cof_fit *fit, long rows, double *values)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count;
    cof_structure structure;
    COF_TRY(cof_fit_structure(&scratch, fit, COF_DEFAULT_THRESHOLD, &structure));
    for (long q = 0; q < Q; q++) {
        const double relevance =
            cof_sum(structure.views, structure.relevance + q * structure.views);
        for (long n = 0; n < rows; n++) values[n * Q + q] *= sqrt(relevance);
    }
    return COF_OK;
}

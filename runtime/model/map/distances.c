#include "runtime/model/map/distances.h"

#include "runtime/base/vector.h"
#include "runtime/model/encoder/outputs.h"

enum { MOST_KEPT_ROWS = 5000 /* whose distances take 100 MB */, STRESS_ROWS = 2000 };

typedef struct {
    cof_term base;
    cof_node node;
    double *kept;     /* the view's distances below the diagonal, if every pass has the same rows */
    double *gradient; /* [n,K] of the last pass */
} distances;

/* Gaps count as the mean of the other columns' differences. NaN if no column is in both rows. */
static double distance(long D, const double *a, const double *b)
{
    double sum = 0, seen = 0;
#pragma omp simd reduction(+ : sum, seen)
    for (long d = 0; d < D; d++) {
        const double square = cof_square(a[d] - b[d]);
        sum += isnan(square) ? 0 : square;
        seen += isnan(square) ? 0 : 1;
    }
    return sqrt(sum * (double)D / seen);
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    const long N = setup->data->rows, D = setup->node->D;
    distances *self = COF_NEW(setup->arena, distances, 1);
    double *gradient = cof_doubles(setup->arena, N * setup->node->K);
    const bool keeps = setup->batch == 0 && N <= MOST_KEPT_ROWS;
    double *kept = keeps ? cof_doubles(setup->arena, N * (N - 1) / 2) : NULL;
    COF_TRY(cof_arena_status(setup->arena));
    *self = (distances){
        .base = {.statistics = 1}, .node = *setup->node, .kept = kept, .gradient = gradient};
    *term = &self->base;
    const double *Y = cof_node_block(setup->node, setup->data)->values;
    for (long i = 0; kept && i < N; i++)
        for (long j = 0; j < i; j++) *kept++ = distance(D, Y + i * D, Y + j * D);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    for (long k = 0; k < ((distances *)term)->node.K; k++) curvature[k] += 1;
}

/* The gradient is found here too, as it needs the same square roots. */
static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    distances *self = (distances *)term;
    const long K = self->node.K, D = self->node.D;
    const double weight = 1 / (double)cof_max(rows->count - 1, 1), *kept = self->kept;
    double errors = 0;
    cof_fill(rows->count * K, 0, self->gradient);
    for (long i = 0; i < rows->count; i++) {
        for (long j = 0; j < i; j++) {
            const double wanted = kept ? *kept++ : distance(D, rows->y + i * D, rows->y + j * D);
            if (isnan(wanted)) continue;
            const double *a = rows->mean + i * K, *b = rows->mean + j * K;
            double apart = 0;
            for (long k = 0; k < K; k++) apart += cof_square(a[k] - b[k]);
            apart = sqrt(apart);
            errors += cof_square(apart - wanted);
            const double pull = apart > 0 ? 2 * weight * (wanted / apart - 1) : 0;
            for (long k = 0; k < K; k++) {
                self->gradient[i * K + k] += pull * (a[k] - b[k]);
                self->gradient[j * K + k] -= pull * (a[k] - b[k]);
            }
        }
    }
    statistics[0] += weight * errors;
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    (void)term;
    *value = -statistics[0];
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const distances *self = (const distances *)term;
    cof_copy(rows->count * self->node.K, self->gradient, rows->d_mean);
}

/* Over all pairs, or those of evenly spaced rows if there are many. */
static double measure_stress(const cof_node *node, const cof_rows *all)
{
    const long K = node->K, D = node->D, spacing = (all->count - 1) / STRESS_ROWS + 1;
    double errors = 0, squares = 0;
    for (long i = 0; i < all->count; i += spacing) {
        for (long j = 0; j < i; j += spacing) {
            const double wanted = distance(D, all->y + i * D, all->y + j * D);
            if (isnan(wanted)) continue;
            errors += cof_square(distance(K, all->mean + i * K, all->mean + j * K) - wanted);
            squares += cof_square(wanted);
        }
    }
    return squares > 0 ? sqrt(errors / squares) : 0;
}

static void scale_entry(const cof_folder *folder, const cof_field *field, double factor)
{
    const cof_entry *entry = cof_held(folder, field);
    if (entry) cof_scale(cof_shape_count(entry->shape), factor, entry->numbers);
}

/* Points are trained against the scaled view. Where nothing else depends on their scale, a fit
 * holds them multiplied by the view's divisor, so that their distances are in the data's own units.
 * This gives that factor, or 1. */
static double unit_of(const cof_node *node)
{
    const cof_model *model = node->model;
    const long view = node->spec->view;
    if (model->node_count > 1 || model->slots[view].scaling != COF_SCALE_VIEW) return 1;
    for (long i = 0; i < model->latent_count; i++)
        if (model->latents[i].prior != COF_PRIOR_FLAT) return 1;
    return node->D > 0 ? node->coding->of[view].scale[node->layout->column[0]] : 1;
}

const cof_map_kind cof_distances_map = {.unit = unit_of};

static void restore_units(const cof_node *node, cof_archive *fit)
{
    const cof_model *model = node->model;
    const double unit = unit_of(node);
    for (const cof_latent *latent = model->latents; latent < model->latents + model->latent_count;
         latent++) {
        const cof_folder folder = cof_latent_folder(latent, fit),
                         encoder = cof_encoder_folder(latent, fit);
        scale_entry(&folder, &COF_LATENT_MEAN, unit);
        if (!latent->encoder) continue;
        const long depth = latent->encoder->kernel ? 0 : latent->encoder->network->depth;
        const cof_folder last = cof_subfolder(&encoder, "layers/%ld", depth + 1);
        scale_entry(&last, &COF_LAYER_WEIGHTS, unit);
        scale_entry(&last, &COF_LAYER_BIAS, unit);
    }
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    const distances *self = (const distances *)term;
    const cof_folder folder = cof_node_folder(&self->node, fit);
    cof_save_number(&folder, &COF_STRESS, measure_stress(&self->node, all));
    restore_units(&self->node, fit);
    return cof_archive_status(fit);
}

const cof_term_kind cof_distances_term = {.create = create,
                                          .rescale = rescale,
                                          .accumulate = accumulate,
                                          .finish = finish,
                                          .backprop = backprop,
                                          .publish = publish};

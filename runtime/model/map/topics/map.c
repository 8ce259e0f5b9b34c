#include "runtime/model/map/topics/map.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/topics/infer.h"

#include <math.h>

typedef struct {
    cof_map base;
    const double *topics; /* [D,K] */
    double length;
    cof_archive *fit;
} topic_map;

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    topic_map *self = COF_NEW(arena, topic_map, 1);
    COF_TRY(cof_arena_status(arena));
    const cof_likelihood counts = {&cof_poisson_family, node->D, .column = node->layout->column};
    const cof_folder folder = cof_node_folder(node, fit);
    self->base = (cof_map){.kind = &cof_topics_map, .node = *node, .likelihood = counts};
    self->fit = fit;
    *map = &self->base;
    COF_TRY(cof_load_number(&folder, &COF_DOCUMENT_LENGTH, &self->length));
    return cof_node_load(node, arena, fit, &COF_TOPIC_WORDS, &self->topics);
}

/* The log-normal with each rate's mean and variance. */
static cof_status predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    (void)context;
    const topic_map *self = (const topic_map *)map;
    const long K = map->node.K, D = map->node.D;
    cof_gemm(COF_N, COF_T, rows->count, D, K, 1, rows->mean, self->topics, 0, f_mean);
    for (long i = 0; i < rows->count * D; i++) {
        const double *word = self->topics + i % D * K, share = fmax(f_mean[i], 1e-100);
        double spread = 0;
        for (long k = 0; f_variance && rows->variance && k < K; k++)
            spread += rows->variance[i / D * K + k] * cof_square(word[k] / share);
        f_mean[i] = log(fmax(self->length, 1e-100) * share) - 0.5 * log1p(spread);
        if (f_variance) f_variance[i] = log1p(spread);
    }
    return COF_OK;
}

static cof_status infer(const cof_map *map, cof_context *context, const cof_data *data,
                        const cof_row_posterior *posterior)
{
    COF_SCRATCH(scratch, context);
    const long Q = map->node.model->dimension_count;
    const cof_topic_answers answers = {posterior->mean, cof_doubles(&scratch, data->rows * Q),
                                       posterior->log_density, NULL};
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(
        cof_topics_infer(context, map->node.model, ((const topic_map *)map)->fit, data, &answers));
    for (long i = 0; i < data->rows * Q; i++)
        posterior->covariance[i * Q + i % Q] = answers.variance[i];
    return COF_OK;
}

static cof_status classify(const cof_map *map, cof_context *context, const cof_data *data,
                           double *probability)
{
    return cof_topics_infer(context, map->node.model, ((const topic_map *)map)->fit, data,
                            &(cof_topic_answers){.class_probability = probability});
}

/* A row's own counts say how long it is. */
static cof_status outcome_of(const cof_map *map, cof_context *context, const cof_data *data,
                             const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    const long D = map->node.D;
    const double *y = cof_node_block(&map->node, data)->values;
    COF_TRY(cof_marginal_outcome(map, context, data, posterior, outcome));
    for (long n = 0; y && n < data->rows; n++) {
        double counted = 1, expected = 1;
        for (long i = n * D; i < (n + 1) * D; i++) {
            counted += isnan(y[i]) ? 0 : y[i];
            expected += isnan(y[i]) ? 0 : outcome->mean[i];
        }
        cof_scale(D, counted / expected, outcome->mean + n * D);
        cof_scale(D, counted / expected, outcome->variance + n * D);
    }
    return COF_OK;
}

const cof_map_kind cof_topics_map = {.accuracy = COF_BOUND,
                                     .open = open_map,
                                     .predict = predict,
                                     .infer = infer,
                                     .classify = classify,
                                     .outcome = outcome_of};

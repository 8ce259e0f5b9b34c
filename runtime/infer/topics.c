#include "runtime/infer/topics.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/decode.h"
#include "runtime/train/topics/infer.h"

#include <math.h>

typedef struct {
    cof_map base;
    const double *topics; /* [D,K] */
    double length;
} topic_map;

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    topic_map *self = COF_NEW(arena, topic_map, 1);
    COF_TRY(cof_arena_status(arena));
    const cof_likelihood counts = {&cof_poisson_family, node->D, .column = node->layout->column};
    const cof_folder folder = cof_node_folder(node, fit);
    self->base = (cof_map){&cof_topic_rates, *node, counts};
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

const cof_map_kind cof_topic_rates = {.open = open_map, .predict = predict};

const cof_family cof_topics_family = {.name = "topics", .support = COF_RATES};

bool cof_model_has_topics(const cof_model *model)
{
    return model->node_count > 0 && model->nodes[0].family == &cof_topics_family;
}

static cof_status infer_classes(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                                long target, double **probability)
{
    cof_data given;
    *probability = cof_doubles(arena, data->rows * fit->coding.of[target].levels[0].count);
    COF_TRY(cof_batch_of(arena, data, 0, data->rows, target, &given));
    const cof_topic_answers answers = {.class_probability = *probability};
    return cof_topics_infer(fit->context, fit->model, fit->archive, &given, &answers);
}

/* Each level is a mode. */
static cof_status list_classes(cof_arena *arena, const cof_table *best, long K, cof_table *modes)
{
    const long C = best->columns - 1, kept = cof_min(K, C);
    const char **ids = COF_NEW(arena, const char *, best->rows *kept);
    long *order = COF_NEW(arena, long, C);
    cof_levels *levels = COF_NEW(arena, cof_levels, 3);
    COF_TRY(cof_table_new(arena, best->name, best->rows * kept, ids, 3, modes));
    modes->column_names[0] = "mode";
    modes->column_names[1] = "probability";
    modes->column_names[2] = best->column_names[0];
    levels[2] = best->levels[0];
    modes->levels = levels;
    for (long i = 0; i < modes->rows; i++) {
        const double *p = best->values + i / kept * (C + 1) + 1;
        if (i % kept == 0) cof_sort_order(C, p, order);
        const long level = order[C - 1 - i % kept];
        ids[i] = best->ids[i / kept];
        cof_copy(3, (double[]){(double)(i % kept + 1), p[level], (double)level},
                 modes->values + 3 * i);
    }
    return COF_OK;
}

cof_status cof_predict_class(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             const cof_question *question, cof_prediction *prediction)
{
    COF_SCRATCH(scratch, fit->context);
    double *probability = NULL;
    COF_TRY(infer_classes(&scratch, fit, data, question->target, &probability));
    COF_TRY(cof_decode_classes(arena, fit, question->target, data, probability, &prediction->mean,
                               &prediction->sd));
    if (question->modes == 0) return COF_OK;
    return list_classes(arena, &prediction->mean, question->modes, &prediction->modes);
}

cof_status cof_score_class(const cof_fit *fit, const cof_data *data, long target, double *of_row)
{
    COF_SCRATCH(scratch, fit->context);
    const long C = fit->coding.of[target].levels[0].count, *level = data->of[target].group;
    const char *name = fit->model->slots[target].name;
    if (!level)
        return COF_FAIL(fit->context, "there is no '%s' to score; give it, as %s=FILE", name, name);
    double *probability = NULL;
    COF_TRY(infer_classes(&scratch, fit, data, target, &probability));
    for (long n = 0; n < data->rows; n++) {
        if (level[n] >= C)
            return COF_FAIL(fit->context,
                            "row '%s' has a '%s' that no training row had, so it has no "
                            "probability; leave the row out",
                            data->ids[n], name);
        of_row[n] = log(fmax(probability[n * C + level[n]], 1e-300));
    }
    return COF_OK;
}

/* embed, predict and impute. */
#include "runtime/base/vector.h"
#include "runtime/infer/answer.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/classes.h"
#include "runtime/infer/decode.h"
#include "runtime/infer/rehearsal.h"
#include "runtime/io/index.h"

#include <math.h>

/* Writes the marginals [rows,Q]. */
static cof_status embed_batch(cof_arena *arena, const cof_inference *inference,
                              const cof_data *batch, double *mean, double *variance)
{
    const cof_fit *fit = inference->fit;
    const long Q = fit->model->dimension_count;
    bool encoded = true;
    for (long n = 0; encoded && n < batch->rows; n++) encoded = cof_row_is_encoded(fit, batch, n);
    for (long i = 0; encoded && i < fit->model->latent_count; i++)
        COF_TRY(cof_encode(inference->encoders[i], fit->context, batch, mean, variance));
    if (encoded) return COF_OK;
    cof_row_posterior posterior;
    COF_TRY(cof_infer_rows(arena, inference, batch, false, &posterior));
    cof_copy(batch->rows * Q, posterior.mean, mean);
    for (long i = 0; i < batch->rows * Q; i++) variance[i] = posterior.covariance[i * Q + i % Q];
    return COF_OK;
}

cof_status cof_embed(cof_arena *arena, const cof_fit *fit, const cof_data *data, cof_table *mean,
                     cof_table *sd)
{
    const long Q = fit->model->dimension_count, size = cof_batch_size(fit, data);
    if (Q == 0)
        return COF_FAIL(fit->context, "model '%s' has no latents to embed rows in; use predict",
                        fit->model->name);
    COF_TRY(cof_check_inputs(fit, data, COF_NONE));
    COF_SCRATCH(scratch, fit->context);
    cof_inference inference;
    COF_TRY(cof_inference_open(&scratch, fit, data, &inference));
    double *means = cof_doubles(arena, data->rows * Q), *sds = cof_doubles(arena, data->rows * Q);
    COF_TRY(cof_arena_status(arena));
    for (long first = 0; first < data->rows; first += size) {
        COF_SCRATCH(own, fit->context);
        cof_data batch;
        COF_TRY(cof_batch_of(&own, data, first, size, COF_NONE, &batch));
        COF_TRY(embed_batch(&own, &inference, &batch, means + first * Q, sds + first * Q));
    }
    for (long i = 0; sd && i < data->rows * Q; i++) sds[i] = sqrt(sds[i]);
    if (sd) COF_TRY(cof_latent_table(arena, fit, data->rows, data->ids, sds, sd));
    return cof_latent_table(arena, fit, data->rows, data->ids, means, mean);
}

/* Keeps the candidates that exist, behind their rank and probability. */
static cof_status list_modes(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             const cof_answer *answer, cof_table *modes)
{
    const long K = answer->modes;
    const cof_decoding decoding = {answer->view, data->rows * K, NULL, answer->candidates, true, 0};
    cof_table all;
    COF_TRY(cof_decode_view(arena, fit, &decoding, &all, NULL));
    const long D = all.columns;
    const char **ids = COF_NEW(arena, const char *, all.rows);
    COF_TRY(cof_table_new(arena, all.name, all.rows, ids, D + 2, modes));
    if (all.levels) modes->levels = COF_NEW(arena, cof_levels, D + 2);
    COF_TRY(cof_arena_status(arena));
    modes->column_names[0] = "mode";
    modes->column_names[1] = "probability";
    for (long c = 0; c < D; c++) {
        modes->column_names[2 + c] = all.column_names[c];
        if (all.levels) modes->levels[2 + c] = all.levels[c];
    }
    modes->rows = 0;
    for (long i = 0; i < all.rows; i++) {
        if (answer->probability[i] == 0) continue;
        double *row = modes->values + modes->rows * (D + 2);
        ids[modes->rows++] = data->ids[i / K];
        row[0] = (double)(i % K + 1);
        row[1] = answer->probability[i];
        cof_copy(D, all.values + i * D, row + 2);
    }
    return COF_OK;
}

cof_status cof_predict(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                       const cof_question *question, cof_prediction *prediction)
{
    COF_SCRATCH(scratch, fit->context);
    *prediction = (cof_prediction){0};
    if (fit->model->slots[question->target].is_input && question->quantile > 0)
        return COF_FAIL_USAGE(fit->context,
                              "a class has no order, and so no quantile; leave out --quantile");
    if (fit->model->slots[question->target].is_input)
        return cof_predict_class(arena, fit, data, question, prediction);
    cof_data given;
    cof_answer answer = {.view = question->target,
                         .with_variance = question->sd || question->quantile > 0,
                         .modes = question->modes};
    const cof_slot *target = &fit->model->slots[question->target];
    for (long i = 0; i < target->cut_count; i++) /* their probabilities follow from both moments */
        answer.with_variance |= target->cuts[i].content == COF_RATINGS;
    COF_TRY(cof_check_mapped(fit, question->target, "predicted"));
    COF_TRY(cof_batch_of(&scratch, data, 0, data->rows, question->target, &given));
    COF_TRY(cof_answer_rows(&scratch, fit, &given, &answer));
    const cof_decoding decoding = {question->target, data->rows, data->ids,
                                   answer.of,        true,       question->quantile};
    COF_TRY(cof_decode_view(arena, fit, &decoding, &prediction->mean,
                            question->sd ? &prediction->sd : NULL));
    return answer.modes ? list_modes(arena, fit, data, &answer, &prediction->modes) : COF_OK;
}

static bool has_cells(const cof_fit *fit, const cof_data *data, long view)
{
    return fit->model->slots[view].cut_count > 0 && data->of[view].blocks[0].values;
}

/* A view that is absent altogether is predicted as `predict` would, with its own settings. */
static cof_status impute_view(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                              const cof_answer *scattered, long view, double quantile,
                              cof_table *mean, cof_table *sd)
{
    COF_SCRATCH(scratch, fit->context);
    cof_answer answer = *scattered;
    if (!has_cells(fit, data, view)) {
        answer = (cof_answer){.view = view, .with_variance = true};
        COF_TRY(cof_answer_rows(&scratch, fit, data, &answer));
    }
    for (long s = 0; s < fit->model->node_count; s++) {
        if (!answer.of[s].mean || fit->model->nodes[s].view != view) continue;
        const double *y = cof_node_block(&fit->maps[s]->node, data)->values;
        for (long i = 0; y && i < data->rows * fit->maps[s]->node.D; i++) {
            if (isnan(y[i])) continue;
            answer.of[s].mean[i] = y[i];
            answer.of[s].variance[i] = 0;
        }
    }
    const cof_decoding decoding = {view, data->rows, data->ids, answer.of, false, quantile};
    return cof_decode_view(arena, fit, &decoding, mean, sd);
}

cof_status cof_impute_at(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                         double quantile, cof_tables *mean, cof_tables *sd)
{
    COF_SCRATCH(scratch, fit->context);
    const long V = cof_view_count(fit->model);
    *mean = (cof_tables){data->rows, data->ids, 0, COF_NEW(arena, cof_table, V)};
    *sd = (cof_tables){data->rows, data->ids, 0, COF_NEW(arena, cof_table, V)};
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_check_mapped(fit, COF_EVERY_VIEW, "imputed"));
    cof_answer scattered = {.view = COF_EVERY_VIEW, .with_variance = true};
    COF_TRY(cof_answer_rows(&scratch, fit, data, &scattered));
    COF_TRY(cof_correct_by_rehearsal(fit, data, &scattered));
    for (long view = 0; view < V; view++)
        if (cof_view_is_mapped(fit, view))
            COF_TRY(impute_view(arena, fit, data, &scattered, view, quantile,
                                &mean->tables[mean->count++], &sd->tables[sd->count++]));
    return COF_OK;
}

cof_status cof_impute(cof_arena *arena, const cof_fit *fit, const cof_data *data, cof_tables *mean,
                      cof_tables *sd)
{
    return cof_impute_at(arena, fit, data, 0, mean, sd);
}

static cof_status restore_view(cof_context *context, const cof_table *given, cof_table *mean,
                               cof_table *sd)
{
    COF_SCRATCH(scratch, context);
    cof_index names = {.arena = &scratch};
    COF_TRY(cof_index_add_all(&names, given->columns, given->column_names, NULL));
    for (long c = 0; c < mean->columns; c++) {
        const long source = cof_index_find(&names, mean->column_names[c]);
        if (source < 0 || cof_table_is_text(given, source) || cof_table_is_text(mean, c)) continue;
        for (long n = 0; n < mean->rows; n++) {
            const double value = given->values[n * given->columns + source];
            if (isnan(value)) continue;
            mean->values[n * mean->columns + c] = value;
            sd->values[n * mean->columns + c] = 0;
        }
    }
    return COF_OK;
}

cof_status cof_impute_restore(cof_context *context, const cof_tables *given, cof_tables *mean,
                              cof_tables *sd)
{
    for (long i = 0; i < mean->count; i++) {
        const cof_table *table = cof_tables_find(given, mean->tables[i].name);
        if (table) COF_TRY(restore_view(context, table, &mean->tables[i], &sd->tables[i]));
    }
    return COF_OK;
}

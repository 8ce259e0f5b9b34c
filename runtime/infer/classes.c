#include "runtime/infer/classes.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/decode.h"

#include <math.h>

static cof_status infer_classes(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                                long target, double **probability)
{
    cof_data given;
    *probability = cof_doubles(arena, data->rows * fit->coding.of[target].levels[0].count);
    COF_TRY(cof_batch_of(arena, data, 0, data->rows, target, &given));
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->model->nodes[s].factorise == target)
            return fit->maps[s]->kind->classify(fit->maps[s], fit->context, &given, *probability);
    return COF_FAIL(fit->context, "'%s' is an input, which the model does not predict",
                    fit->model->slots[target].name);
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

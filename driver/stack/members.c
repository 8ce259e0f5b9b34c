#include "driver/stack/members.h"

#include "driver/models.h"
#include "driver/stack/calibration.h"
#include "driver/toolchain.h"
#include "runtime/io/store/store.h"

#include <string.h>

typedef struct {
    cof_arena *arena;
    const cof_stack *stack;
    const cof_tables *rows;
    const cof_member *member;
    cof_fit fit;
} question;

static cof_status mismatch(const question *asked)
{
    return COF_FAIL(asked->arena->context, "the fit is damaged: its parts do not match");
}

static cof_status open_fit(invocation *call, question *asked, cof_archive *archive)
{
    const char *text = NULL, *module = NULL;
    const model_outline *outline = NULL;
    const graph_model *graph = NULL;
    const cof_model *model = NULL;
    double seconds = 0;
    COF_TRY(cof_load_text(&asked->member->fit, &COF_MODEL_SOURCE, &text));
    COF_TRY(open_fitted_model(call, text, &outline, &graph));
    const generated_code code = {graph->name, compiler_emit(call->session, graph)};
    COF_TRY(toolchain_build(call->arena, &call->home, code, MODEL_MODULE, &module, &seconds));
    COF_TRY(toolchain_load(call->context, module, &model));
    if (!*asked->member->fit.path) /* it is the host */
        return cof_fit_open(asked->arena, model, asked->member->fit.archive, &asked->fit);
    COF_TRY(cof_member_copy_fit(asked->member, archive));
    return cof_fit_open(asked->arena, model, archive, &asked->fit);
}

/* Codes the rows for the member's fit, and finds the slot of the target, if it has one. */
static cof_status code_for_model(const question *asked, cof_data *data, long *target)
{
    const cof_model *model = asked->fit.model;
    const cof_names names = asked->member->tables;
    cof_tables own = {asked->rows->rows, asked->rows->ids, 0,
                      COF_NEW(asked->arena, cof_table, names.count)};
    COF_TRY(cof_arena_status(asked->arena));
    if (names.count != model->slot_count) return mismatch(asked);
    *target = COF_NONE;
    for (long s = 0; s < names.count; s++) {
        const cof_table *table = cof_tables_find(asked->rows, names.names[s]);
        if (strcmp(names.names[s], asked->stack->target.name) == 0) {
            *target = s;
        } else if (table) {
            own.tables[own.count] = *table;
            own.tables[own.count++].name = model->slots[s].name;
        }
    }
    return code_new_rows(asked->arena, &asked->fit, &own, COF_NONE, data);
}

static cof_status ask_model(const question *asked, forecast *made)
{
    cof_data data;
    cof_question wanted = {.sd = true};
    cof_prediction prediction;
    COF_TRY(code_for_model(asked, &data, &wanted.target));
    if (wanted.target == COF_NONE) return mismatch(asked);
    COF_TRY(cof_predict(asked->arena, &asked->fit, &data, &wanted, &prediction));
    return forecast_of_table(asked->arena, &asked->stack->target, &prediction.mean, &prediction.sd,
                             made);
}

static cof_status features_of(const question *asked, matrix *features)
{
    const cof_member *member = asked->member;
    *features = (matrix){.rows = asked->rows->rows};
    if (member->kind == COF_MEMBER_PROBE) {
        cof_data data;
        cof_table mean, sd;
        long target = COF_NONE;
        COF_TRY(code_for_model(asked, &data, &target));
        COF_TRY(cof_embed(asked->arena, &asked->fit, &data, &mean, &sd));
        *features = (matrix){mean.rows, mean.columns, mean.values};
    } else if (member->kind != COF_MEMBER_MEAN) {
        COF_TRY(matrix_of_named(asked->arena, asked->rows, asked->stack->predictors,
                                (row_list){.count = features->rows}, features));
    }
    if (features->width != member->features.K) return mismatch(asked);
    matrix_standardise(&member->features, features);
    matrix_close_gaps(features);
    return COF_OK;
}

static cof_status ask_member(invocation *call, question *asked, forecast *made)
{
    const cof_member *member = asked->member;
    const long W = cof_indicator_width(&asked->stack->target);
    COF_ARCHIVE(archive, call->context);
    if (cof_member_has_fit(member)) COF_TRY(open_fit(call, asked, &archive));
    if (member->kind == COF_MEMBER_MODEL) {
        COF_TRY(ask_model(asked, made));
    } else {
        matrix features;
        COF_TRY(features_of(asked, &features));
        COF_TRY(member->kind == COF_MEMBER_REGRESSION
                    ? forecast_of_regression(asked->arena, &asked->fit, &features, made)
                    : forecast_of_readout(asked->arena, &member->readout, &features, W, made));
    }
    if (made->W != W) return mismatch(asked);
    forecast_probabilities(&asked->stack->target, member->kind == COF_MEMBER_PROBE, made);
    return COF_OK;
}

cof_status stack_forecast(invocation *call, const cof_stack *stack, const cof_tables *rows,
                          forecast *made)
{
    COF_SCRATCH(scratch, call->context);
    const long M = stack->member_count, N = rows->rows;
    forecast *each = COF_NEW(&scratch, forecast, M);
    double *weights = cof_doubles(&scratch, M), *gaps = cof_doubles(&scratch, N);
    matrix predictors;
    COF_TRY(
        matrix_of_named(&scratch, rows, stack->predictors, (row_list){.count = N}, &predictors));
    matrix_gap_shares(&predictors, gaps);
    for (long m = 0; m < M; m++) {
        question asked = {&scratch, stack, rows, .member = &stack->members[m]};
        weights[m] = asked.member->weight;
        if (ask_member(call, &asked, &each[m]) != COF_OK)
            return COF_FAIL(call->context, "%s, in the stack of %s: %s", asked.member->name,
                            call->arguments.operands[0], call->context->error);
    }
    COF_TRY(forecast_new(call->arena, N, cof_indicator_width(&stack->target), made));
    for (long n = 0; n < N; n++) {
        forecast_blend(M, each, weights, n, made);
        calibration_apply(&stack->calibration, &stack->target, gaps[n], n, made);
    }
    return COF_OK;
}

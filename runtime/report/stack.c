/* The stack that `compare --save` keeps beside a model's fit. */
#include "runtime/model/stack.h"
#include "runtime/report/overview.h"

#include <math.h>

static json_t *stack_json(const cof_stack *stack)
{
    json_t *members = json_array(), *predictors = json_array();
    for (long m = 0; m < stack->member_count; m++)
        json_array_append_new(members, json_pack("{s:s, s:f, s:o}", "name", stack->members[m].name,
                                                 "weight", stack->members[m].weight, "score",
                                                 cof_json_number(stack->members[m].score)));
    for (long t = 0; t < stack->predictors.count; t++)
        json_array_append_new(predictors, json_string(stack->predictors.names[t]));
    return json_pack("{s:s, s:o, s:s, s:o, s:o, s:o, s:s, s:b}", "target", stack->target.name,
                     "predictors", predictors, "metric", stack->metric, "score",
                     cof_json_number(stack->score), "score_se", cof_json_number(stack->score_se),
                     "members", members, "latent_model", stack->host, "holds_training_rows",
                     stack->holds_rows);
}

cof_status cof_describe_stack(cof_findings *findings)
{
    cof_arena *arena = findings->arena;
    cof_stack stack;
    const char *target = NULL;
    COF_TRY(cof_stack_target(findings->fit->archive, &target));
    if (!target) return COF_OK;
    COF_TRY(cof_stack_get(arena, findings->fit->archive, &stack));
    json_object_set_new(findings->json, "stack", stack_json(&stack));

    const long M = stack.member_count;
    cof_panel panel = {
        .title = cof_format(arena, "Stack that predicts %s", stack.target.name),
        .note =
            cof_format(arena, "Scores are on held-out rows. All else here is of the model %s.%s",
                       stack.host, stack.holds_rows ? " The file holds training rows." : ""),
        .shown = COF_IN_SUMMARY | COF_IN_REPORT};
    COF_TRY(cof_panel_table(findings, "member", (cof_names){M + 1, NULL}, 2,
                            (const char *[]){"weight", stack.metric}, &panel.table));
    for (long m = 0; m <= M; m++) {
        panel.table.ids[m] = m < M ? stack.members[m].name : "stack";
        panel.table.values[2 * m] = m < M ? stack.members[m].weight : NAN;
        panel.table.values[2 * m + 1] = m < M ? stack.members[m].score : stack.score;
    }
    return cof_add_panel(findings, panel);
}

#include "driver/models.h"

#include <string.h>

cof_status compiler_said_why(invocation *call)
{
    call->context->error[0] = '\0';
    return COF_FAULT;
}

cof_status open_models(invocation *call, const char *word, model_list *models)
{
    if (!compiler_is_model(call->session, word)) {
        const char *meant = compiler_suggest_model(call->session, word);
        if (meant)
            return COF_FAIL(call->context, "there is no model '%s'; did you mean '%s'?", word,
                            meant);
        return COF_FAIL(call->context,
                        "there is no model '%s'; give a file whose name ends in .cof, or a name "
                        "that `cofactor models` lists",
                        word);
    }
    return compiler_open(call->session, word, models) ? COF_OK : compiler_said_why(call);
}

cof_status open_fitted_model(invocation *call, const char *text, const model_outline **model,
                             const graph_model **graph)
{
    compiler_free(call->session);
    call->session = compiler_new(call->home.models, NULL);
    compiler_accept_saved(call->session);
    model_list models;
    *graph = NULL;
    if (compiler_open_text(call->session, "model", text, strlen(text), &models) &&
        models.count == 1) {
        *model = &models.items[0];
        *graph = compiler_check(call->session, *model, (name_list){0});
    }
    if (*graph) return COF_OK;
    const char *why = compiler_take_error(call->session);
    return COF_FAIL(call->context, "its model is damaged, or needs a newer release of Cofactor: %s",
                    why ? why : "it must hold exactly one model");
}

cof_status read_settings(invocation *call, long *count, model_setting **settings)
{
    const char **texts = cof_argument_list(call->arena, &call->arguments, "set", count);
    *settings = COF_NEW(call->arena, model_setting, *count);
    COF_TRY(cof_arena_status(call->arena));
    for (long i = 0; i < *count; i++) {
        const char *equals = strchr(texts[i], '=');
        if (!equals || equals == texts[i] || !equals[1])
            return COF_FAIL_USAGE(call->context, "--set takes NAME=VALUE, as in k=5, not '%s'",
                                  texts[i]);
        const char *name = cof_copy_text(call->arena, texts[i], (size_t)(equals - texts[i]));
        COF_TRY(cof_arena_status(call->arena));
        for (long j = 0; j < i; j++)
            if (strcmp((*settings)[j].name, name) == 0)
                return COF_FAIL_USAGE(call->context, "--set gives '%s' twice", name);
        (*settings)[i] = (model_setting){name, equals + 1};
    }
    return COF_OK;
}

cof_status open_one_model(invocation *call, const model_outline **model)
{
    const char *word = call->arguments.operands[0];
    model_list models;
    COF_TRY(open_models(call, word, &models));
    if (models.count != 1) {
        word_list names = {.arena = call->arena};
        for (long i = 0; i < models.count; i++) words_add(&names, models.items[i].name);
        return COF_FAIL_USAGE(call->context, "'%s' holds %ld models: %s; name one, as in %s:%s",
                              word, models.count, words_join(&names, ", "), word,
                              models.count > 0 ? models.items[0].name : "NAME");
    }
    long count = 0;
    model_setting *settings = NULL;
    COF_TRY(read_settings(call, &count, &settings));
    *model = &models.items[0];
    for (long i = 0; i < count && *model; i++)
        *model = compiler_vary(call->session, *model, settings[i]);
    return *model ? COF_OK : compiler_said_why(call);
}

cof_status listed_views(invocation *call, name_list *views)
{
    const char *listed = cof_argument(&call->arguments, "views");
    word_list names = {.arena = call->arena};
    if (listed) words_split(&names, listed, ", ");
    *views = (name_list){names.count, names.items};
    return cof_arena_status(call->arena);
}

cof_status views_from_data(invocation *call, const model_outline *model, const cof_sources *sources,
                           const word_list *withheld, name_list *views)
{
    *views = (name_list){0};
    if (!model->takes_views) return COF_OK;
    word_list claimed = {.arena = call->arena};
    for (long i = 0; i < model->views.count; i++) words_add(&claimed, model->views.items[i]);
    for (long i = 0; i < model->inputs.count; i++) words_add(&claimed, model->inputs.items[i]);
    if (withheld) words_add_all(&claimed, withheld->items);
    COF_TRY(cof_arena_status(call->arena));
    cof_names names;
    COF_TRY(cof_sources_views(call->arena, sources, cof_argument(&call->arguments, "views"),
                              (cof_names){claimed.count, claimed.items}, &names));
    *views = (name_list){names.count, names.names};
    return COF_OK;
}

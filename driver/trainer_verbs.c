/* The verbs that a trainer carries out: find or build it, and hand over the command line. */
#include "driver/models.h"
#include "driver/toolchain.h"
#include "runtime/io/store/store.h"
#include "runtime/trainer/trainer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MODEL and --set have been compiled in. */
static bool is_compiled_in(const cof_arguments *arguments, int at)
{
    if (!arguments->verb->takes_fit && at == arguments->operand_at[0]) return true;
    for (long i = 0; i < arguments->given_count; i++) {
        const cof_given *given = &arguments->given[i];
        if (at >= given->at && at < given->at + given->words)
            return strcmp(given->option->name, "set") == 0;
    }
    return false;
}

static cof_status become_trainer(invocation *call, const model_outline *model, name_list views)
{
    const graph_model *graph = compiler_check(call->session, model, views);
    if (!graph) return compiler_said_why(call);
    const generated_code code = {graph->name, compiler_emit(call->session, graph)};
    const char *trainer = NULL;
    double seconds = 0;
    const product kind = call->home.library ? NATIVE_TRAINER : MODEL_MODULE;
    COF_TRY(toolchain_build(call->arena, &call->home, code, kind, &trainer, &seconds));
    if (seconds > 0) cof_note(call->context, "compiled %s in %.1f s", model->label, seconds);

    word_list command = {.arena = call->arena};
    words_add_all(&command, WORDS("cofactor", call->arguments.verb->name));
    for (int at = 0; at < call->word_count; at++)
        if (!is_compiled_in(&call->arguments, at)) words_add(&command, call->words[at]);
    COF_TRY(cof_arena_status(call->arena));
    if (kind == MODEL_MODULE) { /* a wheel's only runtime is the one in this command */
        const cof_model *loaded = NULL;
        COF_TRY(toolchain_load(call->context, trainer, &loaded));
        exit(cof_trainer_main(loaded, (int)command.count, (char **)command.items));
    }
    execv(trainer, (char *const *)command.items);
    return COF_FAIL(call->context,
                    "cannot run '%s': %s; delete its folder, or set COFACTOR_CACHE to a place "
                    "where programs may run",
                    trainer, strerror(errno));
}

cof_status verb_fit(invocation *call)
{
    const cof_arguments *arguments = &call->arguments;
    const model_outline *model = NULL;
    COF_TRY(open_one_model(call, &model));
    for (long i = 1; i < arguments->operand_count; i++)
        if (compiler_is_model(call->session, arguments->operands[i]))
            return COF_FAIL_USAGE(call->context,
                                  "'%s' is a model, and fit takes one; `cofactor compare` takes "
                                  "several, and ./%s would be data",
                                  arguments->operands[i], arguments->operands[i]);
    cof_read_options options;
    cof_sources sources;
    name_list views;
    COF_TRY(cof_arguments_for_reading(call->arena, &call->arguments, &options));
    COF_TRY(cof_sources_resolve(call->arena, arguments->operand_count - 1, arguments->operands + 1,
                                &options, &sources));
    COF_TRY(views_from_data(call, model, &sources, NULL, &views));
    return become_trainer(call, model, views);
}

cof_status verb_on_fit(invocation *call)
{
    COF_TRY(cof_arguments_check_operands(call->context, &call->arguments));
    const char *path = call->arguments.operands[0], *text = NULL;
    COF_TRY(cof_store_read_source(call->arena, path, &text));

    const model_outline *model = NULL;
    const graph_model *graph = NULL;
    if (open_fitted_model(call, text, &model, &graph) != COF_OK)
        return COF_FAIL(call->context, "%s: %s", path, call->context->error);
    return become_trainer(call, model, (name_list){0});
}

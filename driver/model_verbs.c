/* The verbs that take a model and no data. */
#include "driver/files.h"
#include "driver/models.h"
#include "driver/toolchain.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's models need not all have each parameter, but one of them must. */
static cof_status check_models(invocation *call, const model_list *models, name_list views)
{
    long count = 0;
    model_setting *settings = NULL;
    COF_TRY(read_settings(call, &count, &settings));
    bool *shared = COF_NEW(call->arena, bool, count);
    COF_TRY(cof_arena_status(call->arena));
    for (long m = 0; m < models->count; m++)
        for (long i = 0; i < count; i++)
            shared[i] |= outline_has_parameter(&models->items[m], settings[i].name);

    cof_status status = COF_OK;
    for (long m = 0; m < models->count; m++) {
        const model_outline *model = &models->items[m];
        for (long i = 0; i < count && model; i++)
            if (!shared[i] || outline_has_parameter(model, settings[i].name))
                model = compiler_vary(call->session, model, settings[i]);
        if (model && compiler_check(call->session, model, views))
            printf("%s: ok\n", model->label);
        else
            status = compiler_said_why(call);
    }
    return status;
}

/* Prints the failure of one operand of several, so that the rest can go on. */
static cof_status report_and_go_on(invocation *call)
{
    if (call->context->error[0]) fprintf(stderr, "cofactor: error: %s\n", call->context->error);
    return compiler_said_why(call);
}

cof_status verb_check(invocation *call)
{
    name_list views;
    COF_TRY(listed_views(call, &views));
    cof_status verdict = COF_OK;
    for (long i = 0; i < call->arguments.operand_count; i++) {
        model_list models;
        cof_status status = open_models(call, call->arguments.operands[i], &models);
        if (status == COF_OK) status = check_models(call, &models, views);
        if (status == COF_USAGE) return status;
        if (status != COF_OK) verdict = report_and_go_on(call);
    }
    return verdict;
}

/* Unless `assume_views`, a model with `view ...` needs --views. */
static cof_status checked_model(invocation *call, bool assume_views, const graph_model **graph)
{
    const model_outline *model = NULL;
    name_list views;
    COF_TRY(open_one_model(call, &model));
    COF_TRY(listed_views(call, &views));
    if (model->takes_views && views.count == 0 && !assume_views)
        return COF_FAIL_USAGE(call->context,
                              "%s has `view ...`, and a trainer's views are fixed when it is "
                              "built; name them, as in --views left,right",
                              model->label);
    if (!model->takes_views && views.count > 0)
        return COF_FAIL_USAGE(call->context, "%s names its own views; leave out --views",
                              model->label);
    *graph = compiler_check(call->session, model, views);
    return *graph ? COF_OK : compiler_said_why(call);
}

cof_status verb_explain(invocation *call)
{
    const graph_model *graph = NULL;
    COF_TRY(checked_model(call, true, &graph));
    fputs(compiler_explain(call->session, graph), stdout);
    return COF_OK;
}

cof_status verb_emit(invocation *call)
{
    const graph_model *graph = NULL;
    COF_TRY(checked_model(call, false, &graph));
    return file_write_text(call->context, cof_argument(&call->arguments, "output"),
                           compiler_emit(call->session, graph));
}

/* Whoever may read the file may run it. */
static cof_status make_executable(cof_context *context, const char *path)
{
    struct stat about;
    if (strcmp(path, "-") == 0 || stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return COF_OK;
    if (chmod(path, about.st_mode | (about.st_mode & 0444) >> 2) == 0) return COF_OK;
    return COF_FAIL(context, "cannot make '%s' executable: %s", path, strerror(errno));
}

cof_status verb_build(invocation *call)
{
    const graph_model *graph = NULL;
    COF_TRY(checked_model(call, false, &graph));
    product kind = NATIVE_TRAINER;
    if (cof_argument(&call->arguments, "portable")) kind = PORTABLE_TRAINER;
    if (cof_argument(&call->arguments, "static")) kind = STATIC_TRAINER;
    if (cof_argument(&call->arguments, "mpi")) {
        if (kind == STATIC_TRAINER)
            return COF_FAIL_USAGE(call->context,
                                  "MPI loads its parts as it runs, so --mpi excludes --static");
        kind = MPI_TRAINER;
    }

    const generated_code code = {graph->name, compiler_emit(call->session, graph)};
    const char *built = NULL, *output = cof_argument(&call->arguments, "output");
    double seconds = 0;
    COF_TRY(toolchain_build(call->arena, &call->home, code, kind, &built, &seconds));
    COF_TRY(file_copy(call->context, built, output));
    return make_executable(call->context, output);
}

static cof_status format_file(invocation *call, const char *path)
{
    bool changed = false;
    const char *text = compiler_format(call->session, path, &changed);
    if (!text) return compiler_said_why(call);
    if (cof_argument(&call->arguments, "print")) fputs(text, stdout);
    if (changed && cof_argument(&call->arguments, "check"))
        return COF_FAIL(call->context, "%s is not in the canonical layout", path);
    if (!changed || cof_argument(&call->arguments, "print")) return COF_OK;
    return file_write_text(call->context, path, text);
}

cof_status verb_fmt(invocation *call)
{
    cof_status verdict = COF_OK;
    for (long i = 0; i < call->arguments.operand_count; i++)
        if (format_file(call, call->arguments.operands[i]) != COF_OK)
            verdict = report_and_go_on(call);
    return verdict;
}

cof_status verb_models(invocation *call)
{
    const name_list names = compiler_library(call->session);
    for (long i = 0; i < names.count; i++) {
        model_list models;
        COF_TRY(open_models(call, names.items[i], &models));
        const model_outline *model = &models.items[0];
        printf("%s(", model->name);
        for (long p = 0; p < model->parameter_count; p++)
            printf("%s%s = %s", p > 0 ? ", " : "", model->parameters[p].name,
                   model->parameters[p].value);
        printf(")\n");
    }
    return COF_OK;
}

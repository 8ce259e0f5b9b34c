#include "runtime/trainer/command.h"

#include <omp.h>
#include <sys/stat.h>

void cof_command_set_threads(const cof_command *command)
{
    const int threads = (int)cof_argument_number(&command->arguments, "threads", 0);
    if (threads > 0) omp_set_num_threads(threads);
}

static cof_status protect_from(cof_context *context, const char *input, const char *output)
{
    struct stat from, to;
    if (!output || stat(output, &to) != 0 || !S_ISREG(to.st_mode) || stat(input, &from) != 0 ||
        from.st_dev != to.st_dev || from.st_ino != to.st_ino)
        return COF_OK;
    return COF_FAIL_USAGE(context, "%s is also an input, and would be lost; write somewhere else",
                          output);
}

cof_status cof_command_protect(const cof_command *command, const char *input)
{
    const char *output = cof_argument(&command->arguments, "output");
    COF_TRY(protect_from(command->context, input, output));
    COF_TRY(protect_from(command->context, input, cof_argument(&command->arguments, "sd")));

    /* A folder of results gets a table for each view. */
    struct stat folder;
    if (!output || stat(output, &folder) != 0 || !S_ISDIR(folder.st_mode)) return COF_OK;
    COF_SCRATCH(scratch, command->context);
    const cof_model *model = command->model;
    for (const cof_slot *slot = model->slots; slot < model->slots + model->slot_count; slot++)
        if (!slot->is_input)
            COF_TRY(protect_from(command->context, input,
                                 cof_format(&scratch, "%s/%s.csv", output, slot->name)));
    return cof_arena_status(&scratch);
}

cof_status cof_command_sources(const cof_command *command, bool every, cof_sources *sources)
{
    const cof_arguments *arguments = &command->arguments;
    cof_arena *arena = command->arena;
    const cof_read_options options = {.id = cof_argument(arguments, "id"),
                                      .transpose =
                                          cof_argument_joined(arena, arguments, "transpose")};
    COF_TRY(cof_arena_status(arena));
    const long first = arguments->verb->takes_fit;
    cof_sources named;
    COF_TRY(cof_sources_resolve(arena, arguments->operand_count - first,
                                arguments->operands + first, &options, &named));
    for (long i = 0; i < named.count; i++) COF_TRY(cof_command_protect(command, named.of[i].path));
    return cof_sources_bind(arena, &named, command->model->slot_count, command->model->slots, every,
                            sources);
}

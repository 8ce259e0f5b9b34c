#include "runtime/trainer/command.h"

#include "runtime/trainer/threads.h"

void cof_command_set_threads(const cof_command *command)
{
    const int threads = (int)cof_argument_number(&command->arguments, "threads", 0);
    cof_use_threads(command->context, threads);
}

cof_status cof_command_sources(const cof_command *command, bool every, cof_sources *sources)
{
    const cof_arguments *arguments = &command->arguments;
    cof_arena *arena = command->arena;
    cof_read_options options;
    COF_TRY(cof_arguments_for_reading(arena, arguments, &options));
    const long first = arguments->verb->takes_fit;
    cof_sources named;
    COF_TRY(cof_sources_resolve(arena, arguments->operand_count - first,
                                arguments->operands + first, &options, &named));
    return cof_sources_bind(arena, &named, command->model->slot_count, command->model->slots, every,
                            sources);
}

/* One command line of a trainer, and what its verbs share. */
#ifndef COF_TRAINER_COMMAND_H
#define COF_TRAINER_COMMAND_H

#include "runtime/base/ranks.h"
#include "runtime/data/bind.h"
#include "runtime/trainer/console.h"
#include "runtime/trainer/fitting.h"

typedef struct {
    cof_context *context;
    cof_arena *arena;
    const cof_model *model;
    cof_console *console;
    cof_arguments arguments;
    double started;   /* cof_clock() */
    cof_ranks *ranks; /* NULL in a single process */
} cof_command;

/* The DATA operands, bound to the model's slots. Training needs `every` slot. */
cof_status cof_command_sources(const cof_command *command, bool every, cof_sources *sources);

/* Obeys --threads, if it is among the arguments. */
void cof_command_set_threads(const cof_command *command);

cof_status cof_command_fit(cof_command *command);
cof_status cof_command_align(cof_command *command);

/* Every verb that takes FIT. */
cof_status cof_command_ask(const cof_command *command);

#endif

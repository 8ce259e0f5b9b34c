/* Threads for a program of Cofactor's own. A host of the C interface arranges its own. */
#ifndef COF_TRAINER_THREADS_H
#define COF_TRAINER_THREADS_H

#include "runtime/base/status.h"

/* OpenMP and OpenBLAS read their settings from the environment, and act on them, as they are
 * loaded. So this runs before them and, if it has settings to add, starts the program afresh. */
void cof_prepare_process(int argc, char **argv, char **environment);

/* Stands once in a program, beside `main`. */
#define COF_PREPARE_PROCESS                                                                        \
    __attribute__((used, section(".preinit_array"))) static void (*const cof_preparation)(         \
        int, char **, char **) = cof_prepare_process

/* Uses that many threads (0: the default), or fewer if a limit on the address space leaves no room
 * for them. Call it before data is read. */
void cof_use_threads(cof_context *context, int threads);

#endif

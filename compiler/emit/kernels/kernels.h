/* A kernel expression becomes a cof_kernel (runtime/kernels/kernel.h) with its own inner loops. */
#ifndef COMPILER_EMIT_KERNELS_KERNELS_H
#define COMPILER_EMIT_KERNELS_KERNELS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

enum { ARGUMENTS_UNKNOWN = 0 }; /* some are columns of a table */

typedef struct {
    const graph_kernel *kernel;
    long arguments; /* K, or ARGUMENTS_UNKNOWN */
    bool uncertain; /* it needs expectations too */
} kernel_use;

/* The kernels that a file holds so far. Start as {0}. */
typedef struct {
    long count;
    const char **texts; /* equal uses share their code, which saves compiling it twice */
} kernel_list;

/* Emits the kernel, unless the file has its like, and returns its address: "&kernel_1". Every name
 * that it defines starts with kernel_. */
const char *emit_kernel(writer *out, kernel_list *emitted, kernel_use use);

#endif

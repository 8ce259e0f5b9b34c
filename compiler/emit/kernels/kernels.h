/* A kernel expression becomes a cof_kernel (runtime/kernels/kernel.h) with its own inner loops. */
#ifndef COMPILER_EMIT_KERNELS_KERNELS_H
#define COMPILER_EMIT_KERNELS_KERNELS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

/* Defines `static const cof_kernel kernel_SYMBOL`, over K arguments, or over as many as the data
 * brings if K is 0. With `uncertain`, it has the loops for expectations too. */
void emit_kernel(writer *out, const graph_kernel *kernel, const char *symbol, long K,
                 bool uncertain);

#endif

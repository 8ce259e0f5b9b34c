/* A kernel expression, flattened for the emitters. */
#ifndef COMPILER_EMIT_KERNELS_LEAVES_H
#define COMPILER_EMIT_KERNELS_LEAVES_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

typedef struct {
    const graph_kernel *kernel;
    long summand;
    bool multiplies;     /* it has no variance of its own */
    const char *adjoint; /* C for the gradient of its value, given that of the whole in `dC` */
} kernel_leaf;

typedef struct {
    const char *symbol;
    long K;            /* or 0, if it is known only at run time */
    const char *value; /* C for the whole, from each leaf's k_NAME */
    long leaf_count;
    kernel_leaf *leaves;
} flat_kernel;

/* Defines kernel_covariance_SYMBOL, a cof_covariance_loops. */
void emit_covariance_loops(writer *out, const flat_kernel *flat);

#endif

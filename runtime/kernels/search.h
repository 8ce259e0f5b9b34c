/* A kernel's start. A lengthscale far too long, or a wrong period, is a trap that gradients do not
 * leave, so many are tried. */
#ifndef COF_KERNELS_SEARCH_H
#define COF_KERNELS_SEARCH_H

#include "runtime/base/random.h"
#include "runtime/kernels/kernel.h"

typedef struct {
    cof_context *context;
    const cof_kernel *kernel;
    long K;
    double *theta; /* from cof_kernel_start; the same on every rank */

    /* Rows in which to look for periods. The first rank's count. */
    long N, D;
    const double *X, *Y; /* [N,K] and [N,D], centred, with zeros for gaps */

    /* Twice the log density of some of the data under theta, over all ranks. */
    double (*score)(void *closure);
    void *closure;
    double margin; /* by which a trial must beat the best so far */
    int rungs;     /* how often the lengthscales may be halved */
} cof_kernel_search;

/* Moves theta to the best periods and lengthscales. Given `random`, as a later start is, it then
 * moves on to others nearby or plausible. */
cof_status cof_kernel_search_run(const cof_kernel_search *search, cof_random *random);

#endif

/* Systems in A + noise I, for one positive semidefinite A and many noise variances. One variance
 * takes a Cholesky factor; several share one eigendecomposition. */
#ifndef COF_MODEL_MAP_GP_SHIFTED_H
#define COF_MODEL_MAP_GP_SHIFTED_H

#include "runtime/base/memory.h"

typedef struct {
    long n, count;
    const double *noise;    /* [count] */
    double *matrix;         /* [n,n] the caller's A; then the inverse, or eigenvectors in rows */
    bool diagonalised;      /* which of the two */
    double *eigenvalues;    /* [n] */
    double *logdet, *trace; /* [count] log |A + noise I|, and the trace of its inverse */
    double *scratch;        /* [n,n] */
} cof_shifted;

/* For systems of at most n unknowns, with at most `count` variances. */
cof_status cof_shifted_init(cof_shifted *system, cof_arena *arena, long n, long count,
                            bool always_diagonalise);

/* Factors the A in `matrix`. False if A + noise I is not positive definite. */
bool cof_shifted_factor(cof_shifted *system, long n, long count, const double *noise);

/* R [width,n] = C [width,n] (A + noise I)^-1. There is one variance, or one for each row. */
void cof_shifted_solve(const cof_shifted *system, long width, const double *C, double *R);

/* sum [n,n] += sum_j weight[j] (A + noise[j] I)^-1. */
void cof_shifted_add_inverses(const cof_shifted *system, const double *weight, double *sum);

#endif

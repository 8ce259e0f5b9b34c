/* Residuals e ~ N(0, C) of unit variance, where the correlation matrix C is a parameter. */
#ifndef COF_MODEL_LATENT_CORRELATION_H
#define COF_MODEL_LATENT_CORRELATION_H

#include "runtime/model/term.h"

typedef struct {
    const cof_latent *latent;
    double rows;
    cof_parameter *lower;              /* l, row by row; empty if C stays the identity */
    double *U, *precision, *work, *dC; /* [K,K] */
} cof_correlation;

/* Of the setup's latent. */
cof_status cof_correlation_create(cof_correlation *correlation, const cof_setup *setup);
void cof_correlation_start(cof_correlation *correlation);

/* Returns sum_n E log N(e; 0, C), given T = sum_n E e e'. Sets the precision, and adds the gradient
 * of the parameters. */
double cof_correlation_value(cof_correlation *correlation, const double *T);

/* Writes latents/NAME/correlation, if that is fitted. */
void cof_correlation_put(const cof_correlation *correlation, cof_archive *fit);

#endif

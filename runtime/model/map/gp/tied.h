/* Psi2 for an rbf kernel when every row has the same variances S. The part of its exponent that
 * couples two inducing points is then the same for all rows, and
 *
 *     Psi2 = (E E') * P,   P[m,m'] = prod_q sqrt(1 + 2 w_q S_q) exp(-c_q (z_mq - z_m'q)^2 / 2),
 *
 * where E is Psi1 at the variances 2 S, and c = w^2 S / (1 + 2 w S). That is one matrix product,
 * in place of an exponential for each row and pair. P is itself an rbf covariance. */
#ifndef COF_MODEL_MAP_GP_TIED_H
#define COF_MODEL_MAP_GP_TIED_H

#include "runtime/model/map/gp/inducing.h"

typedef struct {
    const cof_inducing *inducing;
    bool active;                   /* in this pass */
    double *variance, *d_variance; /* [K]; the gradient is what passes through P, on this rank */
    double *theta, *d_theta;       /* [1 + K] of P */
    double *P, *Psi2;              /* [M,M] */
    cof_covariance covariance;
} cof_ties;

/* Whether the kernel is one rbf with a weight for each argument, and the columns one group. */
bool cof_ties_apply(const cof_hyper *hyper);

cof_status cof_ties_init(cof_ties *ties, cof_arena *arena, const cof_inducing *inducing);

/* Learns from the first rows of a pass whether it is tied, and to what. */
void cof_ties_note(cof_ties *ties, const cof_rows *rows);

/* From the lower triangle of E E' to that of Psi2. */
double *cof_ties_psi2(cof_ties *ties, const double *products);

/* Turns dPsi2 into the gradient of E E', and adds what passes through P to the parameters'. */
void cof_ties_backprop(cof_ties *ties, const double *products, double *dPsi2);

#endif

/* Special functions that libm lacks. */
#ifndef COF_BASE_SPECIAL_H
#define COF_BASE_SPECIAL_H

double cof_log_gamma(double x); /* for x > 0; unlike lgamma, safe in threads */
double cof_digamma(double x);   /* for x > 0 */
double cof_softplus(double x);  /* log(1 + exp x) */
double cof_sigmoid(double x);
double cof_beta_cdf(double a, double b, double x); /* the regularised incomplete beta function */
double cof_chi_square_tail(double freedom, double value); /* P(chi-square > value) */

/* Gauss-Hermite rule for a standard normal z: E f(z) is about sum_i weight_i f(node_i). */
enum { COF_HERMITE_POINTS = 20 };
extern const double cof_hermite_node[COF_HERMITE_POINTS];
extern const double cof_hermite_weight[COF_HERMITE_POINTS];

#endif

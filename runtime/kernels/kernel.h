/* A kernel over K arguments: sums and products of factors.
 *
 * With r^2 = sum_q w_q (x_q - z_q)^2, the factors are
 *
 *     rbf        exp(-r^2 / 2)
 *     matern32   (1 + s) exp(-s),              s = sqrt(3) r
 *     matern52   (1 + s + s^2 / 3) exp(-s),    s = sqrt(5) r
 *     periodic   exp(-2 sum_q w_q sin^2(pi (x_q - z_q) / period_q))
 *     linear     sum_q w_q x_q z_q
 *     bias       1
 *     white      1 between a row and itself, otherwise 0
 *
 * The hyperparameters are one array, theta, of positive numbers. Each factor in turn has there
 * its variance, its weights, then its periods. In a product, only the first factor has a variance.
 */
#ifndef COF_KERNELS_KERNEL_H
#define COF_KERNELS_KERNEL_H

#include "runtime/base/archive.h"

typedef enum {
    COF_KERNEL_RBF,
    COF_KERNEL_LINEAR,
    COF_KERNEL_MATERN32,
    COF_KERNEL_MATERN52,
    COF_KERNEL_PERIODIC,
    COF_KERNEL_BIAS,
    COF_KERNEL_WHITE
} cof_kernel_word;

typedef struct {
    cof_kernel_word word;
    const char *name; /* its folder in a fit: "rbf", "rbf_2" */
    bool ard;         /* a weight and a period for each argument, not one for all */
    long summand;     /* of the outermost sum, from 0; the factors of a summand stand together */
    bool multiplies;  /* it follows another factor in a product, and has no variance of its own */
} cof_kernel_factor;

typedef struct cof_kernel {
    long factor_count;
    const cof_kernel_factor *factors;
    const struct cof_covariance_loops *covariance; /* generated; see loops.h */
    const struct cof_psi_loops *psi;               /* NULL unless an rbf has uncertain arguments */
} cof_kernel;

/* Where a factor's hyperparameters stand in theta. */
typedef struct {
    long variance; /* its own, or else the one before it */
    long weights, weight_count;
    long periods, period_count;
} cof_kernel_place;

long cof_kernel_size(const cof_kernel *kernel, long K); /* of theta */
cof_kernel_place cof_kernel_locate(const cof_kernel *kernel, long K, long factor);

/* Starting values for the points X [N,K]: lengthscales as long as the points' spread, and
 * k(x, x) near `variance`, of which white and bias summands beside others take 1% each. */
void cof_kernel_start(const cof_kernel *kernel, long K, long N, const double *X, double variance,
                      double *theta);

/* To and from kernel/NAME/variance, weights and periods, under `folder`. */
void cof_kernel_put(const cof_kernel *kernel, long K, const double *theta,
                    const cof_folder *folder);
cof_status cof_kernel_get(const cof_kernel *kernel, long K, const cof_folder *folder,
                          double *theta);

/* A kernel ready to evaluate, for one thread at a time. It reads theta at each call. */
typedef struct {
    const cof_kernel *kernel;
    long K;
    const double *theta;
    double *scratch;
} cof_covariance;

cof_status cof_covariance_init(cof_covariance *covariance, cof_arena *arena,
                               const cof_kernel *kernel, long K, const double *theta);

/* C [n,m] = k(X_i, Z_j), between distinct rows: white adds nothing. */
void cof_covariance_cross(const cof_covariance *covariance, long n, const double *X, long m,
                          const double *Z, double *C);

/* C [n,n] = k(X_i, X_j), and c [n] = k(X_i, X_i), with white. */
void cof_covariance_gram(const cof_covariance *covariance, long n, const double *X, double *C);
void cof_covariance_diagonal(const cof_covariance *covariance, long n, const double *X, double *c);

/* Each adds the gradients of sum(dC * C) to dX, dZ and d_theta, any of which may be NULL.
 * The Gram matrix's dC is full and symmetric. */
void cof_covariance_cross_backprop(const cof_covariance *covariance, long n, const double *X,
                                   long m, const double *Z, const double *dC, double *dX,
                                   double *dZ, double *d_theta);
void cof_covariance_gram_backprop(const cof_covariance *covariance, long n, const double *X,
                                  const double *dC, double *dX, double *d_theta);
void cof_covariance_diagonal_backprop(const cof_covariance *covariance, long n, const double *X,
                                      const double *dc, double *dX, double *d_theta);

#endif

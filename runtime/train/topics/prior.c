#include "runtime/train/topics/prior.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/topics/document.h"
#include "runtime/optim/objective.h"

static const double LEAST_ALPHA = 0.005, LARGEST_LOG = 12;

static double mean_share(long K, const double *alpha, long c, long k)
{
    return alpha[c * K + k] / cof_sum(K, alpha + c * K);
}

/* H_k; `total` receives the sum of the classes' mean shares. */
static double spread_of(long C, long K, const double *alpha, long k, double *total)
{
    double weighted = 0;
    *total = 0;
    for (long c = 0; c < C; c++) {
        const double share = mean_share(K, alpha, c, k);
        *total += share;
        weighted += share * log(share);
    }
    return (log(*total) - weighted / *total) / log((double)C);
}

long cof_topic_owner(long C, long K, const double *alpha, long k)
{
    double total = 0;
    if (C < 2 || spread_of(C, K, alpha, k, &total) >= 0.5) return -1;
    long owner = 0;
    for (long c = 1; c < C; c++)
        if (mean_share(K, alpha, c, k) > mean_share(K, alpha, owner, k)) owner = c;
    return owner;
}

/* log p(alpha), with its derivatives by the mean shares. */
static double factorising(const cof_share_evidence *evidence, const double *alpha, double *d_share)
{
    const long C = evidence->C, K = evidence->K;
    double value = 0;
    cof_fill(C * K, 0, d_share);
    for (long k = 0; C > 1 && k < K; k++) {
        double total = 0;
        const double H = spread_of(C, K, alpha, k, &total);
        value -= evidence->strength * 4 * H * (1 - H);
        for (long c = 0; c < C; c++)
            d_share[c * K + k] = evidence->strength * 4 * (1 - 2 * H) / total *
                                 (log(mean_share(K, alpha, c, k) / total) / log((double)C) + H);
    }
    return value;
}

double cof_share_prior_value(const cof_share_evidence *evidence, const double *alpha,
                             double *gradient)
{
    const long K = evidence->K;
    double value = factorising(evidence, alpha, gradient);
    for (long c = 0; c < evidence->C; c++, alpha += K, gradient += K) {
        const double *log_shares = evidence->log_shares + c * K, rows = evidence->rows[c];
        const double sum = cof_sum(K, alpha), mean = cof_dot(K, gradient, alpha) / sum;
        value += cof_dirichlet_expected(K, alpha, log_shares, rows);
        for (long k = 0; k < K; k++)
            gradient[k] = (gradient[k] - mean) / sum + log_shares[k] +
                          rows * (cof_digamma(sum) - cof_digamma(alpha[k]));
    }
    return value;
}

typedef struct {
    const cof_share_evidence *evidence;
    double *alpha; /* LEAST_ALPHA + exp x */
} search;

static cof_status evaluate(void *closure, const double *x, double *value, double *gradient)
{
    const search *self = closure;
    const long n = self->evidence->C * self->evidence->K;
    for (long i = 0; i < n; i++) {
        if (!(x[i] < LARGEST_LOG)) return COF_NUMERIC;
        self->alpha[i] = LEAST_ALPHA + exp(x[i]);
    }
    *value = -cof_share_prior_value(self->evidence, self->alpha, gradient);
    for (long i = 0; i < n; i++) gradient[i] *= LEAST_ALPHA - self->alpha[i];
    return COF_OK;
}

cof_status cof_share_prior_improve(cof_context *context, const cof_share_evidence *evidence,
                                   long steps, double *alpha)
{
    COF_SCRATCH(scratch, context);
    const long n = evidence->C * evidence->K;
    search self = {evidence, alpha};
    cof_minimiser *minimiser = NULL;
    COF_TRY(cof_lbfgs.create(
        &scratch, &(cof_objective){.n = n, .evaluate = evaluate, .closure = &self}, &minimiser));
    for (long i = 0; i < n; i++) {
        minimiser->x[i] = fmin(log(fmax(alpha[i] - LEAST_ALPHA, 1e-12)), LARGEST_LOG - 1e-9);
        minimiser->scale[i] = 1 / sqrt(1 + evidence->rows[i / evidence->K] * (1 + alpha[i]));
    }
    COF_TRY(cof_minimise(minimiser, steps, 1e-6));
    for (long i = 0; i < n; i++) alpha[i] = LEAST_ALPHA + exp(minimiser->x[i]);
    return COF_OK;
}

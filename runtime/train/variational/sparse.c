/* Spike and slab. A weight is s v, with s ~ Bernoulli(theta_k), v ~ N(0, 1 / alpha_k) and theta_k
 * uniform. q(s, v) is joint for each weight (Titsias and Lazaro-Gredilla 2011), with the prior as
 * q(v | s = 0). q(theta) is always the best for the inclusions, so it is not stored. */
#include "runtime/base/special.h"
#include "runtime/train/variational/state.h"

/* A slab is kept this many times wider than a weight's sampling variance. A narrower one could not
 * be told from the spike, and its inclusions would say nothing. */
static const double NARROWEST_SLAB = 4;

static double included(const cof_vb_term *v, long k)
{
    return cof_sum(v->D, v->w.inclusion + k * v->D);
}

/* log p(s), with theta integrated out, for n of the D weights included. */
static double log_prior(const cof_vb_term *v, double n)
{
    const double D = (double)v->D;
    return cof_log_gamma(1 + n) + cof_log_gamma(1 + D - n) - cof_log_gamma(2 + D);
}

double cof_vb_sparse_odds(const cof_vb_term *v, long k)
{
    const double n = included(v, k);
    return cof_digamma(1 + n) - cof_digamma(1 + (double)v->D - n);
}

/* The precision that the data give one weight. */
static double evidence(const cof_vb_term *v, long k, long d)
{
    return v->tau[d] * v->gram[cof_packed_at(k, k) * cof_vb_grams(v) + (v->by_cell ? d : 0)];
}

static double mean_evidence(const cof_vb_term *v, long k)
{
    double sum = 1e-30;
    for (long d = 0; d < v->D; d++) sum += evidence(v, k, d);
    return sum / (double)v->D;
}

static void set_moments(const cof_vb_weights *w, long i)
{
    const double p = w->inclusion[i], mean = w->slab_mean[i];
    w->mean[i] = p * mean;
    w->spread[i] = p * (w->slab_variance[i] + (1 - p) * mean * mean);
}

void cof_vb_sparse_moments(cof_vb_term *v)
{
    for (long i = 0; i < v->K * v->D; i++) set_moments(&v->w, i);
}

/* residual [D] = (cross - gram mean)[k]. */
static void correlate_residual(const cof_vb_term *v, long k, double *residual)
{
    cof_vb_gram_row(v, k, residual);
    for (long d = 0; d < v->D; d++) residual[d] = v->cross[k * v->D + d] - residual[d];
}

/* Updates the weights of argument k in turn. If the bound would be higher with all of them off,
 * proposes that to the next extrapolation. */
static void solve_argument(cof_vb_term *v, long k)
{
    const long D = v->D;
    const cof_vb_weights *w = &v->w;
    const double log_odds = cof_vb_sparse_odds(v, k), before = included(v, k), alpha = v->alpha[k];
    double *residual = v->column[0], worth = log_prior(v, before) - log_odds * before;
    correlate_residual(v, k, residual);
    for (long d = 0, i = k * D; d < D; d++, i++) {
        const double own = evidence(v, k, d), old = w->mean[i], variance = 1 / (own + alpha);
        const double pull = own * old + (v->full_noise ? cof_dot(D, v->lambda + d * D, residual)
                                                       : v->tau[d] * residual[d]);
        const double logit = log_odds + 0.5 * (log(alpha * variance) + pull * pull * variance);
        w->inclusion[i] = cof_sigmoid(logit);
        w->slab_mean[i] = pull * variance;
        w->slab_variance[i] = variance;
        set_moments(w, i);
        residual[d] -= own / v->tau[d] * (w->mean[i] - old);
        worth += logit > 30 ? logit : -log(1 - w->inclusion[i]);
    }
    const double worth_off = log_prior(v, 0.5 * (double)D) + (double)D * M_LN2;
    v->boost[k] = worth < worth_off ? cof_vb_off_precision(v, mean_evidence(v, k)) / alpha : 1;
}

void cof_vb_sparse_solve(cof_vb_term *v)
{
    const long D = v->D, K = v->K;
    for (long k = 0; k < K; k++)
        if (v->off[k] == 0) solve_argument(v, k);
    double *residual = v->column[0];
    correlate_residual(v, K, residual);
    for (long d = 0; d < D; d++)
        v->w.mean[K * D + d] += residual[d] * v->tau[d] / (evidence(v, K, d) + 1e-30);
}

/* Off, the slab is so narrow that the data say nothing of s, and q is the prior. */
void cof_vb_sparse_switch_off(cof_vb_term *v, long k)
{
    const long D = v->D;
    v->alpha[k] *= v->boost[k];
    v->boost[k] = v->off[k] = 1;
    cof_fill(D, 0.5, v->w.inclusion + k * D);
    cof_fill(D, 0, v->w.slab_mean + k * D);
    cof_fill(D, 1 / v->alpha[k], v->w.slab_variance + k * D);
}

void cof_vb_sparse_update_alpha(cof_vb_term *v)
{
    for (long k = 0; k < v->K; k++) {
        if (v->off[k] != 0) continue;
        const double best = (COF_VB_VAGUE + 0.5 * included(v, k)) /
                            (COF_VB_VAGUE * v->unit + 0.5 * v->second[k * v->K + k]);
        v->alpha[k] = fmin(best, fmax(v->alpha[k], mean_evidence(v, k) / NARROWEST_SLAB));
    }
}

static double entropy(double p) { return p > 0 && p < 1 ? -p * log(p) - (1 - p) * log(1 - p) : 0; }

double cof_vb_sparse_weight_bound(const cof_vb_term *v, long k, long d, double log_odds)
{
    const long i = k * v->D + d;
    const double p = v->w.inclusion[i], ratio = v->alpha[k] * v->w.slab_variance[i];
    const double slab_kl =
        0.5 * (ratio + v->alpha[k] * cof_square(v->w.slab_mean[i]) - 1 - log(ratio));
    return entropy(p) + p * (log_odds - slab_kl);
}

double cof_vb_sparse_bound(const cof_vb_term *v)
{
    const double D = (double)v->D;
    double bound = 0;
    for (long k = 0; k < v->K; k++) {
        bound += log_prior(v, included(v, k)) - cof_vb_alpha_cost(v, k);
        if (v->off[k] != 0) bound += D * M_LN2;
        for (long d = 0; d < v->D && v->off[k] == 0; d++)
            bound += cof_vb_sparse_weight_bound(v, k, d, 0);
    }
    return bound;
}

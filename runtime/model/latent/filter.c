/* A chain's job by a Kalman filter, run forwards for the value and backwards for the gradients.
 *
 * A Matern kernel of order p is the first entry of a state z with dz/du = F z + noise, where
 * u = rate * time and F is the companion matrix of (s + 1)^p (Hartikainen and Sarkka 2010). The
 * filter keeps the mean m, and Delta, by which the state's covariance falls short of its stationary
 * value P. Then a move in time is only m <- A m, Delta <- A Delta A', with A = exp(u F).
 *
 * sum_t w_t (C^-1)_tt is the derivative of log|C| as the noise moves along w. So every number
 * carries a second part, its derivative along w, and that part of the gradient of log|C| is the
 * gradient of the sum. */
#include "runtime/model/latent/chain.h"

#include "runtime/base/vector.h"

#include <math.h>

enum { MOST = 8 }; /* entries of the state */

typedef double dual __attribute__((vector_size(16), aligned(8))); /* value, derivative along w */

#define INLINE static inline __attribute__((always_inline))

INLINE dual times(dual a, dual b) { return a * b[0] + (dual){0, a[0] * b[1]}; }

typedef struct {
    long first, order; /* its entries of the state */
    double rate;
    cof_kernel_place place;
} component;

typedef struct {
    long count;
    component components[MOST];
    double white;
    double F[MOST][MOST], F2[MOST][MOST]; /* F + I, and half its square; its cube is 0 */
    double h[MOST], p[MOST];              /* x = h'z, and p = P h */
} state_space;

/* The adjoints of a state_space. */
typedef struct {
    dual white, rate[MOST], p[MOST];
} adjoints;

static long order_of(cof_kernel_word word)
{
    switch (word) {
    case COF_KERNEL_WHITE: return 0;
    case COF_KERNEL_BIAS: return 1;
    case COF_KERNEL_MATERN32: return 2;
    case COF_KERNEL_MATERN52: return 3;
    default: return MOST + 1;
    }
}

long cof_filter_order(const cof_kernel *kernel, long K)
{
    long order = 0;
    for (long f = 0; f < kernel->factor_count; f++) {
        if (kernel->factors[f].multiplies) return -1;
        order += order_of(kernel->factors[f].word);
    }
    return K == 1 && order <= MOST ? order : -1;
}

/* Each time keeps Delta and m before its observation, as duals, and then A. */
long cof_filter_scratch(long order) { return 3 * order * order + 2 * order; }

static void describe(const cof_covariance *covariance, state_space *form)
{
    *form = (state_space){.white = COF_TIME_JITTER};
    for (long f = 0, first = 0; f < covariance->kernel->factor_count; f++) {
        const cof_kernel_place place = cof_kernel_locate(covariance->kernel, 1, f);
        const long order = order_of(covariance->kernel->factors[f].word);
        const double variance = covariance->theta[place.variance];
        if (order == 0) {
            form->white += variance;
            continue;
        }
        const double weight = order == 1 ? 0 : covariance->theta[place.weights];
        form->components[form->count++] =
            (component){first, order, sqrt((double)(2 * order - 1) * weight), place};
        form->h[first] = 1;
        form->p[first] = variance;
        if (order == 3) form->p[first + 2] = -variance / 3;
        double binomial = 1; /* order choose i */
        for (long i = 0; i < order; i++) {
            form->F[first + i][first + i] += 1;
            if (i + 1 < order) form->F[first + i][first + i + 1] = 1;
            form->F[first + order - 1][first + i] -= binomial;
            binomial *= (double)(order - i) / (double)(i + 1);
        }
        first += order;
    }
    for (long i = 0; i < MOST * MOST; i++)
        for (long k = 0; k < MOST; k++)
            form->F2[i / MOST][i % MOST] += 0.5 * form->F[i / MOST][k] * form->F[k][i % MOST];
}

INLINE void transition(const state_space *form, long n, double dt, double *A)
{
    for (const component *c = form->components; c < form->components + form->count; c++) {
        const double u = fmin(c->rate * dt, 100), decay = exp(-u);
        for (long i = c->first; i < c->first + c->order; i++)
            for (long j = 0; j < n; j++)
                A[i * n + j] = decay * ((i == j) + u * (form->F[i][j] + u * form->F2[i][j]));
    }
}

/* S <- B S B' and v <- B v, for B_ij = A[i * down + j * across]. */
INLINE void move(long n, const double *A, long down, long across, dual *S, dual *v)
{
    dual BS[MOST * MOST], Bv[MOST];
    for (long i = 0; i < n; i++) {
        Bv[i] = (dual){0};
        for (long j = 0; j < n; j++) {
            Bv[i] += A[i * down + j * across] * v[j];
            BS[i * n + j] = (dual){0};
            for (long k = 0; k < n; k++) BS[i * n + j] += A[i * down + k * across] * S[k * n + j];
        }
    }
    for (long i = 0; i < n; i++) {
        v[i] = Bv[i];
        for (long j = 0; j < n; j++) {
            S[i * n + j] = (dual){0};
            for (long k = 0; k < n; k++) S[i * n + j] += BS[i * n + k] * A[j * down + k * across];
        }
    }
}

/* An observation: k = Cov(z, x), s its variance and e its surprise, given those before it. */
typedef struct {
    dual k[MOST], s, e, inverse;
} innovation;

INLINE void observe(const state_space *form, long n, const cof_chain_job *job, long t,
                    const dual *Delta, const dual *m, innovation *seen)
{
    seen->s = (dual){form->white + (job->noise ? job->noise[t] : 0), job->w ? job->w[t] : 0};
    seen->e = (dual){job->y ? job->y[t] : 0, 0};
    for (long i = 0; i < n; i++) {
        seen->k[i] = (dual){form->p[i], 0};
        for (long j = 0; j < n; j++) seen->k[i] -= Delta[i * n + j] * form->h[j];
        seen->s += form->h[i] * seen->k[i];
        seen->e -= form->h[i] * m[i];
    }
    const double inverse = 1 / seen->s[0];
    seen->inverse = (dual){inverse, -seen->s[1] * inverse * inverse};
}

INLINE bool forwards(const state_space *form, long n, cof_chain_job *job, double *scratch)
{
    dual Delta[MOST * MOST] = {{0}}, m[MOST] = {{0}};
    job->logdet = 0;
    for (long t = 0; t < job->T; t++) {
        dual *kept = (dual *)(scratch + t * cof_filter_scratch(n));
        double *A = (double *)(kept + n * n + n);
        transition(form, n, t == 0 ? 0 : job->time[t] - job->time[t - 1], A);
        move(n, A, n, 1, Delta, m);
        for (long i = 0; i < n * n; i++) kept[i] = Delta[i];
        for (long i = 0; i < n; i++) kept[n * n + i] = m[i];

        innovation seen;
        observe(form, n, job, t, Delta, m, &seen);
        if (!(seen.s[0] > 0)) return false;
        job->logdet += log(seen.s[0]);
        for (long i = 0; i < n; i++) {
            const dual gain = times(seen.k[i], seen.inverse);
            m[i] += times(gain, seen.e);
            for (long j = 0; j < n; j++) Delta[i * n + j] += times(gain, seen.k[j]);
        }
    }
    return true;
}

/* With w, the filter differentiates log|C| alone, and the weight joins in here. */
static double of_objective(const cof_chain_job *job, dual adjoint)
{
    return job->w ? job->logdet_weight * adjoint[0] + adjoint[1] : adjoint[0];
}

/* dA/du = F A, so the moved state changes by F m and by F Delta + Delta F'. */
INLINE void add_rates(const state_space *form, long n, double dt, const dual *Delta, const dual *m,
                      const dual *d_Delta, const dual *d_m, adjoints *total)
{
    for (long c = 0; c < form->count; c++) {
        const long first = form->components[c].first, end = first + form->components[c].order;
        for (long i = first; i < end; i++)
            for (long j = first; j < end; j++) {
                dual product = times(d_m[i], m[j]);
                for (long k = 0; k < n; k++)
                    product += 2 * times(d_Delta[i * n + k], Delta[j * n + k]);
                total->rate[c] += dt * (form->F[i][j] - (i == j)) * product;
            }
    }
}

INLINE void backwards(const state_space *form, long n, cof_chain_job *job, const double *scratch,
                      adjoints *total)
{
    dual d_Delta[MOST * MOST] = {{0}}, d_m[MOST] = {{0}};
    const double weight = job->w ? 1 : job->logdet_weight;
    for (long t = job->T - 1; t >= 0; t--) {
        const dual *Delta = (const dual *)(scratch + t * cof_filter_scratch(n)), *m = Delta + n * n;
        innovation seen;
        observe(form, n, job, t, Delta, m, &seen);
        const dual ratio = times(seen.e, seen.inverse);
        dual d_k[MOST], kDk = {0}, mk = {0};
        for (long i = 0; i < n; i++) {
            dual Dk = {0};
            for (long j = 0; j < n; j++) Dk += times(d_Delta[i * n + j], seen.k[j]);
            kDk += times(seen.k[i], Dk);
            mk += times(d_m[i], seen.k[i]);
            d_k[i] = 2 * times(Dk, seen.inverse) + times(d_m[i], ratio);
        }
        const dual d_e = times(mk, seen.inverse) - ratio;
        const dual d_s = weight * seen.inverse + 0.5 * times(ratio, ratio) -
                         times(times(kDk, seen.inverse) + times(mk, ratio), seen.inverse);
        if (job->y) job->solved[t] = -d_e[0];
        if (job->d_noise) job->d_noise[t] = of_objective(job, d_s);
        total->white += d_s;
        for (long i = 0; i < n; i++) {
            d_k[i] += form->h[i] * d_s;
            total->p[i] += d_k[i];
            d_m[i] -= form->h[i] * d_e;
        }
        for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++)
                d_Delta[i * n + j] -= 0.5 * (form->h[j] * d_k[i] + form->h[i] * d_k[j]);
        if (t == 0) break;
        if (job->d_theta)
            add_rates(form, n, job->time[t] - job->time[t - 1], Delta, m, d_Delta, d_m, total);
        move(n, (const double *)(m + n), 1, n, d_Delta, d_m);
    }
}

static void add_theta(const cof_covariance *covariance, const state_space *form,
                      const adjoints *total, const cof_chain_job *job)
{
    const cof_kernel *kernel = covariance->kernel;
    for (long f = 0; f < kernel->factor_count; f++)
        if (kernel->factors[f].word == COF_KERNEL_WHITE)
            job->d_theta[cof_kernel_locate(kernel, 1, f).variance] +=
                of_objective(job, total->white);
    for (long i = 0; i < form->count; i++) {
        const component *c = &form->components[i];
        dual d_variance = total->p[c->first];
        if (c->order == 3) d_variance -= total->p[c->first + 2] / 3;
        job->d_theta[c->place.variance] += of_objective(job, d_variance);
        if (c->order > 1)
            job->d_theta[c->place.weights] += of_objective(job, total->rate[i]) * c->rate /
                                              (2 * covariance->theta[c->place.weights]);
    }
}

INLINE bool both_ways(const cof_chain *chain, long n, cof_chain_job *job)
{
    state_space form;
    adjoints total = {0};
    describe(&chain->covariance, &form);
    if (!forwards(&form, n, job, chain->scratch)) return false;
    backwards(&form, n, job, chain->scratch, &total);
    if (job->d_theta) add_theta(&chain->covariance, &form, &total, job);
    return true;
}

bool cof_chain_filter(const cof_chain *chain, cof_chain_job *job)
{
    /* The usual order is a constant, so that its loops unroll. */
    return chain->order == 2 ? both_ways(chain, 2, job) : both_ways(chain, chain->order, job);
}

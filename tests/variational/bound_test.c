/* The bound, against its definition and against the evidence. */
#include "runtime/base/special.h"
#include "runtime/train/variational/rows.h"
#include "tests/variational/world.h"

enum { DRAWS = 2000, MOST = 8 /* columns of a view, or dimensions */ };

static cof_variational *fitted(const world *simulated, int steps)
{
    cof_variational *q = started(simulated, 0).q;
    for (int i = 0; i < steps && !cof_vb_converged(q); i++) ASSERT_OK(cof_vb_step(q));
    return q;
}

static double log_normal(double x, double precision)
{
    return 0.5 * (log(precision) - COF_LOG_2PI - precision * x * x);
}

static double log_gamma_density(double x, double shape, double rate)
{
    return shape * log(rate) - cof_log_gamma(shape) + (shape - 1) * log(x) - rate * x;
}

/* Draws a precision from its posterior, whose shape is at least 1, by rejection (Marsaglia and
 * Tsang 2000), and adds log p - log q. */
static double draw_precision(cof_random *random, const double prior[2], double n, double mean,
                             double *sum)
{
    const double shape = prior[0] + 0.5 * n, rate = shape / mean, d = shape - 1.0 / 3;
    for (;;) {
        const double z = cof_random_normal(random), v = pow(1 + z / sqrt(9 * d), 3);
        if (v <= 0 || log(cof_random_uniform(random)) > 0.5 * z * z + d * (1 - v + log(v)))
            continue;
        const double x = d * v / rate;
        *sum += log_gamma_density(x, prior[0], prior[1]) - log_gamma_density(x, shape, rate);
        return x;
    }
}

/* Draws x [n] from a normal, whose covariance is overwritten, and gives log q. */
static double draw_normal(cof_random *random, long n, double *covariance, double *x)
{
    double log_q = 0;
    ck_assert(cof_cholesky(n, covariance));
    for (long j = 0; j < n; j++) {
        const double z = cof_random_normal(random);
        log_q += log_normal(z, 1) - log(covariance[j * n + j]);
        for (long i = j; i < n; i++) x[i] += covariance[i * n + j] * z;
    }
    return log_q;
}

/* The rows' posteriors, as plain linear algebra on normal views gives them from q(W) and the noise;
 * or as the solver keeps them. */
typedef struct {
    double mean[MOST], covariance[MOST * MOST];
} gaussian;

static gaussian column_posterior(const cof_vb_term *v, long d)
{
    const long K = v->K, members = cof_vb_members(v);
    gaussian w = {0};
    for (long i = 0; i < K; i++) {
        w.mean[i] = v->w.mean[i * v->D + d];
        for (long j = 0; j < K; j++)
            for (long k = 0; k < K; k++)
                w.covariance[i * K + j] +=
                    v->by_cell ? v->w.covariance[cof_packed_at(i, j) * v->D + d] / (double)K
                               : v->basis[k * K + i] * v->basis[k * K + j] *
                                     v->w.spread[k * members + (members > 1 ? d : 0)];
    }
    return w;
}

static double prior_precision(const cof_variational *q, long n, long k)
{
    return q->groups > 0 ? q->group_precision[n % LEVELS * q->Q + k] : 1;
}

/* Each variance has the prior of one row at the harmonic mean, relative to that prior's peak. */
static double groups_log_prior(const cof_variational *q)
{
    double sum = 0;
    for (long k = 0; k < q->Q; k++) {
        double mean = 0;
        for (long g = 0; g < LEVELS; g++) mean += prior_precision(q, g, k) / LEVELS;
        for (long g = 0; g < LEVELS; g++)
            sum += log_normal(1, prior_precision(q, g, k) / mean) - log_normal(1, 1);
    }
    return sum;
}

static double noise_precision(const cof_vb_term *v, long n, long d)
{
    return v->tau[d] * (v->groups > 0 ? v->ratio[n % LEVELS * v->D + d] : 1);
}

static gaussian row_posterior(const cof_variational *q, long n)
{
    const long Q = q->Q;
    gaussian x = {0};
    if (q->kept_rows) {
        cof_copy(Q, q->kept_rows + n * q->row_size, x.mean);
        cof_vb_unpack(Q, q->kept_rows + n * q->row_size + Q, x.covariance);
        return x;
    }
    double shift[MOST] = {0};
    for (long k = 0; k < Q; k++) x.covariance[k * Q + k] = prior_precision(q, n, k);
    for (const cof_vb_term *v = q->terms; v < q->end; v++)
        for (long d = 0; d < v->D; d++) {
            const double y = v->y[n * v->D + d] - v->w.mean[Q * v->D + d];
            if (isnan(y)) continue;
            const gaussian w = column_posterior(v, d);
            cof_axpy(Q, noise_precision(v, n, d) * y, w.mean, shift);
            for (long i = 0; i < Q * Q; i++)
                x.covariance[i] +=
                    noise_precision(v, n, d) * (w.covariance[i] + w.mean[i / Q] * w.mean[i % Q]);
        }
    ck_assert(cof_invert_spd(Q, x.covariance, NULL));
    cof_gemv(COF_N, Q, Q, 1, x.covariance, shift, 0, x.mean);
    return x;
}

static double log_cell(const cof_family *family, double y, double f, double precision)
{
    if (isnan(y)) return 0;
    if (family->is_gaussian) return log_normal(y - f, precision);
    return family == &cof_poisson_family ? y * f - exp(f) - cof_log_gamma(y + 1)
                                         : y * f - log1p(exp(f));
}

/* Draws the noise precision of column d, or of all if they share one, in group g of G. */
static double draw_noise(const cof_variational *q, const cof_vb_term *v, long g, long G, long d,
                         cof_random *random, double *sum)
{
    const cof_noise noise = v->node.spec->noise;
    double prior[] = {COF_VB_VAGUE, COF_VB_VAGUE * v->unit}, cells = 0;
    const double *pool = v->pool + g * COF_VB_POOL;
    if (noise == COF_NOISE_POOLED) prior[0] = pool[0], prior[1] = pool[0] * pool[1];
    for (long n = g; n < q->data->rows; n += G)
        for (long c = 0; c < v->D; c++)
            cells += (c == d || noise == COF_NOISE_ISOTROPIC) && !isnan(v->y[n * v->D + c]);
    return draw_precision(random, prior, cells, noise_precision(v, g, d), sum);
}

/* log p - log q of one draw of a node's parameters, with its cells at the latents x [N]. */
static double draw_view(const cof_variational *q, const cof_vb_term *v, const gaussian *x,
                        cof_random *random)
{
    const long G = v->groups > 0 ? LEVELS : 1;
    const double vague[] = {COF_VB_VAGUE, COF_VB_VAGUE * v->unit};
    double sum = 0, alpha[MOST] = {0}, tau[LEVELS] = {0};
    for (long k = 0; k < v->K; k++)
        alpha[k] = draw_precision(random, vague, (double)v->D, v->alpha[k], &sum);
    for (long d = 0; d < v->D; d++) {
        const bool has_own = d == 0 || v->node.spec->noise != COF_NOISE_ISOTROPIC;
        for (long g = 0; v->normal && has_own && g < G; g++)
            tau[g] = draw_noise(q, v, g, G, d, random, &sum);
        gaussian w = column_posterior(v, d);
        sum -= draw_normal(random, v->K, w.covariance, w.mean);
        for (long k = 0; k < v->K; k++) sum += log_normal(w.mean[k], alpha[k]);
        for (long n = 0; n < q->data->rows; n++)
            sum +=
                log_cell(v->node.spec->family, v->y[n * v->D + d],
                         cof_dot(v->K, w.mean, x[n].mean) + v->w.mean[v->K * v->D + d], tau[n % G]);
    }
    return sum;
}

START_TEST(the_bound_is_the_mean_of_log_p_less_log_q)
{
    static const view_plan kinds[] = {{.noise = COF_NOISE_ISOTROPIC},
                                      {.noise = COF_NOISE_DIAGONAL},
                                      {.noise = COF_NOISE_POOLED},
                                      {.noise = COF_NOISE_POOLED, .gaps = 0.2},
                                      {.noise = COF_NOISE_DIAGONAL, .absent = 0.2},
                                      {.family = POISSON},
                                      {.family = BERNOULLI, .gaps = 0.1},
                                      {.noise = COF_NOISE_ISOTROPIC, .absent = 0.2, .by = true},
                                      {.noise = COF_NOISE_POOLED, .gaps = 0.1, .by = true}};
    enum { N = 30 };
    for (long i = 0; i < COF_COUNT(kinds); i++) {
        world_plan plan = {N, 2, 2, .by = kinds[i].by,
                           .views = {kinds[i], {.noise = COF_NOISE_POOLED}}};
        for (int v = 0; v < 2; v++) {
            plan.views[v].columns = 5 + v;
            plan.views[v].prior = COF_LOADINGS_ARD;
            plan.views[v].truth = 3;
        }
        const cof_variational *q = fitted(simulate(&plan, (uint64_t)i), 500);
        cof_random random = cof_random_seeded(2, 0);
        gaussian rows[N], x[N];
        for (long n = 0; n < N; n++) rows[n] = row_posterior(q, n);
        double mean = 0, square = 0;
        for (long draw = 0; draw < DRAWS; draw++) {
            double value = groups_log_prior(q);
            for (long n = 0; n < N; n++) {
                x[n] = rows[n];
                value -= draw_normal(&random, q->Q, x[n].covariance, x[n].mean);
                for (long k = 0; k < q->Q; k++)
                    value += log_normal(x[n].mean[k], prior_precision(q, n, k));
            }
            for (const cof_vb_term *v = q->terms; v < q->end; v++)
                value += draw_view(q, v, x, &random);
            mean += value / DRAWS, square += value * value / DRAWS;
        }
        const double error = sqrt((square - mean * mean) / DRAWS);
        ck_assert_double_lt(error, 0.15);
        /* Other families take f for normal, though it is a product of normals. */
        const double slack = kinds[i].family == NORMAL ? 0 : 0.003 * N * 5;
        ck_assert_msg(fabs(mean - q->bound) < 4 * error + slack, "kind %ld: %g by draws, but %g", i,
                      mean, q->bound);
    }
}
END_TEST

/* One column and one factor: x integrates out, which leaves the variance w^2 + 1 / tau, and alpha
 * leaves w a Student prior. Both are summed on grids of their logarithms. */
START_TEST(the_bound_is_below_the_evidence)
{
    const world_plan plan = {12, 1, 1, .views = {{1, .prior = COF_LOADINGS_ARD, .truth = 1}}};
    const cof_variational *q = fitted(simulate(&plan, 3), 500);
    const cof_vb_term *v = q->terms;
    const double a = COF_VB_VAGUE, b = a * v->unit, step = 0.1;
    double square = 0, evidence = 0;
    for (long n = 0; n < plan.rows; n++) square += cof_square(v->y[n] - v->w.mean[1]);
    for (long i = -300; i < 60; i++)
        for (long j = -100; j < 400; j++) {
            const double w = exp(step * (double)i), tau = exp(step * (double)j);
            const double variance = w * w + 1 / tau;
            const double log_prior = a * log(b) - cof_log_gamma(a) + cof_log_gamma(a + 0.5) -
                                     (a + 0.5) * log(b + 0.5 * w * w) - 0.5 * COF_LOG_2PI +
                                     log_gamma_density(tau, a, b);
            evidence +=
                2 * w * tau * step * step *
                exp(log_prior - 0.5 * (square / variance + q->N * (COF_LOG_2PI + log(variance))));
        }
    ck_assert_double_lt(q->bound, log(evidence));
    /* q(alpha) is narrow where the posterior spans many orders, which costs a few nats. */
    ck_assert_double_gt(q->bound, log(evidence) - 6);
}
END_TEST

/* A cell's density is at most that of the least noise, a millionth of the variance. */
START_TEST(noise_at_its_floor_leaves_the_bound_finite)
{
    for (int i = 0; i < 3; i++) {
        const cof_noise noise = i == 2 ? COF_NOISE_POOLED : (cof_noise)i;
        const world_plan plan = {
            100, 10, 1, .views = {{30, .noise = noise, .prior = COF_LOADINGS_ARD, .truth = 7}}};
        const world *simulated = simulate(&plan, 1);
        double *y = (double *)simulated->data.of[0].blocks[0].values;
        for (long c = 0; c < 100L * 30; c++)
            y[c] = i == 0 ? (c % 30 ? 1e-4 * y[c] : y[c]) : c % 3 ? y[c - 1] + 1e-6 * y[c] : y[c];
        const cof_variational *q = fitted(simulated, 500);
        ck_assert(cof_vb_converged(q));
        ck_assert_double_lt(q->bound, q->cells * log_normal(0, 1e6 / q->terms->unit));
    }
}
END_TEST

/* Columns of counts that are 0 but for one huge value. */
START_TEST(poisson_rates_stay_on_the_scale_of_the_data)
{
    enum { N = 40, D = 12, HUGE_COUNT = 5000 };
    for (int prior = COF_LOADINGS_FREE; prior <= COF_LOADINGS_SPARSE; prior++) {
        const world_plan plan = {
            N, 3, 1, .views = {{D, POISSON, .prior = (cof_loading_prior)prior, .truth = 3}}};
        const world *simulated = simulate(&plan, 1);
        double *y = (double *)simulated->data.of[0].blocks[0].values;
        for (long n = 0; n < N; n++)
            for (long d = 0; d < 4; d++) y[n * D + d] = n == d ? HUGE_COUNT : 0;
        const cof_vb_term *v = fitted(simulated, 300)->terms;
        for (long d = 0; d < D; d++) {
            double log_mean = v->w.mean[3L * D + d];
            for (long k = 0; k < 3; k++) log_mean += 0.5 * cof_square(v->w.mean[k * D + d]);
            ck_assert_double_lt(log_mean, log(10 * HUGE_COUNT));
        }
    }
}
END_TEST

TEST_MAIN(the_bound_is_the_mean_of_log_p_less_log_q, the_bound_is_below_the_evidence,
          noise_at_its_floor_leaves_the_bound_finite, poisson_rates_stay_on_the_scale_of_the_data)

#include "tests/gradient/parts.h"

#include "runtime/base/linalg.h"
#include "runtime/model/latent/latent.h"
#include "runtime/model/latent/time.h"

#include <math.h>

enum { T = 23, P = 6 };

static const double THETA[P] = {0.4, 0.7, 0.3, 0.2, 0.2, 0.1}; /* of the layered kernel */

/* Irregular, with a tie and a long gap. */
static double *some_times(cof_random *random)
{
    double *time = cof_doubles(&arena, T);
    for (long t = 1; t < T; t++)
        time[t] = time[t - 1] + (t == 5 ? 0 : t == 11 ? 500 : cof_random_uniform(random));
    return time;
}

static void run_both_forms(cof_chain_job job)
{
    const cof_kernel *kernel = cof_model_layered.latents[0].node.kernel;
    cof_chain chain;
    ASSERT_OK(cof_chain_init(&chain, &arena, "x", kernel, 1, THETA, T));
    ck_assert_int_eq(chain.order, 6);
    cof_chain_job jobs[2] = {job, job};
    for (int i = 0; i < 2; i++) {
        jobs[i].solved = cof_doubles(&arena, T);
        jobs[i].d_noise = cof_doubles(&arena, T);
        jobs[i].d_theta = cof_doubles(&arena, P);
    }
    ck_assert(cof_chain_filter(&chain, &jobs[0])); /* its scratch is ample for the dense form too */
    ck_assert(cof_chain_dense(&chain, &jobs[1]));
    ck_assert_double_eq_tol(jobs[0].logdet, jobs[1].logdet, 1e-10);
    ck_assert_double_lt(relative_error(T, jobs[0].d_noise, jobs[1].d_noise), 1e-10);
    ck_assert_double_lt(relative_error(P, jobs[0].d_theta, jobs[1].d_theta), 1e-10);
    if (job.y) ck_assert_double_lt(relative_error(T, jobs[0].solved, jobs[1].solved), 1e-10);
}

START_TEST(the_filter_matches_dense_algebra)
{
    cof_random random = cof_random_seeded(1, 0);
    const double *time = some_times(&random), *vector = random_normals(&random, T);
    double *noise = random_normals(&random, T);
    for (long t = 0; t < T; t++) noise[t] = exp(noise[t]);
    run_both_forms((cof_chain_job){T, time, noise, .y = vector, .logdet_weight = -0.5});
    run_both_forms((cof_chain_job){T, time, noise, .w = vector, .logdet_weight = -0.5});
    run_both_forms((cof_chain_job){T, time, .logdet_weight = 1});
}
END_TEST

/* Against S = (K^-1 + diag precision)^-1, with some times unobserved. */
START_TEST(smoothing_matches_the_closed_form)
{
    cof_random random = cof_random_seeded(2, 0);
    const cof_time_fit prior = {.latent = &cof_model_layered.latents[0], .K = 1, .theta = THETA};
    double precision[T], shift[T], mean[T], variance[T], S[T * T], exact[T], logdets[2];
    for (long t = 0; t < T; t++) {
        precision[t] = t % 4 == 1 ? 0 : exp(cof_random_normal(&random));
        shift[t] = precision[t] * cof_random_normal(&random);
    }
    cof_smoother smoother;
    cof_smoothing series = {T, some_times(&random), precision, shift, mean, variance, 0};
    ASSERT_OK(cof_smoother_init(&smoother, &arena, &prior, T));
    ck_assert(cof_smooth(&smoother, &series));

    cof_covariance_gram(&smoother.chain.covariance, T, series.time, S);
    cof_add_diagonal(T, COF_TIME_JITTER, S);
    ck_assert(cof_invert_spd(T, S, &logdets[0]));
    for (long t = 0; t < T; t++) S[t * T + t] += precision[t];
    ck_assert(cof_invert_spd(T, S, &logdets[1]));
    cof_gemv(COF_N, T, T, 1, S, shift, 0, exact);
    ck_assert_double_lt(relative_error(T, mean, exact), 1e-6);
    for (long t = 0; t < T; t++) ck_assert_double_eq_tol(variance[t], S[t * T + t], 1e-6);
    ck_assert_double_eq_tol(series.log_normaliser,
                            0.5 * (cof_dot(T, shift, exact) - logdets[0] - logdets[1]), 1e-6);
}
END_TEST

START_TEST(a_white_time_kernel_gives_the_static_bound)
{
    const cof_data *data = simulated_data(&cof_model_still, 40, 5, 0);
    cof_pass *timed = started_pass(&cof_model_still, data, 0);
    ASSERT_OK(cof_pass_run(timed, data, NULL, 0, false));

    /* The same model with a standard normal prior, at the same moments. */
    cof_model model = cof_model_still;
    cof_latent latent = model.latents[0];
    latent.prior = COF_PRIOR_NORMAL;
    latent.posterior = &cof_gaussian_posterior;
    latent.node.term = &cof_independent_prior;
    model.latents = &latent;
    cof_pass *plain = started_pass(&model, data, 0);
    cof_copy(40 * latent.size, timed->moments.mean, parameter_named(plain, "mean", 0)->value);
    cof_copy(40 * latent.size, timed->moments.variance,
             parameter_named(plain, "variance", 0)->value);
    ASSERT_OK(cof_pass_run(plain, data, NULL, 0, false));
    plain->added_count = 0; /* the generated objective has no call for this prior */
    cof_pass_prior(plain, 0);
    ASSERT_OK(cof_pass_sum(plain));
    ck_assert_double_eq_tol(timed->value, plain->value, 1e-9);
}
END_TEST

TEST_MAIN(the_filter_matches_dense_algebra, smoothing_matches_the_closed_form,
          a_white_time_kernel_gives_the_static_bound)

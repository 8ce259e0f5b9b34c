#include "runtime/base/special.h"
#include "runtime/train/run.h"
#include "runtime/train/topics/prior.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_classed, cof_model_pair;

enum { CLASSES = 3, TOPICS = 6, OWN_WORDS = 8, WORDS = TOPICS * OWN_WORDS, LENGTH = 120 };

/* Topic k mostly uses its own eight words. The first three belong to a class each, and the other
 * three to all. */
static cof_tables documents(const cof_model *model, long N, uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, 0);
    cof_tables tables = blank_tables(model, N, (long[]){WORDS, 1});
    for (long n = 0; n < N; n++) {
        double shares[4];
        for (long i = 0; i < 4; i++) shares[i] = 0.8 * cof_random_normal(&random);
        cof_softmax(4, shares);
        for (long word = 0; word < LENGTH; word++) {
            double left = cof_random_uniform(&random);
            long pick = 0;
            while (pick < 3 && (left -= shares[pick]) > 0) pick++;
            const long topic = pick == 3 ? n % CLASSES : CLASSES + pick;
            const long column = cof_random_uniform(&random) < 0.05
                                    ? cof_random_below(&random, WORDS)
                                    : topic * OWN_WORDS + cof_random_below(&random, OWN_WORDS);
            tables.tables[0].values[n * WORDS + column]++;
        }
        if (tables.count > 1) tables.tables[1].values[n] = (double)(n % CLASSES);
    }
    return tables;
}

START_TEST(planted_topics_get_their_true_roles_and_tell_the_class)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        const cof_tables tables = documents(&cof_model_classed, 150, seed);
        COF_ARCHIVE(archive, &context);
        const cof_fit *fit = fitted(&cof_model_classed, &tables, &archive);
        const double *topics = numbers_at(fit, "views/words/topics");
        for (long planted = 0; planted < TOPICS; planted++) {
            double mass[TOPICS] = {0};
            long order[TOPICS];
            for (long d = 0; d < OWN_WORDS; d++)
                cof_axpy(TOPICS, 1, topics + (planted * OWN_WORDS + d) * TOPICS, mass);
            cof_sort_order(TOPICS, mass, order);
            ck_assert_double_gt(mass[order[TOPICS - 1]], 0.85);
            ck_assert_double_eq(numbers_at(fit, "latents/x/owner")[order[TOPICS - 1]],
                                planted < CLASSES ? (double)planted + 1 : 0);
        }
        cof_tables fresh = documents(&cof_model_classed, 60, 10 + seed);
        cof_prediction told;
        ASSERT_OK(
            cof_predict(&arena, fit, coded_for(fit, &fresh), &(cof_question){.target = 1}, &told));
        long right = 0;
        for (long n = 0; n < 60; n++)
            right += told.mean.values[n * (CLASSES + 1)] == (double)(n % CLASSES);
        ck_assert_int_ge(right, 58);
    }
}
END_TEST

static cof_status require_ascent(void *closure, cof_run *run)
{
    double *last = closure;
    ck_assert_double_ge(run->progress.objective, *last - 1e-9 * fabs(*last));
    *last = run->progress.objective;
    return COF_OK;
}

START_TEST(no_sweep_lowers_the_objective)
{
    cof_tables tables = documents(&cof_model_classed, 90, 1);
    double last = -1e300;
    COF_RUN(run);
    ASSERT_OK(cof_run_create(&arena, &cof_model_classed, coded(&cof_model_classed, &tables),
                             &(cof_settings){0}, &run));
    ASSERT_OK(cof_run_continue(&run, require_ascent, &last));
    ck_assert_int_gt(run.iterations, 30);
}
END_TEST

/* log p(y) under two topics, by the midpoint rule over the first one's share. */
static double by_quadrature(const double *y, const double *topics, const double *alpha)
{
    enum { POINTS = 4000 };
    double *terms = cof_doubles(&arena, POINTS);
    double constant = cof_log_gamma(LENGTH + 1) + cof_log_gamma(alpha[0] + alpha[1]) -
                      cof_log_gamma(alpha[0]) - cof_log_gamma(alpha[1]);
    for (long d = 0; d < WORDS; d++) constant -= cof_log_gamma(y[d] + 1);
    for (long i = 0; i < POINTS; i++) {
        const double logit = 400 * ((double)i + 0.5) / POINTS - 200;
        terms[i] =
            log(400.0 / POINTS) - alpha[0] * cof_softplus(-logit) - alpha[1] * cof_softplus(logit);
        for (long d = 0; d < WORDS; d++)
            terms[i] += y[d] * log(cof_sigmoid(logit) * topics[2 * d] +
                                   cof_sigmoid(-logit) * topics[2 * d + 1]);
    }
    return constant + cof_softmax(POINTS, terms);
}

START_TEST(a_score_lies_just_below_the_exact_density)
{
    cof_tables tables = documents(&cof_model_pair, 60, 1), fresh = documents(&cof_model_pair, 6, 2);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_pair, &tables, &archive);
    cof_score score;
    ASSERT_OK(cof_score_rows(&arena, fit, coded_for(fit, &fresh), COF_NONE, &score));
    ck_assert_str_eq(score.kind, "bound");
    for (long n = 0; n < fresh.rows; n++) {
        const double exact =
            by_quadrature(fresh.tables->values + n * WORDS, numbers_at(fit, "views/words/topics"),
                          numbers_at(fit, "latents/x/alpha"));
        ck_assert_double_le(score.of_row[n], exact + 1e-6);
        ck_assert_double_gt(score.of_row[n], exact - 1.5);
    }
}
END_TEST

START_TEST(the_priors_gradient_matches_central_differences)
{
    enum { SIZE = CLASSES * TOPICS };
    cof_random random = cof_random_seeded(1, 0);
    double alpha[SIZE], log_shares[SIZE], gradient[SIZE], slopes[SIZE], unused[SIZE];
    const cof_share_evidence evidence = {CLASSES, TOPICS, 30, (double[]){10, 20, 15}, log_shares};
    for (long i = 0; i < SIZE; i++) {
        alpha[i] = exp(cof_random_normal(&random));
        log_shares[i] = -30 - 20 * cof_random_uniform(&random);
    }
    cof_share_prior_value(&evidence, alpha, gradient);
    for (long i = 0; i < SIZE; i++) {
        alpha[i] += 1e-6;
        slopes[i] = cof_share_prior_value(&evidence, alpha, unused) / 2e-6;
        alpha[i] -= 2e-6;
        slopes[i] -= cof_share_prior_value(&evidence, alpha, unused) / 2e-6;
        alpha[i] += 1e-6;
    }
    ck_assert_double_lt(relative_error(SIZE, gradient, slopes), 1e-7);
}
END_TEST

START_TEST(a_gap_among_counts_is_refused_by_its_place)
{
    cof_tables tables = documents(&cof_model_pair, 20, 1);
    tables.tables->values[3 * WORDS + 6] = NAN;
    COF_ARCHIVE(fit, &context);
    ASSERT_FAILS(
        cof_train(&cof_model_pair, coded(&cof_model_pair, &tables), &(cof_settings){0}, &fit),
        "row '4' of view 'words' has no count in column '7'");
}
END_TEST

TEST_MAIN(planted_topics_get_their_true_roles_and_tell_the_class, no_sweep_lowers_the_objective,
          a_score_lies_just_below_the_exact_density,
          the_priors_gradient_matches_central_differences,
          a_gap_among_counts_is_refused_by_its_place)

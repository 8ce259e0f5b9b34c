/* Each family against itself by other routes: sums, quadrature, finite differences and draws. */
#include "runtime/base/special.h"
#include "runtime/model/family/likelihood.h"
#include "tests/support/support.h"

#include <math.h>

extern const cof_family cof_bernoulli_family, cof_categorical_family, cof_student_family,
    cof_negative_binomial_family, cof_ordinal_family;

enum { D = 3, LEVELS = 5, MOST_P = LEVELS - 1 };

static const struct {
    const cof_family *family;
    double y[D];
    bool is_bound; /* where f is uncertain */
} CASES[] = {{&cof_normal_family, {0.3, NAN, -2}, false},
             {&cof_student_family, {0.3, NAN, -9}, true},
             {&cof_bernoulli_family, {1, NAN, 0}, false},
             {&cof_poisson_family, {0, NAN, 7}, false},
             {&cof_negative_binomial_family, {0, NAN, 7}, true},
             {&cof_negative_binomial_family, {1, 300, 0}, true},
             {&cof_ordinal_family, {0, NAN, 1}, true},
             {&cof_ordinal_family, {0.25, 0.5, 0.75}, true},
             {&cof_categorical_family, {0, 1, 0}, true}};

static const double MEAN[D] = {-0.4, 0.2, 1.1}, VARIANCE[D] = {0.3, 0.5, 0.2};
static const double DISPERSION[D * MOST_P] = {0.7, 1.3, 0.4, 0.9, 2,   0.3,
                                              1.1, 0.6, 0.2, 1.5, 0.8, 0.45};

static cof_likelihood likelihood_of(const cof_family *family, const double *dispersion)
{
    static const long together[D] = {0}, apart[D] = {0, 1, 2};
    static const cof_levels levels[D] = {{.count = LEVELS}, {.count = LEVELS}, {.count = LEVELS}};
    static const double column_mean[D] = {0.2, 30, 4};
    return (cof_likelihood){.family = family,
                            .D = D,
                            .column = family->support == COF_SHARES ? together : apart,
                            .constant = 7,
                            .dispersion = dispersion,
                            .P = family->cut_points ? MOST_P : 1,
                            .column_mean = column_mean,
                            .levels = levels,
                            .offset = family->support == COF_RATES ? -0.2 : 0};
}

/* The trapezium rule is exact to rounding for a smooth integrand under a normal weight. */
static double by_quadrature(const cof_likelihood *likelihood, const double *y)
{
    enum { POINTS = 25 };
    const double step = 0.5;
    double total = 0;
    for (long i = 0; i < POINTS * POINTS * POINTS; i++) {
        double f[D], weight = 1;
        for (long d = 0, rest = i; d < D; d++, rest /= POINTS) {
            const double z = step * (double)(rest % POINTS) - 6;
            f[d] = MEAN[d] + sqrt(VARIANCE[d]) * z;
            weight *= step * exp(-z * z / 2) / sqrt(2 * COF_PI);
        }
        total += weight * cof_likelihood_expect(likelihood, y, f, NULL, NULL, NULL);
    }
    return total;
}

START_TEST(expectations_match_quadrature_or_lie_just_below)
{
    for (long i = 0; i < COF_COUNT(CASES); i++) {
        const cof_likelihood likelihood = likelihood_of(CASES[i].family, DISPERSION);
        const double gap = by_quadrature(&likelihood, CASES[i].y) -
                           cof_likelihood_expect(&likelihood, CASES[i].y, MEAN, VARIANCE, 0, 0);
        ck_assert_double_gt(gap, -1e-6);
        /* A bound's gap grows with the counts. */
        ck_assert_double_lt(gap, CASES[i].is_bound ? 0.15 + 0.01 * fmax(CASES[i].y[1], 0) : 1e-6);
    }
}
END_TEST

START_TEST(gradients_match_central_differences)
{
    for (long i = 0; i < COF_COUNT(CASES); i++) {
        double at[3][D * MOST_P], slope[3][D * MOST_P] = {{0}}, centre[D * MOST_P];
        cof_copy(D, MEAN, at[0]);
        cof_copy(D, VARIANCE, at[1]);
        cof_copy(D * MOST_P, DISPERSION, at[2]);
        const cof_likelihood likelihood = likelihood_of(CASES[i].family, at[2]);
        const cof_cells cells = {CASES[i].y, at[0],    at[1],
                                 slope[0],   slope[1], .d_dispersion = slope[2]};
        cof_likelihood_expect_cells(&likelihood, &cells);
        cof_likelihood_prior(&likelihood, centre, slope[2]);
        for (long j = 0; j < (2 + likelihood.P) * D; j++) {
            const long part = cof_min(j / D, 2), place = j - part * D;
            double *x = &at[part][place], sides[2];
            for (int side = 0; side < 2; side++) {
                *x += side ? -2e-5 : 1e-5;
                sides[side] = cof_likelihood_expect(&likelihood, CASES[i].y, at[0], at[1], 0, 0) +
                              cof_likelihood_prior(&likelihood, centre, NULL);
            }
            *x += 1e-5;
            ck_assert_double_eq_tol(slope[part][place], (sides[0] - sides[1]) / 2e-5, 1e-7);
        }
    }
}
END_TEST

/* The probability of the first column's value y, or its density. */
static double probability(const cof_likelihood *likelihood, double y)
{
    const double cell[D] = {y, NAN, NAN}, level[D] = {y == 1, y == 0, y == 2};
    const bool is_label = likelihood->family->support == COF_SHARES;
    return exp(cof_likelihood_expect(likelihood, is_label ? level : cell, MEAN, NULL, NULL, NULL));
}

START_TEST(densities_sum_to_one_and_agree_with_moments_and_draws)
{
    enum { DRAWS = 40000 };
    cof_random random = cof_random_seeded(1, 0);
    for (long i = 0; i < COF_COUNT(CASES); i++) {
        const cof_likelihood likelihood = likelihood_of(CASES[i].family, DISPERSION);
        const cof_support support = CASES[i].family->support;
        static const long values[] = {
            [COF_NUMBERS] = 8001, [COF_RATES] = 100, [COF_PROBABILITIES] = 2, [COF_SHARES] = 3};
        const bool is_rating = CASES[i].family->cut_points;
        const double step = support == COF_NUMBERS ? 0.05 : 1;
        double sums[3] = {0}, drawn[2] = {0}, mean[D], variance[D] = {0};
        for (long j = 0; j < (is_rating ? LEVELS : values[support]); j++) {
            const double y = (is_rating ? 1.0 / (LEVELS - 1) : step) * (double)j -
                             (support == COF_NUMBERS ? 200 : 0);
            const double p = step * probability(&likelihood, y);
            for (int power = 0; power < 3; power++)
                sums[power] += p * pow(support == COF_SHARES ? y == 1 : y, power);
        }
        for (long n = 0; n < DRAWS; n++) {
            cof_copy(D, MEAN, mean);
            ASSERT_OK(cof_likelihood_sample(&likelihood, &context, &random, mean));
            drawn[0] += mean[0] / DRAWS;
            drawn[1] += mean[0] * mean[0] / DRAWS;
        }
        cof_copy(D, MEAN, mean);
        cof_likelihood_moments(&likelihood, mean, variance);
        ck_assert_double_eq_tol(sums[0], 1, 1e-8);
        ck_assert_double_eq_tol(sums[1], mean[0], 1e-8);
        ck_assert_double_eq_tol(sums[2] - mean[0] * mean[0], variance[0], 1e-6);
        ck_assert_double_eq_tol(drawn[0], sums[1], 0.02); /* four standard errors */
        ck_assert_double_eq_tol(drawn[1], sums[2], 0.05);
    }
}
END_TEST

/* Over the whole range of counts, rates and dispersions, against the C library's functions. */
START_TEST(the_negative_binomial_matches_its_formula_and_its_bound_stays_below)
{
    enum { WIDE = 300 };
    cof_random random = cof_random_seeded(1, 0);
    double y[WIDE], f[WIDE], v[WIDE], phi[WIDE], exact[WIDE], bound[WIDE];
    for (long d = 0; d < WIDE; d++) {
        y[d] = floor(exp(4 * cof_random_normal(&random)));
        f[d] = 5 * cof_random_normal(&random);
        v[d] = exp(cof_random_normal(&random) - 1);
        phi[d] = exp(3 * cof_random_normal(&random) - 2);
    }
    const cof_likelihood wide = {
        .family = &cof_negative_binomial_family, .D = WIDE, .dispersion = phi};
    cof_likelihood_expect_cells(&wide, &(cof_cells){y, f, .value = exact});
    cof_likelihood_expect_cells(&wide, &(cof_cells){y, f, v, .value = bound});
    for (long d = 0; d < WIDE; d++) {
        const double r = 1 / phi[d], x = f[d] + log(phi[d]), tolerance = 1e-10 + 1e-13 * (y[d] + r);
        const double rest = lgamma(y[d] + r) - lgamma(r) - lgamma(y[d] + 1) + y[d] * x;
        double softplus = 0;
        for (int i = 0; i < COF_HERMITE_POINTS; i++)
            softplus += cof_hermite_weight[i] * cof_softplus(x + sqrt(v[d]) * cof_hermite_node[i]);
        ck_assert_double_eq_tol(exact[d], rest - (y[d] + r) * cof_softplus(x), tolerance);
        ck_assert_double_lt(bound[d], rest - (y[d] + r) * softplus + tolerance);
    }
}
END_TEST

START_TEST(the_probabilities_of_levels_follow_from_a_ratings_moments)
{
    const cof_likelihood likelihood = likelihood_of(&cof_ordinal_family, DISPERSION);
    cof_random random = cof_random_seeded(1, 0);
    for (long trial = 0; trial < 300; trial++) {
        const double m = 3 * cof_random_normal(&random), v = 4 * cof_random_uniform(&random);
        double mean[D] = {m}, variance[D] = {v}, found[LEVELS];
        cof_likelihood_moments(&likelihood, mean, variance);
        likelihood.family->probabilities(&likelihood, 0, mean[0], variance[0], found);
        for (long l = 0; l < LEVELS; l++) {
            const double y[D] = {(double)l / (LEVELS - 1), NAN, NAN};
            double p = 0;
            for (int i = 0; i < COF_HERMITE_POINTS; i++) {
                const double f[D] = {m + sqrt(v) * cof_hermite_node[i]};
                p += cof_hermite_weight[i] * exp(cof_likelihood_expect(&likelihood, y, f, 0, 0, 0));
            }
            ck_assert_double_eq_tol(found[l], p, 1e-5);
        }
    }
}
END_TEST

/* The mean of a gap, by Bayes's rule from the densities of whole rows. */
START_TEST(a_rows_answers_tell_its_style)
{
    cof_likelihood likelihood = likelihood_of(&cof_ordinal_family, DISPERSION);
    const double given[][D] = {{NAN, 0, 1}, {NAN, 0.5, 0.5}};
    double spread[2];
    for (int i = 0; i < 2; i++) {
        double mean[D], variance[D] = {0}, y[D], expected = 0;
        cof_copy(D, MEAN, mean);
        cof_copy(D, given[i], y);
        const double seen = cof_likelihood_expect(&likelihood, y, MEAN, 0, 0, 0);
        for (long l = 0; l < LEVELS; l++) {
            y[0] = (double)l / (LEVELS - 1);
            expected += y[0] * exp(cof_likelihood_expect(&likelihood, y, MEAN, 0, 0, 0) - seen);
        }
        likelihood.seen = given[i];
        cof_likelihood_moments(&likelihood, mean, variance);
        ck_assert_double_eq_tol(mean[0], expected, 1e-10);
        spread[i] = variance[0];
    }
    ck_assert_double_gt(spread[0], spread[1]);
}
END_TEST

/* Against draws, with f as uncertain as when it is predicted from another view. */
START_TEST(quantiles_divide_the_draws)
{
    enum { DRAWS = 8000 };
    static const double means[D] = {-0.5, 2, 7}, shares[] = {0.05, 0.5, 0.95};
    cof_random random = cof_random_seeded(1, 0);
    for (long i = 0; i < COF_COUNT(CASES); i++) {
        const cof_likelihood likelihood = likelihood_of(CASES[i].family, DISPERSION);
        if (likelihood.family->cut_points || likelihood.family->support == COF_SHARES) continue;
        double mean[D], variance[D] = {1, 0.1, 0.8}, at[3 * D], below[3 * D] = {0},
                        within[3 * D] = {0};
        const double spread[D] = {sqrt(variance[0]), sqrt(variance[1]), sqrt(variance[2])};
        cof_copy(D, means, mean);
        cof_likelihood_moments(&likelihood, mean, variance);
        for (long j = 0; j < 3 * D; j++)
            at[j] = cof_likelihood_quantile(&likelihood, j % D, mean[j % D], variance[j % D],
                                            shares[j / D]);
        for (long n = 0; n < DRAWS; n++) {
            double y[D];
            for (long d = 0; d < D; d++) y[d] = means[d] + spread[d] * cof_random_normal(&random);
            ASSERT_OK(cof_likelihood_sample(&likelihood, &context, &random, y));
            for (long j = 0; j < 3 * D; j++)
                below[j] += y[j % D] < at[j], within[j] += y[j % D] <= at[j];
        }
        for (long j = 0; j < 3 * D; j++) {
            const double p = shares[j / D], error = 4 * sqrt(p * (1 - p) / DRAWS);
            ck_assert_double_lt(below[j] / DRAWS, p + error);
            ck_assert_double_gt(within[j] / DRAWS, p - error);
        }
    }
}
END_TEST

TEST_MAIN(quantiles_divide_the_draws, a_rows_answers_tell_its_style,
          the_negative_binomial_matches_its_formula_and_its_bound_stays_below,
          the_probabilities_of_levels_follow_from_a_ratings_moments,
          expectations_match_quadrature_or_lie_just_below, gradients_match_central_differences,
          densities_sum_to_one_and_agree_with_moments_and_draws)

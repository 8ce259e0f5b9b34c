/* The GP terms: against GPy, against finite differences, and each strategy against a plainer one.
 */
#include "runtime/model/map/gp/collapsed.h"
#include "tests/gp/fixture.h"

#include <jansson.h>
#include <stdlib.h>

static long flatten(const json_t *value, double *numbers)
{
    if (json_is_number(value)) return *numbers = json_number_value(value), 1;
    long count = 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        count += flatten(json_array_get(value, i), numbers + count);
    return count;
}

static double *numbers(const json_t *object, const char *key)
{
    double *values = cof_doubles(&arena, 64);
    ck_assert_int_gt(flatten(json_object_get(object, key), values), 0);
    return values;
}

/* One view of gpy_bound.json, whose figures are GPy 1.14.2's. Adds to d_latent [2,N,K]. */
static double gpy_view(const json_t *all, const char *name, long D, double *d_latent)
{
    enum { N = 11 };
    static const char *const names[][2] = {{"inducing", "inducing"},
                                           {"kernel variances", "variance"},
                                           {"kernel weights", "weights"},
                                           {"dispersion", "noise_variance"}};
    const json_t *view = json_object_get(json_object_get(all, "views"), name);
    fixture *self = fixture_new((recipe){RBF, N, D, 5, true, .y = numbers(view, "y")});
    cof_copy(N * K, numbers(json_object_get(all, "latent"), "mean"), self->mean);
    cof_copy(N * K, numbers(json_object_get(all, "latent"), "variance"), self->variance);
    for (long i = 0; i < COF_COUNT(names); i++) {
        cof_parameter *p = fixture_parameter(self, names[i][0]);
        cof_copy(p->spec.count, numbers(view, names[i][1]), p->value);
    }
    ((cof_collapsed *)self->term)->inducing.jitter_share =
        *numbers(all, "jitter") / *numbers(view, "variance");

    const double value = fixture_evaluate(self);
    for (long i = 0; i < COF_COUNT(names); i++) {
        const cof_parameter *p = fixture_parameter(self, names[i][0]);
        const double *expected = numbers(json_object_get(view, "gradient"), names[i][1]);
        ck_assert_double_lt(relative_error(p->spec.count, p->gradient, expected), 1e-7);
    }
    cof_axpy(N * K, 1, self->rows.d_mean, d_latent);
    cof_axpy(N * K, 1, self->rows.d_variance, d_latent + N * K);
    return value;
}

START_TEST(the_bound_and_every_gradient_match_gpy)
{
    enum { CELLS = 11 * K };
    const char *root = getenv("top_srcdir");
    json_t *all = json_load_file(
        cof_format(&arena, "%s/tests/gp/gpy_bound.json", root ? root : "."), 0, NULL);
    ck_assert_ptr_nonnull(all);
    const json_t *latent = json_object_get(all, "latent");
    const double *mean = numbers(latent, "mean"), *variance = numbers(latent, "variance");
    double d_latent[2 * CELLS] = {0};
    double bound = gpy_view(all, "a", 4, d_latent) + gpy_view(all, "b", 2, d_latent);
    for (long i = 0; i < CELLS; i++) { /* -KL from N(0, 1) */
        bound -= (mean[i] * mean[i] + variance[i] - log(variance[i]) - 1) / 2;
        d_latent[i] -= mean[i];
        d_latent[CELLS + i] -= (1 - 1 / variance[i]) / 2;
    }
    const json_t *gradient = json_object_get(latent, "gradient");
    ck_assert_double_lt(relative_error(1, &bound, numbers(all, "bound")), 1e-11);
    ck_assert_double_lt(relative_error(CELLS, d_latent, numbers(gradient, "mean")), 1e-10);
    ck_assert_double_lt(relative_error(CELLS, d_latent + CELLS, numbers(gradient, "variance")),
                        1e-10);
    json_decref(all);
}
END_TEST

static double evaluate(void *self) { return fixture_evaluate(self); }

/* A step of 1e-5 leaves errors near 1e-8 of the largest entry. */
static void check_gradient(fixture *self, const char *name, long count, double *x, double *gradient)
{
    ck_assert(isfinite(fixture_evaluate(self)));
    const double *found = cof_copy_doubles(&arena, gradient, count);
    const double *expected = differences(evaluate, self, count, x);
    double largest = 1;
    for (long i = 0; i < count; i++) largest = fmax(largest, fabs(expected[i]));
    for (long i = 0; i < count; i++)
        ck_assert_msg(fabs(found[i] - expected[i]) < 2e-6 * largest,
                      "%s[%ld] is %.9g, not %.9g (kernel of %ld, M %ld, D %ld, noise %d)", name, i,
                      found[i], expected[i], self->spec.kernel->factor_count, self->spec.inducing,
                      self->node.D, self->spec.noise);
}

static void check_gradients(recipe how)
{
    fixture *self = fixture_new(how);
    for (cof_parameter *p = self->parameters.first; p; p = p->next)
        check_gradient(self, p->spec.name, p->spec.count, p->value, p->gradient);
    const long count = cof_min(how.N, 9) * K, at = how.N * K - count; /* the last rows */
    check_gradient(self, "mean", count, self->mean + at, self->rows.d_mean + at);
    if (how.uncertain)
        check_gradient(self, "variance", count, self->variance + at, self->rows.d_variance + at);
}

START_TEST(gradients_match_central_differences)
{
    const recipe kinds[] = {{RBF, .M = 5, .uncertain = true},
                            {SUM, .M = 6, .uncertain = true},
                            {LINEAR, .M = 2, .uncertain = true},
                            {RBF, .M = 5},
                            {MIXED, .M = 9},
                            {NESTED, .M = 4},
                            {SCALED, .M = 2},
                            {MIXED, .M = 0},
                            {NESTED, .M = 0}};
    for (long i = 0; i < COF_COUNT(kinds); i++) {
        for (int variant = 0; variant < 12; variant++) {
            recipe how = kinds[i];
            how.N = 13;
            how.D = variant / 6 ? 15 : 4;
            how.noise = variant % 2 ? COF_NOISE_DIAGONAL : COF_NOISE_ISOTROPIC;
            how.gaps = (gaps)(variant / 2 % 3);
            check_gradients(how);
        }
    }
    check_gradients((recipe){SUM, COF_PSI_ROWS + 5, 3, 5, true, .gaps = MISSING_CELLS});
}
END_TEST

START_TEST(tied_rows_give_the_same_bound_and_gradients)
{
    enum { N = COF_PSI_ROWS + 11 };
    for (int variant = 0; variant < 2; variant++) {
        fixture *pair[2];
        double value[2], d_variance[2][K] = {{0}};
        for (int tied = 0; tied < 2; tied++) {
            fixture *self = pair[tied] = fixture_new((recipe){RBF, N, 4, 7, true, .gaps = variant});
            ck_assert(self->term->gains_from_ties);
            for (long n = 1; n < N; n++) cof_copy(K, self->variance, self->variance + n * K);
            self->rows.tied = tied;
            value[tied] = fixture_evaluate(self);
            for (long n = 0; n < N; n++)
                cof_axpy(K, 1, self->rows.d_variance + n * K, d_variance[tied]);
        }
        ck_assert_double_lt(relative_error(1, value, value + 1), 1e-12);
        ck_assert_double_lt(relative_error(K, d_variance[1], d_variance[0]), 1e-10);
        ck_assert_double_lt(relative_error(N * K, pair[1]->rows.d_mean, pair[0]->rows.d_mean),
                            1e-10);
        for (const cof_parameter *p = pair[0]->parameters.first; p; p = p->next) {
            const double *found = fixture_parameter(pair[1], p->spec.name)->gradient;
            ck_assert_double_lt(relative_error(p->spec.count, found, p->gradient), 1e-10);
        }
    }
}
END_TEST

static void copy_parameters(const fixture *from, fixture *to)
{
    for (cof_parameter *p = to->parameters.first; p; p = p->next) {
        const cof_parameter *source = fixture_parameter(from, p->spec.name);
        for (long i = 0; i < p->spec.count; i++)
            p->value[i] = source->value[i % source->spec.count];
    }
}

/* The sum over columns, each fitted alone as complete data on the rows that have it. */
static double column_by_column(const fixture *whole, recipe how)
{
    double total = 0, *y = cof_doubles(&arena, how.N);
    for (long d = 0; d < how.D; d++) {
        long n = 0, *rows = COF_NEW(&arena, long, how.N);
        for (long row = 0; row < how.N; row++) {
            y[n] = whole->y[row * how.D + d];
            if (!isnan(y[n])) rows[n++] = row;
        }
        fixture *one = fixture_new((recipe){how.kernel, n, 1, how.M, how.uncertain, .y = y});
        copy_parameters(whole, one);
        for (long i = 0; i < n; i++) {
            cof_copy(K, whole->mean + rows[i] * K, one->mean + i * K);
            cof_copy(K, whole->variance + rows[i] * K, one->variance + i * K);
        }
        total += fixture_evaluate(one);
    }
    return total;
}

START_TEST(gaps_wide_views_and_diagonal_noise_give_the_sum_over_columns)
{
    for (int variant = 0; variant < 18; variant++) {
        recipe how = {SUM,
                      14,
                      variant < 9 ? 5 : 17,
                      variant % 3 ? 5 : 0,
                      variant % 3 == 2,
                      .gaps = (gaps)(variant / 3 % 3)};
        fixture *isotropic = fixture_new(how);
        const double expected = column_by_column(isotropic, how);
        ck_assert_double_eq_tol(fixture_evaluate(isotropic) / expected, 1, 1e-11);
        how.noise = COF_NOISE_DIAGONAL;
        fixture *diagonal = fixture_new(how);
        copy_parameters(isotropic, diagonal);
        ck_assert_double_eq_tol(fixture_evaluate(diagonal) / expected, 1, 1e-11);
    }
}
END_TEST

START_TEST(the_work_of_a_wide_view_does_not_grow_with_its_columns)
{
    const fixture *wide = fixture_new((recipe){RBF, 10, 20, 5, .gaps = ABSENT_ROWS});
    const fixture *wider = fixture_new((recipe){RBF, 10, 2000, 5, .gaps = ABSENT_ROWS});
    ck_assert_int_eq(wide->term->statistics, wider->term->statistics);
}
END_TEST

START_TEST(the_bound_is_tight_with_a_point_on_every_row)
{
    fixture *exact = fixture_new((recipe){.kernel = RBF, .N = 8, .D = 3});
    fixture *sparse = fixture_new((recipe){RBF, 8, 3, .M = 50, .uncertain = true});
    copy_parameters(sparse, exact);
    cof_fill(8 * K, 0, sparse->variance);
    const double marginal = fixture_evaluate(exact);
    ck_assert_double_lt(fixture_evaluate(sparse), marginal - 1);
    ck_assert_int_eq(fixture_parameter(sparse, "inducing")->spec.count, 8 * K);
    cof_copy(8 * K, sparse->mean, fixture_parameter(sparse, "inducing")->value);
    ck_assert_double_lt(fixture_evaluate(sparse), marginal);
    ck_assert_double_gt(fixture_evaluate(sparse), marginal - 1e-4); /* the jitter's cost */
}
END_TEST

START_TEST(repeated_rows_start_with_distinct_inducing_points)
{
    enum { N = 12, M = 10 };
    fixture *self = fixture_new((recipe){RBF, N, 3, M, .uncertain = true});
    for (long n = 2; n < N; n++) cof_copy(K, self->mean + n % 2 * K, self->mean + n * K);
    cof_random random = cof_random_seeded(1, 0);
    ASSERT_OK(cof_gp_term.start(self->term, &self->rows, &random));
    const double *Z = fixture_parameter(self, "inducing")->value;
    for (long m = 0; m < M; m++)
        for (long other = 0; other < m; other++) ck_assert(Z[m * K] != Z[other * K]);
    ck_assert(isfinite(fixture_evaluate(self)));
}
END_TEST

TEST_MAIN(the_bound_and_every_gradient_match_gpy, gradients_match_central_differences,
          tied_rows_give_the_same_bound_and_gradients,
          gaps_wide_views_and_diagonal_noise_give_the_sum_over_columns,
          the_work_of_a_wide_view_does_not_grow_with_its_columns,
          the_bound_is_tight_with_a_point_on_every_row,
          repeated_rows_start_with_distinct_inducing_points)

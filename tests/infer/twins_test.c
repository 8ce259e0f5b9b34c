/* Each fast or approximate path of inference, against a general or an exhaustive one. */
#include "runtime/base/linalg.h"
#include "runtime/data/gaps.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/hmm.h"
#include "runtime/model/map/linear/expect.h"
#include "runtime/model/map/linear/map.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_coupled, cof_model_plain, cof_model_pruned, cof_model_thread,
    cof_model_pointed, cof_model_chained;

enum { WIDTH = 6 };

static cof_tables gapped_views(long N, long K, double gaps)
{
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_plain, N, (long[]){WIDTH, WIDTH});
    const double *X = random_normals(&random, N * K);
    for (cof_table *view = tables.tables; view < tables.tables + 2; view++) {
        mix_into(view, K, X, random_normals(&random, K * WIDTH), 0.5, &random);
        for (long i = 0; i < N * WIDTH; i++)
            if (cof_random_uniform(&random) < gaps) view->values[i] = NAN;
    }
    return tables;
}

START_TEST(rows_and_columns_share_a_group_just_if_they_share_their_gaps)
{
    enum { N = 60, D = 3 };
    cof_random random = cof_random_seeded(1, 0);
    double Y[N * D], Yt[D * N];
    for (long i = 0; i < N * D; i++)
        Y[i] = Yt[i % D * N + i / D] = cof_random_uniform(&random) < 0.4 ? NAN : 1;
    cof_patterns found[2];
    ASSERT_OK(cof_row_patterns(&arena, N, 2, (cof_gapped[]){{2, NULL}, {D, Y}}, &found[0]));
    ASSERT_OK(cof_column_patterns(&arena, D, (cof_gapped){N, Yt}, &found[1]));
    for (const cof_patterns *own = found; own < found + 2; own++) {
        long group[N] = {0};
        for (long g = 0; g < own->count; g++)
            for (long i = own->first[g]; i < own->first[g + 1]; i++) group[own->order[i]] = g + 1;
        for (long a = 0; a < N; a++)
            for (long b = 0; b < N; b++)
                ck_assert(group[a] &&
                          (group[a] == group[b]) == cof_same_gaps(D, Y + a * D, Y + b * D));
    }
    for (long g = 0; g < found->count; g++)
        for (long d = 0; d < D; d++)
            ck_assert(found->observed[g][2 + d] ==
                      !isnan(Y[found->order[found->first[g]] * D + d]));
}
END_TEST

/* The solver's own posteriors of the training rows are those that queries give them. */
static const cof_fit *assert_same_posteriors(const cof_model *model, cof_tables *tables,
                                             cof_archive *archive, double tolerance)
{
    const cof_fit *fit = fitted(model, tables, archive);
    const long cells = tables->rows * fit->model->dimension_count;
    cof_table mean, sd;
    ASSERT_OK(cof_embed(&arena, fit, coded_for(fit, tables), &mean, &sd));
    for (long i = 0; i < cells; i++) sd.values[i] = cof_square(sd.values[i]);
    ck_assert_double_lt(relative_error(cells, fit->mean, mean.values), tolerance);
    ck_assert_double_lt(relative_error(cells, fit->variance, sd.values), tolerance);
    return fit;
}

START_TEST(the_marginal_solver_has_the_general_posterior_and_likelihood)
{
    for (int i = 0; i < 4; i++) {
        cof_tables tables = gapped_views(120, 3, i % 2 ? 0.1 : 0);
        COF_ARCHIVE(archive, &context);
        const cof_fit *fit = assert_same_posteriors(i < 2 ? &cof_model_plain : &cof_model_coupled,
                                                    &tables, &archive, 1e-8);
        cof_score score;
        ASSERT_OK(cof_score_rows(&arena, fit, coded_for(fit, &tables), COF_NONE, &score));
        ck_assert_double_eq_tol(score.total, *numbers_at(fit, "training/objective"), 1e-6);
    }
}
END_TEST

/* Both count the loadings' covariances, of order 1 / N. With gaps a query shares them evenly. */
START_TEST(the_variational_solver_has_the_general_posterior)
{
    for (int gaps = 0; gaps < 2; gaps++) {
        cof_tables tables = gapped_views(gaps ? 1000 : 40, 3, 0.1 * gaps);
        COF_ARCHIVE(archive, &context);
        assert_same_posteriors(&cof_model_pruned, &tables, &archive, gaps ? 0.002 : 1e-8);
    }
}
END_TEST

/* Its precision is I + W' W / noise + 2 B' B, whether the view is left out or is all gaps. */
START_TEST(a_row_that_lacks_a_view_doubts_the_loadings_twice)
{
    enum { N = 40, Q = 3 };
    cof_tables tables = gapped_views(N, Q, 0);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_pruned, &tables, &archive);
    const cof_map *map = fit->maps[0];
    double covariance[Q * Q];
    cof_syrk(COF_T, Q, Q, 2, map->weights.doubt, 0, covariance);
    cof_add_diagonal(Q, 1, covariance);
    for (long d = 0; d < map->node.D; d++)
        cof_syrk(COF_T, Q, 1, 1 / map->likelihood.dispersion[d], map->weights.loadings + d * Q, 1,
                 covariance);
    ck_assert(cof_invert_spd(Q, covariance, NULL));

    cof_data without;
    cof_table mean, sd[2];
    ASSERT_OK(cof_batch_of(&arena, coded_for(fit, &tables), 0, N, 1, &without));
    ASSERT_OK(cof_embed(&arena, fit, &without, &mean, &sd[0]));
    cof_fill(tables.tables[1].columns, NAN, tables.tables[1].values);
    ASSERT_OK(cof_embed(&arena, fit, coded_for(fit, &tables), &mean, &sd[1]));
    for (long q = 0; q < Q; q++) {
        for (int i = 0; i < 2; i++)
            ck_assert_double_eq_tol(cof_square(sd[i].values[q]), covariance[q * Q + q], 1e-10);
        ck_assert_double_eq_tol(cof_square(sd[1].values[Q + q]), fit->variance[Q + q], 1e-8);
    }
}
END_TEST

/* Exact evidence, an expansion, and the expectation that the gradient solver trains on. */
START_TEST(a_linear_map_gives_one_likelihood_in_three_ways)
{
    enum { N = 60, Q = 3 };
    cof_tables tables = gapped_views(N, Q, 0.2);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_plain, &tables, &archive);
    const cof_data *data = coded_for(fit, &tables);
    const cof_map *map = fit->maps[0];
    double precision[N * Q * Q] = {0}, shift[N * Q] = {0}, constant[N] = {0};
    double value[N], d_mean[N * Q], certain[Q * Q] = {0};
    const cof_rows rows = {
        .count = N, .mean = fit->mean, .y = data->of->blocks->values, .d_mean = d_mean};
    ASSERT_OK(map->kind->evidence(map, &context, data,
                                  &(cof_evidence){precision, shift, constant, .at_mean = true}));
    ASSERT_OK(map->kind->expect(map, &context, &rows, value));
    for (long n = 0; n < N; n++) {
        const double *x = fit->mean + n * Q, *P = precision + n * Q * Q;
        for (int laplace = 0; laplace < 2; laplace++) {
            double gradient[Q] = {0}, curvature[Q * Q] = {0}, quadratic = constant[n];
            cof_expansion at = {data,
                                n,
                                x,
                                certain,
                                .gradient = gradient,
                                .curvature = curvature,
                                .work = cof_doubles(&arena, cof_expansion_size(&map->node))};
            ASSERT_OK((laplace ? cof_laplace_expand : map->kind->expand)(map, &context, &at));
            for (long q = 0; q < Q; q++) {
                const double pull = cof_dot(Q, P + q * Q, x);
                quadratic += x[q] * (shift[n * Q + q] - pull / 2);
                ck_assert_double_eq_tol(gradient[q], shift[n * Q + q] - pull, 1e-7);
                ck_assert_double_eq_tol(gradient[q], d_mean[n * Q + q], 1e-7);
            }
            ck_assert_double_eq_tol(at.value, quadratic, 1e-7);
            ck_assert_double_eq_tol(at.value, value[n], 1e-7);
            ck_assert_double_lt(relative_error(Q * Q, curvature, P), 1e-7);
        }
    }
}
END_TEST

/* Least squares leave no gradient in the expectation that any other linear node is trained on. */
START_TEST(solved_loadings_are_a_maximum_of_the_general_term)
{
    enum { N = 60, K = 2 };
    cof_tables tables = gapped_views(N, K, 0);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_pointed, &tables, &archive);
    const cof_data *data = coded_for(fit, &tables);
    for (long v = 0; v < 2; v++) {
        const cof_map *map = fit->maps[v];
        double value[N], d_mean[N * K], d_W[WIDTH * K] = {0}, d_b[WIDTH] = {0},
                                                    d_noise[WIDTH] = {0};
        const cof_rows rows = {
            .count = N, .mean = fit->mean, .y = data->of[v].blocks->values, .d_mean = d_mean};
        cof_linear_work work;
        ASSERT_OK(cof_linear_work_init(&work, &arena, &map->node, N));
        ck_assert(cof_linear_expect(&map->weights, &map->likelihood, &rows, &work, value,
                                    &(cof_linear_gradient){d_W, d_b, NULL, d_noise}));
        long floored = 0; /* points can fit K columns exactly */
        for (long d = 0; d < WIDTH; d++) {
            const double noise = map->likelihood.dispersion[d];
            ck_assert_double_lt(noise * (fabs(d_W[d * K]) + fabs(d_W[d * K + 1]) + fabs(d_b[d])),
                                1e-7);
            floored += noise < 1e-5;
            if (noise >= 1e-5)
                ck_assert_double_lt(fabs(v == 0 ? d_noise[d] : cof_sum(WIDTH, d_noise)), 1e-6);
        }
        ck_assert_int_le(floored, K);
    }
}
END_TEST

/* With independent noises, a path model is a factor model whose prior has its covariance. */
START_TEST(the_joint_normal_of_a_path_model_has_the_general_posterior)
{
    enum { N = 80, Q = 2 };
    cof_tables tables = gapped_views(N, 1, 0.1);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_chained, &tables, &archive);
    cof_fit general = *fit;
    const double r = fit->correlation[1],
                 spread = 1 / (1 - r * r); /* g's residual has variance 1 */
    general.correlation = (double[]){1, r * sqrt(spread), r * sqrt(spread), spread};
    general.maps = (cof_map *[2]){0};
    for (long s = 0; s < 2; s++)
        ASSERT_OK(cof_linear_map.open(&arena, &fit->nodes[s], &archive, &general.maps[s]));
    ck_assert(fit->maps[0]->kind->infer && !general.maps[0]->kind->infer);
    cof_score scores[2];
    ASSERT_OK(cof_score_rows(&arena, fit, coded_for(fit, &tables), COF_NONE, &scores[0]));
    ASSERT_OK(cof_score_rows(&arena, &general, coded_for(fit, &tables), COF_NONE, &scores[1]));
    ck_assert_double_lt(relative_error(N, scores[0].of_row, scores[1].of_row), 1e-8);
    cof_table mean, sd;
    ASSERT_OK(cof_embed(&arena, &general, coded_for(fit, &tables), &mean, &sd));
    ck_assert_double_lt(relative_error(N * Q, fit->mean, mean.values), 1e-8);
}
END_TEST

/* log p(row n), by the trapezium rule over the one latent. */
static double by_quadrature(const cof_fit *fit, const cof_data *data, long n)
{
    enum { POINTS = 1201 };
    const double step = 12.0 / (POINTS - 1);
    double X[POINTS], log_mass[POINTS];
    double *f = cof_doubles(&arena, POINTS * WIDTH),
           *variance = cof_doubles(&arena, POINTS * WIDTH);
    for (long i = 0; i < POINTS; i++) {
        X[i] = (double)i * step - 6;
        log_mass[i] = log(step) - 0.5 * (X[i] * X[i] + COF_LOG_2PI);
    }
    for (long v = 0; v < 2; v++) {
        const cof_map *map = fit->maps[v];
        const double *y = data->of[v].blocks->values + n * WIDTH, *scale = fit->coding.of[v].scale;
        ASSERT_OK(
            cof_map_at(map, &context, &(cof_points){.count = POINTS, .mean = X}, f, variance));
        for (long i = 0; i < POINTS * WIDTH; i++) {
            const long d = i % WIDTH;
            const double spread = variance[i] + map->likelihood.dispersion[d];
            if (!isnan(y[d]))
                log_mass[i / WIDTH] -= log(scale[d]) + 0.5 * (COF_LOG_2PI + log(spread) +
                                                              cof_square(y[d] - f[i]) / spread);
        }
    }
    return cof_softmax(POINTS, log_mass);
}

/* Most cells are withheld, so that posteriors are wide and far from normal. */
START_TEST(importance_sampling_matches_quadrature)
{
    enum { N = 80 };
    cof_tables tables = gapped_views(N, 1, 0), sparse = gapped_views(N, 1, 0.7);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_thread, &tables, &archive);
    const cof_data *data = coded_for(fit, &sparse);
    cof_score score;
    ASSERT_OK(cof_score_rows(&arena, fit, data, COF_NONE, &score));
    ck_assert_str_eq(score.kind, "estimate");
    double bias = 0, worst = 0;
    for (long n = 0; n < N; n++) {
        const double error = score.of_row[n] - by_quadrature(fit, data, n);
        bias += error / N;
        worst = fmax(worst, fabs(error));
    }
    ck_assert_double_lt(worst, 0.25); /* in nats; 128 draws leave a standard error near 0.07 */
    ck_assert_double_lt(fabs(bias), 0.1);
}
END_TEST

/* No row stands at time 2, so the chain takes two steps there. */
START_TEST(smoothing_matches_a_sum_over_every_path)
{
    enum { A = 4, NEAR = 2, T = 4, STEPS = 5, PATHS = A * A * A * A * A };
    static const long step_of[T] = {0, 1, 3, 4};
    int next[A * NEAR] = {1, 0, 2, 3, 3, 1, 0, 3};
    double gap[A * NEAR] = {0, 1, 0.5, 2, 0, 3, 1, 1.2}, probability[A * NEAR];
    double move[A][A] = {{0}}, time[T], expected[T * A] = {0}, total = 0;
    cof_hmm hmm = {A, NEAR, 0.5, next, gap, probability};
    cof_hmm_tune(&hmm, 0.8);
    for (long i = 0; i < A * NEAR; i++)
        move[i / NEAR][next[i]] = 1 / (1 + exp((gap[i] - gap[i ^ 1]) / (2 * 0.8)));
    cof_random random = cof_random_seeded(1, 0);
    double *weight = random_normals(&random, T * A);
    for (long path = 0; path < PATHS; path++) {
        long state[STEPS];
        double mass = 1;
        for (long i = 0, rest = path; i < STEPS; i++, rest /= A) state[i] = rest % A;
        for (long i = 1; i < STEPS; i++) mass *= move[state[i - 1]][state[i]];
        for (long t = 0; t < T; t++) mass *= exp(weight[t * A + state[step_of[t]]]);
        for (long t = 0; t < T; t++) expected[t * A + state[step_of[t]]] += mass;
        total += mass;
    }
    for (long t = 0; t < T; t++) time[t] = 7 + 0.5 * (double)step_of[t];
    ASSERT_OK(cof_hmm_smooth(&hmm, &context, T, time, weight));
    for (long i = 0; i < T * A; i++) /* the chain may also jump anywhere, with a chance of 1e-8 */
        ck_assert_double_eq_tol(weight[i], expected[i] / total, 1e-6);
}
END_TEST

TEST_MAIN(rows_and_columns_share_a_group_just_if_they_share_their_gaps,
          the_marginal_solver_has_the_general_posterior_and_likelihood,
          the_variational_solver_has_the_general_posterior,
          a_row_that_lacks_a_view_doubts_the_loadings_twice,
          a_linear_map_gives_one_likelihood_in_three_ways,
          solved_loadings_are_a_maximum_of_the_general_term,
          the_joint_normal_of_a_path_model_has_the_general_posterior,
          importance_sampling_matches_quadrature, smoothing_matches_a_sum_over_every_path)

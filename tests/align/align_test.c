#include "tests/support/support.h"

#include "runtime/align/assignment.h"
#include "runtime/align/ratios.h"
#include "runtime/align/sampler.h"
#include "runtime/align/tables.h"
#include "runtime/base/linalg.h"
#include "runtime/infer/query.h"
#include "runtime/trainer/fitting.h"

#include <math.h>

extern const cof_model cof_model_linked;

enum { A = 4, B = 5, CODES = (B + 1) * (B + 1) * (B + 1) * (B + 1) };

/* Reads a number in base B + 1 as each row's column or none. False if two rows have the same. */
static bool decode(long code, long column[A])
{
    bool taken[B] = {0};
    for (long i = 0; i < A; i++, code /= B + 1) {
        column[i] = code % (B + 1) - 1;
        if (column[i] == COF_NONE) continue;
        if (taken[column[i]]) return false;
        taken[column[i]] = true;
    }
    return true;
}

START_TEST(the_assignment_is_the_cheapest_of_all)
{
    cof_random random = cof_random_seeded(1, 0);
    for (int trial = 0; trial < 100; trial++) {
        double *cost = random_normals(&random, A * B), found = 0, least = INFINITY;
        for (long i = 0; trial % 2 && i < A * B; i++) cost[i] = round(cost[i]); /* with ties */
        const bool wanted[A] = {true, trial % 3 > 0, true, true};
        long column[A], other[A];
        ASSERT_OK(cof_assign(&context, A, B, cost, wanted, column));
        for (long i = 0; i < A; i++) {
            ck_assert(wanted[i] == (column[i] != COF_NONE));
            for (long k = 0; wanted[i] && k < i; k++) ck_assert(column[k] != column[i]);
            found += wanted[i] ? cost[i * B + column[i]] : 0;
        }
        for (long code = 0; code < CODES; code++) {
            double sum = decode(code, other) ? 0 : INFINITY;
            for (long i = 0; isfinite(sum) && i < A; i++)
                if (wanted[i]) sum += other[i] == COF_NONE ? INFINITY : cost[i * B + other[i]];
            least = fmin(least, sum);
        }
        ck_assert_double_eq_tol(found, least, 1e-12);
    }
}
END_TEST

/* Rows 0 to 2 have known partners, in the columns of the same numbers. */
static double weight_of(const cof_matching *matching, const double *log_ratio, const long column[A])
{
    const double z = cof_matching_activity(matching, COF_USUAL_SHARE), doubt = matching->doubt;
    const double bonus = cof_matching_swap_bonus(matching);
    const double own = (1 - doubt) / (doubt * doubt) * (B - 3 * (1 - doubt)) / COF_USUAL_SHARE;
    double weight = 1;
    for (long i = 0; i < A; i++) {
        const long j = column[i];
        bool taken = false;
        for (long k = 0; k < A; k++) taken |= column[k] == i;
        if (i < 3 && j == COF_NONE && !taken) weight *= bonus;
        if (j != COF_NONE) weight *= z * exp(log_ratio[i * B + j]);
        if (i < 3 && j != COF_NONE && j < 3 && column[j] == i) weight *= j == i ? own : bonus;
    }
    return weight;
}

START_TEST(sampling_gives_the_marginals_of_enumeration)
{
    static const long known[A] = {0, 1, 2, COF_NONE};
    cof_random random = cof_random_seeded(2, 0);
    for (int trial = 0; trial < 4; trial++) {
        double *log_ratio = random_normals(&random, A * B), exact[A * B] = {0}, total = 0;
        cof_scale(A * B, 1.5, log_ratio);
        cof_matching matching;
        long column[A];
        ASSERT_OK(cof_matching_open(&arena, A, B, known, 0.5, &matching));
        for (long code = 0; code < CODES; code++) {
            if (!decode(code, column)) continue;
            const double weight = weight_of(&matching, log_ratio, column);
            total += weight;
            for (long i = 0; i < A; i++)
                if (column[i] != COF_NONE) exact[i * B + column[i]] += weight;
        }
        cof_copy(A * B, log_ratio, matching.P);
        cof_matching_solve(&matching, trial * 5); /* the scaling need not have converged */
        ASSERT_OK(cof_matching_sample(&context, &matching, 100000, &random, column));
        for (long i = 0; i < A * B; i++)
            ck_assert_double_eq_tol(matching.P[i], exact[i] / total, 0.02);
    }
}
END_TEST

enum { ROWS = 60, D = 4, LISTED = 6 };

static double density(const cof_fit *fit, const cof_unpaired *tables, const long *a, const long *b)
{
    cof_tables joined;
    cof_data data;
    cof_score score;
    ASSERT_OK(cof_unpaired_join(&arena, tables, 1, (const long *[]){a, b}, &joined));
    ASSERT_OK(cof_data_code(&arena, &fit->coding, &joined, true, &data));
    ASSERT_OK(cof_score_rows(&arena, fit, &data, COF_NONE, &score));
    return score.total;
}

/* Trial 1 has gaps, so that the rows' covariances differ. */
START_TEST(log_ratios_are_the_joint_density_over_the_marginal_ones)
{
    static const long listed[LISTED] = {0, 1, 2, 3, 4, 5}, fold[LISTED] = {0};
    static const long unknown[LISTED] = {-1, -1, -1, -1, -1, -1};
    cof_random random = cof_random_seeded(3, 0);
    const double *x = random_normals(&random, 2L * ROWS);
    const char **ids = cof_counting_names(&arena, ROWS);
    cof_table each[2];
    for (int v = 0; v < 2; v++) {
        each[v] = (cof_table){v ? "b" : "a",
                              "test",
                              ROWS,
                              D,
                              ids,
                              cof_counting_names(&arena, D),
                              .values = random_normals(&random, (long)ROWS * D)};
        cof_gemm(COF_N, COF_N, ROWS, D, 2, 1, x, random_normals(&random, 2L * D), 0.7,
                 each[v].values);
    }
    COF_ARCHIVE(archive, &context);
    cof_settings settings;
    cof_fit fit;
    cof_unpaired tables;
    ASSERT_OK(cof_settings_read(&arena, &cof_model_linked, NULL, &settings));
    ASSERT_OK(
        cof_fit_tables(&cof_model_linked, &(cof_tables){ROWS, ids, 2, each}, &settings, &archive));
    ASSERT_OK(cof_fit_open(&arena, &cof_model_linked, &archive, &fit));
    ASSERT_OK(cof_unpaired_open(&arena, &cof_model_linked, each, false, &tables));
    for (int trial = 0; trial < 2; trial++) {
        if (trial == 1) each[0].values[D + 1] = each[1].values[2] = each[1].values[3 * D] = NAN;
        cof_data rows[2];
        cof_matching matching;
        for (int v = 0; v < 2; v++) {
            cof_tables joined;
            const long *const which[2] = {v ? NULL : listed, v ? listed : NULL};
            ASSERT_OK(cof_unpaired_join(&arena, &tables, LISTED, which, &joined));
            ASSERT_OK(cof_data_code(&arena, &fit.coding, &joined, true, &rows[v]));
        }
        ASSERT_OK(cof_matching_open(&arena, LISTED, LISTED, unknown, 0, &matching));
        ASSERT_OK(cof_log_ratios(&fit, rows, fold, 0, &matching));
        for (long i = 0; i < LISTED; i++)
            for (long j = 0; j < LISTED; j++) {
                const double exact = density(&fit, &tables, &i, &j) -
                                     density(&fit, &tables, &i, NULL) -
                                     density(&fit, &tables, NULL, &j);
                ck_assert_double_eq_tol(matching.P[i * LISTED + j], exact, 1e-5);
            }
    }
}
END_TEST

TEST_MAIN(the_assignment_is_the_cheapest_of_all, sampling_gives_the_marginals_of_enumeration,
          log_ratios_are_the_joint_density_over_the_marginal_ones)

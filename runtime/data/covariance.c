#include "runtime/data/covariance.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double ROUNDING = 1e-3; /* by which a correlation may differ from its mirror image */

/* S [D,D], in full. */
static cof_status read_matrix(cof_context *context, const cof_table *table, double *S)
{
    const long D = table->columns;
    const double *given = table->values;
    for (long i = 0; i < D; i++) {
        const char *name = table->column_names[i];
        if (cof_table_is_text(table, i) || !(given[i * D + i] > 0) || isinf(given[i * D + i]))
            return COF_FAIL(
                context,
                "%s: column '%s' must hold numbers, with a variance above 0 on the diagonal",
                table->source, name);
        for (long j = 0; j <= i; j++) {
            const double lower = given[i * D + j], upper = given[j * D + i];
            S[i * D + j] = S[j * D + i] = isnan(lower) ? upper : lower;
            if (!isfinite(S[i * D + j]) ||
                fabs(lower - upper) > ROUNDING * sqrt(given[i * D + i]) * sqrt(given[j * D + j]))
                return COF_FAIL(context,
                                "%s has %s for '%s' with '%s'; give the whole symmetric matrix, or "
                                "leave one triangle empty",
                                table->source, isfinite(S[i * D + j]) ? "two values" : "no value",
                                name, table->column_names[j]);
        }
    }
    return COF_OK;
}

/* The rows are Z L', for S = L L'. The columns of Z are cosines, which are orthogonal to one
 * another and to a constant. */
cof_status cof_rows_of_covariance(cof_arena *arena, long N, cof_table *table)
{
    cof_context *context = arena->context;
    const long D = table->columns;
    if (table->rows != D)
        return COF_FAIL(context,
                        "%s has %ld rows and %ld columns, but a covariance matrix is square",
                        table->source, table->rows, D);
    if (N <= D)
        return COF_FAIL(context,
                        "%s: a covariance matrix of %ld columns needs more than %ld rows behind it",
                        table->source, D, N);
    COF_TRY(cof_memory_check(context, 64 * (double)N * (double)(D + 2), "a matrix of %ld rows", N));
    COF_SCRATCH(scratch, context);
    double *L = cof_doubles(&scratch, D * D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(read_matrix(context, table, L));
    if (!cof_cholesky(D, L))
        return COF_FAIL(
            context,
            "%s is not positive definite, so no rows have these covariances; look for a "
            "mistyped cell, or leave out a variable that the others determine",
            table->source);
    double *Y = cof_doubles(arena, N * D);
    COF_TRY(cof_arena_status(arena));
    const double length = sqrt(2 * (double)(N - 1) / (double)N);
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++)
            Y[n * D + d] = length * cos(COF_PI * (double)(d + 1) * ((double)n + 0.5) / (double)N);
    cof_times_lower(COF_T, N, D, L, Y);
    *table = (cof_table){table->name, table->source, N, D, NULL, table->column_names, .values = Y};
    return COF_OK;
}

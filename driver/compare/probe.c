/* A target that a model lacks is read off its latents by one fixed method, the same for every
 * model: logistic regression for labels, least squares for numbers. The latents are standardised,
 * and each weight has a standard normal prior. */
#include "driver/compare/features.h"
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/regression.h"

#include <math.h>

/* Standardises both sets of latents by the first, and appends the column of ones. */
static cof_status design(const trial *self, long Q, const double *const latents[2], matrix X[2])
{
    const long rows[] = {self->training.count, self->held.count};
    for (long m = 0; m < 2; m++) {
        X[m] = (matrix){rows[m], Q + 1, cof_doubles(self->arena, rows[m] * (Q + 1))};
        COF_TRY(cof_arena_status(self->arena));
        for (long n = 0; n < rows[m]; n++)
            cof_copy(Q, latents[m] + n * Q, X[m].values + n * (Q + 1));
    }
    matrix_centre(&X[0], &X[1]);
    double *spread = cof_doubles(self->arena, Q + 1), widest = 0;
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < rows[0] * (Q + 1); i++) spread[i % (Q + 1)] += cof_square(X[0].values[i]);
    for (long q = 0; q < Q; q++)
        widest = fmax(widest, spread[q] = sqrt(spread[q] / (double)rows[0]));

    /* A dimension that is switched off stays small, rather than becoming a column of noise. */
    for (long m = 0; m < 2; m++)
        for (long i = 0; i < rows[m] * (Q + 1); i++) {
            const long q = i % (Q + 1);
            X[m].values[i] = q == Q ? 1 : X[m].values[i] / fmax(spread[q], 0.05 * widest + 1e-300);
        }
    return COF_OK;
}

/* Fills column c of predicted [held, D] and adds each row's log probability to density [held]. */
static cof_status probe_column(const trial *self, const matrix X[2], long c, double usual,
                               double *predicted, double *density)
{
    COF_SCRATCH(scratch, self->arena->context);
    const target *aim = &self->work->targets[0];
    const long D = aim->truth.columns, L = aim->is_label ? aim->truth.levels[c].count : 0;
    double *y = cof_doubles(&scratch, X[0].rows), largest = 0;
    const long K = X[0].width;
    double *outputs = cof_doubles(&scratch, X[1].rows * cof_max(L, 1));
    double *W = cof_doubles(&scratch, cof_max(L, 1) * K);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < X[0].rows; i++) {
        y[i] = aim->truth.values[self->training.rows[i] * D + c] - (L > 0 ? 0 : usual);
        largest = fmax(largest, fabs(y[i]));
    }
    if (L == 0 && largest > 0) cof_scale(X[0].rows, 1 / largest, y);
    COF_TRY(cof_regress(scratch.context, &(cof_regression){X[0].rows, K, L, X[0].values, y}, W));
    cof_gemm(COF_N, COF_T, X[1].rows, cof_max(L, 1), K, 1, X[1].values, W, 0, outputs);
    for (long i = 0; i < X[1].rows; i++) {
        if (L == 0) {
            predicted[i * D + c] = usual + largest * outputs[i];
            continue;
        }
        double *logits = outputs + i * L;
        long top = 0;
        for (long l = 1; l < L; l++)
            if (logits[l] > logits[top]) top = l;
        predicted[i * D + c] = (double)top;
        const double truth = aim->truth.values[self->held.rows[i] * D + c];
        if (isnan(truth)) continue;
        density[i] += logits[(long)truth];
        density[i] -= cof_softmax(L, logits);
    }
    return COF_OK;
}

cof_status run_probe(const trial *self, long Q, const double *training, const double *held)
{
    const target *aim = &self->work->targets[0];
    double *predicted = cof_doubles(self->arena, self->held.count * aim->truth.columns);
    double *density = cof_doubles(self->arena, self->held.count), *usual = NULL;
    matrix X[2];
    COF_TRY(usual_values(self, aim, &usual));
    COF_TRY(design(self, Q, (const double *const[]){training, held}, X));
    for (long c = 0; c < aim->truth.columns; c++)
        if (!isnan(usual[c])) COF_TRY(probe_column(self, X, c, usual[c], predicted, density));
    if (aim->is_label) score_density(self, "classifier", density, true);
    return score_cells(self, 0, predicted, NULL);
}

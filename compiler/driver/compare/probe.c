/* A target that a model lacks is read off its latents by one fixed method, the same for every
 * model: logistic regression for labels, least squares for numbers. The latents are standardised,
 * and each weight has a standard normal prior. */
#include "compiler/driver/compare/features.h"
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { MOST_STEPS = 500 };

/* One column of the target. X ends with a column of ones. */
typedef struct {
    const matrix *X;
    const double *y; /* [N] NaN for a gap */
    long L;          /* levels; 0 for numbers */
    double *outputs; /* [N, max(L,1)] scratch */
} regression;

/* Minus the log posterior of W [max(L,1), K]. The intercepts' prior is all but flat. */
static cof_status penalised_loss(void *closure, const double *W, double *value, double *gradient)
{
    const regression *fit = closure;
    const long N = fit->X->rows, K = fit->X->width, L = cof_max(fit->L, 1);
    *value = 0;
    for (long i = 0; i < L * K; i++) {
        gradient[i] = (i % K == K - 1 ? 1e-4 : 1) * W[i];
        *value += gradient[i] * W[i] / 2;
    }
    cof_gemm(COF_N, COF_T, N, L, K, 1, fit->X->values, W, 0, fit->outputs); /* X W' */
    for (long n = 0; n < N; n++) {
        double *row = fit->outputs + n * L; /* becomes the loss's derivative */
        if (isnan(fit->y[n])) {
            cof_fill(L, 0, row);
        } else if (fit->L == 0) {
            row[0] -= fit->y[n];
            *value += row[0] * row[0] / 2;
        } else {
            *value -= row[(long)fit->y[n]];
            *value += cof_softmax(L, row);
            row[(long)fit->y[n]]--;
        }
    }
    cof_gemm(COF_T, COF_N, L, K, N, 1, fit->outputs, fit->X->values, 1, gradient); /* += D' X */
    return COF_OK;
}

/* outputs [asked, max(L,1)] are the fitted regression's logits or values. */
static cof_status regress(cof_arena *arena, regression *fit, const matrix *asked, double *outputs)
{
    const long K = asked->width, L = cof_max(fit->L, 1);
    const cof_objective objective = {.n = L * K, .evaluate = penalised_loss, .closure = fit};
    cof_minimiser *minimiser = NULL;
    fit->outputs = cof_doubles(arena, fit->X->rows * L);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_lbfgs.create(arena, &objective, &minimiser));
    cof_fill(L * K, 0, minimiser->x);
    COF_TRY(cof_minimise(minimiser, MOST_STEPS, 1e-9));
    cof_gemm(COF_N, COF_T, asked->rows, L, K, 1, asked->values, minimiser->x, 0, outputs);
    return COF_OK;
}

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
    double *outputs = cof_doubles(&scratch, X[1].rows * cof_max(L, 1));
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < X[0].rows; i++) {
        y[i] = aim->truth.values[self->training.rows[i] * D + c] - (L > 0 ? 0 : usual);
        largest = fmax(largest, fabs(y[i]));
    }
    if (L == 0 && largest > 0) cof_scale(X[0].rows, 1 / largest, y);
    COF_TRY(regress(&scratch, &(regression){.X = &X[0], .y = y, .L = L}, &X[1], outputs));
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

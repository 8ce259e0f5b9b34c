/* A target that a model lacks is read off its latents by one fixed method, the same for every
 * model: logistic regression for labels, least squares for numbers. The latents are standardised,
 * and each weight has a standard normal prior. */
#include "driver/compare/trial.h"
#include "driver/stack/calibration.h"
#include "runtime/base/moments.h"
#include "runtime/base/vector.h"
#include "runtime/train/regression.h"

#include <math.h>

/* A dimension that is switched off stays small, rather than becoming a column of noise. */
static cof_status standardiser_of(cof_arena *arena, const matrix *latents, cof_standardiser *made)
{
    const long Q = latents->width;
    cof_column_moments own;
    COF_TRY(cof_measure_columns(arena, latents->rows, Q, latents->values, &own));
    *made = (cof_standardiser){Q, own.mean, own.count};
    double widest = 0;
    for (long q = 0; q < Q; q++) widest = fmax(widest, sqrt(own.variance[q]));
    for (long q = 0; q < Q; q++)
        made->factor[q] = 1 / fmax(sqrt(own.variance[q]), 0.05 * widest + 1e-300);
    return COF_OK;
}

/* Fills the outputs of the target's column c, which begin at `first`. X ends in a column of ones.
 */
static cof_status probe_column(const trial *self, const matrix *X, long c, long first,
                               cof_readout *readout)
{
    COF_SCRATCH(scratch, self->arena->context);
    const target *aim = &self->work->targets[0];
    const long D = aim->truth.columns, L = aim->is_label ? aim->truth.levels[c].count : 0;
    const long K = X->width, W = cof_indicator_width(&aim->truth);
    const double usual = L > 0 ? 0 : readout->intercept[first];
    double *y = cof_doubles(&scratch, X->rows), largest = L > 0;
    double *B = cof_doubles(&scratch, cof_max(L, 1) * K);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < X->rows; i++) {
        y[i] = aim->truth.values[self->training.rows[i] * D + c] - usual;
        if (L == 0) largest = fmax(largest, fabs(y[i]));
    }
    if (largest > 0) cof_scale(X->rows, 1 / largest, y);
    COF_TRY(cof_regress(scratch.context, &(cof_glm){X->rows, K, L, X->values, y}, B));
    for (long l = 0; l < cof_max(L, 1); l++) {
        for (long q = 0; q < K - 1; q++)
            readout->weights[q * W + first + l] = largest * B[l * K + q];
        readout->intercept[first + l] = usual + largest * B[l * K + K - 1];
    }
    return COF_OK;
}

static cof_status fit_readout(const trial *self, const matrix *latents, cof_readout *readout)
{
    const target *aim = &self->work->targets[0];
    const long Q = latents->width, W = cof_indicator_width(&aim->truth);
    const matrix X = {latents->rows, Q + 1, cof_doubles(self->arena, latents->rows * (Q + 1))};
    *readout = (cof_readout){Q, .weights = cof_doubles(self->arena, Q * W),
                             .variance = cof_doubles(self->arena, W)};
    COF_TRY(usual_outputs(self, aim, &readout->intercept));
    for (long n = 0; n < X.rows; n++) {
        cof_copy(Q, latents->values + n * Q, X.values + n * (Q + 1));
        X.values[n * (Q + 1) + Q] = 1;
    }
    for (long c = 0, first = 0; c < aim->truth.columns; c++) {
        if (!isnan(readout->intercept[first])) COF_TRY(probe_column(self, &X, c, first, readout));
        first += aim->is_label ? cof_max(aim->truth.levels[c].count, 1) : 1;
    }
    return COF_OK;
}

cof_status run_probe(const trial *self, matrix *training, matrix *held, cof_member *member)
{
    const cof_table *truth = &self->work->targets[0].truth;
    double *density = cof_doubles(self->arena, held->rows);
    matrix answers;
    forecast made;
    member->kind = COF_MEMBER_PROBE;
    COF_TRY(standardiser_of(self->arena, training, &member->features));
    matrix_standardise(&member->features, training);
    matrix_standardise(&member->features, held);
    COF_TRY(fit_readout(self, training, &member->readout));
    COF_TRY(matrix_of(self->arena, 1, truth, self->held, &answers));
    COF_TRY(forecast_of_readout(self->arena, &member->readout, held, answers.width, &made));
    forecast_probabilities(truth, true, &made);
    if (truth->levels) {
        for (long i = 0; i < held->rows; i++)
            density[i] = forecast_log_density(truth, &made, i, answers.values + i * made.W);
        score_density(self, "classifier", density, true);
    }
    return score_forecast(self, 0, &made, NULL);
}

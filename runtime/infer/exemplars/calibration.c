#include "runtime/infer/exemplars/calibration.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/kalman.h"
#include "runtime/infer/exemplars/probes.h"
#include "runtime/infer/exemplars/tuning.h"

#include <math.h>

enum { MOST_STEPS = 6, MOST_PREDICTED = 256 };
static const double PROMISING = 1.05; /* a loss within this factor of the best is worth a search */
static const double COVERAGE = 0.9, COVERAGE_QUANTILE = 1.6448536269514722;

/* Predicts held-out cells of the probes under trial settings. */
typedef struct {
    const cof_probes *probes;
    cof_ensemble ensemble;
    cof_sheet wanted;
    cof_kalman kalman;
    double *deviance;        /* [P,A] infinite for the exemplars that a probe may not use */
    double *weight;          /* [P,A] */
    double *temperature;     /* [P] */
    long stride;             /* only every so many probes are predicted */
    double *truth;           /* [P,W] NaN where a cell is not held out */
    double *mean, *variance; /* [P,W] */
} trial;

static cof_status open_trial(cof_arena *arena, const cof_fit *fit, long target, trial *self)
{
    const cof_probes *probes = self->probes;
    bool *taken = COF_NEW(arena, bool, fit->model->node_count);
    COF_TRY(cof_ensemble_open(arena, fit, &probes->given, &self->ensemble));
    for (long s = 0; s < fit->model->node_count; s++)
        taken[s] =
            fit->maps[s] && (target == COF_EVERY_VIEW || fit->model->nodes[s].view == target);
    COF_TRY(cof_sheet_open(arena, fit, &self->ensemble.exemplars, taken, true, &self->wanted));
    const long P = probes->whole.rows, A = self->ensemble.exemplars.count, W = self->wanted.width;
    self->deviance = cof_doubles(arena, P * A);
    self->weight = cof_doubles(arena, P * A);
    self->temperature = cof_doubles(arena, P);
    self->stride = (P + MOST_PREDICTED - 1) / MOST_PREDICTED;
    self->truth = cof_doubles(arena, P * W);
    self->mean = cof_doubles(arena, P * W);
    self->variance = cof_doubles(arena, P * W);
    COF_TRY(cof_kalman_init(arena, &self->ensemble, &self->kalman));
    for (long i = 0; i < P; i++) {
        COF_TRY(cof_ensemble_take(&self->ensemble, &probes->given, i));
        cof_ensemble_deviance(&self->ensemble, self->deviance + i * A);
        for (long a = 0; a < A; a++)
            if (probes->fold_of_exemplar[a] == probes->fold[i])
                self->deviance[i * A + a] = INFINITY;
        double *truth = self->truth + i * W, *given = self->mean;
        cof_sheet_cells(&self->wanted, &probes->whole, i, truth);
        cof_sheet_cells(&self->wanted, &probes->given, i, given);
        for (long j = 0; j < W; j++)
            truth[j] = isnan(given[j]) && i % self->stride == 0 ? truth[j] : NAN;
    }
    return COF_OK;
}

static cof_status weigh_probes(trial *self, const cof_tuning *tuning)
{
    const cof_probes *probes = self->probes;
    const long P = probes->whole.rows, A = self->ensemble.exemplars.count;
    const bool hmm = probes->hmms && tuning->straying > 0;
    cof_copy(P * A, self->deviance, self->weight);
    for (long i = 0; i < P; i++) {
        self->temperature[i] = cof_temper(tuning, A, self->weight + i * A);
        if (!hmm) cof_exponentiate(A, self->weight + i * A);
    }
    for (long fold = 0; hmm && fold < probes->folds; fold++)
        cof_hmm_tune(&probes->hmms[fold], tuning->straying);
    for (long s = 0; hmm && s < probes->stretch_count; s++) {
        const long first = probes->first[s];
        COF_TRY(cof_hmm_smooth(&probes->hmms[probes->fold[first]], self->wanted.context,
                               probes->first[s + 1] - first, probes->time + first,
                               self->weight + first * A));
    }
    return COF_OK;
}

/* The loss is the sum of squared errors. */
static cof_status run_trial(trial *self, const cof_tuning *tuning, bool with_variance, double *loss)
{
    const cof_data *given = &self->probes->given;
    const long A = self->ensemble.exemplars.count, W = self->wanted.width;
    *loss = 0;
    COF_TRY(weigh_probes(self, tuning));
    for (long i = 0; i < given->rows; i += self->stride) {
        double *mean = self->mean + i * W, square = 0;
        COF_TRY(cof_ensemble_take(&self->ensemble, given, i));
        COF_TRY(cof_sheet_focus(&self->wanted, given, i, NULL));
        cof_kalman_choose(&self->kalman, A, self->weight + i * A);
        cof_kalman_condition(&self->kalman, &self->ensemble, tuning->gain / self->temperature[i]);
        cof_kalman_cells(&self->kalman, &self->wanted, mean,
                         with_variance ? self->variance + i * W : NULL);
        for (long j = 0; j < W; j++)
            if (!isnan(self->truth[i * W + j]))
                square += cof_square(self->truth[i * W + j] - mean[j]);
        *loss += square;
    }
    return COF_OK;
}

/* Multiplies or divides one setting of `tuning` by `factor` for as long as the loss falls. */
static cof_status descend(trial *self, cof_tuning *tuning, double *setting, double factor,
                          double *loss)
{
    static const double WORTHWHILE = 1e-3;
    bool improved = false;
    for (int direction = 0; direction < 2 && !improved; direction++) {
        for (int step = 0; step < MOST_STEPS; step++) {
            const double before = *setting;
            double now = 0;
            *setting = direction ? before / factor : before * factor;
            COF_TRY(run_trial(self, tuning, false, &now));
            if (!(now < *loss * (1 - WORTHWHILE))) {
                *setting = before;
                break;
            }
            *loss = now;
            improved = true;
        }
    }
    return COF_OK;
}

/* Scales the variances so that 90% intervals cover 90% of the held-out normal cells. */
static cof_status set_inflation(trial *self, cof_tuning *tuning)
{
    COF_SCRATCH(scratch, self->wanted.context);
    const cof_sheet *wanted = &self->wanted;
    const long P = self->probes->whole.rows, W = wanted->width;
    double *ratio = cof_doubles(&scratch, P * W), loss = 0;
    long *order = COF_NEW(&scratch, long, P *W), count = 0;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(run_trial(self, tuning, true, &loss));
    for (long p = 0; p < wanted->node_count; p++)
        for (long i = 0; wanted->maps[p]->likelihood.family->support == COF_NUMBERS && i < P; i++)
            for (long j = i * W + wanted->offset[p]; j < i * W + wanted->offset[p + 1]; j++)
                if (!isnan(self->truth[j]))
                    ratio[count++] = cof_square(self->truth[j] - self->mean[j]) / self->variance[j];
    if (count < 20) return COF_OK;
    cof_sort_order(count, ratio, order);
    const double reach = ratio[order[(long)(COVERAGE * (double)count)]];
    if (reach > 0 && isfinite(reach)) tuning->inflation = reach / cof_square(COVERAGE_QUANTILE);
    return COF_OK;
}

static cof_status search(trial *self, cof_tuning *tuning, double *loss)
{
    COF_TRY(run_trial(self, tuning, false, loss));
    COF_TRY(descend(self, tuning, &tuning->tempering, 2, loss));
    if (tuning->straying > 0) COF_TRY(descend(self, tuning, &tuning->straying, 2, loss));
    COF_TRY(descend(self, tuning, &tuning->gain, 3, loss));
    return descend(self, tuning, &tuning->tempering, 1.5, loss);
}

/* Leaves the sheet as the better choice has it. */
static cof_status try_averaging(cof_arena *arena, const cof_fit *fit, long target, trial *self,
                                cof_tuning *tuning, double loss)
{
    cof_sheet *wanted = &self->wanted;
    cof_tuning averaged = *tuning;
    double its_loss = INFINITY;
    COF_TRY(cof_sheet_average(arena, fit, target, wanted));
    if (wanted->spread[0]) COF_TRY(run_trial(self, &averaged, false, &its_loss));
    if (its_loss < PROMISING * loss) COF_TRY(search(self, &averaged, &its_loss));
    averaged.averaging = 1;
    if (its_loss < loss)
        *tuning = averaged;
    else
        cof_sheet_unaverage(wanted);
    return COF_OK;
}

/* Sequences are followed only where that predicts better than taking each row by itself. */
static cof_status calibrate_target(const cof_fit *narrow, cof_probes *probes, long target)
{
    COF_SCRATCH(scratch, narrow->context);
    COF_TRY(cof_probes_withhold(&scratch, probes, target));
    trial self = {.probes = probes};
    cof_tuning hmm;
    COF_TRY(cof_tuning_get(narrow, target, &hmm));
    COF_TRY(open_trial(&scratch, narrow, target, &self));
    cof_tuning tuning = hmm;
    tuning.straying = 0;
    double loss = 0, hmm_loss = INFINITY;
    COF_TRY(search(&self, &tuning, &loss));
    if (probes->hmms) COF_TRY(search(&self, &hmm, &hmm_loss));
    if (hmm_loss < loss) tuning = hmm;
    if (target != COF_EVERY_VIEW)
        COF_TRY(try_averaging(&scratch, narrow, target, &self, &tuning, fmin(loss, hmm_loss)));
    COF_TRY(set_inflation(&self, &tuning));
    cof_tuning_put(narrow, target, &tuning);
    return cof_archive_status(narrow->archive);
}

cof_status cof_calibrate(const cof_fit *fit, const cof_data *training)
{
    if (!cof_fit_is_curved(fit)) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    cof_fit narrow;
    cof_probes probes;
    COF_TRY(cof_probes_choose(&scratch, fit, training, &probes));
    if (probes.whole.rows == 0) return COF_OK;
    COF_TRY(cof_fit_narrow(&scratch, fit, &narrow));
    const long V = cof_view_count(fit->model);
    for (long view = 0; V > 1 && view < V; view++)
        if (cof_view_is_mapped(fit, view)) COF_TRY(calibrate_target(&narrow, &probes, view));
    return calibrate_target(&narrow, &probes, COF_EVERY_VIEW);
}

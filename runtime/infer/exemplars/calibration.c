#include "runtime/infer/exemplars/calibration.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/kalman.h"
#include "runtime/infer/exemplars/probes.h"
#include "runtime/infer/exemplars/tuning.h"

#include <math.h>

enum { MOST_STEPS = 6, MOST_PREDICTED = 256, GAINS = 7, FIRST_TRIED = 2 };

/* From nearly one exemplar to all alike, which is linear regression on the fitted values. */
static const double TEMPERINGS[] = {0.03, 0.1, 0.3, 1, 3, 30, 1e4};
static const double LEAST_GAIN = 0.01, GAIN_STEP = 10;

/* The probes were trained on, so their best bandwidth is often not that of new rows. Mixing those
 * whose loss is within this factor of the least raised R2 on inner splits of real pairs. */
static const double RIVAL = 1.25;

/* A new sequence fits worse than a probe, which was trained on. This share of the gain lowered the
 * errors in both scattered gaps and blocks, on held-out training sequences of motion capture.
 * For independent rows it made no difference on the whole. */
static const double CAUTION = 0.25;

static const double WORTHWHILE = 1e-3; /* a share of the loss */
static const double PROMISING = 1.05;  /* a loss within this factor of the best is worth a search */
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
    double *swept;           /* [GAINS,W] */
    double *precision;       /* [W] 1 / the wanted cells' mean variance at an exemplar */
    double log_score;        /* of the exemplars as a mixture, under the bandwidth last tried */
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
    self->precision = cof_doubles(arena, W);
    self->swept = cof_doubles(arena, GAINS * W);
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
    COF_TRY(cof_sheet_focus(&self->wanted, &probes->given, 0, NULL));
    for (long a = 0; a < A; a++) cof_axpy(W, 1, self->wanted.variance + a * W, self->precision);
    for (long j = 0; j < W; j++)
        self->precision[j] = self->precision[j] > 0 ? (double)A / self->precision[j] : 0;
    return COF_OK;
}

static cof_status weigh_probes(trial *self, double tempering, double straying)
{
    const cof_probes *probes = self->probes;
    const long P = probes->whole.rows, A = self->ensemble.exemplars.count;
    const bool hmm = probes->hmms && straying > 0;
    cof_copy(P * A, self->deviance, self->weight);
    for (long i = 0; i < P; i++) {
        self->temperature[i] = cof_temper(tempering, A, self->weight + i * A);
        if (!hmm) cof_exponentiate(A, self->weight + i * A);
    }
    for (long fold = 0; hmm && fold < probes->folds; fold++)
        cof_hmm_tune(&probes->hmms[fold], straying);
    for (long s = 0; hmm && s < probes->stretch_count; s++) {
        const long first = probes->first[s];
        COF_TRY(cof_hmm_smooth(&probes->hmms[probes->fold[first]], self->wanted.context,
                               probes->first[s + 1] - first, probes->time + first,
                               self->weight + first * A));
    }
    return COF_OK;
}

static cof_status take_probe(trial *self, long i)
{
    const long A = self->ensemble.exemplars.count;
    cof_kalman_choose(&self->kalman, A, self->weight + i * A);
    COF_TRY(cof_ensemble_take(&self->ensemble, &self->probes->given, i));
    return cof_sheet_focus(&self->wanted, &self->probes->given, i, NULL);
}

/* The log density of probe i's held-out cells under the members in hand, less a constant. */
static double log_score_of(const trial *self, long i)
{
    const cof_kalman *kalman = &self->kalman;
    const long W = self->wanted.width;
    const double *truth = self->truth + i * W;
    double terms[COF_KALMAN_MEMBERS];
    for (long m = 0; m < kalman->members; m++) {
        const double *mean = self->wanted.mean + kalman->member[m] * W;
        double deviance = 0;
        for (long j = 0; j < W; j++)
            if (!isnan(truth[j])) deviance += cof_square(truth[j] - mean[j]) * self->precision[j];
        terms[m] = 2 * log(kalman->root[m]) - deviance / 2;
    }
    return cof_softmax(kalman->members, terms);
}

/* The lowest point of a parabola through the least of losses [GAINS] and its neighbours, in steps.
 * A larger gain must be worth its while. */
static double best_step(const double *losses, double *loss)
{
    long g = 0;
    for (long next = 1; next < GAINS; next++)
        if (losses[next] < losses[g] * (1 - WORTHWHILE)) g = next;
    *loss = losses[g];
    if (g == 0 || g == GAINS - 1 || losses[g + 1] < losses[g]) return (double)g;
    const double slope = (losses[g + 1] - losses[g - 1]) / 2;
    const double curvature = losses[g + 1] + losses[g - 1] - 2 * losses[g];
    return (double)g - slope / curvature;
}

/* Sets the bandwidth's gain. The loss is the sum of squared errors. */
static cof_status fit_gain(trial *self, double straying, cof_bandwidth *bandwidth, double *loss)
{
    const long W = self->wanted.width;
    /* Once the weights are nearly even, more tempering should not cool the Kalman update. */
    const double least = LEAST_GAIN * fmax(1, bandwidth->tempering / 3);
    double losses[GAINS] = {0}, gains[GAINS];
    self->log_score = 0;
    COF_TRY(weigh_probes(self, bandwidth->tempering, straying));
    for (long i = 0; i < self->probes->given.rows; i += self->stride) {
        COF_TRY(take_probe(self, i));
        for (long g = 0; g < GAINS; g++)
            gains[g] = g ? GAIN_STEP * gains[g - 1] : least / self->temperature[i];
        self->log_score += log_score_of(self, i);
        cof_kalman_sweep(&self->kalman, &self->ensemble, &self->wanted, GAINS, gains, self->swept);
        for (long j = 0; j < W; j++)
            for (long g = 0; !isnan(self->truth[i * W + j]) && g < GAINS; g++)
                losses[g] += cof_square(self->truth[i * W + j] - self->swept[g * W + j]);
    }
    bandwidth->gain = least * pow(GAIN_STEP, best_step(losses, loss));
    return COF_OK;
}

/* Widens and then narrows the bandwidth until it is no rival of the best, and keeps the best few.
 */
static cof_status choose_bandwidths(trial *self, cof_tuning *tuning, double *loss)
{
    enum { COUNT = COF_COUNT(TEMPERINGS) };
    cof_bandwidth tried[COUNT];
    double losses[COUNT], best_score = -INFINITY;
    long order[COUNT];
    cof_fill(COUNT, INFINITY, losses);
    *loss = INFINITY;
    for (long step = 1; step >= -1; step -= 2)
        for (long t = FIRST_TRIED - (step < 0); t >= 0 && t < COUNT; t += step) {
            tried[t].tempering = TEMPERINGS[t];
            COF_TRY(fit_gain(self, tuning->straying, &tried[t], &losses[t]));
            if (self->log_score > best_score) tuning->of_modes = tried[t];
            best_score = fmax(best_score, self->log_score);
            *loss = fmin(*loss, losses[t]);
            if (losses[t] > RIVAL * *loss) break;
        }
    if (!isfinite(*loss)) return COF_OK;
    cof_sort_order(COUNT, losses, order);
    for (long b = 0; b < COF_MOST_BANDWIDTHS; b++)
        tuning->bandwidths[b] =
            losses[order[b]] <= RIVAL * *loss ? tried[order[b]] : (cof_bandwidth){0};
    return COF_OK;
}

/* Doubles or halves it for as long as the best bandwidth's loss falls. */
static cof_status choose_straying(trial *self, cof_tuning *tuning, double *loss)
{
    bool improved = false;
    for (int direction = 0; direction < 2 && !improved; direction++) {
        for (int step = 0; step < MOST_STEPS; step++) {
            const double straying = tuning->straying * (direction ? 0.5 : 2);
            cof_bandwidth bandwidth = tuning->bandwidths[0];
            double now = 0;
            COF_TRY(fit_gain(self, straying, &bandwidth, &now));
            if (!(now < *loss * (1 - WORTHWHILE))) break;
            tuning->straying = straying;
            tuning->bandwidths[0] = bandwidth;
            *loss = now;
            improved = true;
        }
    }
    return COF_OK;
}

static cof_status predict_probes(trial *self, const cof_tuning *tuning)
{
    const long W = self->wanted.width;
    for (long b = 0; b < cof_bandwidth_count(tuning); b++) {
        const cof_bandwidth *bandwidth = &tuning->bandwidths[b];
        COF_TRY(weigh_probes(self, bandwidth->tempering, tuning->straying));
        for (long i = 0; i < self->probes->given.rows; i += self->stride) {
            COF_TRY(take_probe(self, i));
            cof_kalman_condition(&self->kalman, &self->ensemble,
                                 bandwidth->gain / self->temperature[i]);
            cof_kalman_blend(&self->kalman, &self->wanted, b, self->mean + i * W,
                             self->variance + i * W);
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
    double *ratio = cof_doubles(&scratch, P * W);
    long *order = COF_NEW(&scratch, long, P *W), count = 0;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(predict_probes(self, tuning));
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

/* Leaves the sheet as the better choice has it. */
static cof_status try_averaging(cof_arena *arena, const cof_fit *fit, long target, trial *self,
                                cof_tuning *tuning, double loss)
{
    cof_sheet *wanted = &self->wanted;
    cof_tuning averaged = *tuning;
    double its_loss = INFINITY;
    COF_TRY(cof_sheet_average(arena, fit, target, wanted));

    /* Barring its exemplar does not hide a probe from the averaged map, which is a regression on
     * the shared dimensions. Akaike's correction allows for that, with two parameters each. */
    loss /= 1 + 4 * (double)wanted->shared / (double)fit->rows;
    if (wanted->spread[0])
        COF_TRY(fit_gain(self, averaged.straying, &averaged.bandwidths[0], &its_loss));
    if (its_loss < PROMISING * loss) COF_TRY(choose_bandwidths(self, &averaged, &its_loss));
    averaged.averaging = 1;
    averaged.of_modes = tuning->of_modes; /* modes are never averaged */
    if (its_loss < loss)
        *tuning = averaged;
    else
        cof_sheet_unaverage(wanted);
    return COF_OK;
}

/* Sequences are followed only where that predicts better than taking each row by itself. */
static cof_status calibrate_target(const cof_fit *narrow, cof_probes *probes, long target,
                                   cof_tuning *found)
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
    COF_TRY(choose_bandwidths(&self, &tuning, &loss));
    if (probes->hmms) {
        COF_TRY(choose_bandwidths(&self, &hmm, &hmm_loss));
        COF_TRY(choose_straying(&self, &hmm, &hmm_loss));
    }
    if (hmm_loss < loss) tuning = hmm;
    if (target != COF_EVERY_VIEW)
        COF_TRY(try_averaging(&scratch, narrow, target, &self, &tuning, fmin(loss, hmm_loss)));
    for (long b = 0; target == COF_EVERY_VIEW && probes->hmms && b < COF_MOST_BANDWIDTHS; b++)
        tuning.bandwidths[b].gain *= CAUTION;
    COF_TRY(set_inflation(&self, &tuning));
    *found = tuning;
    return COF_OK;
}

typedef struct {
    const cof_fit *narrow;
    const cof_probes *probes;
    long *targets;
    cof_tuning *tunings;
} calibration;

/* Each target withholds its own cells, and tunes its own chains. */
static cof_status calibrate_apart(void *closure, cof_context *context, long i)
{
    const calibration *job = closure;
    COF_SCRATCH(scratch, context);
    cof_fit narrow = *job->narrow;
    cof_probes probes = *job->probes;
    narrow.context = context;
    if (probes.hmms) probes.hmms = COF_NEW(&scratch, cof_hmm, probes.folds);
    for (long fold = 0; probes.hmms && fold < probes.folds; fold++) {
        cof_hmm *hmm = &probes.hmms[fold];
        *hmm = job->probes->hmms[fold];
        hmm->probability = cof_doubles(&scratch, hmm->A * hmm->near);
    }
    COF_TRY(cof_arena_status(&scratch));
    return calibrate_target(&narrow, &probes, job->targets[i], &job->tunings[i]);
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
    calibration job = {&narrow, &probes, COF_NEW(&scratch, long, V + 1),
                       COF_NEW(&scratch, cof_tuning, V + 1)};
    COF_TRY(cof_arena_status(&scratch));
    long count = 0;
    job.targets[count++] = COF_EVERY_VIEW; /* the longest task */
    for (long view = 0; V > 1 && view < V; view++)
        if (cof_view_is_mapped(fit, view)) job.targets[count++] = view;
    COF_TRY(cof_run_tasks(fit->context, count, calibrate_apart, &job));
    for (long i = 0; i < count; i++) cof_tuning_put(fit, job.targets[i], &job.tunings[i]);
    return cof_archive_status(fit->archive);
}

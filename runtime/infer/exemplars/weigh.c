#include "runtime/infer/exemplars/weigh.h"

#include "runtime/base/vector.h"
#include "runtime/infer/exemplars/hmm.h"
#include "runtime/model/latent/sequences.h"

/* A long sequence is smoothed a stretch at a time, with margins that are then dropped. */
enum { STRETCH = 512, MARGIN = 64 };

typedef struct {
    cof_ensemble *ensemble;
    const cof_data *data;
    const cof_tuning *tuning;
    const cof_visitor *visitor;
} weighing;

static bool is_wanted(const weighing *self, long n)
{
    return !self->visitor->wanted || self->visitor->wanted[n];
}

/* Fills `weights` with logs. Those of bandwidth b go to memory + b stride. */
static cof_status log_weights(const weighing *self, long n, double *memory, long stride,
                              cof_weights *weights)
{
    const long A = self->ensemble->exemplars.count, B = cof_bandwidth_count(self->tuning);
    COF_TRY(cof_ensemble_take(self->ensemble, self->data, n));
    cof_ensemble_deviance(self->ensemble, memory);
    weights->weight[0] = memory;
    for (long b = 1; b < B; b++) cof_copy(A, memory, weights->weight[b] = memory + b * stride);
    for (long b = 0; b < B; b++) {
        weights->temperature[b] =
            cof_temper(self->tuning->bandwidths[b].tempering, A, weights->weight[b]);
    }
    return COF_OK;
}

static cof_status weigh_separately(const weighing *self)
{
    COF_SCRATCH(scratch, self->ensemble->fit->context);
    const long A = self->ensemble->exemplars.count, B = cof_bandwidth_count(self->tuning);
    double *memory = cof_doubles(&scratch, B * A);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < self->data->rows; n++) {
        if (!is_wanted(self, n)) continue;
        cof_weights weights = {0};
        COF_TRY(log_weights(self, n, memory, A, &weights));
        cof_exponentiate(B * A, memory);
        COF_TRY(self->visitor->visit(self->visitor->closure, n, &weights));
    }
    return COF_OK;
}

/* Visits the stretch from place `start` of sequence s. */
static cof_status weigh_stretch(const weighing *self, const cof_hmm *hmm,
                                const cof_sequences *sequences, long s, long start)
{
    cof_context *context = self->ensemble->fit->context;
    COF_SCRATCH(scratch, context);
    const long A = hmm->A, first = cof_max(start - MARGIN, sequences->first[s]);
    const long T = cof_min(start + STRETCH + MARGIN, sequences->first[s + 1]) - first;
    const long *rows = sequences->row + first;
    const long B = cof_bandwidth_count(self->tuning);
    double *memory = cof_doubles(&scratch, B * T * A);
    cof_weights *weights = COF_NEW(&scratch, cof_weights, T);
    COF_TRY(cof_arena_status(&scratch));
    for (long t = 0; t < T; t++)
        COF_TRY(log_weights(self, rows[t], memory + t * A, T * A, &weights[t]));
    for (long b = 0; b < B; b++)
        COF_TRY(cof_hmm_smooth(hmm, context, T, sequences->time + first, memory + b * T * A));
    for (long t = start - first; t < cof_min(T, start - first + STRETCH); t++) {
        if (!is_wanted(self, rows[t])) continue;
        COF_TRY(cof_ensemble_take(self->ensemble, self->data, rows[t]));
        COF_TRY(self->visitor->visit(self->visitor->closure, rows[t], &weights[t]));
    }
    return COF_OK;
}

cof_status cof_weigh_rows(cof_ensemble *ensemble, const cof_data *data, const cof_tuning *tuning,
                          const cof_visitor *visitor)
{
    const weighing self = {ensemble, data, tuning, visitor};
    const cof_latent *latent = cof_hmm_latent(ensemble->fit);
    if (!latent) return weigh_separately(&self);
    COF_SCRATCH(scratch, ensemble->fit->context);
    cof_sequences sequences;
    cof_hmm hmm;
    COF_TRY(cof_sequences_find(&scratch, latent, data, &sequences));
    if (tuning->straying == 0) return weigh_separately(&self);
    COF_TRY(cof_hmm_open(&scratch, ensemble->fit, &ensemble->exemplars, NULL, &hmm));
    cof_hmm_tune(&hmm, tuning->straying);
    for (long s = 0; s < sequences.count; s++)
        for (long start = sequences.first[s]; start < sequences.first[s + 1]; start += STRETCH)
            COF_TRY(weigh_stretch(&self, &hmm, &sequences, s, start));
    return COF_OK;
}

typedef struct {
    const cof_ensemble *ensemble;
    double *mean;
} choice;

static cof_status take_heaviest(void *closure, long n, const cof_weights *weights)
{
    const double *weight = weights->weight[0];
    const choice *self = closure;
    const cof_exemplars *exemplars = &self->ensemble->exemplars;
    const long Q = self->ensemble->fit->model->dimension_count;
    long best = 0;
    for (long a = 1; a < exemplars->count; a++)
        if (weight[a] > weight[best]) best = a;
    cof_copy(Q, exemplars->mean + best * Q, self->mean + n * Q);
    return COF_OK;
}

cof_status cof_heaviest_exemplars(cof_ensemble *ensemble, const cof_data *data, double *mean)
{
    choice self = {ensemble, mean};
    cof_tuning tuning;
    COF_TRY(cof_tuning_get(ensemble->fit, COF_EVERY_VIEW, &tuning));
    tuning = cof_tuning_for_modes(&tuning);
    return cof_weigh_rows(ensemble, data, &tuning, &(cof_visitor){take_heaviest, &self, NULL});
}

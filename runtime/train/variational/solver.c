#include "runtime/train/variational/state.h"
#include "runtime/train/variational/stream.h"

enum { MOST_ITERATIONS = 5000 };

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    if (settings->optimiser != COF_OPTIMISER_AUTO)
        return COF_FAIL_USAGE(arena->context,
                              "coordinate updates have no optimiser; omit --optimiser");
    cof_vb_fit *self = *state = COF_NEW(arena, cof_vb_fit, 1);
    COF_TRY(cof_arena_status(arena));
    return cof_vb_fit_create(arena, model, data, 0, self);
}

static void report(const cof_vb_fit *self, cof_progress *progress)
{
    progress->objective = cof_vb_live_bound(self->q, self->q->bound);
    progress->evaluations = self->q->sweeps;
    progress->limit = MOST_ITERATIONS;
    progress->converged = cof_vb_fit_converged(self);
}

static cof_status start(void *state, long index, cof_random *random, cof_progress *progress)
{
    COF_TRY(cof_vb_fit_start(state, index, random));
    report(state, progress);
    return COF_OK;
}

static cof_status step(void *state, cof_progress *progress)
{
    COF_TRY(cof_vb_fit_step(state));
    report(state, progress);
    return COF_OK;
}

static void keep_krylov(cof_variational *q, const cof_checkpoint *checkpoint)
{
    cof_vb_krylov *krylov = &q->krylov;
    cof_keep_count(checkpoint, "rank", krylov->capacity, &krylov->rank);
    cof_keep_count(checkpoint, "fixed", cof_min(krylov->rank, q->E - q->Q), &krylov->fixed);
    cof_keep(checkpoint, "directions", krylov->rank * q->width, krylov->directions);
    cof_keep(checkpoint, "table", krylov->rank * q->width, krylov->table);
    cof_keep(checkpoint, "coordinates", q->Q * krylov->rank, krylov->coordinates);
}

void cof_vb_keep(cof_variational *q, const cof_checkpoint *checkpoint)
{
    cof_keep(checkpoint, "state", q->state_size, q->state);
    if (q->kept_rows) cof_keep_rows(checkpoint, "rows", q->data->rows, q->row_size, q->kept_rows);
    if (q->condensed) keep_krylov(q, checkpoint);
    cof_keep(checkpoint, "bound", 1, &q->bound);
    cof_keep(checkpoint, "gain", 1, &q->gain);
    cof_keep_count(checkpoint, "sweeps", COF_NO_LIMIT, &q->sweeps);
    cof_keep_count(checkpoint, "settled", COF_NO_LIMIT, &q->settled);
    cof_keep_count(checkpoint, "streak", COF_NO_LIMIT, &q->streak);
    cof_keep_count(checkpoint, "calm", COF_NO_LIMIT, &q->calm);
    cof_keep_flag(checkpoint, "centring", &q->centring);
    cof_keep_flag(checkpoint, "switching", &q->switching);
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    cof_vb_fit *self = state;
    cof_vb_fit_keep(self, checkpoint);
    cof_vb_keep(self->q, checkpoint);
}

static cof_status publish(void *state, bool final, cof_progress *progress, cof_archive *fit)
{
    (void) final;
    (void)progress;
    return cof_vb_publish(((cof_vb_fit *)state)->q, fit);
}

const cof_solver cof_variational_solver = {create, start,   step,
                                           keep,   publish, .for_batches = &cof_stream_solver};

#include "runtime/infer/exemplars/mixture.h"

#include "runtime/base/vector.h"
#include "runtime/infer/exemplars/modes.h"
#include "runtime/infer/exemplars/weigh.h"

typedef struct {
    cof_ensemble *ensemble;
    const cof_data *data;
    cof_answer *answer;
    cof_tuning tuning;
    cof_sheet wanted;
    cof_kalman kalman, mode_kalman;
    double *mean, *variance; /* [W] of one row's wanted cells */
} mixture;

static cof_status open_mixture(cof_arena *arena, mixture *self)
{
    const cof_fit *fit = self->ensemble->fit;
    const cof_answer *answer = self->answer;
    bool *taken = COF_NEW(arena, bool, fit->model->node_count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++) taken[s] = answer->of[s].mean != NULL;
    COF_TRY(cof_tuning_get(fit, answer->view, &self->tuning));
    COF_TRY(cof_sheet_open(arena, fit, &self->ensemble->exemplars, taken,
                           answer->with_variance || answer->modes > 0, &self->wanted));
    if (self->tuning.averaging > 0 && answer->view != COF_EVERY_VIEW && answer->modes == 0)
        COF_TRY(cof_sheet_average(arena, fit, answer->view, &self->wanted));
    COF_TRY(cof_kalman_init(arena, self->ensemble, &self->kalman));
    COF_TRY(cof_kalman_init(arena, self->ensemble, &self->mode_kalman));
    self->mean = cof_doubles(arena, self->wanted.width);
    self->variance = answer->with_variance ? cof_doubles(arena, self->wanted.width) : NULL;
    return cof_arena_status(arena);
}

/* Copies self->mean and self->variance to one row of each node's outcome. */
static void distribute(const mixture *self, const cof_outcome *outcomes, long row)
{
    for (long p = 0; p < self->wanted.node_count; p++) {
        const cof_node *node = &self->wanted.maps[p]->node;
        const cof_outcome *outcome = &outcomes[node->spec - node->model->nodes];
        const long D = node->D, first = self->wanted.offset[p];
        cof_copy(D, self->mean + first, outcome->mean + row * D);
        if (!outcome->variance) continue;
        cof_copy(D, self->variance + first, outcome->variance + row * D);
        if (node->spec->family->support == COF_NUMBERS)
            cof_scale(D, self->tuning.inflation, outcome->variance + row * D);
    }
}

/* Each candidate is the Kalman update of one mode's exemplars. */
static cof_status answer_modes(void *closure, long n, const cof_weights *weights)
{
    mixture *self = closure;
    COF_SCRATCH(scratch, self->wanted.context);
    const long A = self->ensemble->exemplars.count, K = self->answer->modes;
    const double gain = self->tuning.of_modes.gain / weights->temperature[0];
    cof_kalman *kalman = &self->kalman;
    double *weight = cof_doubles(&scratch, A);
    cof_modes modes;
    COF_TRY(cof_sheet_focus(&self->wanted, self->data, n, NULL));
    cof_kalman_choose(kalman, A, weights->weight[0]);
    COF_TRY(cof_modes_find(&scratch, kalman, &self->wanted, &modes));
    for (long m = 0; m < cof_min(K, modes.count); m++) {
        for (long i = 0; i < kalman->active; i++)
            weight[kalman->exemplar[i]] = modes.of[i] == m ? kalman->weight[i] : 0;
        cof_kalman_choose(&self->mode_kalman, A, weight);
        cof_kalman_condition(&self->mode_kalman, self->ensemble, gain);
        cof_kalman_cells(&self->mode_kalman, &self->wanted, self->mean, NULL);
        distribute(self, self->answer->candidates, n * K + m);
        self->answer->probability[n * K + m] = modes.probability[m];
    }
    return COF_OK;
}

static cof_status answer_row(void *closure, long n, const cof_weights *weights)
{
    mixture *self = closure;
    COF_TRY(cof_sheet_focus(&self->wanted, self->data, n, NULL));
    for (long b = 0; b < cof_bandwidth_count(&self->tuning); b++) {
        cof_kalman_choose(&self->kalman, self->ensemble->exemplars.count, weights->weight[b]);
        cof_kalman_condition(&self->kalman, self->ensemble,
                             self->tuning.bandwidths[b].gain / weights->temperature[b]);
        cof_kalman_blend(&self->kalman, &self->wanted, b, self->mean, self->variance);
    }
    distribute(self, self->answer->of, n);
    return COF_OK;
}

cof_status cof_mixture_answer(cof_ensemble *ensemble, const cof_data *data, const bool *wanted,
                              cof_answer *answer)
{
    COF_SCRATCH(scratch, ensemble->fit->context);
    mixture self = {.ensemble = ensemble, .data = data, .answer = answer};
    COF_TRY(open_mixture(&scratch, &self));
    COF_TRY(
        cof_weigh_rows(ensemble, data, &self.tuning, &(cof_visitor){answer_row, &self, wanted}));
    if (answer->modes == 0) return COF_OK;
    const cof_tuning sharp = cof_tuning_for_modes(&self.tuning);
    return cof_weigh_rows(ensemble, data, &sharp, &(cof_visitor){answer_modes, &self, wanted});
}

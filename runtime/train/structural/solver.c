#include "runtime/train/structural/solver.h"

#include "runtime/base/vector.h"
#include "runtime/train/marginal/solver.h"
#include "runtime/train/marginal/start.h"
#include "runtime/train/structural/state.h"

#include <math.h>

enum { ITERATION_LIMIT = 5000 };

/* The first start tries several, within about a tenth of a second of multiply-adds. A later one
 * must win by MARGIN in the log-likelihood. */
enum { MOST_TRIALS = 12, LONGEST_TRIAL = 100 };
static const double SEARCH_BUDGET = 5e8, MARGIN = 2e-3;

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    if (settings->optimiser != COF_OPTIMISER_AUTO)
        return COF_FAIL_USAGE(arena->context,
                              "with parents, 'correlate' or 'by', maximum likelihood takes Fisher "
                              "scoring steps; omit --optimiser");
    COF_TRY(cof_ml_refuse_batches(arena->context, model, settings));
    cof_sem_state *self = *state = COF_NEW(arena, cof_sem_state, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_sem_init(&self->sem, arena, model, data));
    const long p = self->sem.layout.parameters;
    self->rotation = settings->rotation;
    self->x = cof_doubles(arena, p);
    self->trial = cof_doubles(arena, p);
    self->gradient = cof_doubles(arena, p);
    self->step = cof_doubles(arena, p);
    self->information = cof_doubles(arena, p * p);
    self->factor = cof_doubles(arena, p * p);
    COF_TRY(cof_ml_estimate_new(&self->sem.all, arena, &self->plain));
    COF_TRY(cof_ml_estimate_new(&self->sem.all, arena, &self->guess));
    return cof_ml_plain(&self->sem.all, arena, &self->plain);
}

static bool has_loadings(const cof_sem_state *self, long q)
{
    const long D = self->sem.all.D;
    return cof_dot(D, self->guess.W + q * D, self->guess.W + q * D) > 0;
}

/* The columns take their weights and variances from the guess. Latents begin unrelated; but one
 * that no column measures needs paths, or it would never move. */
static double starting_value(const cof_sem_state *self, const cof_free_cell *cell,
                             cof_random *random, double spread)
{
    const long Q = self->sem.all.Q, D = self->sem.all.D, d = cell->to - Q;
    if (!cell->is_path && cell->to != cell->from) return 0;
    if (!cell->is_path)
        return d < 0 ? 1
                     : fmax(self->guess.noise[d], 0.05 * self->plain.noise[d]) +
                           2 * self->sem.all.floor[d];
    if (d >= 0) return self->guess.W[cell->from * D + d];
    if (cell->from >= Q) return 0;
    return (has_loadings(self, cell->from) ? 0 : 0.6) + spread * cof_random_normal(random);
}

static cof_status propose(cof_sem_state *self, long trial, cof_random *random)
{
    const cof_sem_layout *layout = &self->sem.layout;
    if (trial == 0)
        COF_TRY(cof_ml_first_start(&self->sem.all, &self->plain, &self->guess));
    else if (trial % 2 == 1)
        COF_TRY(cof_ml_column_start(&self->sem.all, &self->plain, random, &self->guess));
    else
        cof_ml_random_start(&self->sem.all, &self->plain, random, &self->guess);
    cof_fill(layout->parameters, -INFINITY, self->x);
    for (const cof_free_cell *cell = layout->cells;
         cell < layout->cells + layout->first[layout->ram.groups]; cell++) {
        double *value = &self->x[cell->parameter];
        if (!cell->is_path || isinf(*value))
            *value = fmax(*value, starting_value(self, cell, random, trial == 0 ? 0.1 : 0.5));
    }
    return cof_sem_begin(self);
}

static cof_status try_start(cof_sem_state *self, long trial, cof_random *random, long steps)
{
    COF_TRY(propose(self, trial, random));
    for (long step = 0; step < steps && !self->climb.converged; step++) COF_TRY(cof_sem_step(self));
    return COF_OK;
}

static cof_status search(cof_sem_state *self, cof_random *random)
{
    const long p = self->sem.layout.parameters;
    const double patterns = self->sem.by_pattern ? (double)self->sem.all.pattern_count : 1;
    const double cost = 2 * self->sem.cost + (double)(p * p) * ((double)p / 6 + 10 * patterns);
    if (self->sem.all.Q == 0 || LONGEST_TRIAL * cost > 4 * SEARCH_BUDGET)
        return propose(self, 0, random);
    COF_SCRATCH(scratch, self->sem.context);
    double *best = cof_doubles(&scratch, p);
    COF_TRY(cof_arena_status(&scratch));
    cof_sem_climb leader = {.loglik = -INFINITY};
    for (long trial = 0; trial < MOST_TRIALS && cost * (double)self->evaluations < SEARCH_BUDGET;
         trial++) {
        const cof_status status = try_start(self, trial, random, LONGEST_TRIAL);
        if (status == COF_NUMERIC) continue;
        COF_TRY(status);
        if (self->climb.loglik < leader.loglik + MARGIN) continue;
        leader = self->climb;
        cof_copy(p, self->x, best);
    }
    if (isinf(leader.loglik)) return COF_NUMERIC;
    self->climb = leader;
    cof_copy(p, best, self->x);
    return COF_OK;
}

static void report(const cof_sem_state *self, cof_progress *progress)
{
    progress->objective = self->climb.loglik;
    progress->evaluations = self->evaluations;
    progress->converged = self->climb.converged;
}

static cof_status start(void *state, long which, cof_random *random, cof_progress *progress)
{
    cof_sem_state *self = state;
    self->evaluations = 0;
    COF_TRY(which == 0 ? search(self, random) : propose(self, which, random));
    progress->limit = ITERATION_LIMIT;
    report(self, progress);
    return COF_OK;
}

static cof_status step(void *state, cof_progress *progress)
{
    COF_TRY(cof_sem_step(state));
    report(state, progress);
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    cof_sem_state *self = state;
    cof_keep(checkpoint, "x", self->sem.layout.parameters, self->x);
    cof_keep(checkpoint, "loglik", 1, &self->climb.loglik);
    cof_keep(checkpoint, "barrier", 1, &self->climb.barrier);
    cof_keep(checkpoint, "damping", 1, &self->climb.damping);
    cof_keep_count(checkpoint, "evaluations", COF_NO_LIMIT, &self->evaluations);
}

const cof_solver cof_structural_solver = {create, start, step, keep, cof_sem_publish, NULL};

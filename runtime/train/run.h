/* A run: the loop over a solver's starts and steps, which keeps the best start. */
#ifndef COF_TRAIN_RUN_H
#define COF_TRAIN_RUN_H

#include "runtime/base/machine.h"
#include "runtime/train/solver.h"

enum { COF_MOST_RESTARTS = 10000 };

/* Trains from every start and adds to `fit` the best one's results, the coding, /rows, /trace and
 * the facts of facts.h: all that cof_fit_open needs. */
cof_status cof_train(const cof_model *model, const cof_data *data, const cof_settings *settings,
                     cof_archive *fit);

/* The same in parts, for a caller that shows progress, checkpoints or stops early. */
typedef struct {
    cof_context *context;
    const cof_model *model;
    const cof_data *data;
    cof_settings settings;
    double origin; /* the cof_clock() from which seconds count; the caller may set it back */

    const cof_solver *kind; /* the model's, or what takes its place under minibatches */
    void *solver;
    cof_arena solver_memory;
    long start; /* the one in progress, from 0; settings.restarts once all have ended */
    bool begun; /* the first start has been made */
    cof_progress progress;
    long evaluations, iterations; /* of the starts that have ended */

    double *objectives; /* [restarts] as reported; NaN until a start ends, or if it failed */
    long best_start;    /* or COF_NONE */
    cof_progress best_progress;
    cof_archive best;    /* what the best start published */
    cof_archive history; /* "warnings" about failed starts; if several, "start_I/mean" [N,Q] */

    double peak;   /* the highest objective of any step */
    double *trace; /* [trace_rows,3], a row every trace_stride iterations */
    long trace_rows, trace_stride;
} cof_run;

/* Called between steps. Any status but COF_OK stops the run, which can be continued. */
typedef cof_status cof_watcher(void *closure, cof_run *run);

/* A run that is freed when its scope is left. */
#define COF_RUN(name) __attribute__((cleanup(cof_run_free))) cof_run name = {0}

/* Whatever it returns, cof_run_free must follow. */
cof_status cof_run_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                          const cof_settings *settings, cof_run *run);

/* Steps until every start has ended. A start that fails numerically is left out, with a warning;
 * if all do, that is a fault. `watch` may be NULL. */
cof_status cof_run_continue(cof_run *run, cof_watcher *watch, void *closure);

/* Writes the best state so far, as cof_train does. From a watcher, or after cof_run_continue. */
cof_status cof_run_publish(cof_run *run, cof_archive *fit);

/* Saves a run that a watcher sees, or restores it into a new one with the same arguments. */
void cof_run_keep(cof_run *run, const cof_checkpoint *checkpoint);

void cof_run_free(cof_run *run);

static inline bool cof_run_ended(const cof_run *run)
{
    return run->start == run->settings.restarts;
}

/* A solver's objective as it is reported: in the data's units, and negated if it is a loss. */
double cof_run_reported(const cof_run *run, double objective);

/* The most iterations that the start in progress may take. */
long cof_run_limit(const cof_run *run);

#endif

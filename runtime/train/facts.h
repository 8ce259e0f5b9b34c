/* What a fit records of the run that made it, under /training. */
#ifndef COF_TRAIN_FACTS_H
#define COF_TRAIN_FACTS_H

#include "runtime/model/model.h"

typedef struct {
    double objective; /* a total in the data's units; lower is better for a loss alone */
    long evaluations, iterations; /* over all starts */
    double seconds;
    bool converged; /* the best start did */
    bool finished;  /* false in a checkpoint, and after an interruption */
    long restarts;
    long best_start;          /* from 1 */
    const double *objectives; /* [restarts] NaN for a start that failed or was not reached */
    long matched_rows;        /* rows with an observed cell in every view and input */
    const double *slot_rows;  /* [slot_count] rows with an observed cell in each */
} cof_facts;

void cof_facts_put(const cof_model *model, const cof_facts *facts, cof_archive *fit);
cof_status cof_facts_get(const cof_model *model, cof_archive *fit, cof_facts *facts);

/* Whether the fit says that its training has not finished. */
bool cof_is_checkpoint(cof_archive *fit);

/* Sets matched_rows and slot_rows. */
cof_status cof_facts_count_rows(cof_arena *arena, const cof_data *data, cof_facts *facts);

/* "loglik", "elbo", "logposterior" or "loss". */
const char *cof_objective_name(cof_objective_kind kind);

#endif

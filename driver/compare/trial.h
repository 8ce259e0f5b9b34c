/* A trial: one candidate, trained without one fold and scored on it. It runs as a job. */
#ifndef DRIVER_COMPARE_TRIAL_H
#define DRIVER_COMPARE_TRIAL_H

#include "driver/compare/comparison.h"
#include "runtime/analyse/structure.h"
#include "runtime/infer/query.h"

/* The fold of a trial that trains on every row, for the objective, the criteria and the roles. */
enum { NO_FOLD = -2 };

/* What a trial returns, through shared memory. */
typedef struct {
    long candidate, fold;
    ratio *terms; /* [N, targets] the candidate's; a trial adds to its held-out rows alone */
    ratio *criterion_terms; /* the same for the criterion, if it is not the metric */
    bool declined;          /* it failed because its method does not apply */
    double log_density;
    long density_rows; /* 0 if there is no density */
    char density_kind[16];
    fit_facts facts;
} trial_result;

typedef struct {
    long count;
    long *rows;
} row_list;

typedef struct {
    cof_arena *arena;
    const comparison *work;
    const candidate *candidate;
    row_list training, held;
    trial_result *result;
} trial;

/* trial.c */
cof_status run_trial(cof_arena *arena, const comparison *work, trial_result *result);

/* Loads the candidate's model, and fits it to tables that are named after its slots. */
cof_status trial_fit(const trial *self, const cof_tables *training, cof_fit **fit);

/* Records the log density of the held-out rows: of the view `slot` given the others, or of all
 * with COF_NONE. Having none is a failure only if that is the metric. */
cof_status trial_density(const trial *self, const cof_fit *fit, const cof_data *data, long slot);

/* scoring.c. usual [D] is what training suggests of each column: its mean or commonest level. */
cof_status usual_values(const trial *self, const target *aim, double **usual);

/* Adds the errors of predicted [held, D]; a gap in it stands for the usual value. If `hidden`
 * [held, D] is not NULL, only those cells count. */
cof_status score_cells(const trial *self, long aim, double *predicted, const bool *hidden);

/* The same for a model's table, whose columns are matched to the target's by name. */
cof_status score_table(const trial *self, long aim, const cof_table *predicted, const bool *hidden);

/* Records each held-out row's log density of the target [held], where the target is observed. */
void score_density(const trial *self, const char *kind, const double *of_row, bool of_target);

bool row_has_cell(const cof_table *table, long row);

/* baselines.c */
cof_status run_baseline(const trial *self);

/* probe.c. Predicts the first target from latents [training, Q] and [held, Q], and scores that. */
cof_status run_probe(const trial *self, long Q, const double *training, const double *held);

#endif

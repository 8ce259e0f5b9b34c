/* A trial: one candidate, trained without one fold and scored on it. It runs as a job. */
#ifndef DRIVER_COMPARE_TRIAL_H
#define DRIVER_COMPARE_TRIAL_H

#include "driver/compare/comparison.h"

/* The fold of a trial that trains on every row, for the objective, the roles and --save. */
enum { NO_FOLD = -2 };

/* What a trial returns, through shared memory. */
typedef struct {
    long candidate, fold;
    bool inner;   /* the fold is of the inner split: its rows are predicted, but not scored */
    ratio *terms; /* [N, targets] the candidate's; a trial adds to its held-out rows alone */
    ratio *criterion_terms; /* the same for the criterion, if it is not the metric */
    bool declined;          /* it failed because its method does not apply */
    double log_density;
    long density_rows; /* 0 if there is no density */
    char density_kind[16];
    fit_facts facts;
} trial_result;

typedef struct {
    cof_arena *arena;
    const comparison *work;
    const candidate *candidate;
    row_list training, held;
    trial_result *result;
} trial;

static inline bool trains_on_all(const trial *self)
{
    return self->training.count == self->work->training_rows;
}

/* trial.c. Divides the rows as the result's fold says; and runs the whole trial. */
cof_status begin_trial(cof_arena *arena, const comparison *work, trial_result *result, trial *made);
cof_status run_trial(cof_arena *arena, const comparison *work, trial_result *result);

/* The listed rows of the model's tables, under the names of its slots. */
cof_status take_rows(const trial *self, row_list list, cof_tables *taken);

/* nesting.c. Both are maximum-likelihood models of the same columns. */
cof_status check_nesting(cof_arena *arena, const comparison *work, const candidate *special,
                         const candidate *general, bool *is_nested);

/* baselines.c */
cof_status run_baseline(const trial *self);

/* probe.c. Predicts the first target from latents [training, Q] and [held, Q], and scores that.
 * `member` receives the read-out. */
cof_status run_probe(const trial *self, matrix *training, matrix *held, cof_member *member);

/* training.c. Fits the candidate's model to tables that are named after its slots. */
cof_status trial_fit(const trial *self, const cof_model *model, const cof_tables *training,
                     cof_fit **fit);

/* Under --save, leaves what was trained on all the rows for save.c. `fit` may be NULL. */
cof_status keep_member(const trial *self, cof_member member, const cof_fit *fit);

/* scoring.c. usual [W] is each output's mean over the training rows, or NaN. */
cof_status usual_outputs(const trial *self, const target *aim, double **usual);

/* Scores a prediction of the held-out rows, and hands it to the stack. Where it has a gap, it is
 * given the usual value. If `hidden` [held, D] is not NULL, only those cells count. */
cof_status score_forecast(const trial *self, long aim, forecast *predicted, const bool *hidden);

/* Records each held-out row's log density of the target [held], where the target is observed. */
void score_density(const trial *self, const char *kind, const double *of_row, bool of_target);

/* The same from a fit: of the view `slot` given the others, or of all with COF_NONE. Having none is
 * a failure only if that is the metric. */
cof_status score_fit_density(const trial *self, const cof_fit *fit, const cof_data *data,
                             long slot);

/* Adds a trial's density to its candidate's; and, after all its trials, sets the errors. */
void gather_density(candidate *row, const trial_result *result);
cof_status summarise_scores(const comparison *work, candidate *row, const trial_result *any);

bool row_has_cell(const cof_table *table, long row);

#endif

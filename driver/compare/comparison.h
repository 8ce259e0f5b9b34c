/* `cofactor compare`: what its stages hand to one another.
 *
 *   variants -> binding -> folds -> cross-validation -> one-standard-error rule -> stacking
 *   -> output -> save */
#ifndef DRIVER_COMPARE_COMPARISON_H
#define DRIVER_COMPARE_COMPARISON_H

#include "driver/compare/folds.h"
#include "driver/compare/metric.h"
#include "driver/models.h"
#include "driver/stack/forecast.h"
#include "driver/toolchain.h"

#include <math.h>

enum {
    MOST_ADDED_ROWS = 64, /* to the variants: regressions, baselines, the stack */
    MOST_CLASSES = 1000
};

typedef enum { KIND_MODEL, KIND_BASELINE, KIND_ORACLE, KIND_STACK } candidate_kind;

typedef enum {
    BY_MODEL,
    BY_LEAST_SQUARES, /* these two are models of one view from one input */
    BY_REGRESSION,
    BY_RIDGE,
    BY_MEAN,
    BY_NEIGHBOUR, /* none from here on is a member of the stack */
    BY_NEIGHBOUR_PATH,
    BY_TARGET_NEIGHBOUR,
    BY_STACK
} method;

/* What a fit to all the training rows says of itself. NaN where it says nothing. */
typedef struct {
    bool known, converged;
    char objective_kind[16];
    double objective, aic, bic, parameters;
    uint64_t columns; /* a hash of which are modelled */
    long width;       /* and their number */
    long dimensions, shared, private, off;
} fit_facts;

typedef struct {
    const struct candidate *against; /* a model nested in this one; NULL if there is no test */
    double chi_square, freedom, p;
    const char *lacking; /* why there is none, if one might be expected; or NULL */
} ratio_test;

/* One row of the table. */
typedef struct candidate {
    const char *name;
    candidate_kind kind;
    method method;
    const char *failure; /* why it has no score, or NULL */
    bool declined;       /* that is no fault: the method does not apply to these data */

    const model_outline *outline; /* these four are for models and regressions */
    const graph_model *graph;
    generated_code code;
    const char *module;

    /* From the line-up: the training rows that it is meant for, and a limit on training. Else 0. */
    long least_rows, most_rows, iterations;

    /* Results. */
    double error, error_se;
    double *target_error; /* [target_count] */
    double criterion, criterion_se;
    double log_density; /* a total over `density_rows` held-out rows, or NaN */
    long density_rows;
    const char *density_kind;
    fit_facts facts;
    ratio_test ratio;
    double seconds;
    bool probed; /* it lacks the target, which is read off its latents */
    bool best, near;
    forecast held_out; /* of every row, if it may be a member of the stack; otherwise zeros */
    double weight;     /* in the stack */
    word_list warnings;
} candidate;

static inline const char *failure_word(const candidate *row)
{
    return row->declined ? "has no score" : "failed";
}

static inline double density_per_row(const candidate *row)
{
    return row->density_rows > 0 ? row->log_density / (double)row->density_rows : NAN;
}

/* A table to be predicted. With `is_label`, `truth` has levels in every column. */
typedef struct {
    const char *name;
    cof_table truth;
    bool is_label;
    double *inverse_sd; /* [D] 1 / standard deviation over all rows; 0 for a constant column */
} target;

static inline bool is_member(const candidate *row) { return row->held_out.mean && !row->failure; }

typedef struct {
    invocation *call;
    bool by_lineup; /* no model was named */
    long candidate_count;
    candidate *candidates; /* the models, the baselines, the stack */

    cof_sources sources;  /* where they come from, under the same names */
    cof_tables tables;    /* the training rows, then those of --test */
    long training_rows;   /* how many are of the first kind */
    const char *sole;     /* a sole table, which binds to a sole view of any name; or NULL */
    word_list predictors; /* the tables from which baselines predict */
    word_list categories; /* predictors that no model of the line-up takes, as they hold text */

    long target_count;
    target *targets;
    bool by_cells; /* the sole target's cells are hidden a share at a time, not all at once */
    metric metric;
    metric
        criterion; /* what chooses the best model: the metric, unless that is a default in units */

    ordering order;
    split split;
    split inner; /* with test rows: folds of the training rows, for the stack's weights */
    uint64_t seed;
    int cores;
    const candidate *top, *best; /* the model with the top score, and the one chosen; or NULL */

    bool stacks;
    const candidate *stack; /* its row, once it has one */
    cof_stack_calibration calibration;
    const candidate *host; /* the model whose fit is saved: the best with latents, if any has */
    const char *folder;    /* under --save, where trials leave what they trained; or NULL */
} comparison;

static inline cof_names predictor_names(const comparison *work)
{
    return (cof_names){work->predictors.count, work->predictors.items};
}

static inline const char *kept_path(cof_arena *arena, const comparison *work, const candidate *row)
{
    return cof_format(arena, "%s/%ld.h5", work->folder, (long)(row - work->candidates));
}

static inline bool has_test_rows(const comparison *work)
{
    return work->tables.rows > work->training_rows;
}

static inline bool has_own_criterion(const comparison *work)
{
    return work->criterion.standardised && !work->metric.standardised;
}

/* Whether --target names a table that is predicted from others. */
static inline bool has_named_target(const comparison *work)
{
    return cof_argument(&work->call->arguments, "target") && !work->by_cells;
}

/* variants.c. The models of the command line under every combination of --set, with room for the
 * baselines; the other operands are added to `data`. */
cof_status list_variants(comparison *work, word_list *data);

/* lineup.c. Lists the default line-up; keeps those of it that suit the number of training rows; and
 * adds its regressions, which take no part in binding. */
cof_status list_lineup(comparison *work);
void size_lineup(comparison *work);
cof_status add_lineup_regressions(comparison *work);

/* A library model, or FILE.cof:NAME in compare's own folder of the library. */
cof_status open_own_model(const comparison *work, const char *word, const model_outline **model);

/* Checks the candidate's outline and generates its code, or notes its failure. */
void compile_candidate(const comparison *work, candidate *row, name_list views);

/* binding.c. Reads the tables, compiles the variants for them, and settles targets and metric. */
cof_status bind_tables(comparison *work, const word_list *data);

/* The value of --folds, unless it is a number; or NULL. */
const char *folds_file(const comparison *work);

/* Whether both are read from one table of one file, however that is spelt. */
bool is_same_table(const cof_source *one, const cof_source *other);

/* slots.c. The name of the table that a model's slot takes. */
const char *table_of_slot(const comparison *work, const graph_model *graph, long slot);

/* The slot that takes the table, or NO_SLOT; `graph` may be NULL. */
long slot_of_table(const comparison *work, const graph_model *graph, const char *name);

/* "view" if some model has the table as one, else "input" if some has it as that, else NULL. */
const char *role_of(const comparison *work, const char *name);

/* leaks.c. No column of a target reaches the models as another table. */
cof_status check_targets_are_unseen(const comparison *work);

/* The table of --group or --folds is neither a target nor a predictor. */
cof_status check_only_splits(const comparison *work, const char *option, const cof_source *file,
                             const cof_table *table);
cof_status check_test_rows_are_new(const comparison *work);
cof_status check_groups_are_whole(const comparison *work);

/* targets.c. Whether the table holds classes, by --metric, the models, its cells or its name. */
bool holds_labels(const comparison *work, const cof_table *table);

/* `named` is the table of --target, or NULL. */
cof_status choose_targets(comparison *work, const char *named);

/* baselines.c. */
cof_status add_baselines(comparison *work);

/* cross_validation.c. Runs every trial, and fills in the candidates' results. */
cof_status cross_validate(comparison *work);

/* one_se_rule.c. Sets `best`, `near` and `host`. */
void apply_one_se_rule(comparison *work);

/* ratio_test.c. Sets each candidate's `ratio`. */
cof_status test_ratios(comparison *work);

/* stacking.c. Weighs the members, and adds the stack's row. */
cof_status add_stack(comparison *work);

/* save.c. The folder for the trials' fits; the file of --save; and the folder's removal. */
cof_status prepare_saving(comparison *work);
cof_status save_fit(const comparison *work);
void finish_saving(comparison *work);

/* display.c, for people. */
cof_status print_table(const comparison *work);
cof_status write_report(const comparison *work, const char *path);

/* output.c, for programs; and the choice among all four. */
cof_status write_outputs(const comparison *work);

#endif

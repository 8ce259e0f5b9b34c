/* A stack (Wolpert 1992; Breiman 1996): a weighted mean of several predictions of one table. It is
 * kept under /stack in the fit of one model, which answers every other question.
 *
 * The target's W outputs are its columns or, if it holds labels, an indicator for each level. */
#ifndef COF_MODEL_STACK_H
#define COF_MODEL_STACK_H

#include "runtime/base/field.h"
#include "runtime/io/source.h"

/* x -> (x - center) * factor, for each of K features. */
typedef struct {
    long K;
    double *center, *factor;
} cof_standardiser;

/* x [K] -> intercept + weights' projection x. */
typedef struct {
    long rank;
    double *projection;           /* [rank,K]; NULL for the identity */
    double *weights;              /* [rank,W] */
    double *intercept, *variance; /* [W] */
} cof_readout;

typedef enum {
    COF_MEMBER_MODEL,      /* the fit predicts the target from its tables */
    COF_MEMBER_PROBE,      /* a read-out of the fit's standardised latents */
    COF_MEMBER_REGRESSION, /* the fit predicts its view from the standardised predictors */
    COF_MEMBER_RIDGE,      /* a read-out of the standardised predictors */
    COF_MEMBER_MEAN        /* a read-out of nothing */
} cof_member_kind;

typedef struct {
    const char *name;
    cof_member_kind kind;
    double weight;
    double score; /* alone, on held-out rows */
    cof_standardiser features;
    cof_readout readout;
    cof_names tables; /* that of each of the fit's slots, for a model or a probe */
    cof_folder fit;   /* where its fit lies, if it has one */
} cof_member;

static inline bool cof_member_has_fit(const cof_member *member)
{
    return member->kind <= COF_MEMBER_REGRESSION;
}

/* From the members' mean variance v to the stack's: inflation (v + floor). In a row that has more
 * gaps than training rows had, it moves towards `spread`. Probabilities are raised to `power`. */
typedef struct {
    double *floor, *inflation, *spread; /* [W] */
    double usual_gaps, power;
} cof_stack_calibration;

typedef struct {
    cof_table target;     /* these have no rows. Only labels give the target levels */
    cof_tables tables;    /* all that new rows may have, but for the target */
    cof_names inputs;     /* those that are no view */
    cof_names predictors; /* those that the regressions take, side by side */
    long member_count;
    cof_member *members;
    cof_stack_calibration calibration;
    const char *host;   /* the name of the model in whose fit it is kept */
    const char *metric; /* of the scores */
    double score, score_se;
    bool holds_rows; /* some member's fit has training rows in it */
} cof_stack;

/* A table's columns, with a text column counted once for each level. */
long cof_indicator_width(const cof_table *table);

/* A member alone, as a whole archive: its fit is copied in, and `get` points into it. */
void cof_member_put(const cof_member *member, long W, cof_archive *archive);
cof_status cof_member_get(cof_archive *archive, long W, cof_member *member);

/* Copies a member's fit into an empty archive. */
cof_status cof_member_copy_fit(const cof_member *member, cof_archive *fit);

/* Adds the stack to its host's fit. The member that is named as the host is not copied again. */
cof_status cof_stack_put(const cof_stack *stack, cof_archive *fit);

/* The name of the stack's target, or NULL if the fit has no stack. */
COF_FIELD(COF_STACK_TARGET, "stack/target/name", .optional = true);
cof_status cof_stack_target(cof_archive *fit, const char **name);

/* Checks every shape. The stack points into the archive. */
cof_status cof_stack_get(cof_arena *arena, cof_archive *fit, cof_stack *stack);

#endif

/* Probes: training rows that stand in for new ones while prediction is calibrated. */
#ifndef COF_INFER_EXEMPLARS_PROBES_H
#define COF_INFER_EXEMPLARS_PROBES_H

#include "runtime/infer/exemplars/hmm.h"

/* A probe may not use the exemplars of its own fold. Each row is a fold of its own, unless rows
 * resemble their neighbours, as frames do: a new row would have no such neighbours, so folds are
 * then long runs, or whole sequences. */
typedef struct {
    cof_data whole;         /* P rows; none if there are too few to calibrate with */
    cof_data given;         /* the same without the cells that are to be predicted */
    long *row;              /* [P] among the training rows; of cof_probes_matched alone */
    long *fold;             /* [P] */
    long *fold_of_exemplar; /* [A] */

    /* If the fit has a hidden Markov chain, the probes are stretches of sequences, in order of
     * time. */
    long stretch_count;
    long *first;   /* [stretch_count + 1] the probes of each */
    double *time;  /* [P] */
    cof_hmm *hmms; /* [folds] that avoid each fold */
    long folds;
} cof_probes;

cof_status cof_probes_choose(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                             cof_probes *probes);

/* Up to `most` training rows that have cells in `view` and in `other`, which may be COF_EVERY_VIEW
 * for any other view. They have no chains. */
cof_status cof_probes_matched(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                              long view, long other, long most, cof_probes *probes);

/* For a fit without its training rows: `count` rows, drawn from the model around the exemplars. */
cof_status cof_probes_draw(cof_arena *arena, const cof_fit *fit, long count, cof_probes *probes);

/* Sets `given`, withholding a view or, with COF_EVERY_VIEW, a random quarter of the cells. */
cof_status cof_probes_withhold(cof_arena *arena, cof_probes *probes, long target);

#endif

/* The state of the topics solver. */
#ifndef COF_TRAIN_TOPICS_STATE_H
#define COF_TRAIN_TOPICS_STATE_H

#include "runtime/base/reducer.h"
#include "runtime/model/map/topics/document.h"
#include "runtime/train/topics/prior.h"
#include "runtime/train/topics/solver.h"

enum { COF_TOPICS_WINDOW = 10 }; /* sweeps over which convergence is judged */

typedef struct {
    cof_context *context;
    cof_corpus corpus;
    long K, width, C;
    const long *group; /* [N] each row's class; NULL without `factorise` */
    double length;     /* of all documents */

    double *gamma;  /* [N,K] */
    double *lambda; /* [words,width] each topic's posterior is Dirichlet, within each node */
    double *alpha;  /* [C,K] */
    long sweeps;
    double recent[COF_TOPICS_WINDOW]; /* the objective before each of the last sweeps, as a ring */

    double *topics; /* [words,width] exp E log p(word | topic) */
    cof_document *documents;
    cof_reducer reducer;
    double *sums; /* [words,width] counts, [C,K] log shares, [C] rows, and the bound */
    cof_share_evidence evidence; /* points into the sums */
} cof_topics_state;

cof_status cof_topics_publish(void *state, bool final, cof_progress *progress, cof_archive *fit);

#endif

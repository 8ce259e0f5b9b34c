/* A solver improves a fit one step at a time. Its caller owns the loop, and with it restarts,
 * the trace, checkpoints and interruption. */
#ifndef COF_TRAIN_SOLVER_H
#define COF_TRAIN_SOLVER_H

#include "runtime/base/checkpoint.h"
#include "runtime/model/node.h"

typedef enum { COF_OPTIMISER_AUTO, COF_LBFGS, COF_SCG, COF_ADAM } cof_optimiser;
typedef enum { COF_ROTATE_NONE, COF_VARIMAX, COF_PROMAX, COF_OBLIMIN } cof_rotation;

typedef struct {
    uint64_t seed;
    long restarts;   /* how many starts in all, at least 1 */
    long iterations; /* the most steps from one start; 0 leaves it to the solver */
    long batch;      /* rows in a minibatch; 0 leaves it to the solver */
    cof_optimiser optimiser;
    cof_rotation rotation; /* applied to what a solver publishes */
} cof_settings;

typedef struct {
    double objective; /* maximised, in modelled units, with every constant */
    long evaluations; /* since this start */
    long iterations;  /* since this start; the caller counts them */
    long limit;       /* the solver's own limit on iterations */
    bool converged;
} cof_progress;

typedef struct cof_solver {
    /* Allocates the state, and does what all starts share. A model that these data cannot
     * support is refused here, with what to use instead. */
    cof_status (*create)(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state);

    /* Start 0 is the best guess; later ones differ by `random`. Sets the objective and limit. */
    cof_status (*start)(void *state, long start, cof_random *random, cof_progress *progress);

    /* One iteration. COF_NUMERIC abandons this start alone. */
    cof_status (*step)(void *state, cof_progress *progress);

    /* All that later steps depend on: after create and a restoring keep, they repeat bit for bit.
     */
    void (*keep)(void *state, const cof_checkpoint *checkpoint);

    /* Writes the latents' moments, each node's folder and any warnings, without disturbing later
     * steps. It may refine progress->objective. `final` is false for a checkpoint, which can do
     * without costly statistics. */
    cof_status (*publish)(void *state, bool final, cof_progress *progress, cof_archive *fit);

    /* What takes its place under a `batch`, and needs no more rows in memory than that or a sample;
     * or NULL. */
    const struct cof_solver *for_batches;
} cof_solver;

#endif

/* The posterior that the coordinate updates improve, and what the solver's files ask of each other.
 *
 * A row has Q latents z, P input columns u and the constant 1: E = Q + P + 1 arguments in all. A
 * node's map reads `size` = K + 1 of them, x, and column d has f = w_d' x, with the intercept
 * as the last weight. Arrays with an entry for each column have the column last, as in loops.h. */
#ifndef COF_TRAIN_VARIATIONAL_STATE_H
#define COF_TRAIN_VARIATIONAL_STATE_H

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/likelihood.h"
#include "runtime/train/variational/solver.h"

enum {
    COF_VB_BLOCK = 64, /* rows, or columns, that are worked on together */
    COF_VB_POOL = 4,   /* the numbers in a pool of noises */
    COF_VB_SPARE = 4   /* directions beyond Q with which a span begins */
};

/* The shape of every Gamma prior, and its rate in units of the view's variance. */
#define COF_VB_VAGUE 1e-14

/* q(W) of one node. Its arrays lie in `all`, so that a column can be blended or put back.
 * A column's covariance is either held whole, or is basis' diag(spread) basis. */
typedef struct {
    long entries;
    double *all;                                   /* [entries,D] */
    double *mean;                                  /* [size,D] */
    double *log_det;                               /* [D] of each covariance that is held whole */
    double *covariance;                            /* [packed(K),D] */
    double *spread;                                /* [K,D], or [K] if the columns are alike */
    double *inclusion, *slab_mean, *slab_variance; /* [K,D] under a sparse prior */
} cof_vb_weights;

/* Of a node of counts with latents; otherwise NULL. See restraint.c. */
typedef struct {
    double *log_limit;        /* [D] */
    double *covariance;       /* [latents,latents] C */
    double *excess, *penalty; /* [D] u - 1, or 0; and what the bound loses */
} cof_vb_restraint;

/* One node. */
typedef struct {
    cof_node node;
    const cof_view_loops *loops;
    long D, latents, K, size;
    long *at;        /* [size] its arguments among the row's E */
    long offset;     /* of its columns, when all nodes' stand side by side */
    const double *y; /* [N,D] */
    bool normal, full_noise;
    bool complete, ragged; /* it has no gaps; some row has gaps beside observed cells */
    bool by_cell;          /* cells differ in precision, so each column has its own `gram` */

    /* Of the observed cells; counts are taken as log(1 + y / exposure). */
    double rows;                     /* with any */
    double *count, *centre, *square; /* [D] their number, mean and sum of squares */
    double *variance, unit;          /* [D], and the scale of the Gamma priors */
    cof_vb_restraint restraint;

    /* If not normal. See dispersion.c. */
    cof_likelihood likelihood;
    long dispersions;                                   /* how many numbers that has */
    double *dispersion, *old_dispersion, *prior_centre; /* [dispersions] */
    double *scores;                                     /* [2,dispersions] among the statistics */

    /* Statistics of the last pass over rows, with each cell's precision and shift (cells.c). */
    long sums_at;    /* where they begin among the pass's sums */
    double *gram;    /* [packed(size)] or [packed(size),D] the sum of precision E x x' */
    double *cross;   /* [size,D] the sum of shift E x */
    double *fit;     /* [D] E log p(y | f), if not normal */
    double *scatter; /* [D,D] E y y' under full noise, then the entropy of the cells filled in */

    /* The posterior. */
    cof_loading_prior prior; /* a sparse prior is ard while the start is made */
    cof_vb_weights w;
    double *basis;  /* [K,K] */
    double *second; /* [K,K] the sum over columns of E w w' */
    double *alpha;  /* [K] E precision of each argument's weights */
    double *boost;  /* [K] the factor by which alpha is expected to change yet */
    double *off;    /* [K] sparse: 1 once the argument is switched off */
    double *tau;    /* [D] E noise precision, along `axes` if it is full; 1 if not normal */
    double *pool;   /* [pools,4] the prior's shape, rate / shape, most shape; the least noise */
    double *lambda,
        *axes;    /* [D,D] full noise: E precision; axes on which weights are independent */
    double *step; /* [D] not normal: how far along its next update each column goes */
    double *last_mean, *last_tau; /* before the last step */
    double log_det;               /* the sum over columns, of the covariances */
    double data_bound;            /* E log p(y | ...) - KL of the noise */

    /* Under `by`; see groups.c. */
    long groups, groups_at;     /* G or 0; where their statistics begin among the pass's sums */
    double *ratio, *last_ratio; /* [G,D] each group's noise precision over tau */

    /* What rows need of the weights; see cof_vb_prepare. */
    double *gain;        /* [size,D] E W times the noise precision */
    double *information; /* [packed(size)] E W precision W', or [packed(size),D] column by column */

    double *work, *old_weights;   /* [size,D], [entries,D] */
    double *column[3], *small[3]; /* [D], [size + 2, size + 2, COF_ABREAST] */
    double *large[2];             /* [D,D] under full noise */
} cof_vb_term;

/* Complete normal data, condensed. The latent means are confined to the span of `rank` orthonormal
 * vectors over rows, B = J directions', where J [N,width] is all nodes' columns, the inputs
 * and 1. A sweep then needs only table = B'J. The first `fixed` vectors span the inputs and 1. */
typedef struct {
    long capacity, rank, fixed;
    double *directions, *table; /* [capacity,width] */
    double *coordinates;        /* [E,rank] of the arguments' means */
    double *norm;               /* [width] about the sum of squares of each column of J */
    double *gram;               /* [width,width] J'J, where forming it pays; or NULL */
    double *fresh, *image;      /* [capacity,width] new directions, and those times J'J */
    double *small[3];           /* [capacity,capacity] */
    double *scores, *filled;    /* each thread's scratch */
} cof_vb_krylov;

struct cof_variational {
    cof_context *context;
    const cof_model *model;
    const cof_variational_program *program;
    const cof_data *data;
    long Q, E, width, term_count;
    cof_vb_term *terms, *end; /* [term_count], and just past them */
    double N, cells;          /* rows and observed cells, over all ranks */
    bool condensed;           /* every node is normal and complete */
    bool trusts_steps;        /* statistics are running averages, so no update can be checked */
    long capacity;            /* 0; or, if other rows than `data` will come, the most at once */
    cof_vb_krylov krylov;

    double *moments; /* [E,E] the sum over rows of E e e', for e = (z, u, 1) */
    double log_det;  /* the sum over rows, of the covariances of z */
    double *omega;   /* [Q,Q] the prior precision of z */
    double omega_log_det;

    /* If any node has `by`. A dimension that has it takes omega from its variance over all rows. */
    long by, groups, groups_at; /* the input; G or 0; where their moments are among the sums */
    double *group_moments;      /* [G,E,E] */
    double *group_precision, *last_group_precision; /* [G,Q] of the prior */

    /* Rows keep their posteriors only if some node is not normal. Each is the mean, the
     * packed covariance, its log determinant, and how far along its next update the row goes. */
    long row_size;
    double *kept_rows; /* [rows,row_size], or NULL */

    /* All that a step changes, but for the span, and a copy to return to. */
    long state_size;
    double *state, *saved_state, *saved_rows;

    double bound, gain; /* after the last sweep, and what it added */
    long sweeps;
    long settled;             /* sweeps that were kept, under the present priors */
    long streak;              /* extrapolations since one failed */
    long calm;                /* steps in a row that gained too little to go on */
    bool centring, switching; /* which guesses an extrapolation may make */

    cof_reducer reducer;
    long sums_size;
    double *sums;
    struct cof_vb_block *blocks; /* each thread's */
    struct cof_vb_rotation *rotation;
    double *small[3]; /* [E,E] */
};

/* The rows' posteriors, as a fit receives them. */
typedef struct {
    double *mean, *variance; /* [rows,Q] */
    double *covariance;      /* [rows,packed(Q)] if a rotation may mix the latents, or NULL */
} cof_vb_marginals;

static inline bool cof_vb_holds_covariances(const cof_vb_term *v)
{
    return v->by_cell && v->prior == COF_LOADINGS_ARD;
}

/* How many different spreads the columns have. */
static inline long cof_vb_members(const cof_vb_term *v)
{
    const bool alike = !v->by_cell && v->node.spec->noise == COF_NOISE_ISOTROPIC;
    return v->prior == COF_LOADINGS_FREE || (v->prior == COF_LOADINGS_ARD && alike) ? 1 : v->D;
}

static inline long cof_vb_grams(const cof_vb_term *v) { return v->by_cell ? v->D : 1; }

static inline long cof_vb_pools(const cof_vb_term *v)
{
    return v->node.spec->noise == COF_NOISE_POOLED ? cof_max(v->groups, 1) : 0;
}

/* create.c */
cof_status cof_vb_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         long capacity, cof_variational **made);
/* The same with Q dimensions. It borrows from `like` what the data alone settle. */
cof_status cof_vb_create_like(cof_arena *arena, const cof_variational *like, long Q,
                              cof_variational **made);

/* state.c */
cof_status cof_vb_sweep(cof_variational *q); /* a plain one, which sets the bound */
void cof_vb_copy_state(const cof_variational *q, bool restoring); /* to its saved copy, or back */
long cof_vb_input_width(const cof_variational *q, long slot); /* what it adds to the arguments */
void cof_vb_reduce(const cof_variational *q, long size, long block, cof_row_job *job, void *closure,
                   double *sums);
/* given [P + 1,count] = the inputs of these rows, and 1. */
void cof_vb_given(const cof_variational *q, long first, long count, double *given);
cof_status cof_vb_broke(const cof_variational *q, const cof_vb_term *v, const char *what);

/* survey.c: what the node's cells alone settle. */
cof_status cof_vb_survey(cof_arena *arena, cof_variational *q, cof_vb_term *v,
                         const cof_vb_term *like);

/* packed.c */
void cof_vb_unpack(long n, const double *packed, double *A);
void cof_vb_pack(long n, const double *A, double *packed);
/* Replaces `count` packed matrices C, within an array that is `width` wide, by T C T'.
 * work is [2,n,n,count]. */
void cof_vb_congruence(long n, const double *T, long count, long width, double *packed,
                       double *work);
/* Sets log_det of the block's covariances. Uses the solver's arrays, and scratch [1,count]. */
void cof_vb_log_dets(const cof_gaussians *block, void (*solve)(const cof_gaussians *),
                     double *scratch);

/* weights.c */
/* sum [K,K] = the sum over columns of their covariances, each times weight [D] if that is given. */
void cof_vb_sum_covariances(const cof_vb_term *v, const double *weight, double *sum);
void cof_vb_prepare(cof_vb_term *v);                                 /* sets gain and information */
void cof_vb_summarise(cof_vb_term *v);                               /* sets second */
void cof_vb_variances(const cof_vb_term *v, double *variance);       /* [K,D], along the axes */
void cof_vb_uncertainty(const cof_vb_term *v, double *traces);       /* [D] tr(covariance gram) */
void cof_vb_gram_row(const cof_vb_term *v, long k, double *product); /* [D] (gram mean)[k] */

/* loadings.c: normal posteriors of the weights, or their best values. */
cof_status cof_vb_solve_weights(const cof_variational *q, cof_vb_term *v);
cof_gaussians cof_vb_columns(const cof_vb_term *v);
void cof_vb_update_alpha(cof_vb_term *v);
void cof_vb_foresee_alpha(cof_vb_term *v);

/* sparse.c */
void cof_vb_sparse_solve(cof_vb_term *v);
void cof_vb_sparse_moments(cof_vb_term *v); /* mean and spread, from spike and slab */
void cof_vb_sparse_update_alpha(cof_vb_term *v);
void cof_vb_sparse_switch_off(cof_vb_term *v, long k);
double cof_vb_sparse_odds(const cof_vb_term *v, long k); /* E logit theta */
double cof_vb_sparse_weight_bound(const cof_vb_term *v, long k, long d, double log_odds);
double cof_vb_sparse_bound(const cof_vb_term *v);

/* noise.c */
void cof_vb_reset_pool(cof_vb_term *v);
bool cof_vb_release_pool(cof_vb_term *v); /* whether its shape was being held down */
cof_status cof_vb_update_noise(const cof_variational *q, cof_vb_term *v);
/* For n normal values with the sum of squares `square` and a precision whose posterior mean is
 * `precision`: their expected log density, but for 2 pi, less the precision's KL. */
double cof_vb_gamma_bound(const cof_vb_term *v, double n, double square, double precision);
/* The KL of argument k's alpha, beyond the weights' KLs at its mean. */
double cof_vb_alpha_cost(const cof_vb_term *v, long k);
double cof_vb_off_precision(const cof_vb_term *v, double evidence);

/* groups.c */
long cof_vb_group_size(const cof_vb_term *v);                       /* of one group's statistics */
void cof_vb_weigh_groups(const cof_variational *q, cof_vb_term *v); /* sets gram and cross */
cof_status cof_vb_update_group_noise(const cof_variational *q, cof_vb_term *v);
void cof_vb_update_group_priors(cof_variational *q);
double cof_vb_groups_bound(const cof_variational *q); /* what they add to that under omega */
/* The sum over rows of E e_k^2, times the prior precision of dimension j. */
double cof_vb_prior_square(const cof_variational *q, long j, long k);
/* Replaces the rows of pulled = omega inverse moments, [Q,E - 1], whose dimensions have groups. */
void cof_vb_pull_by_group(const cof_variational *q, const double *inverse, double *pulled,
                          double *work);
/* `shown` has the dimensions that are kept. */
cof_status cof_vb_put_groups(const cof_variational *q, const cof_model *shown, const long *kept,
                             cof_archive *fit);

/* restraint.c: a penalty on rates that are far above the data. */
double cof_vb_restrain(const cof_variational *q,
                       cof_vb_term *v);     /* measures it, and gives its sum */
void cof_vb_restraint_pull(cof_vb_term *v); /* adds what was measured to the statistics */
/* Its sum after w <- R' w, for R [K,K], with the gradient [latents,latents]. Prepare it first. */
void cof_vb_restraint_prepare(const cof_variational *q, cof_vb_term *v);
double cof_vb_restraint_rotated(const cof_vb_term *v, const double *R, double *gradient);

/* dispersion.c: the log prior, or 0 if there is none. Sets prior_centre. */
double cof_vb_dispersion_prior(const cof_vb_term *v);

/* columns.c: the guarded update of a node that is not normal. */
cof_status cof_vb_step_columns(cof_variational *q, cof_vb_term *v);

/* krylov.c */
cof_status cof_vb_krylov_create(cof_arena *arena, cof_variational *q);
/* Starts a span from the inputs and the first n rows of `fresh`. */
cof_status cof_vb_krylov_begin(cof_variational *q, long n);
/* Adds the first n rows of `fresh`, at the cost of one pass, and makes room for them by dropping
 * what neither the present nor the previous coordinates use. */
cof_status cof_vb_krylov_extend(cof_variational *q, long n);
/* scores [count,n] = J map' for these rows, with gaps at their columns' means. */
void cof_vb_project(const cof_variational *q, int thread, long first, long count, long n,
                    const double *map, double *scores);

/* latents.c */
/* Sets the statistics from the span's coordinates, for rows with this covariance [Q,Q]. */
void cof_vb_condensed_statistics(cof_variational *q, const double *covariance);
cof_status cof_vb_update_prior(cof_variational *q);
cof_status cof_vb_widen_krylov(cof_variational *q);
cof_status cof_vb_condensed_marginals(cof_variational *q, const cof_vb_marginals *to);

/* rotation.c */
cof_status cof_vb_rotation_create(cof_arena *arena, cof_variational *q);
void cof_vb_rotation_renew(cof_variational *q); /* after N or a node's prior has changed */
bool cof_vb_may_mix(const cof_variational *q, long j, long k); /* w_k may gain a multiple of w_j */
/* w <- R' w and (z, u) <- R^-1 (z, u), for an allowed R [E - 1, E - 1]. */
cof_status cof_vb_rotate(cof_variational *q, const double *R);

/* folding.c: folds a node's factors, and keeps the result if a few sweeps raise the bound. */
cof_status cof_vb_try_folding(cof_variational *q, cof_vb_term *v);

/* momentum.c */
cof_status cof_vb_step(cof_variational *q); /* one iteration: one or more sweeps */
double cof_vb_tolerance(double cells);      /* a gain in the bound that is too small to go on for */
bool cof_vb_converged(const cof_variational *q);

/* pca_start.c: sets the span's coordinates. */
cof_status cof_vb_pca_start(cof_variational *q, long start, cof_random *random);

/* start.c */
/* Fits the nodes to principal components, with `ard` for a sparse prior. The columns' noises begin
 * as those of `guide`, if it is given. */
cof_status cof_vb_seed(cof_variational *q, long start, cof_random *random,
                       const cof_variational *guide);
cof_status cof_vb_begin_sweeps(cof_variational *q);
cof_status cof_vb_make_sparse(cof_variational *q);

/* dead.c. Only the dimensions of `latent x[auto]` count as dead. */
bool cof_vb_is_dead(const cof_variational *q, long k);
double cof_vb_live_bound(const cof_variational *q, double bound); /* as if the dead were left out */
double cof_vb_used_bound(const cof_variational *q); /* as if each node left out those it ignores */

/* transfer.c: gives the first `count` dimensions of `to` the marginals of dimensions kept [count]
 * of `from`, with its inputs' weights, intercepts and noise. Its other dimensions are dead, unless
 * it was `seeded`. The bound is then stale. */
cof_status cof_vb_transfer(const cof_variational *from, long count, const long *kept, bool seeded,
                           cof_variational *to);

/* growth.c: a fit, whose posterior is replaced when `latent x[auto]` takes another size. */
typedef struct {
    cof_variational *first, *q; /* at the size that every start begins with, and at the present */
    cof_arena *memory;          /* [2] q's, unless it is `first`; and the next one's */
    long most;                  /* dimensions that the model and the memory allow */
    long start;
    cof_random random;
} cof_vb_fit;

cof_status cof_vb_fit_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                             long capacity, cof_vb_fit *fit);
cof_status cof_vb_fit_start(cof_vb_fit *fit, long start, const cof_random *random);
cof_status cof_vb_fit_step(cof_vb_fit *fit);
bool cof_vb_fit_converged(const cof_vb_fit *fit);
void cof_vb_fit_keep(cof_vb_fit *fit, const cof_checkpoint *checkpoint); /* its size, not q */

/* solver.c */
void cof_vb_keep(cof_variational *q, const cof_checkpoint *checkpoint);

/* publish.c */
cof_status cof_vb_publish(cof_variational *q, cof_archive *fit);
/* The same with these marginals, which it overwrites. */
cof_status cof_vb_put(cof_variational *q, long rows, const cof_vb_marginals *marginals,
                      cof_archive *fit);
cof_status cof_vb_marginals_new(cof_arena *arena, const cof_variational *q, long rows,
                                cof_vb_marginals *made);

#endif

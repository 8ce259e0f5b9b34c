/* Simulated data with a model to match, put together at run time around the plain loops. */
#ifndef TESTS_VARIATIONAL_WORLD_H
#define TESTS_VARIATIONAL_WORLD_H

#include "runtime/train/variational/state.h"
#include "tests/support/support.h"

enum { MOST_VIEWS = 3, MOST_DIMENSIONS = 16, LEVELS = 3 /* row n is in the group n % LEVELS */ };

/* Sets of dimensions are bit masks. */
typedef enum { NORMAL, BERNOULLI, POISSON, CATEGORICAL } planned_family;

typedef struct {
    long columns;
    planned_family family;
    cof_noise noise;
    cof_loading_prior prior;
    unsigned truth;      /* the true factors that drive it */
    unsigned reads;      /* the model's dimensions in its map; 0 stands for all */
    bool covariates;     /* a number and a text of three levels drive it, and are in its map */
    double gaps, absent; /* shares of cells and of rows */
    double zeros;        /* the share of its true loadings that are zero */
    double noise_sd;     /* 0 stands for 0.5; negative for none */
    bool by;             /* it has a noise for each group, though the true ones are alike */
} view_plan;

typedef struct {
    long rows, dimensions, view_count;
    bool correlated;
    long most_dimensions; /* as under `latent x[auto]` */
    bool by;              /* the latents have a variance for each group */
    view_plan views[MOST_VIEWS];
} world_plan;

typedef struct {
    cof_model model;
    cof_data data;
    double *factors;              /* [rows,MOST_DIMENSIONS] */
    double *loadings[MOST_VIEWS]; /* [columns,MOST_DIMENSIONS] */
} world;

world *simulate(const world_plan *plan, uint64_t seed);

/* Its posterior at a start. */
cof_vb_fit started(const world *simulated, long start);

/* Trains it, and returns the bound in modelled units. */
double train(const world *simulated, cof_archive *fit);

/* An array that a node published. */
const double *published(const world *simulated, cof_archive *fit, long node_index,
                        const char *name);

#endif

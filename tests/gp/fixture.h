/* One GP term on made-up rows, driven as the gradient solver drives it. */
#ifndef TESTS_GP_FIXTURE_H
#define TESTS_GP_FIXTURE_H

#include "runtime/model/map/gp/gp.h"
#include "tests/support/support.h"

extern const cof_model cof_model_uncertain, cof_model_points;

#define RBF (cof_model_uncertain.nodes[0].kernel)
#define SUM (cof_model_uncertain.nodes[1].kernel)
#define LINEAR (cof_model_uncertain.nodes[2].kernel)
#define MIXED (cof_model_points.nodes[0].kernel)
#define NESTED (cof_model_points.nodes[1].kernel)
#define SCALED (cof_model_points.nodes[2].kernel)

enum { K = 3 };

typedef enum { NO_GAPS, ABSENT_ROWS, MISSING_CELLS } gaps;

typedef struct {
    const cof_kernel *kernel;
    long N, D, M; /* M = 0 is the exact GP */
    bool uncertain;
    cof_noise noise;
    gaps gaps;
    long batch;
    const double *y; /* random if NULL */
} recipe;

typedef struct {
    cof_node_spec spec;
    cof_layout layout;
    cof_block block;
    cof_slot_data slot;
    cof_data data;
    cof_node node;
    cof_parameters parameters;
    cof_term *term;
    double *mean, *variance, *y;
    cof_rows rows;
} fixture;

/* Like recipes give like rows. The parameters are random, and well conditioned. */
fixture *fixture_new(recipe how);
cof_parameter *fixture_parameter(const fixture *self, const char *name);

/* The term's value. Overwrites the gradients of the parameters and of the rows. */
double fixture_evaluate(fixture *self);

/* Publishes the term in `fit`, and opens its map. */
const cof_map *fixture_map(fixture *self, cof_archive *fit);

/* Between 0.3 and 1.3. */
double *random_positives(cof_random *random, long count);

/* Central differences of `function` along x [count]. */
double *differences(double (*function)(void *), void *closure, long count, double *x);

/* A product Gauss-Hermite rule for N(mean, diag variance): points [NODES,K] and weights. */
enum { NODES = 20 * 20 * 20 };
void quadrature(const double *mean, const double *variance, double **points, double **weights);

#endif

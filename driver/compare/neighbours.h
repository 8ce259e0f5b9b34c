/* Nearest neighbours, alone and along a sequence. */
#ifndef DRIVER_COMPARE_NEIGHBOURS_H
#define DRIVER_COMPARE_NEIGHBOURS_H

#include "driver/stack/features.h"

/* The K nearest rows of `known` to each row of `asked`, nearest first. */
typedef struct {
    long K;
    long *row;        /* [asked, K] */
    double *distance; /* [asked, K] squared, over the cells that the asked row has */
} neighbours;

/* `known` has no gaps. K is cut down to its number of rows. */
cof_status find_neighbours(cof_arena *arena, const matrix *known, const matrix *asked, long K,
                           neighbours *found);

/* The cheapest way through the neighbours of the asked rows frames [count], by Viterbi's method.
 * A frame costs its distance over `distance_scale`, and a move the squared distance between its
 * two rows of `targets` over `step_scale`. Writes the row of `known` for each to chosen [asked]. */
typedef struct {
    const neighbours *candidates;
    const matrix *targets;
    double distance_scale, step_scale;
} path_costs;

cof_status cheapest_path(cof_context *context, const path_costs *costs, long count,
                         const long *frames, long *chosen);

double squared_distance(const matrix *rows, long one, long other);

#endif

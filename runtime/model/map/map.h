/* A view's term once it is fitted: it predicts, and it scores new rows. Whichever solver wrote the
 * fit, queries see only this. Everything is in modelled units. */
#ifndef COF_MODEL_MAP_MAP_H
#define COF_MODEL_MAP_MAP_H

#include "runtime/model/family/likelihood.h"
#include "runtime/model/term.h"

/* The first member of each kind's own state. */
typedef struct {
    const struct cof_map_kind *kind;
    cof_node node;
    cof_likelihood likelihood;
} cof_map;

/* A map never changes once open, so threads may share it. Calls take any number of rows. */
typedef struct cof_map_kind {
    /* Reads the node's folder, checking every shape. */
    cof_status (*open)(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map);

    /* The moments [count,D] of f(x), without noise, for x ~ N(rows->mean, diag rows->variance).
     * f_variance may be NULL. */
    cof_status (*predict)(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance);

    /* value [count] = E log p(y | f(x)) over each row's observed cells. If rows->d_mean is set,
     * overwrites it, and d_variance if that is set, with the gradients. */
    cof_status (*expect)(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value);
} cof_map_kind;

#endif

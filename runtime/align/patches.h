/* The shape of one view's rows: patches of neighbouring rows, and the distances between those.
 * Patches keep each cluster's share of the rows, which a sample of as many rows would blur. */
#ifndef COF_ALIGN_PATCHES_H
#define COF_ALIGN_PATCHES_H

#include "runtime/align/features.h"
#include "runtime/align/matching.h"
#include "runtime/base/random.h"

typedef enum {
    COF_ANGLE_STEPS,   /* steps along a graph of the profiles that point most alike */
    COF_PLAIN_PATHS,   /* lengths of the shortest paths between near neighbours */
    COF_PROFILE_PATHS, /* the same, among profiles */
    COF_STRAIGHT,      /* Euclidean */
    COF_GEOMETRIES
} cof_geometry;

/* The first `known` patches are one row each, and patch c of both views is then a known pair. */
typedef struct {
    const cof_components *from; /* in which the distances were measured */
    long n, known;
    long *patch;  /* [rows] COF_NONE for a row that is left out */
    double *size; /* [n] in rows */
    double *mass; /* [n] 1 for a known row; the others' are in proportion to size, with mean 1 */
    double *D;    /* [n,n] distances; under the masses, their mean is 0 and their variance 1 */
} cof_patches;

/* Of view v of the matching, with at most `most` patches. Both views get the same number. */
cof_status cof_patches_of(cof_arena *arena, const cof_view_features *features,
                          cof_geometry geometry, const cof_matching *matching, int v, long most,
                          cof_random *random, cof_patches *patches);

#endif

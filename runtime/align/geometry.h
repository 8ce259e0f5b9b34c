/* First couplings of two views from their own geometry: entropic Gromov-Wasserstein transport
 * (Peyre, Cuturi and Solomon 2016) between the distances within each, on patches of rows. */
#ifndef COF_ALIGN_GEOMETRY_H
#define COF_ALIGN_GEOMETRY_H

#include "runtime/align/patches.h"

enum { COF_ENOUGH_TO_ORIENT = 5 }; /* known pairs */

typedef struct {
    const cof_patches *of[2];
    double *P;  /* [n,n] whose rows and columns sum to the patches' masses */
    double fit; /* the correlation of the two views' distances under it */
} cof_coupling;

/* With too few pairs to orient them, the views' own shapes must say how one lies on the other.
 * Every geometry of one is then tried against every one of the other, from many starts, on few
 * patches. */
typedef struct {
    const cof_view_features *features; /* [2] */
    const cof_matching *matching;
    cof_coupling *ranked; /* [COF_GEOMETRIES^2] the best fit first; NULL with enough pairs */
} cof_starts;

cof_status cof_starts_open(cof_arena *arena, const cof_view_features features[2],
                           const cof_matching *matching, cof_random *random, cof_starts *starts);

/* Overwrites matching->P with start k; a row in no patch is 0. Known pairs are held fixed. */
cof_status cof_start_matching(cof_context *context, const cof_starts *starts, long k,
                              cof_random *random);

#endif

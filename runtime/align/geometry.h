/* A first coupling of two views from their own geometry: entropic Gromov-Wasserstein transport
 * (Peyre, Cuturi and Solomon 2016) between the distances within each, on a sample of the rows. */
#ifndef COF_ALIGN_GEOMETRY_H
#define COF_ALIGN_GEOMETRY_H

#include "runtime/align/features.h"
#include "runtime/align/matching.h"
#include "runtime/base/random.h"

/* With fewer known pairs, each way of facing the leading components is tried as a start too. */
enum { COF_ENOUGH_TO_ORIENT = 5 };

typedef enum {
    COF_ANGLE_STEPS,   /* steps along a graph of the profiles that point most alike */
    COF_PLAIN_PATHS,   /* lengths of the shortest paths between near neighbours */
    COF_PROFILE_PATHS, /* the same, among profiles */
    COF_STRAIGHT,      /* Euclidean */
    COF_GEOMETRIES
} cof_geometry;

/* Overwrites matching->P; a row outside the sample is 0. Known pairs are held fixed. */
cof_status cof_couple_by_geometry(cof_context *context, const cof_view_features features[2],
                                  cof_geometry geometry, cof_random *random,
                                  const cof_matching *matching);

#endif

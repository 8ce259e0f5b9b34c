/* The models of parts.cof. */
#ifndef TESTS_GRADIENT_PARTS_H
#define TESTS_GRADIENT_PARTS_H

#include "tests/support/gradient.h"

extern const cof_model cof_model_families, cof_model_layered, cof_model_moving, cof_model_points,
    cof_model_pooled, cof_model_seasonal, cof_model_shaped, cof_model_sources, cof_model_still,
    cof_model_unmixed;

#endif

#include "runtime/analyse/weighted.h"

#include "runtime/analyse/structure.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_weigh_latents(const cof_fit *fit, long rows, double *values)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count;
    cof_structure structure;
    COF_TRY(cof_fit_structure(&scratch, fit, COF_DEFAULT_THRESHOLD, &structure));
    for (long q = 0; q < Q; q++) {
        const double relevance =
            cof_sum(structure.views, structure.relevance + q * structure.views);
        for (long n = 0; n < rows; n++) values[n * Q + q] *= sqrt(relevance);
    }
    return COF_OK;
}

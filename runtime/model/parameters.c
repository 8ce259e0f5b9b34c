#include "runtime/model/parameters.h"

#include "runtime/base/vector.h"

cof_parameter *cof_parameter_add(cof_parameters *parameters, cof_parameter_spec spec)
{
    cof_arena *arena = parameters->arena;
    cof_parameter *parameter = COF_NEW(arena, cof_parameter, 1);
    if (!parameter) return NULL;
    parameter->spec = spec;
    parameter->value = cof_doubles(arena, spec.count);
    const long optimised = spec.learned ? 0 : spec.count;
    parameter->gradient = cof_doubles(arena, optimised);
    parameter->step = cof_doubles(arena, optimised);
    if (arena->failed) return NULL;
    cof_fill(optimised, spec.step > 0 ? spec.step : 1, parameter->step);
    *(parameters->last ? &parameters->last->next : &parameters->first) = parameter;
    parameters->last = parameter;
    return parameter;
}

#include "runtime/optim/objective.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_minimiser_init(cof_minimiser *minimiser, cof_arena *arena, const cof_method *method,
                              const cof_objective *objective)
{
    const long n = objective->n;
    *minimiser = (cof_minimiser){.method = method,
                                 .context = arena->context,
                                 .objective = *objective,
                                 .x = cof_doubles(arena, n),
                                 .gradient = cof_doubles(arena, n),
                                 .scale = cof_doubles(arena, n)};
    COF_TRY(cof_arena_status(arena));
    cof_fill(n, 1, minimiser->scale);
    return COF_OK;
}

double cof_minimiser_dot(const cof_minimiser *minimiser, const double *a, const double *b)
{
    const long local = minimiser->objective.local;
    double own = cof_dot(local, a, b);
    if (local > 0) cof_sum_ranks(minimiser->context, 1, &own);
    return own + cof_dot(minimiser->objective.n - local, a + local, b + local);
}

cof_status cof_minimiser_evaluate(cof_minimiser *minimiser, const double *x, double *value,
                                  double *gradient)
{
    minimiser->evaluations++;
    COF_TRY(minimiser->objective.evaluate(minimiser->objective.closure, x, value, gradient));
    if (isfinite(*value) && isfinite(cof_minimiser_dot(minimiser, gradient, gradient)))
        return COF_OK;
    return COF_FAIL_NUMERIC(minimiser->context, "the objective overflowed");
}

cof_status cof_minimiser_start(cof_minimiser *minimiser)
{
    minimiser->stalled = false;
    minimiser->method->forget(minimiser);
    return cof_minimiser_evaluate(minimiser, minimiser->x, &minimiser->value, minimiser->gradient);
}

cof_status cof_minimise(cof_minimiser *minimiser, long limit, double tolerance)
{
    COF_TRY(cof_minimiser_start(minimiser));
    for (long i = 0; i < limit; i++) {
        const double before = minimiser->value;
        COF_TRY(minimiser->method->step(minimiser));
        if (minimiser->stalled || before - minimiser->value < tolerance) break;
    }
    return COF_OK;
}

void cof_minimiser_keep_vector(const cof_minimiser *minimiser, const cof_checkpoint *checkpoint,
                               const char *name, long index, double *vector)
{
    const cof_objective *objective = &minimiser->objective;
    const cof_checkpoint own = cof_checkpoint_within(checkpoint, name, index);
    if (objective->keep)
        objective->keep(objective->closure, &own, vector);
    else
        cof_keep(&own, "shared", objective->n, vector);
}

void cof_minimiser_keep(cof_minimiser *minimiser, const cof_checkpoint *checkpoint)
{
    cof_minimiser_keep_vector(minimiser, checkpoint, "x", 0, minimiser->x);
    cof_minimiser_keep_vector(minimiser, checkpoint, "gradient", 0, minimiser->gradient);
    cof_minimiser_keep_vector(minimiser, checkpoint, "scale", 0, minimiser->scale);
    cof_keep(checkpoint, "value", 1, &minimiser->value);
    cof_keep(checkpoint, "slack", 1, &minimiser->slack);
    cof_keep_count(checkpoint, "evaluations", COF_NO_LIMIT, &minimiser->evaluations);
    cof_keep_flag(checkpoint, "stalled", &minimiser->stalled);
    minimiser->method->keep(minimiser, checkpoint);
}

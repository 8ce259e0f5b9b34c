/* Scaled conjugate gradients (Moller 1993), preconditioned by diag(scale^2). There is no line
 * search: a difference of gradients gives the curvature along the direction, and a damping term
 * grows or shrinks with how well the parabola predicted the value. */
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { MOST_TRIALS = 30 };

static const double PROBE_LENGTH = 1e-5;

typedef struct {
    cof_minimiser base;
    double damping;
    bool has_direction;
    double *direction, *trial, *trial_gradient; /* [n] */
} scg;

static cof_status create(cof_arena *arena, const cof_objective *objective, cof_minimiser **made)
{
    scg *self = COF_NEW(arena, scg, 1);
    COF_TRY(cof_arena_status(arena));
    self->direction = cof_doubles(arena, objective->n);
    self->trial = cof_doubles(arena, objective->n);
    self->trial_gradient = cof_doubles(arena, objective->n);
    *made = &self->base;
    return cof_minimiser_init(&self->base, arena, &cof_scg, objective);
}

static void forget(cof_minimiser *minimiser)
{
    scg *self = (scg *)minimiser;
    self->damping = 1;
    self->has_direction = false;
}

/* direction = keep * direction - D gradient. */
static void turn(scg *self, double keep)
{
    const cof_minimiser *base = &self->base;
    for (long i = 0; i < base->objective.n; i++)
        self->direction[i] =
            keep * self->direction[i] - cof_square(base->scale[i]) * base->gradient[i];
    self->has_direction = true;
}

static double square_length(scg *self)
{
    const cof_minimiser *base = &self->base;
    for (long i = 0; i < base->objective.n; i++)
        self->trial[i] = base->scale[i] > 0 ? self->direction[i] / base->scale[i] : 0;
    return cof_minimiser_dot(base, self->trial, self->trial);
}

/* The value at x + t direction; infinite where the objective cannot be evaluated. */
static cof_status try_step(scg *self, double t, double *value)
{
    cof_minimiser *base = &self->base;
    cof_copy(base->objective.n, base->x, self->trial);
    cof_axpy(base->objective.n, t, self->direction, self->trial);
    const cof_status status =
        cof_minimiser_evaluate(base, self->trial, value, self->trial_gradient);
    if (status != COF_NUMERIC) return status;
    *value = INFINITY;
    return COF_OK;
}

/* Moves to the trial point, and turns the direction by the Polak-Ribiere rule. */
static void accept(scg *self, double value, double slope)
{
    cof_minimiser *base = &self->base;
    const long n = base->objective.n;
    cof_copy(n, self->trial, base->x);
    for (long i = 0; i < n; i++)
        self->trial[i] = cof_square(base->scale[i]) * (self->trial_gradient[i] - base->gradient[i]);
    cof_copy(n, self->trial_gradient, base->gradient);
    base->value = value;
    turn(self, fmax(0, cof_minimiser_dot(base, base->gradient, self->trial) / -slope));
}

static cof_status step(cof_minimiser *base)
{
    scg *self = (scg *)base;
    if (!self->has_direction || cof_minimiser_dot(base, base->gradient, self->direction) >= 0)
        turn(self, 0);
    const double slope = cof_minimiser_dot(base, base->gradient, self->direction);
    const double length = square_length(self);
    base->stalled = true;
    if (!(slope < 0)) return COF_OK;

    const double probe = PROBE_LENGTH / sqrt(length);
    double value = 0, curvature = 0;
    COF_TRY(try_step(self, probe, &value));
    if (isfinite(value))
        curvature =
            (cof_minimiser_dot(base, self->trial_gradient, self->direction) - slope) / probe;

    for (int trial = 0; trial < MOST_TRIALS && base->stalled; trial++) {
        const double t = -slope / (fabs(curvature) + self->damping * length);
        if (-t * slope <= 1e-15 * fabs(base->value)) break;
        COF_TRY(try_step(self, t, &value));
        const double agreement = (value - base->value) / (0.5 * t * slope);
        if (agreement > 0.75) self->damping = fmax(self->damping / 4, 1e-15);
        if (agreement < 0.25) self->damping = 4 * self->damping + fabs(curvature) / length / 4;
        if (agreement > 0) {
            accept(self, value, slope);
            base->stalled = false;
        }
    }
    return COF_OK;
}

static void keep(cof_minimiser *minimiser, const cof_checkpoint *checkpoint)
{
    scg *self = (scg *)minimiser;
    cof_keep(checkpoint, "damping", 1, &self->damping);
    cof_keep_flag(checkpoint, "has_direction", &self->has_direction);
    cof_minimiser_keep_vector(minimiser, checkpoint, "direction", 0, self->direction);
}

const cof_method cof_scg = {create, forget, step, keep};

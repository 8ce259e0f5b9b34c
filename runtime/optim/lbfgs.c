/* Limited-memory BFGS (Nocedal and Wright 2006, algorithm 7.4). The first inverse Hessian is a
 * multiple of the preconditioner, so the history stays valid when that is refreshed. */
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { SHORT_HISTORY = 10, LONG_HISTORY = 40, LONG_HISTORY_BELOW = 3000, MOST_TRIALS = 25 };

static const double SUFFICIENT_DECREASE = 1e-4, CURVATURE = 0.9; /* Wolfe's constants */

typedef struct {
    cof_minimiser base;
    long capacity, stored, newest;
    double *s, *y;                              /* [capacity,n] changes of x and of the gradient */
    double *rho, *alpha;                        /* [capacity] 1 / s'y; the first loop's products */
    double *direction, *trial, *trial_gradient; /* [n] */
} lbfgs;

static cof_status create(cof_arena *arena, const cof_objective *objective, cof_minimiser **made)
{
    lbfgs *self = COF_NEW(arena, lbfgs, 1);
    COF_TRY(cof_arena_status(arena));
    const long n = objective->n;
    self->capacity = objective->local == 0 && n < LONG_HISTORY_BELOW ? LONG_HISTORY : SHORT_HISTORY;
    self->s = cof_doubles(arena, self->capacity * n);
    self->y = cof_doubles(arena, self->capacity * n);
    self->rho = cof_doubles(arena, self->capacity);
    self->alpha = cof_doubles(arena, self->capacity);
    self->direction = cof_doubles(arena, n);
    self->trial = cof_doubles(arena, n);
    self->trial_gradient = cof_doubles(arena, n);
    *made = &self->base;
    return cof_minimiser_init(&self->base, arena, &cof_lbfgs, objective);
}

static void forget(cof_minimiser *minimiser) { ((lbfgs *)minimiser)->stored = 0; }

static void times_diagonal(const cof_minimiser *base, const double *v, double *out)
{
#pragma omp simd
    for (long i = 0; i < base->objective.n; i++) out[i] = base->scale[i] * base->scale[i] * v[i];
}

/* The multiple of the preconditioner P: s'y / y'Py from the newest pair, or one that gives the
 * first step unit length. */
static double first_hessian(lbfgs *self)
{
    const cof_minimiser *base = &self->base;
    const double *v = self->stored ? self->y + self->newest * base->objective.n : base->gradient;
    times_diagonal(base, v, self->trial);
    double square = cof_minimiser_dot(base, v, self->trial);
    if (base->add_coarse) square += base->add_coarse(base->objective.closure, v, NULL);
    return self->stored ? 1 / (self->rho[self->newest] * square) : 1 / fmax(1, sqrt(square));
}

static void choose_direction(lbfgs *self)
{
    const cof_minimiser *base = &self->base;
    const long n = base->objective.n;
    double *d = self->direction;
    cof_copy(n, base->gradient, d);
    for (long age = 0; age < self->stored; age++) {
        const long j = (self->newest + self->capacity - age) % self->capacity;
        self->alpha[j] = self->rho[j] * cof_minimiser_dot(base, self->s + j * n, d);
        cof_axpy(n, -self->alpha[j], self->y + j * n, d);
    }
    const double gamma = first_hessian(self);
    times_diagonal(base, d, self->trial);
    if (base->add_coarse) base->add_coarse(base->objective.closure, d, self->trial);
#pragma omp simd
    for (long i = 0; i < n; i++) d[i] = -gamma * self->trial[i];
    for (long age = self->stored - 1; age >= 0; age--) {
        const long j = (self->newest + self->capacity - age) % self->capacity;
        const double beta = self->rho[j] * cof_minimiser_dot(base, self->y + j * n, d);
        cof_axpy(n, -self->alpha[j] - beta, self->s + j * n, d);
    }
}

/* Moves to the trial point, and remembers the step if it shows positive curvature. */
static void accept(lbfgs *self, double value, double curvature)
{
    cof_minimiser *base = &self->base;
    const long n = base->objective.n;
    if (curvature > 0) {
        self->newest = (self->newest + 1) % self->capacity;
        self->stored = cof_min(self->stored + 1, self->capacity);
        self->rho[self->newest] = 1 / curvature;
        double *s = self->s + self->newest * n, *y = self->y + self->newest * n;
#pragma omp simd
        for (long i = 0; i < n; i++) {
            s[i] = self->trial[i] - base->x[i];
            y[i] = self->trial_gradient[i] - base->gradient[i];
        }
    }
    cof_copy(n, self->trial, base->x);
    cof_copy(n, self->trial_gradient, base->gradient);
    base->value = value;
}

/* Lengthens the step until the slope flattens, or shortens it until the value falls enough. Once
 * it has been too long, the first step that falls enough is taken. */
static cof_status search(lbfgs *self, bool *moved)
{
    cof_minimiser *base = &self->base;
    const long n = base->objective.n;
    const double slope = cof_minimiser_dot(base, base->gradient, self->direction);
    const double resolution = 1e-15 * fabs(base->value);
    double t = 1;
    bool shortened = false;
    for (int trial = 1; trial <= MOST_TRIALS && -t * slope > resolution; trial++) {
#pragma omp simd
        for (long i = 0; i < n; i++) self->trial[i] = base->x[i] + t * self->direction[i];
        double value = 0;
        const cof_status status =
            cof_minimiser_evaluate(base, self->trial, &value, self->trial_gradient);
        if (status != COF_OK && status != COF_NUMERIC) return status;
        double rise = status == COF_OK ? value - base->value : INFINITY;
        if (fabs(rise) < base->slack) /* then the trapezium rule is the more exact */
            rise = t * (slope + cof_minimiser_dot(base, self->trial_gradient, self->direction)) / 2;
        if (rise > SUFFICIENT_DECREASE * t * slope) {
            const double parabola = -0.5 * slope * t / (rise - slope * t); /* its minimum, over t */
            t *= fmin(fmax(parabola, 0.1), 0.5);
            shortened = true;
            continue;
        }
        const double new_slope = cof_minimiser_dot(base, self->trial_gradient, self->direction);
        if (shortened || new_slope >= CURVATURE * slope || trial > MOST_TRIALS / 2) {
            accept(self, value, t * (new_slope - slope));
            *moved = true;
            break;
        }
        t *= new_slope > slope ? fmin(slope / (slope - new_slope), 30) : 4;
    }
    return COF_OK;
}

static cof_status step(cof_minimiser *minimiser)
{
    lbfgs *self = (lbfgs *)minimiser;
    bool moved = false;
    choose_direction(self);
    COF_TRY(search(self, &moved));
    if (!moved && self->stored > 0) {
        forget(minimiser);
        choose_direction(self);
        COF_TRY(search(self, &moved));
    }
    minimiser->stalled = !moved;
    return COF_OK;
}

static void keep(cof_minimiser *minimiser, const cof_checkpoint *checkpoint)
{
    lbfgs *self = (lbfgs *)minimiser;
    cof_keep_count(checkpoint, "stored", self->capacity, &self->stored);
    cof_keep_count(checkpoint, "newest", self->capacity - 1, &self->newest);
    for (long j = 0; j < self->capacity; j++) {
        cof_minimiser_keep_vector(minimiser, checkpoint, "s", j,
                                  self->s + j * minimiser->objective.n);
        cof_minimiser_keep_vector(minimiser, checkpoint, "y", j,
                                  self->y + j * minimiser->objective.n);
    }
    cof_keep(checkpoint, "rho", self->capacity, self->rho);
}

const cof_method cof_lbfgs = {create, forget, step, keep};

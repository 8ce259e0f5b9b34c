/* Limited-memory BFGS (Nocedal and Wright 2006, algorithm 7.4). The first inverse Hessian is a
 * multiple of the preconditioner, so the history stays valid when that is refreshed. The two
 * loops run on inner products alone, so the history is read in four sweeps that threads can share,
 * and ranks need two sums. */
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { SHORT_HISTORY = 10, LONG_HISTORY = 40, LONG_HISTORY_BELOW = 3000, MOST_TRIALS = 25 };
enum { PIECE = 1024, WORTH_SHARING = 8 * PIECE }; /* entries: that stay in cache; of a vector */

static const double SUFFICIENT_DECREASE = 1e-4, CURVATURE = 0.9; /* Wolfe's constants */

typedef struct {
    cof_minimiser base;
    long capacity, stored, newest;
    double *s, *y; /* [capacity,n] changes of x and of the gradient */
    double *sy;    /* [capacity,capacity] s_i'y_j, where i is no newer than j */
    cof_reducer reducer;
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
    self->sy = cof_doubles(arena, self->capacity * self->capacity);
    self->direction = cof_doubles(arena, n);
    self->trial = cof_doubles(arena, n);
    self->trial_gradient = cof_doubles(arena, n);
    *made = &self->base;
    COF_TRY(cof_reducer_init(&self->reducer, arena, 2 * self->capacity + 1));
    return cof_minimiser_init(&self->base, arena, &cof_lbfgs, objective);
}

static void forget(cof_minimiser *minimiser) { ((lbfgs *)minimiser)->stored = 0; }

static long slot_of(const lbfgs *self, long age)
{
    return (self->newest + self->capacity - age) % self->capacity;
}

/* The products of a history [capacity,n] with u, and with v if that is given; and v'diag(scale^2)
 * v.
 */
typedef struct {
    const lbfgs *of;
    const double *history, *u, *v;
} products;

COF_EVERY_WIDTH static double scaled_square(long n, const double *scale, const double *v)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (long i = 0; i < n; i++) sum += cof_square(scale[i] * v[i]);
    return sum;
}

static void add_products(void *closure, int thread, long first, long count, double *sums)
{
    (void)thread;
    const products *job = closure;
    const lbfgs *self = job->of;
    for (long age = 0; age < self->stored; age++) {
        const double *row = job->history + slot_of(self, age) * self->base.objective.n + first;
        sums[age] += cof_dot(count, row, job->u + first);
        if (job->v) sums[self->capacity + age] += cof_dot(count, row, job->v + first);
    }
    if (job->v)
        sums[2 * self->capacity] += scaled_square(count, self->base.scale + first, job->v + first);
}

/* sums [2 capacity + 1], by age. */
static void find_products(products job, double *sums)
{
    const lbfgs *self = job.of;
    const long n = self->base.objective.n, local = self->base.objective.local;
    cof_fill(self->reducer.size, 0, sums);
    if (local > 0)
        cof_reduce(&self->reducer, local, local < WORTH_SHARING ? 0 : PIECE, add_products, &job,
                   sums);
    add_products(&job, 0, local, n - local, sums);
}

/* direction = factor from + the history's rows times weights [stored], which are by age. If
 * `scaled` is given, it becomes diag(scale^2) direction. */
static void combine(const lbfgs *self, double factor, const double *from, const double *history,
                    const double *weights, double *scaled)
{
    const long n = self->base.objective.n;
    const double *scale = self->base.scale;
    double *d = self->direction;
#pragma omp parallel for schedule(static) if (n >= WORTH_SHARING)
    for (long first = 0; first < n; first += PIECE) {
        const long count = cof_min(PIECE, n - first);
        cof_copy(count, from + first, d + first);
        cof_scale(count, factor, d + first);
        for (long age = 0; age < self->stored; age++)
            cof_axpy(count, weights[age], history + slot_of(self, age) * n + first, d + first);
        if (!scaled) continue;
#pragma omp simd
        for (long i = first; i < first + count; i++) scaled[i] = scale[i] * scale[i] * d[i];
    }
}

/* s'y of the pairs of these ages, where the first is at least as old. */
static double *sy_of(const lbfgs *self, long older, long newer)
{
    return self->sy + slot_of(self, older) * self->capacity + slot_of(self, newer);
}

/* The first inverse Hessian is gamma times the preconditioner P. Gamma is s'y / y'Py of the newest
 * pair, or gives the first step unit length. */
static void choose_direction(lbfgs *self)
{
    const cof_minimiser *base = &self->base;
    const long m = self->stored;
    const double *y = m > 0 ? self->y + self->newest * base->objective.n : base->gradient;
    double sums[2 * LONG_HISTORY + 1], weights[LONG_HISTORY] = {0};
    find_products((products){self, self->s, base->gradient, y}, sums);
    double square = sums[2 * self->capacity];
    if (base->add_coarse) square += base->add_coarse(base->objective.closure, y, NULL);
    const double gamma = m > 0 ? *sy_of(self, 0, 0) / square : 1 / fmax(1, sqrt(square));
    for (long age = 0; age < m; age++) { /* weights = -alpha */
        if (age > 0) *sy_of(self, age, 0) = sums[self->capacity + age];
        for (long newer = 0; newer < age; newer++)
            sums[age] += weights[newer] * *sy_of(self, age, newer);
        weights[age] = -sums[age] / *sy_of(self, age, age);
    }
    combine(self, 1, base->gradient, self->y, weights, self->trial);
    if (base->add_coarse) base->add_coarse(base->objective.closure, self->direction, self->trial);

    find_products((products){self, self->y, self->trial, NULL}, sums);
    for (long age = m - 1; age >= 0; age--) { /* weights = beta - alpha */
        double product = gamma * sums[age];
        for (long older = age + 1; older < m; older++)
            product -= weights[older] * *sy_of(self, older, age);
        weights[age] += product / *sy_of(self, age, age);
    }
    combine(self, -gamma, self->trial, self->s, weights, NULL);
}

/* Moves to the trial point, and remembers the step if it shows positive curvature. */
static void accept(lbfgs *self, double value, double curvature)
{
    cof_minimiser *base = &self->base;
    const long n = base->objective.n;
    if (curvature > 0) {
        self->newest = (self->newest + 1) % self->capacity;
        self->stored = cof_min(self->stored + 1, self->capacity);
        *sy_of(self, 0, 0) = curvature;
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
    cof_keep(checkpoint, "sy", self->capacity * self->capacity, self->sy);
}

const cof_method cof_lbfgs = {create, forget, step, keep};

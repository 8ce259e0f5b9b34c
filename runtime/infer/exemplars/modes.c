/* Bisection. A group is cut by two-means, and the cut stands only where it runs through a valley.
 * Along the line between the halves, the distance between their means is 1.32 times the sum of
 * their standard deviations for a Gaussian that was cut, and 1.73 times for a uniform. */
#include "runtime/infer/exemplars/modes.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { ITERATIONS = 8 };
static const double SEPARATION = 2;
static const double LEAST_PROBABILITY = 0.005;

typedef struct {
    const cof_kalman *kalman;
    const cof_sheet *sheet;
    cof_modes *modes;
    double *centre, *line; /* [2,W] of the halves; [W] from the first to the second */
    double *position;      /* [active] along the line */
    long *half;            /* [active] 0 or 1 within the group, -1 outside it */
    double mass[2];
} bisection;

static const double *values_of(const bisection *self, long i)
{
    return self->sheet->mean + self->kalman->exemplar[i] * self->sheet->width;
}

/* Sets the halves' masses and centres. */
static void gather(bisection *self)
{
    const long W = self->sheet->width;
    cof_fill(2 * W, 0, self->centre);
    self->mass[0] = self->mass[1] = 0;
    for (long i = 0; i < self->kalman->active; i++) {
        if (self->half[i] < 0) continue;
        self->mass[self->half[i]] += self->kalman->weight[i];
        cof_axpy(W, self->kalman->weight[i], values_of(self, i), self->centre + self->half[i] * W);
    }
    for (long h = 0; h < 2; h++)
        if (self->mass[h] > 0) cof_scale(W, 1 / self->mass[h], self->centre + h * W);
}

/* Puts the second centre at the exemplar that adds most to the spread about the first. */
static void seed(bisection *self)
{
    const long W = self->sheet->width;
    double most = -1;
    for (long i = 0; i < self->kalman->active; i++) {
        if (self->half[i] < 0) continue;
        double spread = 0;
        for (long j = 0; j < W; j++) spread += cof_square(values_of(self, i)[j] - self->centre[j]);
        if (spread * self->kalman->weight[i] <= most) continue;
        most = spread * self->kalman->weight[i];
        cof_copy(W, values_of(self, i), self->centre + W);
    }
}

/* Gives each exemplar to the nearer centre, and says whether any has changed sides. Positions are
 * 0 at the first centre and 1 at the second. */
static bool assign(bisection *self)
{
    const long W = self->sheet->width;
    for (long j = 0; j < W; j++) self->line[j] = self->centre[W + j] - self->centre[j];
    cof_scale(W, 1 / (cof_dot(W, self->line, self->line) + 1e-300), self->line);
    const double origin = cof_dot(W, self->line, self->centre);
    bool moved = false;
    for (long i = 0; i < self->kalman->active; i++) {
        if (self->half[i] < 0) continue;
        self->position[i] = cof_dot(W, self->line, values_of(self, i)) - origin;
        moved |= self->half[i] != (self->position[i] > 0.5);
        self->half[i] = self->position[i] > 0.5;
    }
    return moved;
}

static bool has_valley(const bisection *self)
{
    const long W = self->sheet->width;
    double variance[2] = {0};
    for (long i = 0; i < self->kalman->active; i++) {
        const long h = self->half[i];
        if (h < 0) continue;
        const double *noise = self->sheet->variance + self->kalman->exemplar[i] * W;
        double own = cof_square(self->position[i] - (double)h);
        for (long j = 0; j < W; j++) own += noise[j] * cof_square(self->line[j]);
        variance[h] += own * self->kalman->weight[i] / self->mass[h];
    }
    return SEPARATION * (sqrt(variance[0]) + sqrt(variance[1])) < 1;
}

/* Moves one half of a mode to a new one, if they are distinct. */
static bool bisect(bisection *self, long mode)
{
    cof_modes *modes = self->modes;
    for (long i = 0; i < self->kalman->active; i++) self->half[i] = modes->of[i] == mode ? 0 : -1;
    gather(self);
    seed(self);
    for (int iteration = 0; assign(self); iteration++) {
        gather(self);
        if (iteration == ITERATIONS) break;
    }
    if (fmin(self->mass[0], self->mass[1]) < LEAST_PROBABILITY || !has_valley(self)) return false;
    for (long i = 0; i < self->kalman->active; i++)
        if (self->half[i] == 1) modes->of[i] = modes->count;
    modes->probability[mode] = self->mass[0];
    modes->probability[modes->count++] = self->mass[1];
    return true;
}

static void put_in_order(long active, cof_modes *modes)
{
    double key[COF_MOST_MODES];
    long order[COF_MOST_MODES], place[COF_MOST_MODES];
    for (long m = 0; m < modes->count; m++) key[m] = -modes->probability[m];
    cof_sort_order(modes->count, key, order);
    for (long m = 0; m < modes->count; m++) {
        modes->probability[m] = -key[order[m]];
        place[order[m]] = m;
    }
    for (long i = 0; i < active; i++) modes->of[i] = place[modes->of[i]];
}

cof_status cof_modes_find(cof_arena *arena, const cof_kalman *kalman, const cof_sheet *wanted,
                          cof_modes *modes)
{
    *modes =
        (cof_modes){.count = 1, .probability = {1}, .of = COF_NEW(arena, long, kalman->active)};
    bisection self = {.kalman = kalman,
                      .sheet = wanted,
                      .modes = modes,
                      .centre = cof_doubles(arena, 2 * wanted->width),
                      .line = cof_doubles(arena, wanted->width),
                      .position = cof_doubles(arena, kalman->active),
                      .half = COF_NEW(arena, long, kalman->active)};
    COF_TRY(cof_arena_status(arena));
    for (long mode = 0; mode < modes->count && modes->count < COF_MOST_MODES;)
        mode += !bisect(&self, mode);
    put_in_order(kalman->active, modes);
    return COF_OK;
}

#include "runtime/optim/adam.h"

#include "runtime/base/vector.h"

#include <math.h>

static const double MEAN_DECAY = 0.9, SQUARE_DECAY = 0.99;

/* Keeps the moments of a gradient that stays 0 out of the slow subnormal range. */
static const double TINY = 1e-30;

cof_status cof_adam_init(cof_adam *adam, cof_arena *arena, long n)
{
    *adam = (cof_adam){n, cof_doubles(arena, n), cof_doubles(arena, n), cof_doubles(arena, n)};
    return cof_arena_status(arena);
}

void cof_adam_forget(cof_adam *adam)
{
    cof_fill(adam->n, 0, adam->mean);
    cof_fill(adam->n, 0, adam->square);
}

void cof_adam_step(cof_adam *adam, long first, long count, const double *gradient, double rate,
                   long number)
{
    const double unbiased =
        rate * sqrt(1 - pow(SQUARE_DECAY, (double)number)) / (1 - pow(MEAN_DECAY, (double)number));
    double *x = adam->x, *mean = adam->mean, *square = adam->square;
#pragma omp simd
    for (long i = first; i < first + count; i++) {
        const double g = gradient[i] + TINY;
        mean[i] += (1 - MEAN_DECAY) * (g - mean[i]);
        square[i] += (1 - SQUARE_DECAY) * (g * g - square[i]);
        x[i] -= unbiased * mean[i] / (sqrt(square[i]) + 1e-8);
    }
}

/* N/2 sum_k log(sum_n x_nk^2 / N). Beside a standard normal prior it is largest where each mean
 * square is 1, and there it is 0. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/vector.h"

#include <math.h>

typedef struct {
    cof_term base;
    double rows;
    double *mean_square; /* [K] */
} pin;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    pin *self = COF_NEW(setup->arena, pin, 1);
    double *mean_square = cof_doubles(setup->arena, setup->latent->size);
    COF_TRY(cof_arena_status(setup->arena));
    *self = (pin){{.statistics = setup->latent->size, .block = 1024},
                  (double)setup->all->total_rows,
                  mean_square};
    *term = &self->base;
    return COF_OK;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    const long K = term->statistics;
    for (long n = 0; n < rows->count; n++)
        for (long k = 0; k < K; k++) statistics[k] += cof_square(rows->mean[n * K + k]);
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    pin *self = (pin *)term;
    *value = 0;
    for (long k = 0; k < term->statistics; k++) {
        self->mean_square[k] = statistics[k] / self->rows;
        *value += 0.5 * self->rows * log(self->mean_square[k]);
    }
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const long K = term->statistics;
    for (long i = 0; i < rows->count * K; i++)
        rows->d_mean[i] = rows->mean[i] / ((pin *)term)->mean_square[i % K];
}

const cof_term_kind cof_scale_pin = {
    .create = create, .accumulate = accumulate, .finish = finish, .backprop = backprop};

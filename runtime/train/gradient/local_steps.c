/* With h = -2 d objective / d variance, a natural-gradient step sets the variance to 1 / h and
 * moves the mean by its gradient over h. That ignores how a row's dimensions are coupled, so each
 * row has a step length of its own, from its last two gradients (Barzilai and Borwein 1988). */
#include "runtime/train/gradient/local_steps.h"

#include "runtime/base/vector.h"

#include <math.h>

static const double FIRST_LENGTH = 0.5, SHORTEST = 0.05, LONGEST = 3;
static const double FARTHEST = 0.5;     /* that a mean moves in one step */
static const double LARGEST_FACTOR = 4; /* by which a variance changes in one step */
static const double LEAST_CURVATURE = 0.5;

typedef struct {
    const cof_pass *pass;
    double *moved, *gradient; /* [count,Q] of the means, at the step before */
} stepper;

static bool is_own(const cof_latent *latent) { return !latent->encoder; }

/* Updates a row's variances in one block, and leaves in their gradients 1 / curvature. */
static void step_variances(const cof_pass *pass, const cof_latent *latent, long n)
{
    const cof_moments *moments = &pass->moments;
    for (long q = latent->offset; q < latent->offset + latent->size; q++) {
        double *variance = &moments->variance[n * moments->Q + q];
        double *slope = &moments->d_variance[n * moments->Q + q];
        const double h = latent->is_point ? pass->curvature[q] : -2 * *slope / pass->weight;
        const double best = 1 / fmax(h, LEAST_CURVATURE);
        if (!latent->is_point)
            *variance = fmin(fmax(best, *variance / LARGEST_FACTOR), *variance * LARGEST_FACTOR);
        *slope = latent->is_point ? best : fmin(best, *variance);
    }
}

static void step_row(const stepper *self, long n)
{
    const cof_pass *pass = self->pass;
    const cof_model *model = pass->model;
    const long Q = pass->moments.Q;
    double *mean = pass->moments.mean + n * Q, *metric = pass->moments.d_variance + n * Q;
    double *moved = self->moved + n * Q, *before = self->gradient + n * Q;
    const double *slope = pass->moments.d_mean + n * Q;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (is_own(l))
            step_variances(pass, l, n);
        else
            cof_fill(l->size, 0, metric + l->offset);
    }
    double along = 0, size = 0, farthest = 0;
    for (long q = 0; q < Q; q++) {
        const double gradient = slope[q] / pass->weight, change = before[q] - gradient;
        along += moved[q] * change;
        size += change * change * metric[q];
        before[q] = gradient;
        farthest = fmax(farthest, fabs(gradient * metric[q]));
    }
    double length = along > 0 ? fmin(fmax(along / size, SHORTEST), LONGEST) : FIRST_LENGTH;
    length = fmin(length, FARTHEST / farthest);
    for (long q = 0; q < Q; q++) mean[q] += moved[q] = length * metric[q] * before[q];
}

cof_status cof_local_steps(cof_pass *pass, const cof_data *rows, const long *index, uint64_t draw,
                           long count)
{
    const cof_model *model = pass->model;
    COF_SCRATCH(scratch, pass->context);
    const long size = rows->rows * pass->moments.Q;
    const stepper self = {pass, cof_doubles(&scratch, size), cof_doubles(&scratch, size)};
    COF_TRY(cof_arena_status(&scratch));
    bool has_points = false;
    for (long i = 0; i < model->latent_count; i++) has_points |= model->latents[i].is_point;
    for (long step = 0; step < count; step++) {
        COF_TRY(cof_pass_run(pass, rows, index, draw, true));
        if (step == 0 && has_points) COF_TRY(cof_pass_rescale(pass));
#pragma omp parallel for if (size > 4096)
        for (long n = 0; n < rows->rows; n++) step_row(&self, n);
        for (long i = 0; i < model->latent_count; i++)
            if (is_own(&model->latents[i]))
                COF_TRY(
                    model->latents[i].posterior->start(pass->posteriors[i], &pass->moments, NULL));
    }
    return COF_OK;
}

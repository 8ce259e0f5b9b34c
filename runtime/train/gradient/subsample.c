#include "runtime/train/gradient/subsample.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/train/gradient/schedule.h"

#include <math.h>

enum { MOST_ITERATIONS = 400, ANCHORS = 1024, PIECE_ROWS = 512 };

bool cof_subsample_applies(const cof_pass *pass)
{
    for (long i = 0; i < pass->runner_count; i++)
        if (pass->runners[i].kind && pass->runners[i].term->block == 0) return false;
    return pass->batch > 0 && !cof_model_is_sampled(pass->model);
}

static cof_parameter *next_shared(cof_parameter *p)
{
    while (p && (p->spec.per_row || p->spec.learned)) p = p->next;
    return p;
}

/* Both passes declare the same shared parameters, in the same order. */
static void adopt(const cof_pass *subsample, const cof_pass *pass)
{
    cof_parameter *from = next_shared(subsample->parameters.first);
    for (cof_parameter *to = next_shared(pass->parameters.first); to && from;
         to = next_shared(to->next), from = next_shared(from->next))
        cof_copy(to->spec.count, from->value, to->value);
}

cof_status cof_subsample_start(cof_pass *pass, const cof_moments *moments, cof_random *random)
{
    COF_SCRATCH(arena, pass->context);
    cof_pass subsample;
    cof_packing packing;
    void *schedule = NULL;
    cof_progress progress = {0};
    COF_TRY(cof_pass_create(&arena, pass->model, pass->sample,
                            (cof_pass_plan){.is_subsample = true}, &subsample));
    COF_TRY(cof_packing_init(&packing, &subsample.parameters));
    COF_TRY(cof_exact_schedule.create(&arena, &subsample, &packing,
                                      &(cof_settings){.iterations = MOST_ITERATIONS}, &schedule));
    COF_TRY(cof_pass_start(&subsample, moments, random));
    COF_TRY(cof_exact_schedule.start(schedule, random, &progress));
    for (long i = 0; i < MOST_ITERATIONS && !progress.converged; i++)
        COF_TRY(cof_exact_schedule.step(schedule, &progress));
    cof_exact_schedule.settle(schedule);
    COF_TRY(cof_pass_sample_moments(&subsample, moments));

    COF_TRY(cof_pass_start(pass, moments, random));
    adopt(&subsample, pass);
    COF_TRY(cof_pass_sample_moments(pass, moments));
    return cof_pass_infer(pass, moments);
}

typedef struct {
    cof_pass *pass;
    const cof_moments *sample;
    long A, W;
    double *anchors; /* [A,W] rows of the sample, with every view's columns side by side */
    double *squares; /* [A,W] of those; and [A] their sums */
    long next;       /* the first row of the sample that has not been met */
} neighbours;

/* Y [count,W] = every `stride`th row, with zeros for gaps; seen [count,W] marks the others. */
static bool side_by_side(const neighbours *self, const cof_data *data, long count, long stride,
                         double *Y, double *seen)
{
    bool complete = true;
    for (long s = 0, offset = 0; s < self->pass->model->node_count; s++) {
        const cof_node node = cof_node_of(self->pass->model, data->coding, s);
        const double *values = cof_node_block(&node, data)->values;
        for (long n = 0; n < count; n++)
            for (long d = 0, at = n * self->W + offset; d < node.D; d++, at++) {
                const double y = values[n * stride * node.D + d];
                Y[at] = isnan(y) ? 0 : y;
                seen[at] = !isnan(y);
                complete &= !isnan(y);
            }
        offset += node.D;
    }
    return complete;
}

static long least_of(long count, const double *values)
{
    double least = INFINITY;
#ifndef __clang__ /* which cannot vectorise this reduction, and warns */
#pragma omp simd reduction(min : least)
#endif
    for (long i = 0; i < count; i++) least = values[i] < least ? values[i] : least;
    long at = 0;
    while (at < count - 1 && values[at] != least) at++;
    return at;
}

static cof_status start_piece(void *closure, const cof_data *piece, const long *index)
{
    neighbours *self = closure;
    const cof_pass *pass = self->pass;
    const long N = piece->rows, A = self->A, W = self->W, Q = self->sample->Q;
    const long stride = pass->sample->rows / A;
    COF_SCRATCH(scratch, pass->context);
    double *Y = cof_doubles(&scratch, N * W), *seen = cof_doubles(&scratch, N * W);
    double *distance = self->squares + A * (W + 1); /* [N,A], less the rows' own squares */
    long *source = COF_NEW(&scratch, long, N);
    cof_moments moments;
    COF_TRY(cof_moments_new(&scratch, piece, N, Q, false, &moments));
    if (side_by_side(self, piece, N, 1, Y, seen))
        for (long n = 0; n < N; n++) cof_copy(A, self->squares + A * W, distance + n * A);
    else
        cof_gemm(COF_N, COF_T, N, A, W, 1, seen, self->squares, 0, distance);
    cof_gemm(COF_N, COF_T, N, A, W, -2, Y, self->anchors, 1, distance);
#pragma omp parallel for
    for (long n = 0; n < N; n++) source[n] = least_of(A, distance + n * A) * stride;
    for (long n = 0; n < N; n++) {
        if (self->next < pass->sample->rows && pass->sample_index[self->next] == index[n])
            source[n] = self->next++;
        cof_copy(Q, self->sample->mean + source[n] * Q, moments.mean + n * Q);
        cof_copy(Q, self->sample->variance + source[n] * Q, moments.variance + n * Q);
    }
    moments.index = index;
    for (long i = 0; i < pass->model->latent_count; i++)
        if (!pass->model->latents[i].encoder)
            COF_TRY(pass->model->latents[i].posterior->start(pass->posteriors[i], &moments, NULL));
    return COF_OK;
}

cof_status cof_start_at_neighbours(cof_pass *pass, const cof_moments *moments)
{
    if (pass->sample->rows == pass->data->rows || !cof_model_has_own_rows(pass->model))
        return COF_OK;
    COF_SCRATCH(scratch, pass->context);
    const long A = cof_min(pass->sample->rows, ANCHORS);
    long W = 0;
    for (long s = 0; s < pass->model->node_count; s++)
        W += cof_node_of(pass->model, pass->data->coding, s).D;
    neighbours self = {pass,
                       moments,
                       A,
                       W,
                       cof_doubles(&scratch, A * W),
                       cof_doubles(&scratch, A * (W + 1 + PIECE_ROWS)),
                       0};
    COF_TRY(cof_arena_status(&scratch));
    side_by_side(&self, pass->sample, A, pass->sample->rows / A, self.anchors, self.squares);
    for (long i = 0; i < A * W; i++)
        self.squares[A * W + i / W] += self.squares[i] = cof_square(self.anchors[i]);
    return cof_data_scan(pass->context, pass->data, pass->data->rows / PIECE_ROWS + 1, start_piece,
                         &self);
}

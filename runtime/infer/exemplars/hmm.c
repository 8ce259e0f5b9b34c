#include "runtime/infer/exemplars/hmm.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/expectation_propagation.h"

#include <math.h>

COF_FIELD(INTERVAL, "interval", .range = COF_ABOVE_0);
COF_FIELD(VELOCITY, "velocity", {COF_BY_ITEM, COF_BY_DIMENSION}); /* of each exemplar */

enum { NEAR = 24, MOST_STEPS = 24 }; /* after a longer pause, the chain starts afresh */
static const double JUMP = 1e-8;     /* the probability of a step to anywhere */

const cof_latent *cof_hmm_latent(const cof_fit *fit)
{
    const cof_latent *latent = cof_timed_latent(fit->model);
    if (!latent || !cof_fit_is_curved(fit)) return NULL;
    return fit->coding.of[latent->node.inputs[0]].layouts[0].width == 1 ? latent : NULL;
}

cof_status cof_hmm_prepare(const cof_fit *fit)
{
    const cof_latent *latent = cof_hmm_latent(fit);
    if (!latent) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    const long N = fit->rows, Q = fit->model->dimension_count;
    cof_folder folder = cof_prediction_folder(fit);
    cof_time_fit prior;
    cof_exemplars exemplars;
    double interval = 0;
    long *order = NULL, *place = COF_NEW(&scratch, long, N);
    COF_TRY(cof_time_open(&scratch, latent, &fit->coding, fit->archive, &prior));
    COF_TRY(cof_exemplars_load(&scratch, fit, &exemplars));
    COF_TRY(cof_training_order(&scratch, &prior, &order));
    COF_TRY(cof_usual_interval(&scratch, &prior, &interval));
    for (long i = 0; i < N; i++) place[order[i]] = i;
    cof_save_number(&folder, &INTERVAL, interval);
    folder.size[COF_BY_ITEM] = exemplars.count;
    double *velocity = cof_save_zeros(&folder, &VELOCITY);
    for (long a = 0; velocity && a < exemplars.count; a++) {
        const long n = exemplars.row[a];
        long before = order[cof_max(place[n] - 1, 0)], after = order[cof_min(place[n] + 1, N - 1)];
        if (prior.sequence[before] != prior.sequence[n]) before = n;
        if (prior.sequence[after] != prior.sequence[n]) after = n;
        const double span = prior.time[after] - prior.time[before];
        for (long q = latent->offset; span > 0 && q < latent->offset + latent->size; q++)
            velocity[a * Q + q] = (fit->mean[after * Q + q] - fit->mean[before * Q + q]) / span;
    }
    return cof_archive_status(fit->archive);
}

static double median(long count, const double *values, long *order)
{
    cof_sort_order(count, values, order);
    return values[order[count / 2]];
}

/* ahead and behind [A,Q]: the exemplars half a step on and back. Each dimension of the block is
 * scaled so that its variance is its relevance; the others are zero. */
static cof_status place_exemplars(const cof_fit *fit, const cof_exemplars *exemplars,
                                  double interval, double *ahead, double *behind)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_latent *latent = cof_hmm_latent(fit);
    cof_folder folder = cof_prediction_folder(fit);
    const long A = exemplars->count, Q = fit->model->dimension_count;
    const long V = cof_view_count(fit->model);
    const double *velocity = NULL, *shares = NULL, *x = exemplars->mean;
    folder.size[COF_BY_ITEM] = A;
    COF_TRY(cof_load(&folder, &VELOCITY, &velocity));
    COF_TRY(cof_fit_relevance(&scratch, fit, &shares));
    for (long q = latent->offset; q < latent->offset + latent->size; q++) {
        double sum = 0, squares = 0;
        for (long a = 0; a < A; a++) sum += x[a * Q + q];
        for (long a = 0; a < A; a++) squares += cof_square(x[a * Q + q] - sum / (double)A);
        const double relevance = cof_sum(V, shares + q * V);
        const double scale = squares > 0 ? sqrt(fmax(0, relevance) * (double)A / squares) : 0;
        for (long i = q; i < A * Q; i += Q) {
            ahead[i] = scale * (x[i] + 0.5 * interval * velocity[i]);
            behind[i] = scale * (x[i] - 0.5 * interval * velocity[i]);
        }
    }
    return COF_OK;
}

/* Keeps exemplar b among next [near], which are in order of gap [near], if it belongs there. */
static void offer(long near, int *next, double *gap, long b, double distance)
{
    long i = near - 1;
    if (!(distance < gap[i])) return;
    for (; i > 0 && gap[i - 1] > distance; i--) {
        gap[i] = gap[i - 1];
        next[i] = next[i - 1];
    }
    gap[i] = distance;
    next[i] = (int)b;
}

cof_status cof_hmm_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                        const bool *barred, cof_hmm *hmm)
{
    const long A = exemplars->count, Q = fit->model->dimension_count, near = cof_min(NEAR, A);
    const cof_folder folder = cof_prediction_folder(fit);
    *hmm = (cof_hmm){.A = A,
                     .near = near,
                     .next = COF_NEW(arena, int, A *near),
                     .gap = cof_doubles(arena, A * near),
                     .probability = cof_doubles(arena, A * near)};
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_load_number(&folder, &INTERVAL, &hmm->interval));
    COF_SCRATCH(scratch, fit->context);
    double *ahead = cof_doubles(&scratch, A * Q), *behind = cof_doubles(&scratch, A * Q);
    double *length = cof_doubles(&scratch, A);
    long *order = COF_NEW(&scratch, long, A);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(place_exemplars(fit, exemplars, hmm->interval, ahead, behind));

    cof_fill(A * near, 1e300, hmm->gap);
    for (long a = 0; a < A; a++) {
        double *gap = hmm->gap + a * near;
        for (long b = 0; b < A; b++)
            if (!barred || !barred[b])
                offer(near, hmm->next + a * near, gap, b,
                      cof_squared_distance(Q, ahead + a * Q, behind + b * Q));
        /* Where exemplars lie further apart than rows move, their spacing is the step. */
        length[a] = fmax(cof_squared_distance(Q, ahead + a * Q, behind + a * Q), gap[0]);
    }
    cof_scale(A * near, 1 / fmax(median(A, length, order), 1e-6), hmm->gap);
    return COF_OK;
}

void cof_hmm_tune(cof_hmm *hmm, double straying)
{
    for (long a = 0; a < hmm->A; a++) {
        const double *gap = hmm->gap + a * hmm->near;
        double *probability = hmm->probability + a * hmm->near;
        for (long i = 0; i < hmm->near; i++) probability[i] = -0.5 * (gap[i] - gap[0]) / straying;
        cof_softmax(hmm->near, probability);
    }
}

/* The chain has a node every interval; those next to a row are kept. A row between two nodes
 * informs both and is answered by both, in proportion to its nearness. */
typedef struct {
    long count;
    long *steps;    /* [count] from the node before */
    long *node;     /* [T] the last node that is not after each row */
    double *onward; /* [T] the row's share in the next node */
} grid;

static void lay_grid(double interval, long T, const double *time, grid *nodes)
{
    double last = 0; /* the position of the last node kept */
    nodes->count = 0;
    for (long t = 0; t < T; t++) {
        const double position = (time[t] - time[0]) / interval, whole = floor(position + 1e-6);
        nodes->onward[t] = position - whole > 1e-6 ? position - whole : 0;
        if (t == 0 || whole > last) {
            nodes->steps[nodes->count++] = (long)fmin(whole - last, MOST_STEPS + 1);
            last = whole;
        }
        nodes->node[t] = nodes->count - 1 - (whole < last);
        if (nodes->onward[t] == 0 || whole < last) continue;
        nodes->steps[nodes->count++] = 1;
        last = whole + 1;
    }
}

/* Rows closer than the interval repeat each other's errors, so a node takes their mean. */
static void gather_evidence(const grid *nodes, long T, long A, const double *log_weight,
                            double *mass, double *evidence)
{
    for (long t = 0; t < T; t++)
        for (long side = 0; side < 2; side++) {
            const double share = side ? nodes->onward[t] : 1 - nodes->onward[t];
            if (share == 0) continue;
            mass[nodes->node[t] + side] += share;
            cof_axpy(A, share, log_weight + t * A, evidence + (nodes->node[t] + side) * A);
        }
    for (long i = 0; i < nodes->count; i++) {
        cof_scale(A, 1 / fmax(mass[i], 1), evidence + i * A);
        cof_softmax(A, evidence + i * A);
    }
}

static void normalise(long A, double *p) { cof_scale(A, 1 / cof_sum(A, p), p); }

/* Carries a message [A] that sums to 1 over some steps, forwards or backwards. */
static void travel(const cof_hmm *hmm, long steps, bool forwards, double *message, double *from)
{
    const long A = hmm->A, near = hmm->near;
    const double floor = JUMP / (double)A;
    if (steps > MOST_STEPS) cof_fill(A, 1 / (double)A, message);
    for (long step = 0; steps <= MOST_STEPS && step < steps; step++) {
        cof_copy(A, message, from);
        cof_fill(A, floor, message);
        for (long a = 0; a < A; a++) {
            const int *next = hmm->next + a * near;
            const double *probability = hmm->probability + a * near;
            double sum = 0;
            for (long i = 0; !forwards && i < near; i++) sum += probability[i] * from[next[i]];
            message[a] += sum;
            for (long i = 0; forwards && from[a] > floor && i < near; i++)
                message[next[i]] += probability[i] * from[a];
        }
    }
}

static void multiply(long A, const double *factor, double *p)
{
    for (long a = 0; a < A; a++) p[a] *= factor[a];
    normalise(A, p);
}

cof_status cof_hmm_smooth(const cof_hmm *hmm, cof_context *context, long T, const double *time,
                          double *weight)
{
    COF_SCRATCH(scratch, context);
    const long A = hmm->A;
    grid nodes = {0, COF_NEW(&scratch, long, 2 * T), COF_NEW(&scratch, long, T),
                  cof_doubles(&scratch, T)};
    COF_TRY(cof_arena_status(&scratch));
    lay_grid(hmm->interval, T, time, &nodes);
    double *evidence = cof_doubles(&scratch, nodes.count * A);
    double *posterior = cof_doubles(&scratch, nodes.count * A);
    double *mass = cof_doubles(&scratch, nodes.count), *message = cof_doubles(&scratch, 2 * A);
    COF_TRY(cof_arena_status(&scratch));
    gather_evidence(&nodes, T, A, weight, mass, evidence);

    cof_fill(A, 1 / (double)A, message);
    for (long i = 0; i < nodes.count; i++) {
        travel(hmm, nodes.steps[i], true, message, message + A);
        multiply(A, evidence + i * A, message);
        cof_copy(A, message, posterior + i * A);
    }
    cof_fill(A, 1 / (double)A, message);
    for (long i = nodes.count - 1; i >= 0; i--) {
        multiply(A, message, posterior + i * A);
        multiply(A, evidence + i * A, message);
        travel(hmm, nodes.steps[i], false, message, message + A);
    }
    cof_fill(T * A, 0, weight);
    for (long t = 0; t < T; t++) {
        const double *before = posterior + nodes.node[t] * A;
        cof_axpy(A, 1 - nodes.onward[t], before, weight + t * A);
        if (nodes.onward[t] > 0) cof_axpy(A, nodes.onward[t], before + A, weight + t * A);
    }
    return COF_OK;
}

/* Acceleration. An extrapolation guesses where the sweeps are heading and sweeps from there. If the
 * bound then is lower than before, the state is restored and the sweep is a plain one. */
#include "runtime/train/variational/rows.h"

/* A dimension that is firmly off in a view can no longer rotate. So switches are left to the plain
 * updates until those gain little, or for this many sweeps. */
enum { PATIENT_SWEEPS = 20 };

/* A step over all rows is one sweep, which may gain little by chance. */
enum { CALM_SWEEPS = 3 };

/* The most by which one guess multiplies an alpha. A guess that loses is undone, so this sets only
 * the speed. */
static const double LARGEST_BOOST = 10;

/* The least gain that is worth three more sweeps: a millionth of a nat for each observed cell, and
 * down to a tenth of that for small data, whose sweeps are cheap. */
double cof_vb_tolerance(double cells) { return cells * fmin(fmax(1e-9 * sqrt(cells), 1e-7), 1e-6); }

static void carry_weights(cof_vb_term *v, double momentum)
{
    const long slabs = v->prior == COF_LOADINGS_SPARSE ? v->K * v->D : 0;
    const cof_vb_weights *w = &v->w;
    for (long i = 0; i < slabs; i++) {
        if (w->inclusion[i] > 0.5) w->slab_mean[i] += momentum * (w->mean[i] - v->last_mean[i]);
        v->last_mean[i] = w->mean[i];
    }
#pragma omp simd
    for (long i = slabs; i < v->size * v->D; i++) {
        const double velocity = w->mean[i] - v->last_mean[i];
        v->last_mean[i] = w->mean[i];
        w->mean[i] += momentum * velocity;
    }
}

/* Full noise moves as Lambda <- G Lambda G', which stays positive definite. */
static void carry_full_noise(cof_vb_term *v, double momentum)
{
    const long D = v->D;
    double *G = v->large[0], *half = v->large[1];
    cof_copy(D * D, v->last_tau, half);
    cof_copy(D * D, v->lambda, v->last_tau);
    if (momentum == 0 || !cof_invert_spd(D, half, NULL)) return;
    cof_gemm(COF_N, COF_N, D, D, D, 0.5 * momentum, v->lambda, half, 0, G);
    cof_add_diagonal(D, 1 - 0.5 * momentum, G);
    cof_gemm(COF_N, COF_N, D, D, D, 1, G, v->lambda, 0, half);
    cof_gemm(COF_N, COF_T, D, D, D, 1, half, G, 0, v->lambda);
    for (long d = 0; d < D && v->prior != COF_LOADINGS_ARD; d++) v->tau[d] = v->lambda[d * D + d];
}

static void carry_precisions(long n, double *precision, double *last, double momentum)
{
    for (long i = 0; i < n; i++) {
        const double now = precision[i], before = last[i];
        last[i] = now;
        precision[i] *=
            (now + momentum * fmax(now - before, 0)) / (now + momentum * fmax(before - now, 0));
    }
}

static void carry_noise(cof_vb_term *v, double momentum)
{
    carry_precisions(v->D, v->tau, v->last_tau, momentum);
    carry_precisions(v->groups * v->D, v->ratio, v->last_ratio, momentum);
}

static void carry_term(cof_vb_term *v, double momentum, double largest_boost)
{
    carry_weights(v, momentum);
    if (v->normal) (v->full_noise ? carry_full_noise : carry_noise)(v, momentum);
    for (long k = 0; k < v->K && largest_boost > 1; k++) {
        if (v->prior == COF_LOADINGS_ARD)
            v->alpha[k] *= fmax(fmin(v->boost[k], largest_boost), 1 / largest_boost);
        else if (v->prior == COF_LOADINGS_SPARSE && v->boost[k] > 1)
            cof_vb_sparse_switch_off(v, k);
    }
    if (v->prior == COF_LOADINGS_SPARSE) cof_vb_sparse_moments(v);
}

static void carry(cof_variational *q, double momentum, double largest_boost)
{
    for (cof_vb_term *v = q->terms; v < q->end; v++) carry_term(v, momentum, largest_boost);
    carry_precisions(q->groups * q->Q, q->group_precision, q->last_group_precision, momentum);
}

/* Moves the latents' mean into the intercepts, which the updates do very slowly. It is a guess
 * because the intercepts cannot take over the uncertainty of the weights. */
static void centre(cof_variational *q)
{
    const long E = q->E;
    double *map = q->small[0];
    cof_identity(E, map);
    for (long k = 0; k < q->Q; k++) map[k * E + E - 1] = -q->moments[k * E + E - 1] / q->N;
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        for (long k = 0; k < v->latents; k++) {
            const double mean = -map[v->at[k] * E + E - 1];
            cof_axpy(v->D, mean, v->w.mean + k * v->D, v->w.mean + v->K * v->D);
            cof_axpy(v->D, mean, v->last_mean + k * v->D, v->last_mean + v->K * v->D);
        }
    cof_vb_move_kept_rows(q, map, 0);
}

/* It is worth trying while it promises a good share of what sweeps gain. */
static bool wants_centring(const cof_variational *q)
{
    const double *sums = q->moments + (q->E - 1) * q->E;
    return q->centring && 0.5 * cof_dot(q->Q, sums, sums) / q->N > fmax(q->gain, 1e-3);
}

static cof_status extrapolate(cof_variational *q)
{
    const double bound = q->bound, streak = (double)q->streak;
    if (q->streak > 0) {
        q->switching |= q->settled > PATIENT_SWEEPS || q->gain < 2 * cof_vb_tolerance(q->cells);
        const bool centring = wants_centring(q);
        const double boost = q->switching ? fmin(1 + streak, LARGEST_BOOST) : 1;
        cof_vb_copy_state(q, false);
        carry(q, streak / (streak + 3), boost);
        if (centring) centre(q);
        const cof_status status = cof_vb_sweep(q);
        if (status != COF_OK && status != COF_NUMERIC) return status;
        if (status == COF_OK && q->bound >= bound) {
            q->streak++, q->settled++;
            return COF_OK;
        }
        cof_vb_copy_state(q, true);
        q->bound = bound;
        q->gain = 0;
        if (centring && q->streak == 1) q->centring = false;
    }
    carry(q, 0, 1);
    q->streak = 1, q->settled++;
    return cof_vb_sweep(q);
}

/* Sweeps within the span cost little beside the pass that widens it: about this many as much. */
static long sweeps_for_a_pass(const cof_variational *q)
{
    const double rows = q->krylov.gram ? 0.5 * (double)q->width : q->N;
    return (long)fmin(fmax(rows / (double)(2 * q->krylov.capacity), 3), 50);
}

cof_status cof_vb_step(cof_variational *q)
{
    const double before = q->bound,
                 least = cof_vb_tolerance(q->cells) / (q->condensed ? 1 : CALM_SWEEPS);
    const bool was_switching = q->switching;
    if (q->condensed) COF_TRY(cof_vb_widen_krylov(q));
    COF_TRY(extrapolate(q));
    for (long i = 1; q->condensed && i < sweeps_for_a_pass(q); i++) {
        if (q->switching && q->gain < 0.01 * least) break;
        COF_TRY(extrapolate(q));
    }
    q->calm = was_switching && q->bound - before < least ? q->calm + 1 : 0;
    if (!cof_vb_converged(q)) return COF_OK;
    for (cof_vb_term *v = q->terms; v < q->end; v++) COF_TRY(cof_vb_try_folding(q, v));
    if (!cof_vb_converged(q)) return COF_OK;
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        if (cof_vb_release_pool(v)) q->calm = 0;
    return COF_OK;
}

bool cof_vb_converged(const cof_variational *q)
{
    return q->calm >= (q->condensed ? 1 : CALM_SWEEPS);
}

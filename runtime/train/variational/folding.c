/* With many rows, spare factors can stand in for part of each column's own noise, and leave too
 * slowly for sweeps to tell. Folding gives their variance to the noise, and lets them regrow. */
#include "runtime/train/variational/state.h"

/* Fits of 4,096 rows shed such factors unaided, and one of 100,000 kept nine. */
enum { FOLDING_ROWS = 4000, FOLDING_SWEEPS = 25 };
static const double FOLDED = 0.05; /* what is left of a loading, from which a true factor regrows */

static bool has_own_noises(const cof_vb_term *v)
{
    return v->normal && !v->full_noise && v->prior == COF_LOADINGS_ARD &&
           v->node.spec->noise != COF_NOISE_ISOTROPIC;
}

/* What argument k adds to a row, in units of the noise. */
static double strength(const cof_vb_term *v, long k)
{
    double sum = 0;
    for (long d = 0; d < v->D; d++) sum += v->tau[d] * cof_square(v->w.mean[k * v->D + d]);
    return sum;
}

/* Gives the factors' variance to the noise, if they are many beside the columns. */
static bool fold(cof_vb_term *v)
{
    long used = 0;
    for (long k = 0; k < v->latents; k++) used += strength(v, k) * v->rows > 1;
    if (4 * used < v->D) return false;
    for (long k = 0; k < v->latents; k++) {
        double *w = v->w.mean + k * v->D;
        for (long d = 0; d < v->D; d++) v->tau[d] /= 1 + v->tau[d] * w[d] * w[d];
        cof_scale(v->D, FOLDED, w);
    }
    return true;
}

cof_status cof_vb_try_folding(cof_variational *q, cof_vb_term *v)
{
    const double bound = q->bound, gain = q->gain;
    if (!has_own_noises(v) || v->rows < FOLDING_ROWS) return COF_OK;
    cof_vb_copy_state(q, false);
    if (!fold(v)) return COF_OK;
    cof_status status = cof_vb_sweep(q);
    for (long i = 1; i < FOLDING_SWEEPS && status == COF_OK; i++) {
        if (q->bound > bound + 1 || (i > 6 && q->bound + FOLDING_SWEEPS * q->gain < bound)) break;
        status = cof_vb_sweep(q);
    }
    if (status == COF_OK && q->bound > bound + 1) {
        q->calm = q->streak = 0;
        return COF_OK;
    }
    cof_vb_copy_state(q, true);
    q->bound = bound, q->gain = gain;
    return status == COF_NUMERIC ? COF_OK : status;
}

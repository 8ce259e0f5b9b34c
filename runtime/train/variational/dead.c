/* The dimensions of `latent x[auto]` that no node uses. */
#include "runtime/train/variational/state.h"

/* A dimension is dead if all it adds to the cells, in units of their noise, has a smaller square.
 * One that a prior keeps has more than 1, and the others fall geometrically. */
static const double DEAD_SQUARE = 1e-3;

static double square_in(const cof_vb_term *v, long k)
{
    double square = 0;
    for (long d = 0; v->latents > 0 && d < v->D; d++)
        square += v->count[d] * (v->full_noise ? v->lambda[d * v->D + d] : v->tau[d]) *
                  cof_square(v->w.mean[k * v->D + d]);
    return square;
}

bool cof_vb_is_dead(const cof_variational *q, long k)
{
    if (q->model->most_dimensions == 0) return false;
    double square = 0;
    for (const cof_vb_term *v = q->terms; v < q->end; v++) square += square_in(v, k);
    return square < DEAD_SQUARE;
}

/* All that a dead dimension costs is the KL of its loadings' precision, in each node. */
double cof_vb_live_bound(const cof_variational *q, double bound)
{
    for (long k = 0; k < q->Q; k++) {
        if (!cof_vb_is_dead(q, k)) continue;
        for (cof_vb_term *v = q->terms; v < q->end; v++)
            if (v->latents > 0) bound += cof_vb_alpha_cost(v, k);
    }
    return bound;
}

double cof_vb_used_bound(const cof_variational *q)
{
    double bound = q->bound;
    for (const cof_vb_term *v = q->terms; v < q->end; v++)
        for (long k = 0; k < v->latents; k++)
            if (square_in(v, k) < DEAD_SQUARE) bound += cof_vb_alpha_cost(v, k);
    return bound;
}

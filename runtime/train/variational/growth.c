/* `latent x[auto]`: a fit in which no dimension stays off begins again with twice as many. */
#include "runtime/model/resize.h"
#include "runtime/train/variational/state.h"

/* Dimensions that are not needed have mostly gone by this many sweeps; growing too soon costs only
 * time. */
enum { PROBATION_SWEEPS = 80 };

/* A dimension is dead if all it adds to the cells, in units of their noise, has a smaller square.
 * One that a prior keeps has more than 1, and the others fall geometrically. */
static const double DEAD_SQUARE = 1e-3;

bool cof_vb_is_dead(const cof_variational *q, long k)
{
    if (q->model->most_dimensions == 0) return false;
    double square = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++)
        for (long d = 0; v->latents > 0 && d < v->D; d++)
            square += v->count[d] * (v->full_noise ? v->lambda[d * v->D + d] : v->tau[d]) *
                      cof_square(v->w.mean[k * v->D + d]);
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

static bool is_crowded(const cof_variational *q)
{
    if (q->Q >= q->model->most_dimensions) return false;
    if (q->settled < PROBATION_SWEEPS && !cof_vb_converged(q)) return false;
    for (long k = 0; k < q->Q; k++)
        if (cof_vb_is_dead(q, k)) return false;
    return true;
}

/* Sets `larger`, to q itself if that would not fit in memory. */
static cof_status make_larger(cof_arena *arena, cof_variational *q)
{
    if (q->larger) return COF_OK;
    const cof_model *model = NULL;
    COF_TRY(
        cof_model_resize(arena, q->model, cof_min(2 * q->Q, q->model->most_dimensions), &model));
    if (cof_vb_create(arena, model, q->data, q->capacity, &q->larger) != COF_OK) q->larger = q;
    return cof_arena_status(arena);
}

cof_status cof_vb_grow(cof_arena *arena, cof_variational *q, cof_variational **next)
{
    *next = q;
    if (!is_crowded(q)) return COF_OK;
    COF_TRY(make_larger(arena, q));
    *next = q->larger;
    return COF_OK;
}

void cof_vb_keep_size(cof_arena *arena, cof_variational **q, const cof_checkpoint *checkpoint)
{
    long Q = (*q)->Q;
    if ((*q)->model->most_dimensions == 0) return;
    cof_keep_count(checkpoint, "dimensions", (*q)->model->most_dimensions, &Q);
    while (*checkpoint->status == COF_OK && (*q)->Q < Q) {
        *checkpoint->status = make_larger(arena, *q);
        if ((*q)->larger == *q) *checkpoint->status = COF_FAULT; /* the message is about memory */
        if (*checkpoint->status == COF_OK) *q = (*q)->larger;
    }
}

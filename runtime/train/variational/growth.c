/* A fit from its start on. Under `latent x[auto]` it gains dimensions while none is dead, and sheds
 * those that die. */
#include "runtime/train/variational/state.h"

/* Dimensions that are not needed have mostly gone by this many sweeps; growing too soon costs only
 * time. */
enum { PROBATION_SWEEPS = 40 };

/* Sweeps before a sparse prior takes over. On simulations 6, 10 and 30 ended at one bound. */
enum { DENSE_STEPS = 10 };

/* A sweep costs Q^2 to Q^3, and a change of size about three sweeps. */
static const double GROWTH = 1.5, WORTH_SHEDDING = 0.85;

static void free_memory(void *memory)
{
    for (int i = 0; i < 2; i++) cof_arena_free((cof_arena *)memory + i);
}

cof_status cof_vb_fit_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                             long capacity, cof_vb_fit *fit)
{
    *fit = (cof_vb_fit){.memory = cof_allocate_owner(arena, 2 * sizeof(cof_arena), free_memory),
                        .most = model->most_dimensions};
    COF_TRY(cof_arena_status(arena));
    fit->memory[0] = fit->memory[1] = (cof_arena){.context = arena->context};
    COF_TRY(cof_vb_create(arena, model, data, capacity, &fit->first));
    fit->q = fit->first;
    return COF_OK;
}

/* A posterior of Q dimensions to follow q; or NULL, with a message, if there is no memory. */
static cof_variational *make_next(cof_vb_fit *fit, long Q)
{
    cof_variational *next = NULL;
    cof_arena_free(&fit->memory[1]);
    return cof_vb_create_like(&fit->memory[1], fit->first, Q, &next) == COF_OK ? next : NULL;
}

static void adopt(cof_vb_fit *fit, cof_variational *next)
{
    const cof_arena old = fit->memory[0];
    next->sweeps += fit->q->sweeps;
    fit->q = next;
    fit->memory[0] = fit->memory[1];
    fit->memory[1] = old;
    cof_arena_free(&fit->memory[1]);
}

static long live_count(const cof_variational *q)
{
    long count = 0;
    for (long k = 0; k < q->Q; k++) count += !cof_vb_is_dead(q, k);
    return count;
}

/* Gives `next` the live dimensions of q, and sweeps. */
static cof_status pass_on(const cof_variational *q, bool seeded, cof_variational *next)
{
    COF_SCRATCH(scratch, q->context);
    long *kept = COF_NEW(&scratch, long, q->Q), count = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k < q->Q; k++)
        if (!cof_vb_is_dead(q, k)) kept[count++] = k;
    COF_TRY(cof_vb_transfer(q, count, kept, seeded, next));
    return cof_vb_begin_sweeps(next);
}

/* Goes on with the live dimensions and a dead one, which shows that there are enough. */
static cof_status keep_live(cof_vb_fit *fit)
{
    const cof_variational *q = fit->q;
    cof_variational *next = make_next(fit, live_count(q) + 1);
    if (!next) {
        fit->most = q->Q;
        return COF_OK;
    }
    next->gain = q->gain;
    COF_TRY(pass_on(q, false, next));
    next->settled = q->settled, next->centring = q->centring, next->switching = q->switching;
    adopt(fit, next);
    return COF_OK;
}

static cof_status shed(cof_vb_fit *fit)
{
    const bool pays = (double)(live_count(fit->q) + 1) <= WORTH_SHEDDING * (double)fit->q->Q;
    return pays ? keep_live(fit) : COF_OK;
}

static bool wants_sparse(const cof_variational *q)
{
    for (const cof_vb_term *v = q->terms; v < q->end; v++)
        if (v->node.spec->loading_prior == COF_LOADINGS_SPARSE) return true;
    return false;
}

static bool is_dense_stage(const cof_variational *q)
{
    return q->settled < DENSE_STEPS && !cof_vb_converged(q);
}

cof_status cof_vb_fit_start(cof_vb_fit *fit, long start, const cof_random *random)
{
    fit->q = fit->first;
    fit->start = start;
    fit->random = *random;
    COF_TRY(cof_vb_seed(fit->q, fit->start, &fit->random, NULL));
    COF_TRY(cof_vb_begin_sweeps(fit->q));
    if (!wants_sparse(fit->q)) return COF_OK;
    while (is_dense_stage(fit->q)) {
        COF_TRY(cof_vb_step(fit->q));
        COF_TRY(shed(fit));
    }
    return cof_vb_make_sparse(fit->q);
}

static bool is_full(const cof_vb_fit *fit)
{
    return fit->q->Q < fit->most && live_count(fit->q) == fit->q->Q;
}

static bool is_on_probation(const cof_variational *q)
{
    return q->settled < PROBATION_SWEEPS && !cof_vb_converged(q);
}

/* A sparse fit cannot rotate to make room for new dimensions, so it begins again. Any other keeps
 * what it has, beside the last components of a new start. */
static cof_status try_larger(cof_vb_fit *fit, cof_variational *next)
{
    if (wants_sparse(next)) {
        COF_TRY(cof_vb_seed(next, fit->start, &fit->random, NULL));
        COF_TRY(cof_vb_begin_sweeps(next));
        while (is_dense_stage(next)) COF_TRY(cof_vb_step(next));
        COF_TRY(cof_vb_make_sparse(next));
    } else {
        COF_TRY(cof_vb_seed(next, 0, &fit->random, fit->q));
        COF_TRY(pass_on(fit->q, true, next));
    }
    while (is_on_probation(next)) COF_TRY(cof_vb_step(next));
    return COF_OK;
}

/* No update takes back the cost of a dimension's prior, so real data keep many dimensions that do
 * not repay it. A larger fit is therefore kept only if its bound is higher. */
static cof_status grow(cof_vb_fit *fit)
{
    const long Q = (long)ceil((wants_sparse(fit->q) ? 2 : GROWTH) * (double)fit->q->Q);
    cof_variational *next = make_next(fit, cof_min(Q, fit->most));
    if (!next) {
        fit->most = fit->q->Q;
        return COF_OK;
    }
    COF_TRY(try_larger(fit, next));
    if (cof_vb_used_bound(next) > cof_vb_used_bound(fit->q)) {
        adopt(fit, next);
        return COF_OK;
    }
    fit->q->sweeps += next->sweeps;
    return keep_live(fit);
}

cof_status cof_vb_fit_step(cof_vb_fit *fit)
{
    if (is_full(fit) && !is_on_probation(fit->q)) return grow(fit);
    COF_TRY(shed(fit));
    return cof_vb_step(fit->q);
}

bool cof_vb_fit_converged(const cof_vb_fit *fit)
{
    return cof_vb_converged(fit->q) && !is_full(fit);
}

void cof_vb_fit_keep(cof_vb_fit *fit, const cof_checkpoint *checkpoint)
{
    const long most = fit->first->model->most_dimensions;
    long Q = fit->q->Q;
    if (most == 0) return;
    cof_keep_count(checkpoint, "dimensions", most, &Q);
    cof_keep_count(checkpoint, "start", COF_NO_LIMIT, &fit->start);
    cof_keep_random(checkpoint, "random", &fit->random);
    if (*checkpoint->status != COF_OK || Q == fit->q->Q) return;
    cof_variational *next = make_next(fit, cof_max(Q, 1));
    if (next)
        adopt(fit, next);
    else
        *checkpoint->status = COF_FAULT;
}

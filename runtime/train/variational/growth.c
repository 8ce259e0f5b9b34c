/* A fit from its start on. Under `latent x[auto]` it gains dimensions while none is dead, and sheds
 * those that die. */
#include "runtime/train/variational/state.h"

/* Dimensions that are not needed have mostly gone by this many sweeps; growing too soon costs only
 * time. */
enum { PROBATION_SWEEPS = 40 };

enum { DENSE_STEPS = 30 }; /* before a sparse prior takes over; switches begin at 20 */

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

/* Keeps one dead dimension, which shows that there are enough. */
static cof_status shed(cof_vb_fit *fit)
{
    const cof_variational *q = fit->q;
    COF_SCRATCH(scratch, q->context);
    long *kept = COF_NEW(&scratch, long, q->Q), count = 0, dead = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k < q->Q; k++)
        if (!cof_vb_is_dead(q, k) || dead++ == 0) kept[count++] = k;
    if (count == q->Q || (double)count > WORTH_SHEDDING * (double)q->Q) return COF_OK;
    cof_variational *next = make_next(fit, count);
    if (!next) return COF_OK;
    COF_TRY(cof_vb_transfer(q, count, kept, next));
    next->gain = q->gain;
    COF_TRY(cof_vb_begin_sweeps(next));
    next->settled = q->settled, next->centring = q->centring, next->switching = q->switching;
    adopt(fit, next);
    return COF_OK;
}

static bool wants_sparse(const cof_variational *q)
{
    for (const cof_vb_term *v = q->terms; v < q->end; v++)
        if (v->node.spec->loading_prior == COF_LOADINGS_SPARSE) return true;
    return false;
}

static cof_status start_afresh(cof_vb_fit *fit)
{
    COF_TRY(cof_vb_seed(fit->q, fit->start, &fit->random, NULL));
    COF_TRY(cof_vb_begin_sweeps(fit->q));
    if (!wants_sparse(fit->q)) return COF_OK;
    while (fit->q->settled < DENSE_STEPS && !cof_vb_converged(fit->q)) {
        COF_TRY(cof_vb_step(fit->q));
        COF_TRY(shed(fit));
    }
    return cof_vb_make_sparse(fit->q);
}

cof_status cof_vb_fit_start(cof_vb_fit *fit, long start, const cof_random *random)
{
    fit->q = fit->first;
    fit->start = start;
    fit->random = *random;
    return start_afresh(fit);
}

static bool is_full(const cof_vb_fit *fit)
{
    for (long k = 0; k < fit->q->Q; k++)
        if (cof_vb_is_dead(fit->q, k)) return false;
    return fit->q->Q < fit->most;
}

/* A sparse fit cannot rotate to make room for new dimensions, so it begins again, with twice as
 * many. Any other keeps what it has, beside the last components of a new start. */
static cof_status grow(cof_vb_fit *fit)
{
    const cof_variational *q = fit->q;
    const long sweeps = q->sweeps, Q = (long)ceil((wants_sparse(q) ? 2 : GROWTH) * (double)q->Q);
    cof_variational *next = make_next(fit, cof_min(Q, fit->most));
    if (!next) {
        fit->most = q->Q;
        return COF_OK;
    }
    if (wants_sparse(q)) {
        adopt(fit, next);
        COF_TRY(start_afresh(fit));
        fit->q->sweeps += sweeps;
        return COF_OK;
    }
    COF_SCRATCH(scratch, q->context);
    long *kept = COF_NEW(&scratch, long, q->Q);
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k < q->Q; k++) kept[k] = k;
    COF_TRY(cof_vb_seed(next, 0, &fit->random, q));
    COF_TRY(cof_vb_transfer(q, q->Q, kept, next));
    COF_TRY(cof_vb_begin_sweeps(next));
    adopt(fit, next);
    return COF_OK;
}

cof_status cof_vb_fit_step(cof_vb_fit *fit)
{
    COF_TRY(cof_vb_step(fit->q));
    const bool converged = cof_vb_converged(fit->q);
    if (is_full(fit) && (converged || fit->q->settled >= PROBATION_SWEEPS)) return grow(fit);
    return converged ? COF_OK : shed(fit);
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

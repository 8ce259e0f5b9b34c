#include "runtime/train/gradient/runner.h"

#include "runtime/base/vector.h"

static bool has_uncertain_argument(const cof_part *part)
{
    for (long k = 0; k < part->statement->dimension_count; k++) {
        const cof_latent *latent = part->model->latents;
        while (part->statement->dimensions[k] >= latent->offset + latent->size) latent++;
        if (!latent->is_point) return true;
    }
    return false;
}

static cof_status part_of_prior(const cof_setup *setup, cof_summand *summand)
{
    const cof_latent *latent = setup->latent;
    long *dimensions = COF_NEW(setup->arena, long, latent->size);
    COF_TRY(cof_arena_status(setup->arena));
    for (long k = 0; k < latent->size; k++) dimensions[k] = latent->offset + k;
    summand->arguments = (cof_statement){.dimension_count = latent->size, .dimensions = dimensions};
    summand->part =
        (cof_part){.model = setup->model, .statement = &summand->arguments, .K = latent->size};
    return COF_OK;
}

cof_status cof_summand_create(cof_setup setup, const cof_term_kind *kind, cof_summand *summand)
{
    *summand = (cof_summand){.is_prior = !setup.part};
    if (!kind || (setup.part && setup.part->D == 0)) return COF_OK;
    if (setup.part) {
        summand->part = *setup.part;
        setup.part = &summand->part;
    } else {
        COF_TRY(part_of_prior(&setup, summand));
    }
    summand->uncertain = setup.uncertain = has_uncertain_argument(&summand->part);
    COF_TRY(kind->create(&setup, &summand->term));

    const cof_term *term = summand->term;
    if (term->block == 0 && setup.part && setup.arena->context->ranks)
        return COF_FAIL(setup.arena->context,
                        "view '%s' couples every pair of rows, so it cannot be spread over ranks; "
                        "fit it in one process, or give a gp map a number of inducing points",
                        setup.part->view);
    const long rows = setup.batch > 0 ? setup.batch : setup.data->rows;
    const long threads = term->block > 0 ? cof_thread_count() : 1;
    summand->kind = term->kind ? term->kind : kind;
    summand->block = term->block > 0 ? term->block : rows;
    summand->statistics = cof_doubles(setup.arena, term->statistics);
    summand->sums = cof_doubles(setup.arena, term->sums);
    summand->scratch = cof_doubles(setup.arena, threads * 4 * summand->block * summand->part.K);
    COF_TRY(cof_reducer_init(&summand->forward, setup.arena, term->statistics));
    return cof_reducer_init(&summand->backward, setup.arena, term->sums);
}

/* Fills mean and variance [count,K], which the rows then point to. */
static cof_rows gather(const cof_summand *summand, const cof_moments *moments, long first,
                       long count, double *mean, double *variance)
{
    const cof_part *part = &summand->part;
    const long at = first * moments->Q;
    cof_rows rows = {.first = first, .count = count, .draw = moments->draw, .mean = mean};
    cof_part_arguments(part, moments->data, first, count, moments->mean + at, mean);
    if (summand->uncertain) {
        cof_part_arguments(part, NULL, first, count, moments->variance + at, variance);
        rows.variance = variance;
        rows.tied = moments->tied;
    }
    if (!summand->is_prior) rows.y = cof_part_block(part, moments->data)->values + first * part->D;
    return rows;
}

cof_status cof_summand_rows(const cof_summand *summand, cof_arena *arena,
                            const cof_moments *moments, cof_rows *rows)
{
    const long N = moments->data->rows, K = summand->part.K;
    double *mean = cof_doubles(arena, N * K);
    double *variance = summand->uncertain ? cof_doubles(arena, N * K) : NULL;
    COF_TRY(cof_arena_status(arena));
    *rows = gather(summand, moments, 0, N, mean, variance);
    return COF_OK;
}

typedef struct {
    const cof_summand *summand;
    const cof_moments *moments;
    double weight;
} call;

static double *scratch_of(const cof_summand *summand, int thread, int which)
{
    return summand->scratch + (4L * thread + which) * summand->block * summand->part.K;
}

static cof_rows block_of(const call *own, int thread, long first, long count)
{
    cof_rows rows =
        gather(own->summand, own->moments, first, count, scratch_of(own->summand, thread, 0),
               scratch_of(own->summand, thread, 1));
    rows.thread = thread;
    return rows;
}

static void accumulate(void *closure, int thread, long first, long count, double *statistics)
{
    const call *own = closure;
    const cof_rows rows = block_of(own, thread, first, count);
    own->summand->kind->accumulate(own->summand->term, &rows, statistics);
}

static void backprop(void *closure, int thread, long first, long count, double *sums)
{
    const call *own = closure;
    const cof_summand *summand = own->summand;
    const long size = count * summand->part.K, at = first * own->moments->Q;
    cof_rows rows = block_of(own, thread, first, count);
    rows.d_mean = scratch_of(summand, thread, 2);
    cof_fill(size, 0, rows.d_mean);
    if (rows.variance) {
        rows.d_variance = scratch_of(summand, thread, 3);
        cof_fill(size, 0, rows.d_variance);
    }
    summand->kind->backprop(summand->term, &rows, sums);
    cof_scale(size, own->weight, rows.d_mean);
    cof_part_scatter(&summand->part, count, rows.d_mean, own->moments->d_mean + at);
    if (!rows.d_variance) return;
    cof_scale(size, own->weight, rows.d_variance);
    cof_part_scatter(&summand->part, count, rows.d_variance, own->moments->d_variance + at);
}

static cof_status prepare(cof_summand *summand)
{
    return summand->kind->prepare ? summand->kind->prepare(summand->term) : COF_OK;
}

static cof_status finish(cof_summand *summand)
{
    return summand->kind->finish(summand->term, summand->statistics, &summand->value);
}

/* Factorisations of a few hundred unknowns gain nothing from threads, but terms can share them. */
static cof_status each_term(long count, cof_summand *const *summands,
                            cof_status (*step)(cof_summand *))
{
    long beside = 0;
    int status = COF_OK;
    for (long i = 0; i < count; i++) {
        if (summands[i]->term->self_contained)
            beside++;
        else
            COF_TRY(step(summands[i]));
    }
#pragma omp parallel for schedule(dynamic) reduction(max : status) if (beside > 0)
    for (long i = 0; i < count; i++)
        if (summands[i]->term->self_contained) status = (int)cof_max(status, step(summands[i]));
    return (cof_status)status;
}

cof_status cof_summands_run(long count, cof_summand *const *summands, const cof_moments *moments,
                            double weight, bool differentiate)
{
    const long N = moments->data->rows;
    COF_TRY(each_term(count, summands, prepare));
    for (long i = 0; i < count; i++) {
        cof_summand *s = summands[i];
        cof_reduce(&s->forward, N, s->term->block, accumulate, &(call){s, moments, weight},
                   s->statistics);
        if (weight != 1) cof_scale(s->term->statistics, weight, s->statistics);
    }
    COF_TRY(each_term(count, summands, finish));
    for (long i = 0; differentiate && i < count; i++) {
        cof_summand *s = summands[i];
        cof_reduce(&s->backward, N, s->term->block, backprop, &(call){s, moments, weight}, s->sums);
        if (weight != 1) cof_scale(s->term->sums, weight, s->sums);
        if (s->kind->collect) s->kind->collect(s->term, s->sums);
    }
    return COF_OK;
}

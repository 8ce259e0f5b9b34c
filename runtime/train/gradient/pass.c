#include "runtime/train/gradient/pass.h"

#include "runtime/base/vector.h"
#include "runtime/terms/latent/latent.h"
#include "runtime/train/gradient/unmix.h"

cof_status cof_moments_new(cof_arena *arena, const cof_data *data, long rows, long Q,
                           bool differentiate, cof_moments *moments)
{
    *moments = (cof_moments){.data = data,
                             .Q = Q,
                             .mean = cof_doubles(arena, rows * Q),
                             .variance = cof_doubles(arena, rows * Q),
                             .d_mean = differentiate ? cof_doubles(arena, rows * Q) : NULL,
                             .d_variance = differentiate ? cof_doubles(arena, rows * Q) : NULL};
    return cof_arena_status(arena);
}

cof_status cof_pass_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                           long batch, cof_pass *pass)
{
    const long L = model->latent_count, count = 2 * L + model->statement_count;
    *pass = (cof_pass){.context = arena->context,
                       .model = model,
                       .data = data,
                       .batch = batch,
                       .parameters.arena = arena,
                       .posteriors = COF_NEW(arena, void *, L),
                       .summand_count = count,
                       .summands = COF_NEW(arena, cof_summand, count),
                       .added = COF_NEW(arena, cof_summand *, count)};
    COF_TRY(cof_moments_new(arena, data, batch > 0 ? batch : data->rows, model->dimension_count,
                            true, &pass->moments));
    cof_setup setup = {arena, &pass->parameters, model, data, .batch = batch};
    for (long i = 0; i < L; i++) {
        setup.latent = &model->latents[i];
        COF_TRY(setup.latent->posterior->create(&setup, &pass->posteriors[i]));
    }
    pass->last_of_posteriors = pass->parameters.last;
    for (long i = 0; i < L; i++) {
        const cof_latent *latent = setup.latent = &model->latents[i];
        const bool is_pinned = latent->is_point && latent->term && data->total_rows > 1;
        COF_TRY(cof_summand_create(setup, latent->term, &pass->summands[i]));
        COF_TRY(
            cof_summand_create(setup, is_pinned ? &cof_scale_pin : NULL, &pass->summands[L + i]));
    }
    setup.latent = NULL;
    for (long s = 0; s < model->statement_count; s++) {
        const cof_part part = cof_part_of(model, data->coding, s);
        setup.part = &part;
        COF_TRY(cof_summand_create(setup, model->statements[s].term, &pass->summands[2 * L + s]));
    }
    return COF_OK;
}

cof_status cof_pass_posterior(cof_pass *pass, long latent)
{
    double value = 0;
    COF_TRY(pass->model->latents[latent].posterior->forward(pass->posteriors[latent],
                                                            &pass->moments, &value));
    cof_sum_ranks(pass->context, 1, &value);
    pass->value += pass->weight * value;
    return COF_OK;
}

static void add_summand(cof_pass *pass, long summand)
{
    if (pass->summands[summand].kind) pass->added[pass->added_count++] = &pass->summands[summand];
}

void cof_pass_prior(cof_pass *pass, long latent)
{
    add_summand(pass, latent);
    add_summand(pass, pass->model->latent_count + latent);
}

void cof_pass_view(cof_pass *pass, long statement)
{
    add_summand(pass, 2 * pass->model->latent_count + statement);
}

cof_status cof_pass_sum(cof_pass *pass)
{
    const long L = pass->model->latent_count;
    COF_TRY(cof_summands_run(pass->added_count, pass->added, &pass->moments, pass->weight,
                             pass->differentiate));
    for (long i = 0; i < pass->added_count; i++) pass->value += pass->added[i]->value;
    for (long i = L; i < 2 * L; i++) pass->pinned += pass->summands[i].value;
    return COF_OK;
}

static void clear_gradients(cof_pass *pass)
{
    const cof_moments *moments = &pass->moments;
    const long count = moments->data->rows;
    cof_fill(count * moments->Q, 0, moments->d_mean);
    cof_fill(count * moments->Q, 0, moments->d_variance);
    for (cof_parameter *p = pass->parameters.first; p; p = p->next) {
        if (!p->spec.per_row || !moments->index) {
            cof_fill(p->spec.count, 0, p->gradient);
            continue;
        }
        const long width = p->spec.count / pass->data->rows;
        for (long n = 0; n < count; n++)
            cof_fill(width, 0, p->gradient + moments->index[n] * width);
    }
}

static void begin(cof_pass *pass, const cof_data *rows, const long *index, uint64_t draw)
{
    double count = (double)rows->rows;
    cof_sum_ranks(pass->context, 1, &count);
    pass->moments.data = rows;
    pass->moments.index = index;
    pass->moments.draw = draw;
    pass->weight = (double)pass->data->total_rows / count;
    pass->value = pass->pinned = 0;
    pass->added_count = 0;
}

cof_status cof_pass_run(cof_pass *pass, const cof_data *rows, const long *index, uint64_t draw,
                        bool differentiate)
{
    const cof_model *model = pass->model;
    begin(pass, rows, index, draw);
    pass->differentiate = differentiate;
    clear_gradients(pass);
    cof_set_error(pass->context, "the objective could not be computed");
    COF_TRY(((const cof_gradient_program *)model->program)->objective(pass));
    if (!differentiate) return COF_OK;

    for (long i = 0; i < model->latent_count; i++)
        model->latents[i].posterior->backward(pass->posteriors[i], &pass->moments, pass->weight);
    const cof_parameter *last = pass->last_of_posteriors;
    for (cof_parameter *p = pass->parameters.first; last && p != last->next; p = p->next)
        if (!p->spec.per_row) cof_sum_ranks(pass->context, p->spec.count, p->gradient);
    return COF_OK;
}

cof_status cof_pass_rescale(cof_pass *pass)
{
    COF_SCRATCH(scratch, pass->context);
    double *curvature = cof_doubles(&scratch, pass->moments.Q);
    COF_TRY(cof_arena_status(&scratch));
    for (const cof_summand *s = pass->summands; s < pass->summands + pass->summand_count; s++) {
        if (!s->kind || !s->kind->rescale) continue;
        double *own = cof_doubles(&scratch, s->part.K);
        cof_rows all;
        COF_TRY(cof_summand_rows(s, &scratch, &pass->moments, &all));
        s->kind->rescale(s->term, &all, own);
        cof_part_scatter(&s->part, 1, own, curvature);
    }
    for (long i = 0; i < pass->model->latent_count; i++)
        pass->model->latents[i].posterior->rescale(pass->posteriors[i], &pass->moments, curvature);
    return COF_OK;
}

void cof_pass_learn(cof_pass *pass, double share)
{
    for (const cof_summand *s = pass->summands; s < pass->summands + pass->summand_count; s++)
        if (s->kind && s->kind->learn) s->kind->learn(s->term, share);
}

/* Finds the moments of rows first .. first + count - 1, and adds their share to `objective`. */
static cof_status visit(cof_pass *pass, long first, long count, const cof_moments *all,
                        double *objective)
{
    COF_SCRATCH(scratch, pass->context);
    cof_data rows = *pass->data;
    long *index = NULL;
    if (pass->batch > 0) {
        index = COF_NEW(&scratch, long, count);
        COF_TRY(cof_arena_status(&scratch));
        for (long n = 0; n < count; n++) index[n] = first + n;
        COF_TRY(cof_data_subset(&scratch, pass->data, count, index, &rows));
    }
    if (objective) {
        COF_TRY(cof_pass_run(pass, &rows, index, 0, false));
        *objective += (pass->value - pass->pinned) / pass->weight;
    } else {
        begin(pass, &rows, index, 0);
        for (long i = 0; i < pass->model->latent_count; i++) COF_TRY(cof_pass_posterior(pass, i));
    }
    cof_copy(count * all->Q, pass->moments.mean, all->mean + first * all->Q);
    cof_copy(count * all->Q, pass->moments.variance, all->variance + first * all->Q);
    return COF_OK;
}

/* Fills the moments of all training rows. Without `objective`, only the posteriors run. */
static cof_status visit_all(cof_pass *pass, const cof_moments *all, double *objective)
{
    const long N = pass->data->rows, pieces = pass->batch > 0 ? (N - 1) / pass->batch + 1 : 1;
    if (objective) *objective = 0;
    for (long i = 0; i < pieces; i++)
        COF_TRY(visit(pass, i * N / pieces, (i + 1) * N / pieces - i * N / pieces, all, objective));
    return COF_OK;
}

cof_status cof_pass_start(cof_pass *pass, const cof_moments *start, cof_random *random)
{
    for (long i = 0; i < pass->model->latent_count; i++)
        COF_TRY(pass->model->latents[i].posterior->start(pass->posteriors[i], start, random));
    COF_TRY(visit_all(pass, start, NULL)); /* an encoder gives other moments than it was asked */
    for (const cof_summand *s = pass->summands; s < pass->summands + pass->summand_count; s++) {
        if (!s->kind || !s->kind->start) continue;
        COF_SCRATCH(scratch, pass->context);
        cof_rows all;
        COF_TRY(cof_summand_rows(s, &scratch, start, &all));
        COF_TRY(s->kind->start(s->term, &all, random));
    }
    return COF_OK;
}

cof_status cof_pass_publish(cof_pass *pass, double *objective, cof_archive *fit)
{
    const cof_model *model = pass->model;
    COF_SCRATCH(arena, pass->context);
    cof_moments all;
    COF_TRY(cof_moments_new(&arena, pass->data, pass->data->rows, pass->moments.Q, false, &all));
    COF_TRY(visit_all(pass, &all, objective));
    cof_latents_put(model, fit, pass->data->rows, all.mean, all.variance);
    for (long i = 0; i < model->latent_count; i++)
        if (model->latents[i].posterior->publish)
            COF_TRY(model->latents[i].posterior->publish(pass->posteriors[i], fit));
    for (const cof_summand *s = pass->summands; s < pass->summands + pass->summand_count; s++) {
        if (!s->kind || !s->kind->publish) continue;
        COF_SCRATCH(scratch, pass->context);
        cof_rows rows;
        COF_TRY(cof_summand_rows(s, &scratch, &all, &rows));
        COF_TRY(s->kind->publish(s->term, &rows, fit));
    }
    COF_TRY(cof_archive_status(fit));
    for (long i = 0; i < model->latent_count; i++)
        if (cof_latent_is_unmixed(model, &model->latents[i]))
            COF_TRY(cof_unmix(model, pass->data->coding, &model->latents[i], fit));
    return COF_OK;
}

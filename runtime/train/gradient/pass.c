#include "runtime/train/gradient/pass.h"

#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/model/latent/latent.h"
#include "runtime/train/batches.h"
#include "runtime/train/gradient/unmix.h"

#include <math.h>

enum {
    SAMPLE_ROWS = 2048,
    SAMPLE_ROWS_A_POINT = 10,
    REMEMBERED_ROWS = 10000 /* about as many inform a learned parameter, at the full rate */
};

/* A hidden block starts with this share of noise, so that its parents take up the signal. */
static const double LAYER_NOISE = 0.01;

static const double LEARNING_SHARE = 0.2; /* the most of a natural-gradient step */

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

bool cof_model_is_sampled(const cof_model *model)
{
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        if ((l->encoder && l->encoder->corrupt > 0) || (l->node.term && l->node.term->stochastic))
            return true;
    for (long s = 0; s < model->node_count; s++)
        if (model->nodes[s].term->stochastic) return true;
    return false;
}

bool cof_model_has_own_rows(const cof_model *model)
{
    for (long i = 0; i < model->latent_count; i++)
        if (!model->latents[i].encoder) return true;
    return false;
}

/* A kernel_map encoder keeps features of every row. */
static cof_status take_sample(cof_arena *arena, cof_pass *pass)
{
    const cof_model *model = pass->model;
    long rows = SAMPLE_ROWS;
    for (long s = 0; s < model->node_count; s++)
        rows = cof_max(rows, SAMPLE_ROWS_A_POINT * model->nodes[s].inducing);
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        if (l->encoder && l->encoder->kernel) rows = pass->data->total_rows;
    cof_data *sample = COF_NEW(arena, cof_data, 1);
    COF_TRY(cof_arena_status(arena));
    pass->sample = sample;
    return cof_batches_sample(arena, pass->data, rows, sample, &pass->sample_index);
}

static cof_status create_prior(cof_setup setup, cof_runner *prior, cof_runner *pin)
{
    const cof_latent *latent = setup.latent;
    if (!cof_latent_is_hidden(latent)) {
        const bool is_pinned = latent->is_point && latent->node.term && setup.all->total_rows > 1;
        COF_TRY(cof_runner_create(setup, latent->node.term, prior));
        return cof_runner_create(setup, is_pinned ? &cof_scale_pin : NULL, pin);
    }
    if (setup.batch > 0)
        return COF_FAIL_USAGE(setup.arena->context,
                              "latent '%s' has parents, and its map is fitted to all rows at once; "
                              "leave out --batch",
                              latent->name);
    COF_TRY(cof_runner_create(setup, &cof_independent_prior, pin));
    cof_node node;
    COF_TRY(cof_hidden_node(setup.arena, setup.model, setup.all->coding, latent, &node));
    setup.node = &node;
    return cof_runner_create(setup, latent->node.term, prior);
}

cof_status cof_pass_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                           cof_pass_plan plan, cof_pass *pass)
{
    const long L = model->latent_count, count = 2 * L + model->node_count, batch = plan.batch;
    *pass = (cof_pass){.context = arena->context,
                       .model = model,
                       .data = data,
                       .batch = batch,
                       .local_steps = plan.local_steps,
                       .sample = data,
                       .parameters.arena = arena,
                       .posteriors = COF_NEW(arena, void *, L),
                       .runner_count = count,
                       .layers_begun = L,
                       .runners = COF_NEW(arena, cof_runner, count),
                       .added = COF_NEW(arena, cof_runner *, count),
                       .curvature = cof_doubles(arena, model->dimension_count)};
    COF_TRY(cof_moments_new(arena, data, batch > 0 ? batch : data->rows, model->dimension_count,
                            true, &pass->moments));
    if (batch > 0) COF_TRY(take_sample(arena, pass));
    cof_setup setup = {arena,
                       &pass->parameters,
                       model,
                       data,
                       pass->sample,
                       .batch = batch,
                       .is_sample = batch > 0 || plan.is_subsample,
                       .local_steps = plan.local_steps};
    for (long i = 0; i < L; i++) {
        setup.latent = &model->latents[i];
        COF_TRY(setup.latent->posterior->create(&setup, &pass->posteriors[i]));
    }
    pass->last_of_posteriors = pass->parameters.last;
    for (long i = 0; i < L; i++) {
        setup.latent = &model->latents[i];
        COF_TRY(create_prior(setup, &pass->runners[i], &pass->runners[L + i]));
    }
    setup.latent = NULL;
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, data->coding, s);
        setup.node = &node;
        COF_TRY(cof_runner_create(setup, model->nodes[s].term, &pass->runners[2 * L + s]));
    }
    return COF_OK;
}

double cof_pass_cells(const cof_pass *pass)
{
    double cells = 0;
    for (long i = 0; i < pass->runner_count; i++)
        cells += (double)pass->data->total_rows * (double)pass->runners[i].node.D;
    return cells;
}

cof_status cof_pass_posterior(cof_pass *pass, long latent)
{
    double value = 0;
    const cof_status status = pass->model->latents[latent].posterior->forward(
        pass->posteriors[latent], &pass->moments, &value);
    if (status != COF_OK) value = NAN;
    cof_sum_ranks(pass->context, 1, &value);
    if (isnan(value)) COF_TRY(cof_agree(pass->context, status));
    pass->value += pass->weight * value;
    return COF_OK;
}

static void add_runner(cof_pass *pass, long runner)
{
    if (pass->runners[runner].kind) pass->added[pass->added_count++] = &pass->runners[runner];
}

bool cof_pass_defers(const cof_pass *pass, const cof_runner *runner)
{
    return runner->child && pass->layers_begun < pass->model->latent_count &&
           cof_latent_depth(pass->model, runner->child) >= pass->layers_begun;
}

void cof_pass_prior(cof_pass *pass, long latent)
{
    const cof_runner *prior = &pass->runners[latent];
    if (!cof_pass_defers(pass, prior)) add_runner(pass, latent);
    if (!prior->child || cof_pass_defers(pass, prior))
        add_runner(pass, pass->model->latent_count + latent);
}

void cof_pass_view(cof_pass *pass, long node_index)
{
    add_runner(pass, 2 * pass->model->latent_count + node_index);
}

cof_status cof_pass_sum(cof_pass *pass)
{
    const long L = pass->model->latent_count;
    COF_TRY(cof_runners_run(pass->added_count, pass->added, &pass->moments, pass->weight,
                            pass->differentiate));
    for (long i = 0; i < pass->added_count; i++) pass->value += pass->added[i]->value;
    for (long i = 0; i < L; i++)
        if (!pass->runners[i].child) pass->pinned += pass->runners[L + i].value;
    return COF_OK;
}

static void clear_gradients(cof_pass *pass)
{
    const cof_moments *moments = &pass->moments;
    const long count = moments->data->rows;
    cof_fill(count * moments->Q, 0, moments->d_mean);
    cof_fill(count * moments->Q, 0, moments->d_variance);
    for (cof_parameter *p = pass->parameters.first; p; p = p->next) {
        if (p->spec.learned) continue;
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

/* The parameters' own log priors, without their constants. Every rank has the same. */
static void add_parameter_priors(cof_pass *pass)
{
    for (const cof_parameter *p = pass->parameters.first; p; p = p->next) {
        if (p->spec.precision == 0) continue;
        pass->value -= p->spec.precision / 2 * cof_dot(p->spec.count, p->value, p->value);
        if (pass->differentiate) cof_axpy(p->spec.count, -p->spec.precision, p->value, p->gradient);
    }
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
    add_parameter_priors(pass);
    if (pass->moments.tied && pass->correction)
        pass->value += cof_correction_apply(pass->correction);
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
    double *curvature = pass->curvature;
    cof_fill(pass->moments.Q, 0, curvature);
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++) {
        if (!s->kind || !s->kind->rescale || cof_pass_defers(pass, s)) continue;
        cof_fill(s->node.K, 0, s->curvature);
        cof_rows all;
        COF_TRY(cof_runner_rows(s, &scratch, &pass->moments, &all));
        s->kind->rescale(s->term, &all, s->curvature);
        cof_node_scatter(&s->node, 1, s->curvature, curvature);
    }
    for (long i = 0; i < pass->model->latent_count && pass->batch == 0; i++)
        pass->model->latents[i].posterior->rescale(pass->posteriors[i], &pass->moments, curvature);
    for (const cof_parameter *p = pass->parameters.first; p; p = p->next)
        if (!p->spec.per_row && !p->spec.learned) /* some are judged from a rank's own rows */
            cof_share_first_rank(pass->context, p->spec.count, p->step);
    return COF_OK;
}

/* The training rows that have a term's view. */
static double rows_of(const cof_pass *pass, const cof_runner *runner)
{
    return (double)pass->data->coding->of[runner->node.spec->view].observed_rows;
}

void cof_pass_learn(cof_pass *pass, long batches, double rate)
{
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++) {
        if (!s->kind || !s->kind->learn) continue;
        const double share = fmax(1, rows_of(pass, s) / REMEMBERED_ROWS) / (double)batches;
        s->kind->learn(s->term, fmin(share, LEARNING_SHARE) * rate);
    }
}

/* Fills the moments of some rows, a piece at a time. */
typedef struct {
    cof_pass *pass;
    const cof_moments *moments;
    double *objective; /* receives their share; if NULL, only the posteriors run */
    const long *index; /* where the rows stand in the training rows; NULL if they are those */
} visit;

static cof_status visit_piece(void *closure, const cof_data *rows, const long *index)
{
    const visit *self = closure;
    cof_pass *pass = self->pass;
    const long Q = self->moments->Q, first = index ? index[0] : 0;
    if (self->index) index = self->index + first;
    if (self->objective) {
        COF_TRY(cof_pass_run(pass, rows, index, 0, false));
        *self->objective += (pass->value - pass->pinned) / pass->weight;
    } else {
        begin(pass, rows, index, 0);
        for (long i = 0; i < pass->model->latent_count; i++) COF_TRY(cof_pass_posterior(pass, i));
    }
    cof_copy(rows->rows * Q, pass->moments.mean, self->moments->mean + first * Q);
    cof_copy(rows->rows * Q, pass->moments.variance, self->moments->variance + first * Q);
    return COF_OK;
}

/* Every rank must make the same number of passes. */
static cof_status visit_rows(visit *self, const cof_data *rows)
{
    const cof_pass *pass = self->pass;
    if (pass->batch == 0) return visit_piece(self, rows, NULL);
    const long pieces = cof_most_of_ranks(pass->context, (rows->rows - 1) / pass->batch + 1);
    return cof_data_scan(pass->context, rows, pieces, visit_piece, self);
}

cof_status cof_pass_sample_moments(cof_pass *pass, const cof_moments *moments)
{
    return visit_rows(&(visit){pass, moments, NULL, pass->sample_index}, pass->sample);
}

/* How many training rows each of the sample's stands for. A view with few has more than its share.
 */
static double sample_weight(const cof_pass *pass, const cof_runner *runner)
{
    const long view = runner->node.spec->view;
    const cof_coding *coding = pass->data->coding;
    double present = 0;
    for (long n = 0; n < pass->sample->rows; n++) {
        bool has_cells = false;
        for (long cut = 0; cut < coding->slots[view].cut_count; cut++) {
            const long D = coding->of[view].layouts[cut].width;
            for (long d = 0; d < D && !has_cells; d++)
                has_cells = !isnan(pass->sample->of[view].blocks[cut].values[n * D + d]);
        }
        present += has_cells;
    }
    cof_sum_ranks(pass->context, 1, &present);
    return pass->batch > 0 ? rows_of(pass, runner) / fmax(present, 1) : 1;
}

cof_status cof_pass_infer(cof_pass *pass, const cof_moments *moments)
{
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++) {
        if (!s->kind || !s->kind->infer) continue;
        COF_SCRATCH(scratch, pass->context);
        cof_rows rows;
        COF_TRY(cof_runner_rows(s, &scratch, moments, &rows));
        COF_TRY(s->kind->infer(s->term, &rows, sample_weight(pass, s)));
    }
    return COF_OK;
}

/* Starting values are drawn from each rank's own rows and random numbers. */
static void share_parameters(const cof_pass *pass)
{
    for (const cof_parameter *p = pass->parameters.first; p; p = p->next)
        if (!p->spec.per_row) cof_share_first_rank(pass->context, p->spec.count, p->value);
}

static cof_status start_term(const cof_pass *pass, const cof_runner *s, const cof_moments *start,
                             cof_random *random)
{
    if (!s->kind || !s->kind->start) return COF_OK;
    COF_SCRATCH(scratch, pass->context);
    cof_rows all;
    COF_TRY(cof_runner_rows(s, &scratch, start, &all));
    all.start = start->start;
    if (s->child)
        all.noise = LAYER_NOISE;
    else if (start->noise && !s->is_prior)
        all.noise = start->noise[s->node.spec - pass->model->nodes];
    return s->kind->start(s->term, &all, random);
}

cof_status cof_pass_start_layers(cof_pass *pass, long depth, const cof_moments *start,
                                 cof_random *random)
{
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++)
        if (s->child && cof_latent_depth(pass->model, s->child) == depth)
            COF_TRY(start_term(pass, s, start, random));
    share_parameters(pass);
    return COF_OK;
}

cof_status cof_pass_start(cof_pass *pass, const cof_moments *start, cof_random *random)
{
    cof_moments placed = *start;
    placed.index = pass->sample_index;
    for (long i = 0; i < pass->model->latent_count; i++)
        COF_TRY(pass->model->latents[i].posterior->start(pass->posteriors[i], &placed, random));
    share_parameters(pass);
    COF_TRY(cof_pass_sample_moments(pass, start)); /* an encoder gives others than it was asked */
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++)
        COF_TRY(start_term(pass, s, start, random));
    share_parameters(pass);
    return cof_pass_infer(pass, start);
}

/* Writes the moments of all rows. Without minibatches they are the sample's too. */
static cof_status put_latents(cof_pass *pass, const cof_moments *sample, double *objective,
                              cof_archive *fit)
{
    COF_SCRATCH(scratch, pass->context);
    cof_moments all = *sample;
    if (pass->batch > 0) {
        COF_TRY(cof_pass_sample_moments(pass, sample));
        COF_TRY(cof_moments_new(&scratch, pass->data, pass->data->rows, all.Q, false, &all));
    }
    const bool tied = pass->moments.tied; /* which gives no bound unless the variances are alike */
    *objective = 0;
    pass->moments.tied = false;
    const cof_status status = visit_rows(&(visit){pass, &all, objective, NULL}, pass->data);
    pass->moments.tied = tied;
    COF_TRY(status);
    cof_latents_put(pass->model, fit, pass->data->rows, all.mean, all.variance);
    return COF_OK;
}

cof_status cof_pass_publish(cof_pass *pass, double *objective, cof_archive *fit)
{
    const cof_model *model = pass->model;
    COF_SCRATCH(arena, pass->context);
    cof_moments all;
    COF_TRY(
        cof_moments_new(&arena, pass->sample, pass->sample->rows, pass->moments.Q, false, &all));
    COF_TRY(put_latents(pass, &all, objective, fit));
    for (long i = 0; i < model->latent_count; i++)
        if (model->latents[i].posterior->publish)
            COF_TRY(model->latents[i].posterior->publish(pass->posteriors[i], fit));
    for (const cof_runner *s = pass->runners; s < pass->runners + pass->runner_count; s++) {
        if (!s->kind || !s->kind->publish) continue;
        COF_SCRATCH(scratch, pass->context);
        cof_rows rows;
        COF_TRY(cof_runner_rows(s, &scratch, &all, &rows));
        COF_TRY(s->kind->publish(s->term, &rows, fit));
    }
    COF_TRY(cof_archive_status(fit));
    for (long i = 0; i < model->latent_count; i++)
        if (cof_latent_is_unmixed(model, &model->latents[i]))
            COF_TRY(cof_unmix(model, pass->data->coding, &model->latents[i], fit));
    return COF_OK;
}

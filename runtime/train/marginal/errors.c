/* Standard errors. The information is the derivative of the exact gradient: on the rows themselves
 * if they have gaps (observed information), and otherwise on rows whose products are the model's
 * own (expected). */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/orient.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

/* Exploratory models are fitted by the dozen and seldom read for their errors, so they get less. */
enum { MOST_COORDINATES = 2500, MOST_EXPLORATORY = 400 };
static const double BUDGET = 3e10, EXPLORATORY_BUDGET = 3e9; /* multiply-adds */

/* In units of about one standard deviation of a column. */
static const double GRADIENT_STEP = 1e-4, SHOWN_STEP = 1e-3;
static const double NULL_PIVOT = 1e-7; /* of the information, whose diagonal is near 1 */

typedef struct {
    cof_ml_state *state;
    cof_arena *scratch;
    long count, *index; /* the coordinates that vary */
    long pinned;        /* noise variances at their floor, which do not */
    const double *scale;
    double *x;           /* [n] */
    double *information; /* [count,count] in units of `scale` */
    cof_ml_shown moved;
    double *errors; /* [shown size] */
} assessor;

static void list_coordinates(assessor *self, const cof_ml_estimate *estimate)
{
    const cof_ml_problem *problem = &self->state->problem;
    const cof_ml_coordinates *coordinates = &self->state->coordinates;
    for (long s = 0, i = 0; s <= problem->term_count; s++) {
        const bool is_term = s < problem->term_count;
        const long end = s + 1 < problem->term_count ? coordinates->weights_at[s + 1]
                         : is_term                   ? coordinates->F_at
                                                     : coordinates->A_at;
        for (; i < end; i++) {
            const bool is_variance =
                is_term && i >= coordinates->noise_at[s] && !problem->terms[s].frame;
            const long d = is_variance ? problem->terms[s].first + i - coordinates->noise_at[s] : 0;
            if (is_variance && cof_ml_at_floor(problem, d, estimate->noise[d]))
                self->pinned++;
            else if (coordinates->free[i])
                self->index[self->count++] = i;
        }
    }
}

/* The table's inputs with their fitted means, and then D rows of sqrt(count) chol(Sigma)'. */
static cof_status expected_rows(const assessor *self, const cof_ml_estimate *estimate,
                                cof_run_table *table)
{
    const cof_ml_problem *problem = &self->state->problem;
    const long P = problem->P, D = problem->D, rows = problem->table.rows;
    double *L = cof_doubles(self->scratch, D * D), count = 0;
    bool *observed = COF_NEW(self->scratch, bool, D);
    *table = (cof_run_table){
        .U = cof_doubles(self->scratch, (rows + D) * P),
        .Y = cof_doubles(self->scratch, (rows + D) * D),
        .runs = COF_NEW(self->scratch, cof_run_span, (rows + D) / problem->run_rows + 1)};
    COF_TRY(cof_arena_status(self->scratch));
    COF_TRY(cof_ml_implied(problem, estimate, L));
    if (!cof_cholesky(D, L)) return COF_NUMERIC;
    for (long r = 0; r < problem->table.run_count; r++) count += problem->table.runs[r].count;
    for (long d = 0; d < D; d++) observed[d] = true;

    long kept = 0; /* the inputs need no more rows than they have columns */
    double *gram = cof_doubles(self->scratch, P * P);
    COF_TRY(cof_arena_status(self->scratch));
    cof_syrk(COF_T, P, rows, 1, problem->table.U, 0, gram);
    COF_TRY(cof_gram_root(problem->context, P, gram, 1e-14, rows, table->U, &kept));
    cof_gemm(COF_N, COF_N, kept, D, P, 1, table->U, estimate->B, 0, table->Y);
    cof_scale(D * D, sqrt(count), L);
    cof_transpose(D, D, L, table->Y + kept * D);
    cof_ml_add_runs(problem, table, kept + D, count, observed);
    return COF_OK;
}

static cof_status differentiate_gradient(const assessor *self)
{
    const long n = self->state->coordinates.n, count = self->count;
    const double step = GRADIENT_STEP * sqrt(self->state->problem.N);
    double *above = cof_doubles(self->scratch, n), *below = cof_doubles(self->scratch, n), value;
    COF_TRY(cof_arena_status(self->scratch));
    for (long j = 0; j < count; j++) {
        double *entry = self->x + self->index[j];
        const double at = *entry, change = step * self->scale[self->index[j]];
        *entry = at + change;
        COF_TRY(cof_ml_objective(self->state, self->x, &value, above));
        *entry = at - change;
        COF_TRY(cof_ml_objective(self->state, self->x, &value, below));
        *entry = at;
        for (long i = 0; i < count; i++) {
            const long c = self->index[i];
            self->information[cof_max(i, j) * count + cof_min(i, j)] +=
                (i == j ? 0.5 : 0.25) * self->scale[c] * (above[c] - below[c]) / step;
        }
    }
    return COF_OK;
}

static cof_status put_all(const assessor *self, const cof_ml_shown *shown, cof_archive *fit)
{
    const cof_ml_problem *problem = &self->state->problem;
    const cof_ml_estimate errors = cof_ml_estimate_at(problem, self->errors);
    const double *standardised = self->errors + cof_ml_estimate_size(problem);
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        for (long d = term->first; !term->frame && d < term->first + term->D; d++)
            if (cof_ml_at_floor(problem, d, shown->estimate.noise[d])) errors.noise[d] = NAN;
        COF_TRY(cof_ml_put_weights(problem, term, errors.W, &COF_LOADINGS_SE, fit));
        COF_TRY(cof_ml_put_weights(problem, term, standardised, &COF_STANDARDISED_SE, fit));
        cof_node_save(&term->node, fit, &COF_STANDARDISED_NOISE_SE,
                      standardised + (problem->Q + problem->P) * problem->D + term->first);
        cof_node_save(&term->node, fit, &COF_INTERCEPT_SE, errors.B + term->first);
        cof_node_save(&term->node, fit, &COF_NOISE_SE, errors.noise + term->first);
        if (term->frame)
            cof_node_save(&term->node, fit, &COF_NOISE_COVARIANCE_SE,
                          errors.covariance + term->covariance_at);
    }
    for (long i = 0; i < problem->model->latent_count; i++) {
        const cof_latent *latent = &problem->model->latents[i];
        if (cof_latent_is_oblique(problem->model, latent, self->state->rotation))
            cof_latent_save_square(latent, fit, &COF_CORRELATION_SE, problem->Q, errors.Phi);
    }
    const cof_folder statistics = cof_statistics_folder(fit);
    cof_save_text(&statistics, &COF_INFORMATION, problem->complete ? "expected" : "observed");
    return COF_OK;
}

static cof_status show(void *closure, const double *x)
{
    const assessor *self = closure;
    return cof_ml_show(self->state, x, &self->moved);
}

static cof_status assess(assessor *self, const cof_ml_shown *shown, long parameters)
{
    cof_arena *scratch = self->scratch;
    cof_ml_state *state = self->state;
    COF_TRY(cof_ml_shown_new(&state->problem, scratch, &self->moved));
    self->x = cof_copy_doubles(scratch, state->minimiser->x, state->coordinates.n);
    self->information = cof_doubles(scratch, self->count * self->count);
    self->errors = cof_doubles(scratch, shown->size);
    COF_TRY(cof_arena_status(scratch));
    cof_run_table expected;
    if (state->problem.complete) {
        cof_ml_unpack(&state->coordinates, self->x, &state->estimate);
        COF_TRY(expected_rows(self, &state->estimate, &expected));
        state->pass.table = &expected;
    }
    const cof_status status = differentiate_gradient(self);
    state->pass.table = &state->problem.table;
    COF_TRY(status);
    const cof_delta delta = {state->coordinates.n,
                             self->count,
                             self->x,
                             self->scale,
                             self->index,
                             self->information,
                             NULL_PIVOT,
                             SHOWN_STEP * sqrt(state->problem.N),
                             .most_rank = parameters - self->pinned,
                             shown->size,
                             shown->estimate.all,
                             self->moved.estimate.all,
                             show,
                             self};
    return cof_delta_errors(scratch->context, &delta, self->errors);
}

cof_status cof_ml_put_errors(cof_ml_state *state, const cof_ml_shown *shown,
                             const cof_identification *found, cof_archive *fit)
{
    COF_SCRATCH(scratch, state->problem.context);
    assessor self = {state, &scratch, .index = COF_NEW(&scratch, long, state->coordinates.n),
                     .scale = state->minimiser->scale};
    COF_TRY(cof_arena_status(&scratch));
    list_coordinates(&self, &shown->estimate);
    const bool explores = found->rotations > 0 || state->problem.Q == 0;
    const double cost = 2 * (double)self.count * cof_ml_evaluation_cost(&state->problem);
    if (self.count > (explores ? MOST_EXPLORATORY : MOST_COORDINATES) ||
        cost > (explores ? EXPLORATORY_BUDGET : BUDGET)) {
        COF_ML_NOTE(fit,
                    "There are no standard errors: for %ld parameters and these rows they "
                    "would take far longer than the fit.",
                    found->parameters);
        return COF_OK;
    }
    const cof_status status = assess(&self, shown, found->parameters);
    if (status != COF_NUMERIC) return status == COF_OK ? put_all(&self, shown, fit) : status;
    COF_ML_NOTE(fit, "There are no standard errors: the likelihood is not smooth at its maximum.");
    return COF_OK;
}

/* Writes a maximum-likelihood fit, and warns of what is wrong with it. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/likelihood.h"
#include "runtime/train/factors/orient.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

static const double DEPENDENT_LATENT = 1e-4; /* its variance given the rest of its block */

static cof_status put_term(const cof_ml_problem *problem, const cof_marginal_term *term,
                           const cof_ml_shown *shown, cof_archive *fit)
{
    const cof_ml_estimate *estimate = &shown->estimate;
    COF_TRY(cof_ml_put_weights(problem, term, estimate->W, &COF_LOADINGS, fit));
    COF_TRY(cof_ml_put_weights(problem, term, shown->standardised, &COF_STANDARDISED, fit));
    cof_node_save(&term->node, fit, &COF_STANDARDISED_NOISE,
                  shown->standardised + (problem->Q + problem->P) * problem->D + term->first);
    cof_node_save(&term->node, fit, &COF_INTERCEPT, estimate->B + term->first);
    cof_dispersion_put(&term->node, fit,
                       term->frame ? estimate->covariance + term->covariance_at
                                   : estimate->noise + term->first);
    if (!cof_ml_is_canonical(problem)) return COF_OK;

    const long pairs = cof_ml_pair_count(problem);
    cof_folder folder = cof_node_folder(&term->node, fit), statistics = cof_statistics_folder(fit);
    folder.size[COF_BY_ITEM] = statistics.size[COF_BY_ITEM] = pairs;
    COF_SCRATCH(scratch, problem->context);
    double *directions = cof_doubles(&scratch, problem->D * pairs);
    COF_TRY(cof_arena_status(&scratch));
    cof_transpose(pairs, problem->D, shown->canonical.directions, directions);
    cof_save_modelled(&folder, &COF_CANONICAL_DIRECTIONS, directions + term->first * pairs);
    cof_save(&statistics, &COF_CANONICAL_CORRELATIONS, shown->canonical.correlation);
    return COF_OK;
}

static cof_status put_latents(cof_ml_state *state, const cof_ml_estimate *estimate,
                              cof_archive *fit)
{
    const cof_ml_problem *problem = &state->problem;
    const long N = problem->data->rows;
    COF_SCRATCH(scratch, problem->context);
    double *mean = cof_doubles(&scratch, N * problem->Q);
    double *variance = cof_doubles(&scratch, N * problem->Q);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_ml_posterior(&state->pass, estimate, mean, variance));
    cof_latents_put(problem->model, fit, N, mean, variance);
    if (problem->Q > 0) cof_factors_put(problem->model, state->rotation, estimate->Phi, fit);
    return COF_OK;
}

/* The noise of a column given that of the others, 1 / Lambda_dd, is the variance of a combination
 * of columns. Is much of that the floor's? `pass` holds the estimate's precisions. */
static bool is_at_floor(const cof_ml_pass *pass, const cof_marginal_term *term, long d)
{
    const long D = term->D, column = term->first + d;
    if (!term->frame) return cof_ml_at_floor(pass->problem, column, pass->estimate->noise[column]);
    const double *row = pass->precision.covariance + term->covariance_at + d * D;
    double floor = 0;
    for (long i = 0; i < D; i++) floor += row[i] * cof_dot(D, term->floor + i * D, row);
    return row[d] < COF_ML_NEAR_FLOOR * floor;
}

/* Sets *singular if a covariance is at its floor. */
static cof_status warn_of_floors(const cof_ml_pass *pass, const cof_marginal_term *term,
                                 bool *singular, cof_archive *fit)
{
    COF_SCRATCH(scratch, fit->context);
    const char **names = COF_NEW(&scratch, const char *, term->D), *view = term->node.view;
    COF_TRY(cof_arena_status(&scratch));
    long count = 0;
    for (long d = 0; d < term->D; d++)
        if (is_at_floor(pass, term, d)) names[count++] = term->node.layout->names[d];
    if (count == 0) return COF_OK;
    const char *list = cof_list_names(&scratch, count, names);
    COF_TRY(cof_arena_status(&scratch));
    *singular |= term->frame != NULL;
    if (term->frame)
        COF_FIT_WARN(fit,
                     "in view '%s', a combination of column%s %s has no noise, so its variance is "
                     "held at a floor and the likelihood depends on that floor; drop a column that "
                     "the others determine",
                     view, count == 1 ? "" : "s", list);
    else if (count == term->D &&
             pass->problem->count[term->first] <= (double)(term->K + term->rank))
        COF_FIT_WARN(
            fit,
            "view '%s' has too few rows for its %ld latent dimensions and inputs, so it is "
            "fitted exactly; use fewer, or linear(..., prior = ard)",
            view, term->node.K);
    else if (count == term->D && count > 1)
        COF_FIT_WARN(fit,
                     "view '%s' is fitted exactly, so its noise is held at a floor and the "
                     "likelihood depends on that floor",
                     view);
    else
        COF_FIT_WARN(fit,
                     "Heywood case: the noise of column%s %s in view '%s' fell to zero and is held "
                     "at a floor; look for a column that repeats another, or use fewer factors",
                     count == 1 ? "" : "s", list, view);
    return COF_OK;
}

static void warn_of_dependence(const cof_ml_pass *pass, bool *singular, cof_archive *fit)
{
    const cof_model *model = pass->problem->model;
    for (long i = 0; i < model->latent_count; i++) {
        const cof_latent *latent = &model->latents[i];
        double largest = 0;
        for (long q = latent->offset; q < latent->offset + latent->size; q++)
            largest = fmax(largest, pass->precision.Phi[q * (model->dimension_count + 1)]);
        if (largest * DEPENDENT_LATENT < 1) continue;
        *singular = true;
        COF_FIT_WARN(fit,
                     "the dimensions of latent '%s' are perfectly correlated, so the data cannot "
                     "tell them apart; merge two of them",
                     latent->name);
    }
}

static void warn_of_inputs(const cof_marginal_term *term, cof_archive *fit)
{
    const long columns = term->node.K - term->K;
    if (term->rank > columns) return;
    COF_FIT_WARN(fit,
                 "only %ld of the %ld input columns of view '%s' vary independently, so of all "
                 "equally good slopes the smallest are shown",
                 term->rank - 1, columns, term->node.view);
}

/* On pure noise a factor's best direction gains about two chi-square units a parameter. */
static cof_status warn_of_noise(cof_ml_state *state, double loglik, long parameters,
                                cof_archive *fit)
{
    const cof_ml_problem *problem = &state->problem;
    if (problem->Q == 0) return COF_OK;
    /* Between views with full noise, the summary's permutation test decides. */
    if (problem->widest_full > 0 &&
        problem->terms->node.spec->view != problem->terms[problem->term_count - 1].node.spec->view)
        return COF_OK;
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        const long variances = term->noise == COF_NOISE_DIAGONAL ? term->D : 1;
        parameters -=
            term->rank * term->D + (term->frame ? term->D * (term->D + 1) / 2 : variances);
    }
    COF_TRY(cof_ml_evaluate(&state->pass, &state->plain));
    if (2 * (loglik - *state->pass.sums.value) < 3 * (double)parameters + 10)
        COF_FIT_WARN(fit, "no structure found: the latent dimensions explain no more than they "
                          "would of pure noise");
    return COF_OK;
}

static cof_status put_statistics(cof_ml_state *state, const cof_ml_shown *shown,
                                 const cof_progress *progress, bool singular, cof_archive *fit)
{
    const cof_ml_problem *problem = &state->problem;
    cof_identification found;
    COF_TRY(cof_ml_identify(problem, &found));
    COF_TRY(warn_of_noise(state, progress->objective, found.parameters, fit));
    const cof_ml_fitted fitted = {problem, shown->estimate.B, NULL, &shown->estimate};
    COF_TRY(cof_ml_put_indices(problem, 1, &fitted, progress->objective, &found, fit));
    if (progress->converged && !singular) return cof_ml_put_errors(state, shown, &found, fit);
    COF_ML_NOTE(fit, "There are no standard errors: %s.",
                singular ? "a fitted covariance is singular" : "training has not converged");
    return COF_OK;
}

cof_status cof_ml_publish(void *closure, bool final, cof_progress *progress, cof_archive *fit)
{
    cof_ml_state *state = closure;
    const cof_ml_problem *problem = &state->problem;
    COF_SCRATCH(scratch, problem->context);
    cof_ml_shown shown;
    COF_TRY(cof_ml_shown_new(problem, &scratch, &shown));
    COF_TRY(cof_ml_show(state, state->minimiser->x, &shown));
    COF_TRY(put_latents(state, &shown.estimate, fit));
    bool singular = false;
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        COF_TRY(put_term(problem, term, &shown, fit));
        COF_TRY(warn_of_floors(&state->pass, term, &singular, fit));
        warn_of_inputs(term, fit);
    }
    warn_of_dependence(&state->pass, &singular, fit);
    return final ? put_statistics(state, &shown, progress, singular, fit) : COF_OK;
}

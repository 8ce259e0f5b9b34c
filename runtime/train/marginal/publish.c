/* Writes a maximum-likelihood fit, and warns of what is wrong with it. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/likelihood.h"
#include "runtime/train/factors/orient.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

static const double DEPENDENT_LATENT = 1e-4; /* its variance given the rest of its block */

static cof_status put_band(const cof_ml_problem *problem, const cof_band *band,
                           const cof_ml_shown *shown, cof_archive *fit)
{
    const cof_ml_estimate *estimate = &shown->estimate;
    COF_TRY(cof_ml_put_weights(problem, band, estimate->W, "loadings", fit));
    COF_TRY(cof_ml_put_weights(problem, band, shown->standardised, "standardised_loadings", fit));
    cof_part_put(&band->part, fit, "intercept", COF_VECTOR(band->D), estimate->B + band->first);
    cof_noise_put(&band->part, fit,
                  band->frame ? estimate->covariance + band->covariance_at
                              : estimate->noise + band->first);
    if (!cof_ml_is_canonical(problem)) return COF_OK;

    const long pairs = cof_ml_pair_count(problem);
    const cof_folder root = cof_root(fit);
    COF_SCRATCH(scratch, problem->context);
    double *directions = cof_doubles(&scratch, problem->D * pairs);
    COF_TRY(cof_arena_status(&scratch));
    cof_transpose(pairs, problem->D, shown->canonical.directions, directions);
    cof_part_put(&band->part, fit, "canonical_directions", COF_MATRIX(band->D, pairs),
                 directions + band->first * pairs);
    cof_put(&root, "statistics/canonical_correlations", COF_VECTOR(pairs),
            shown->canonical.correlation);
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
static bool is_at_floor(const cof_ml_pass *pass, const cof_band *band, long d)
{
    const long D = band->D, column = band->first + d;
    if (!band->frame) return cof_ml_at_floor(pass->problem, column, pass->estimate->noise[column]);
    const double *row = pass->precision.covariance + band->covariance_at + d * D;
    double floor = 0;
    for (long i = 0; i < D; i++) floor += row[i] * cof_dot(D, band->floor + i * D, row);
    return row[d] < COF_ML_NEAR_FLOOR * floor;
}

/* Sets *singular if a covariance is at its floor. */
static cof_status warn_of_floors(const cof_ml_pass *pass, const cof_band *band, bool *singular,
                                 cof_archive *fit)
{
    COF_SCRATCH(scratch, fit->context);
    const char **names = COF_NEW(&scratch, const char *, band->D), *view = band->part.view;
    COF_TRY(cof_arena_status(&scratch));
    long count = 0;
    for (long d = 0; d < band->D; d++)
        if (is_at_floor(pass, band, d)) names[count++] = band->part.layout->names[d];
    if (count == 0) return COF_OK;
    const char *list = cof_list_names(&scratch, count, names);
    COF_TRY(cof_arena_status(&scratch));
    *singular |= band->frame != NULL;
    if (band->frame)
        COF_FIT_WARN(fit,
                     "in view '%s', a combination of column%s %s has no noise, so its variance is "
                     "held at a floor and the likelihood depends on that floor; drop a column that "
                     "the others determine",
                     view, count == 1 ? "" : "s", list);
    else if (count == band->D &&
             pass->problem->count[band->first] <= (double)(band->K + band->rank))
        COF_FIT_WARN(
            fit,
            "view '%s' has too few rows for its %ld latent dimensions and inputs, so it is "
            "fitted exactly; use fewer, or linear(..., prior = ard)",
            view, band->part.K);
    else if (count == band->D && count > 1)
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

static void warn_of_inputs(const cof_band *band, cof_archive *fit)
{
    const long columns = band->part.K - band->K;
    if (band->rank > columns) return;
    COF_FIT_WARN(fit,
                 "only %ld of the %ld input columns of view '%s' vary independently, so of all "
                 "equally good slopes the smallest are shown",
                 band->rank - 1, columns, band->part.view);
}

/* On pure noise a factor's best direction gains about two chi-square units a parameter. */
static cof_status warn_of_noise(cof_ml_state *state, double loglik, long parameters,
                                cof_archive *fit)
{
    const cof_ml_problem *problem = &state->problem;
    if (problem->Q == 0) return COF_OK;
    /* Between views with full noise, the summary's permutation test decides. */
    if (problem->widest_full > 0 &&
        problem->bands->part.statement->view !=
            problem->bands[problem->band_count - 1].part.statement->view)
        return COF_OK;
    for (const cof_band *band = problem->bands; band < problem->bands + problem->band_count;
         band++) {
        const long variances = band->noise == COF_NOISE_DIAGONAL ? band->D : 1;
        parameters -=
            band->rank * band->D + (band->frame ? band->D * (band->D + 1) / 2 : variances);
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
    if (found.unidentified > 0)
        COF_FIT_WARN(
            fit,
            "the model is not identified: %ld combination%s of its parameters%s can change "
            "without changing the fit; use fewer factors, or give each more columns",
            found.unidentified, found.unidentified == 1 ? "" : "s",
            found.rotations > 0 ? ", besides rotations," : "");
    COF_TRY(warn_of_noise(state, progress->objective, found.parameters, fit));
    COF_TRY(cof_ml_put_indices(problem, &shown->estimate, progress->objective, &found, fit));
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
    for (const cof_band *band = problem->bands; band < problem->bands + problem->band_count;
         band++) {
        COF_TRY(put_band(problem, band, &shown, fit));
        COF_TRY(warn_of_floors(&state->pass, band, &singular, fit));
        warn_of_inputs(band, fit);
    }
    warn_of_dependence(&state->pass, &singular, fit);
    return final ? put_statistics(state, &shown, progress, singular, fit) : COF_OK;
}

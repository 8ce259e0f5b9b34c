/* Writes a structural fit, and warns of what is wrong with it. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/linear/joint.h"
#include "runtime/model/map/linear/map.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/marginal/statistics.h"
#include "runtime/train/structural/shown.h"

#include <math.h>

COF_FIELD(VARIABLES, "variables", {COF_BY_OUTPUT});
COF_FIELD(PARENTS, "parents", {COF_BY_INPUT});
COF_FIELD(GROUPS, "groups", {COF_BY_CLASS});

/* A variable with less than this share of its variance left, given its parents and the other
 * noises, is at its bound. */
static const double AT_BOUND = 1e-4;
static const double ERRORS_BUDGET = 2e11; /* multiply-adds */

static void put_matrices(const cof_ram *ram, const cof_sem_shown *shown, bool errors,
                         cof_archive *fit)
{
    const cof_folder folder = cof_ram_folder(ram, fit);
    for (int m = 0; m < COF_RAM_MATRICES; m++)
        for (int form = 0; form < 2; form++) {
            const cof_field field = cof_ram_field(m, form, errors);
            cof_save(&folder, &field, shown->of[m][form]);
        }
}

/* One cell of a matrix [groups,n,width], averaged over all rows. */
static double average(const cof_sem *sem, const double *matrix, long width, long i, long j)
{
    double sum = 0;
    for (long g = 0; g < sem->layout.ram.groups; g++)
        sum += sem->groups[g].N * matrix[(g * sem->layout.ram.n + i) * width + j];
    return sum / sem->all.N;
}

static cof_status put_node(const cof_sem *sem, const cof_sem_shown *shown, long s, cof_archive *fit)
{
    const cof_ram *ram = &sem->layout.ram;
    const cof_node node = cof_node_of(ram->model, ram->coding, s);
    const long D = node.D, K = node.K, first = ram->first[s];
    const long width = node.spec->noise == COF_NOISE_FULL ? D : 1;
    COF_SCRATCH(scratch, sem->context);
    double *W = cof_doubles(&scratch, D * K), *standardised = cof_doubles(&scratch, D * K);
    double *intercept = cof_doubles(&scratch, D), *noise = cof_doubles(&scratch, D * width);
    long *parents = COF_NEW(&scratch, long, K);
    COF_TRY(cof_arena_status(&scratch));
    cof_ram_parents(ram, node.spec, parents);
    for (long d = 0, i = first; d < D; d++, i++) {
        for (long k = 0; k < K; k++) {
            W[d * K + k] = average(sem, shown->of[COF_RAM_PATHS][0], ram->K, i, parents[k]);
            standardised[d * K + k] =
                average(sem, shown->of[COF_RAM_PATHS][1], ram->K, i, parents[k]);
        }
        intercept[d] = average(sem, shown->of[COF_RAM_PATHS][0], ram->K, i, ram->Q);
        for (long e = 0; e < width; e++)
            noise[d * width + e] = average(sem, shown->of[COF_RAM_COVARIANCES][0], ram->n, i,
                                           width == 1 ? i : first + e);
    }
    cof_linear_put(&node, fit, &(cof_linear_weights){.loadings = W, .intercept = intercept});
    cof_node_save(&node, fit, &COF_STANDARDISED, standardised);
    cof_dispersion_put(&node, fit, noise);
    return cof_archive_status(fit);
}

/* The latents' correlations over all rows, with what their inputs and groups add. */
static cof_status put_correlation(cof_sem *sem, const cof_sem_shown *shown, cof_archive *fit)
{
    const cof_ram *ram = &sem->layout.ram;
    const long Q = ram->Q, P = ram->P;
    COF_SCRATCH(scratch, sem->context);
    double *all = cof_doubles(&scratch, Q * Q), *mean = cof_doubles(&scratch, Q);
    double *MZ = cof_doubles(&scratch, Q * P);
    COF_TRY(cof_arena_status(&scratch));
    for (long g = 0; g < ram->groups; g++) {
        const double share = sem->groups[g].N / sem->all.N;
        cof_sem_imply_shown(sem, shown, g);
        cof_gemm(COF_N, COF_N, Q, P, P, share, sem->M, shown->input_moments + g * P * P, 0, MZ);
        cof_gemm(COF_N, COF_T, Q, Q, P, 1, MZ, sem->M, 1, all);
        for (long q = 0; q < Q; q++) {
            cof_axpy(Q, share, sem->C + q * ram->n, all + q * Q);
            mean[q] += MZ[q * P];
        }
    }
    cof_gemm(COF_T, COF_N, Q, Q, 1, -1, mean, mean, 1, all);
    for (long q = 0; q < Q; q++) mean[q] = sqrt(all[q * Q + q]);
    for (long i = 0; i < Q * Q; i++) all[i] /= mean[i / Q] * mean[i % Q];
    const cof_folder folder = cof_ram_folder(ram, fit);
    cof_save(&folder, &COF_ALL_CORRELATIONS, all);
    return COF_OK;
}

/* The rows' posteriors, as the saved fit gives them. */
static cof_status put_latents(const cof_sem *sem, cof_archive *fit)
{
    const cof_data *data = sem->all.data;
    const long N = data->rows, Q = sem->all.Q;
    COF_SCRATCH(scratch, sem->context);
    const cof_row_posterior posterior = {cof_doubles(&scratch, N * Q),
                                         cof_doubles(&scratch, N * Q * Q), NULL};
    cof_map *map = NULL;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_joint_map.open(&scratch, &sem->all.terms->node, fit, &map));
    COF_TRY(map->kind->infer(map, sem->context, data, &posterior));
    for (long i = 0; i < N * Q; i++) posterior.covariance[i] = posterior.covariance[i * Q + i % Q];
    cof_latents_put(sem->all.model, fit, N, posterior.mean, posterior.covariance);
    return COF_OK;
}

static cof_status warn_of_bounds(cof_sem *sem, const cof_sem_shown *shown, const char **names,
                                 cof_archive *fit)
{
    const cof_ram *ram = &sem->layout.ram;
    const long n = ram->n;
    COF_SCRATCH(scratch, sem->context);
    int *state = COF_NEW(&scratch, int, n); /* 1 if its noise vanished, 2 if others determine it */
    const char **listed = COF_NEW(&scratch, const char *, n);
    COF_TRY(cof_arena_status(&scratch));
    for (long g = 0; g < ram->groups; g++) {
        cof_sem_imply_shown(sem, shown, g);
        cof_copy(n * n, sem->S, sem->square);
        const bool inverted = cof_invert_spd(n, sem->square, NULL);
        for (long i = 0, at = 0; i < n; i++, at += n + 1)
            if (sem->S[at] < AT_BOUND * sem->C[at])
                state[i] = 1;
            else if (inverted && sem->square[at] * sem->S[at] * AT_BOUND > 1)
                state[i] = 2;
    }
    for (int kind = 1; kind <= 2; kind++) {
        long count = 0;
        for (long i = 0; i < n; i++)
            if (state[i] == kind) listed[count++] = names[i];
        const char *list = count > 0 ? cof_list_names(&scratch, count, listed) : NULL;
        if (list && kind == 1)
            COF_FIT_WARN(fit,
                         "Heywood case: the residual variance of %s fell to zero and is held at a "
                         "floor; look for a column or a latent that repeats another",
                         list);
        else if (list)
            COF_FIT_WARN(fit,
                         "%s are perfectly correlated, or their residuals are, and are held at "
                         "that bound; merge two of them",
                         list);
    }
    return cof_arena_status(&scratch);
}

/* Two dimensions of one kind can be turned into each other: one way if they must stay uncorrelated,
 * and two if not; and in each group, if nothing links the groups. */
static long count_rotations(const cof_ram *ram)
{
    const cof_model *model = ram->model;
    long count = 0;
    for (long i = 0; i < ram->Q; i++) {
        const cof_latent *latent = cof_latent_of(model, i);
        bool oblique = latent->node.noise == COF_NOISE_FULL;
        for (long c = 0; c < model->correlate_count; c++)
            oblique |= cof_correlate_lists(&model->correlates[c], i);
        for (long j = latent->offset; j < i; j++)
            if (cof_same_nodes(model, i, j))
                count += (1 + oblique) * (cof_sem_is_unlinked(model, i) ? ram->groups : 1);
    }
    return count;
}

static cof_status put_indices(cof_sem *sem, const cof_sem_shown *shown, double loglik, long rank,
                              cof_archive *fit)
{
    const cof_ram *ram = &sem->layout.ram;
    const long lacking = sem->layout.parameters - rank;
    const long rotations = cof_min(count_rotations(ram), lacking);
    const cof_identification found = {rank, rotations, lacking - rotations, true};
    COF_SCRATCH(scratch, sem->context);
    cof_ml_fitted *groups = COF_NEW(&scratch, cof_ml_fitted, ram->groups);
    for (long g = 0; groups && g < ram->groups; g++) {
        cof_sem_imply_shown(sem, shown, g);
        groups[g] = (cof_ml_fitted){
            &sem->groups[g], .B = cof_copy_doubles(&scratch, sem->B, ram->P * ram->D),
            .Sigma = cof_copy_doubles(&scratch, sem->Sigma, ram->D * ram->D)};
    }
    COF_TRY(cof_arena_status(&scratch));
    return cof_ml_put_indices(&sem->all, ram->groups, groups, loglik, &found, fit);
}

static cof_status put_statistics(cof_sem_state *state, const cof_sem_shown *shown,
                                 const cof_progress *progress, cof_archive *fit)
{
    cof_sem *sem = &state->sem;
    const cof_ram *ram = &sem->layout.ram;
    long rank = 0;
    COF_TRY(cof_sem_rank(state, &rank));
    COF_TRY(put_indices(sem, shown, progress->objective, rank, fit));
    const double cost =
        2 * (double)sem->layout.parameters *
        (200 * (double)(ram->groups * ram->n * ram->n) + !sem->all.complete * sem->cost);
    if (!progress->converged || cost > ERRORS_BUDGET) {
        COF_ML_NOTE(fit, "There are no standard errors: %s.",
                    progress->converged ? "they would take far longer than the fit"
                                        : "training has not converged");
        return COF_OK;
    }
    COF_SCRATCH(scratch, sem->context);
    cof_sem_shown errors;
    COF_TRY(cof_sem_shown_new(sem, &scratch, &errors));
    const cof_status status = cof_sem_errors(state, rank, shown, &errors);
    if (status == COF_NUMERIC)
        COF_ML_NOTE(fit,
                    "There are no standard errors: the likelihood is not smooth at its maximum.");
    if (status != COF_OK) return status == COF_NUMERIC ? COF_OK : status;
    for (long i = 0; i < ram->groups * ram->n; i++) {
        const long at = i * ram->n + i % ram->n;
        for (int form = 0; form < 2 && shown->of[COF_RAM_COVARIANCES][1][at] < AT_BOUND; form++)
            errors.of[COF_RAM_COVARIANCES][form][at] = NAN;
    }
    put_matrices(ram, &errors, true, fit);
    const cof_folder statistics = cof_statistics_folder(fit);
    cof_save_text(&statistics, &COF_INFORMATION, sem->all.complete ? "expected" : "observed");
    return COF_OK;
}

cof_status cof_sem_publish(void *closure, bool final, cof_progress *progress, cof_archive *fit)
{
    cof_sem_state *state = closure;
    cof_sem *sem = &state->sem;
    const cof_ram *ram = &sem->layout.ram;
    const cof_folder root = cof_root(fit), folder = cof_ram_folder(ram, fit);
    COF_SCRATCH(scratch, sem->context);
    const char **names = cof_ram_variable_names(ram, &scratch);
    const char **parents = cof_ram_parent_names(ram, &scratch);
    cof_sem_shown shown;
    COF_TRY(cof_sem_shown_new(sem, &scratch, &shown));
    COF_TRY(cof_sem_show(state, state->x, &shown));
    cof_save_texts(&folder, &VARIABLES, names);
    cof_save_texts(&folder, &PARENTS, parents);
    if (ram->by != COF_NONE)
        cof_save_texts(&folder, &GROUPS, ram->coding->of[ram->by].levels[0].names);
    double *rows = cof_save_zeros(&folder, &COF_GROUP_ROWS);
    for (long g = 0; rows && g < ram->groups; g++) rows[g] = sem->groups[g].N;
    if (ram->Q > 0) cof_save_text(&root, &COF_ROTATION, cof_rotation_names[state->rotation]);
    put_matrices(ram, &shown, false, fit);
    for (long s = 0; s < ram->model->node_count; s++) COF_TRY(put_node(sem, &shown, s, fit));
    COF_TRY(put_correlation(sem, &shown, fit));
    COF_TRY(put_latents(sem, fit));
    COF_TRY(warn_of_bounds(sem, &shown, names, fit));
    return final ? put_statistics(state, &shown, progress, fit) : COF_OK;
}

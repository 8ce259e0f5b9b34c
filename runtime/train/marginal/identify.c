/* The rank of the Jacobian of Sigma at random parameters, which is its rank almost everywhere.
 *
 * Once a band is wide enough, each further column adds the same rank. So the Jacobian is formed for
 * narrow bands, and its cost does not grow with the tables. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/marginal/statistics.h"

enum { MOST_PARAMETERS = 1500 };

static const double NULL_PIVOT = 1e-11;

/* A parameter moves Sigma by a sum of terms a b' + b a'. The vectors are rows of one matrix: D unit
 * vectors, the Q rows of W, and the Q rows of Phi W. */
typedef struct {
    long parameter, a, b;
} term;

static long band_parameters(const cof_band *band, long D)
{
    if (band->noise == COF_NOISE_FULL) return band->K * D + D * (D + 1) / 2;
    return band->K * D + (band->noise == COF_NOISE_DIAGONAL ? D : 1);
}

static bool are_correlated(const cof_model *model, long i, long j)
{
    const cof_latent *latent = cof_block_of(model, i);
    return latent->prior == COF_PRIOR_CORRELATED && latent == cof_block_of(model, j);
}

/* With bands of these widths, or of their own. */
static long count_parameters(const cof_ml_problem *problem, const long *width)
{
    long count = 0;
    for (long s = 0; s < problem->band_count; s++)
        count += band_parameters(&problem->bands[s], width ? width[s] : problem->bands[s].D);
    for (long i = 0; i < problem->Q; i++)
        for (long j = 0; j < i; j++) count += are_correlated(problem->model, i, j);
    return count;
}

/* Draws W [Q,D] and Phi [Q,Q], lists the terms, and returns how many there are. */
static long list_terms(const cof_ml_problem *problem, const long *width, long D, double *W,
                       double *Phi, term *terms)
{
    const long Q = problem->Q;
    cof_random random = cof_random_seeded(0, 0);
    long count = 0, parameter = 0, first = 0;
    for (long s = 0; s < problem->band_count; first += width[s++]) {
        const cof_band *band = &problem->bands[s];
        for (long d = first; d < first + width[s]; d++)
            for (long k = 0; k < band->K; k++) {
                W[band->dimensions[k] * D + d] = cof_random_normal(&random);
                terms[count++] = (term){parameter++, d, D + Q + band->dimensions[k]};
            }
        for (long d = first; d < first + width[s]; d++)
            for (long e = band->noise == COF_NOISE_FULL ? first : d; e <= d; e++) {
                terms[count++] = (term){parameter, d, e};
                parameter += band->noise != COF_NOISE_ISOTROPIC || d == first + width[s] - 1;
            }
    }
    cof_identity(Q, Phi);
    for (long i = 0; i < Q; i++)
        for (long j = 0; j < i; j++) {
            if (!are_correlated(problem->model, i, j)) continue;
            Phi[i * Q + j] = Phi[j * Q + i] = cof_random_uniform(&random) - 0.5;
            terms[count++] = (term){parameter++, D + i, D + j};
        }
    return count;
}

/* Parameters less rank, for bands of these widths. */
static cof_status deficiency(const cof_ml_problem *problem, const long *width, long *lacking)
{
    const long Q = problem->Q, p = count_parameters(problem, width);
    long D = 0, rank = 0;
    for (long s = 0; s < problem->band_count; s++) D += width[s];
    const long n = D + 2 * Q;
    COF_SCRATCH(scratch, problem->context);
    double *vectors = cof_doubles(&scratch, n * D), *Phi = cof_doubles(&scratch, Q * Q);
    double *dots = cof_doubles(&scratch, n * n), *gram = cof_doubles(&scratch, p * p);
    term *terms = COF_NEW(&scratch, term, p + D);
    COF_TRY(cof_arena_status(&scratch));
    double *W = vectors + D * D;
    const long count = list_terms(problem, width, D, W, Phi, terms);
    cof_identity(D, vectors);
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, Phi, W, 0, W + Q * D);
    cof_syrk(COF_N, n, D, 1, vectors, 0, dots);
    for (const term *s = terms; s < terms + count; s++)
        for (const term *t = terms; t < terms + count && t->parameter <= s->parameter; t++)
            gram[s->parameter * p + t->parameter] += dots[s->a * n + t->a] * dots[s->b * n + t->b] +
                                                     dots[s->a * n + t->b] * dots[s->b * n + t->a];
    COF_TRY(cof_gram_root(problem->context, p, gram, NULL_PIVOT, p, NULL, &rank));
    *lacking = p - rank;
    return COF_OK;
}

/* Two dimensions of the same statements can be turned into each other: one way if they must stay
 * uncorrelated, and two if not. In CCA any invertible mixing is absorbed by the noise. */
static long count_rotations(const cof_ml_problem *problem)
{
    const cof_model *model = problem->model;
    if (cof_ml_is_canonical(problem)) return problem->bands->K * problem->bands->K;
    long count = 0;
    for (long i = 0; i < problem->Q; i++) {
        long columns = 0, earlier = 0;
        for (long s = 0; s < problem->band_count; s++)
            if (cof_statement_takes(&model->statements[s], i)) columns += problem->bands[s].D;
        for (long j = 0; j < i && earlier < columns; j++) {
            if (!cof_same_statements(model, i, j)) continue;
            const bool independent = cof_block_of(model, i)->prior == COF_PRIOR_NORMAL &&
                                     cof_block_of(model, j)->prior == COF_PRIOR_NORMAL;
            count += independent ? 1 : 2 * are_correlated(model, i, j);
            earlier++;
        }
    }
    return count;
}

/* A band of 2K + 1 columns determines its own loadings (Anderson and Rubin 1956). Under full noise
 * it never does, so the rank that one more column lacks is measured and extended. */
static cof_status measure(const cof_ml_problem *problem, long *width, long *lacking)
{
    long narrow = 0;
    COF_TRY(deficiency(problem, width, &narrow));
    *lacking = narrow;
    for (long s = 0; s < problem->band_count; s++) {
        const long further = problem->bands[s].D - width[s];
        if (problem->bands[s].noise != COF_NOISE_FULL || further == 0) continue;
        long wider = 0;
        width[s]++;
        COF_TRY(deficiency(problem, width, &wider));
        width[s]--;
        *lacking += further * (wider - narrow);
    }
    return COF_OK;
}

cof_status cof_ml_identify(const cof_ml_problem *problem, cof_identification *found)
{
    COF_SCRATCH(scratch, problem->context);
    long *width = COF_NEW(&scratch, long, problem->band_count), slopes = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < problem->band_count; s++) {
        const cof_band *band = &problem->bands[s];
        width[s] = cof_min(band->D, (band->noise == COF_NOISE_DIAGONAL ? 2 : 1) * band->K + 1);
        slopes += band->rank * band->D;
    }
    const long count = count_parameters(problem, NULL), moments = problem->D * (problem->D + 1) / 2;
    const long rotations = count_rotations(problem);
    long lacking = cof_max(rotations, count - moments);
    found->checked = count_parameters(problem, width) <= MOST_PARAMETERS;
    if (found->checked) COF_TRY(measure(problem, width, &lacking));
    found->parameters = count - lacking + slopes;
    found->rotations = cof_min(rotations, lacking);
    found->unidentified = lacking - found->rotations;
    return COF_OK;
}

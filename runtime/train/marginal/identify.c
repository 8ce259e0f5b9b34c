/* The rank of the Jacobian of Sigma at random parameters, which is its rank almost everywhere.
 *
 * Once a term is wide enough, each further column adds the same rank. So the Jacobian is formed for
 * narrow terms, and its cost does not grow with the tables. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/marginal/statistics.h"

enum { MOST_PARAMETERS = 1500 };

static const double NULL_PIVOT = 1e-11;

/* A parameter moves Sigma by a sum of products a b' + b a'. The vectors are rows of one matrix: D
 * unit vectors, the Q rows of W, and the Q rows of Phi W. */
typedef struct {
    long parameter, a, b;
} product;

static long term_parameters(const cof_marginal_term *term, long D)
{
    if (term->noise == COF_NOISE_FULL) return term->K * D + D * (D + 1) / 2;
    return term->K * D + (term->noise == COF_NOISE_DIAGONAL ? D : 1);
}

static bool are_correlated(const cof_model *model, long i, long j)
{
    const cof_latent *latent = cof_latent_of(model, i);
    return latent->prior == COF_PRIOR_CORRELATED && latent == cof_latent_of(model, j);
}

/* With terms of these widths, or of their own. */
static long count_parameters(const cof_ml_problem *problem, const long *width)
{
    long count = 0;
    for (long s = 0; s < problem->term_count; s++)
        count += term_parameters(&problem->terms[s], width ? width[s] : problem->terms[s].D);
    for (long i = 0; i < problem->Q; i++)
        for (long j = 0; j < i; j++) count += are_correlated(problem->model, i, j);
    return count;
}

/* Draws W [Q,D] and Phi [Q,Q], lists the products, and returns how many there are. */
static long list_terms(const cof_ml_problem *problem, const long *width, long D, double *W,
                       double *Phi, product *products)
{
    const long Q = problem->Q;
    cof_random random = cof_random_seeded(0, 0);
    long count = 0, parameter = 0, first = 0;
    for (long s = 0; s < problem->term_count; first += width[s++]) {
        const cof_marginal_term *term = &problem->terms[s];
        for (long d = first; d < first + width[s]; d++)
            for (long k = 0; k < term->K; k++) {
                W[term->dimensions[k] * D + d] = cof_random_normal(&random);
                products[count++] = (product){parameter++, d, D + Q + term->dimensions[k]};
            }
        for (long d = first; d < first + width[s]; d++)
            for (long e = term->noise == COF_NOISE_FULL ? first : d; e <= d; e++) {
                products[count++] = (product){parameter, d, e};
                parameter += term->noise != COF_NOISE_ISOTROPIC || d == first + width[s] - 1;
            }
    }
    cof_identity(Q, Phi);
    for (long i = 0; i < Q; i++)
        for (long j = 0; j < i; j++) {
            if (!are_correlated(problem->model, i, j)) continue;
            Phi[i * Q + j] = Phi[j * Q + i] = cof_random_uniform(&random) - 0.5;
            products[count++] = (product){parameter++, D + i, D + j};
        }
    return count;
}

/* Parameters less rank, for terms of these widths. */
static cof_status deficiency(const cof_ml_problem *problem, const long *width, long *lacking)
{
    const long Q = problem->Q, p = count_parameters(problem, width);
    long D = 0, rank = 0;
    for (long s = 0; s < problem->term_count; s++) D += width[s];
    const long n = D + 2 * Q;
    COF_SCRATCH(scratch, problem->context);
    double *vectors = cof_doubles(&scratch, n * D), *Phi = cof_doubles(&scratch, Q * Q);
    double *dots = cof_doubles(&scratch, n * n), *gram = cof_doubles(&scratch, p * p);
    product *products = COF_NEW(&scratch, product, p + D);
    COF_TRY(cof_arena_status(&scratch));
    double *W = vectors + D * D;
    const long count = list_terms(problem, width, D, W, Phi, products);
    cof_identity(D, vectors);
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, Phi, W, 0, W + Q * D);
    cof_syrk(COF_N, n, D, 1, vectors, 0, dots);
    for (const product *s = products; s < products + count; s++)
        for (const product *t = products; t < products + count && t->parameter <= s->parameter; t++)
            gram[s->parameter * p + t->parameter] += dots[s->a * n + t->a] * dots[s->b * n + t->b] +
                                                     dots[s->a * n + t->b] * dots[s->b * n + t->a];
    COF_TRY(cof_gram_root(problem->context, p, gram, NULL_PIVOT, p, NULL, &rank));
    *lacking = p - rank;
    return COF_OK;
}

/* Two dimensions of the same nodes can be turned into each other: one way if they must stay
 * uncorrelated, and two if not. In CCA any invertible mixing is absorbed by the noise. */
static long count_rotations(const cof_ml_problem *problem)
{
    const cof_model *model = problem->model;
    if (cof_ml_is_canonical(problem)) return problem->terms->K * problem->terms->K;
    long count = 0;
    for (long i = 0; i < problem->Q; i++) {
        long columns = 0, earlier = 0;
        for (long s = 0; s < problem->term_count; s++)
            if (cof_node_takes(&model->nodes[s], i)) columns += problem->terms[s].D;
        for (long j = 0; j < i && earlier < columns; j++) {
            if (!cof_same_nodes(model, i, j)) continue;
            const bool independent = cof_latent_of(model, i)->prior == COF_PRIOR_NORMAL &&
                                     cof_latent_of(model, j)->prior == COF_PRIOR_NORMAL;
            count += independent ? 1 : 2 * are_correlated(model, i, j);
            earlier++;
        }
    }
    return count;
}

/* A term of 2K + 1 columns determines its own loadings (Anderson and Rubin 1956). Under full noise
 * it never does, so the rank that one more column lacks is measured and extended. */
static cof_status measure(const cof_ml_problem *problem, long *width, long *lacking)
{
    long narrow = 0;
    COF_TRY(deficiency(problem, width, &narrow));
    *lacking = narrow;
    for (long s = 0; s < problem->term_count; s++) {
        const long further = problem->terms[s].D - width[s];
        if (problem->terms[s].noise != COF_NOISE_FULL || further == 0) continue;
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
    long *width = COF_NEW(&scratch, long, problem->term_count), slopes = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        width[s] = cof_min(term->D, (term->noise == COF_NOISE_DIAGONAL ? 2 : 1) * term->K + 1);
        slopes += term->rank * term->D;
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

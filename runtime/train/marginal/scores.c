/* Each term offers its leading principal components. The dimensions that the most terms take choose
 * first: the directions on which those terms' offers agree, which are then withdrawn. So a strong
 * private factor does not take a shared factor's place. */
#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/marginal/start.h"

#include <math.h>

typedef struct {
    long width;
    double *scores; /* [rows,width] */
} offer;

typedef struct {
    const cof_ml_problem *problem;
    long rows;
    double total_rows; /* of the table, over all ranks */
    offer *offers;     /* [term_count] */
} guesser;

static cof_status make_offer(const guesser *self, cof_arena *arena, const cof_marginal_term *term,
                             const double *noise, const double *residual, offer *made)
{
    const long rows = self->rows, D = term->D;
    const double unit = self->total_rows / self->problem->N; /* makes a mean square a variance */
    COF_SCRATCH(scratch, arena->context);
    double *Z = cof_doubles(term->frame ? arena : &scratch, rows * D);
    double *factor = cof_doubles(&scratch, D);
    if (!Z || !factor) return COF_FAULT;
    for (long d = 0; d < D; d++)
        factor[d] = sqrt(term->frame ? unit : unit / noise[term->first + d]);
    for (long n = 0; n < rows; n++)
        for (long d = 0; d < D; d++)
            Z[n * D + d] = factor[d] * residual[n * self->problem->D + term->first + d];
    if (term->frame) { /* under full noise no direction is stronger than another */
        cof_solve_right(COF_T, rows, D, term->frame, Z);
        *made = (offer){D, Z};
        return COF_OK;
    }
    cof_components components;
    COF_TRY(cof_principal(arena, rows, D, Z, term->K, &components));
    *made = (offer){components.count, components.scores};
    for (long k = 0; k < made->width; k++) {
        const double reliability = sqrt(components.variance[k] / (components.variance[k] + 1));
        for (long n = 0; n < rows; n++) made->scores[n * made->width + k] *= reliability;
    }
    return COF_OK;
}

static bool takes(const guesser *self, long s, long q)
{
    return cof_node_takes(self->problem->terms[s].node.spec, q);
}

/* Fills the k columns `members` of X. */
static cof_status choose(const guesser *self, long k, const long *members, double *X)
{
    const cof_ml_problem *problem = self->problem;
    const long rows = self->rows;
    long width = 0, at = 0;
    for (long s = 0; s < problem->term_count; s++)
        if (takes(self, s, members[0])) width += self->offers[s].width;
    COF_SCRATCH(scratch, problem->context);
    double *all = cof_doubles(&scratch, rows * width), *share = cof_doubles(&scratch, k * width);
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < problem->term_count; s++) {
        const offer *own = &self->offers[s];
        if (!takes(self, s, members[0])) continue;
        cof_copy_corner(rows, own->width, own->scores, own->width, all + at, width);
        at += own->width;
    }
    cof_components chosen;
    COF_TRY(cof_principal(&scratch, rows, width, all, k, &chosen));
    for (long s = 0; s < problem->term_count; s++) {
        const offer *own = &self->offers[s];
        if (!takes(self, s, members[0])) continue;
        cof_gemm(COF_T, COF_N, chosen.count, own->width, rows, 1 / self->total_rows, chosen.scores,
                 own->scores, 0, share);
        cof_sum_ranks(problem->context, chosen.count * own->width, share);
        cof_gemm(COF_N, COF_N, rows, own->width, chosen.count, -1, chosen.scores, share, 1,
                 own->scores);
    }
    const double factor = sqrt(problem->N / self->total_rows);
    for (long j = 0; j < chosen.count && chosen.variance[j] > 1e-10; j++)
        for (long n = 0; n < rows; n++)
            X[n * problem->Q + members[j]] = factor * chosen.scores[n * chosen.count + j];
    return COF_OK;
}

cof_status cof_ml_guess_scores(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                               const double *residual, double *X)
{
    const long Q = problem->Q;
    COF_SCRATCH(scratch, problem->context);
    guesser self = {problem, problem->table.rows, (double)problem->table.rows,
                    COF_NEW(&scratch, offer, problem->term_count)};
    double *rarity = cof_doubles(&scratch, Q);
    long *order = COF_NEW(&scratch, long, Q), *members = COF_NEW(&scratch, long, Q);
    COF_TRY(cof_arena_status(&scratch));
    cof_sum_ranks(problem->context, 1, &self.total_rows);
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        if (term->K > 0)
            COF_TRY(make_offer(&self, &scratch, term, plain->noise, residual, &self.offers[s]));
        for (long k = 0; k < term->K; k++) rarity[term->dimensions[k]]--;
    }
    cof_sort_order(Q, rarity, order);
    for (long i = 0; i < Q && rarity[order[i]] < 0; i++) {
        const long k = cof_list_kind(problem->model, order[i], members);
        if (k > 0) COF_TRY(choose(&self, k, members, X));
    }
    return COF_OK;
}

/* Likelihood-ratio tests: each maximum-likelihood model against the next smaller of the same
 * columns. As in R's anova, that the smaller is nested in it is the user's claim. */
#include "driver/compare/comparison.h"
#include "runtime/base/special.h"

/* How far below the smaller model's a maximum may lie, by the optimiser's tolerance alone. */
static const double SLACK = 2e-3;

static bool has_likelihood(const candidate *row)
{
    return row->kind == KIND_MODEL && row->facts.known && row->facts.converged &&
           isfinite(row->facts.parameters);
}

static const candidate *next_smaller(const comparison *work, const candidate *row)
{
    const candidate *found = NULL;
    for (const candidate *other = work->candidates;
         other < work->candidates + work->candidate_count; other++) {
        if (!has_likelihood(other) || other->facts.columns != row->facts.columns) continue;
        if (other->facts.parameters >= row->facts.parameters) continue;
        if (other->facts.objective > row->facts.objective + SLACK) continue; /* so not nested */
        if (!found || other->facts.parameters > found->facts.parameters) found = other;
    }
    return found;
}

ratio_test test_ratio(const comparison *work, const candidate *row)
{
    ratio_test test = {.against = has_likelihood(row) && !work->by_lineup ? next_smaller(work, row)
                                                                          : NULL};
    if (!test.against) return test;
    test.chi_square = fmax(2 * (row->facts.objective - test.against->facts.objective), 0);
    test.freedom = row->facts.parameters - test.against->facts.parameters;
    test.p = cof_chi_square_tail(test.freedom, test.chi_square);
    return test;
}

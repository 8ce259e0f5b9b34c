/* Likelihood-ratio tests: each maximum-likelihood model against the largest that is nested in it.
 */
#include "driver/compare/jobs.h"
#include "driver/compare/trial.h"
#include "runtime/base/special.h"

/* How far below the smaller model's a maximum may lie, by the optimiser's tolerance alone. */
static const double SLACK = 2e-3;

enum { MOST_COLUMNS = 1000 }; /* nesting is checked on a covariance matrix of them all */

static bool has_likelihood(const candidate *row)
{
    return row->kind == KIND_MODEL && !row->failure && row->facts.known && row->facts.converged &&
           isfinite(row->facts.parameters);
}

static bool is_smaller(const candidate *other, const candidate *row)
{
    return has_likelihood(row) && has_likelihood(other) &&
           other->facts.columns == row->facts.columns &&
           other->facts.parameters < row->facts.parameters;
}

/* Without a factor, its loadings mean nothing or a correlation is at its bound; so twice the log
 * ratio is not chi-square. */
static bool adds_factors(const candidate *other, const candidate *row)
{
    return row->facts.dimensions > other->facts.dimensions;
}

static bool may_be_nested(const candidate *other, const candidate *row)
{
    return is_smaller(other, row) && !adds_factors(other, row) &&
           row->facts.width <= MOST_COLUMNS &&
           other->facts.objective <= row->facts.objective + SLACK;
}

typedef struct {
    const comparison *work;
    const candidate **nested; /* [candidate_count] shared with the jobs */
} search;

static cof_status find_nested(cof_arena *arena, void *closure, long item)
{
    const search *self = closure;
    const comparison *work = self->work;
    const candidate *row = &work->candidates[item];
    bool *tried = COF_NEW(arena, bool, work->candidate_count), is_nested = false;
    COF_TRY(cof_arena_status(arena));
    while (!is_nested) {
        const candidate *next = NULL;
        for (long e = 0; e < work->candidate_count; e++) {
            const candidate *other = &work->candidates[e];
            if (tried[e] || !may_be_nested(other, row)) continue;
            if (!next || other->facts.parameters > next->facts.parameters) next = other;
        }
        if (!next) break;
        tried[next - work->candidates] = true;
        COF_SCRATCH(scratch, arena->context);
        if (check_nesting(&scratch, work, next, row, &is_nested) == COF_OK && is_nested)
            self->nested[item] = next;
    }
    return COF_OK;
}

static const char *why_untested(const comparison *work, const candidate *row)
{
    const char *reason = NULL;
    for (const candidate *other = work->candidates;
         other < work->candidates + work->candidate_count; other++) {
        if (!is_smaller(other, row)) continue;
        if (!adds_factors(other, row))
            return row->facts.width > MOST_COLUMNS
                       ? "there are too many columns to check for nesting"
                       : "no smaller model was found to be nested";
        reason = "numbers of factors have no chi-square test";
    }
    return reason;
}

cof_status test_ratios(comparison *work)
{
    cof_context *context = work->call->context;
    search self = {.work = work};
    job *jobs = NULL;
    long count = 0;
    if (work->by_lineup) return COF_OK;
    COF_TRY(shared_memory(context, work->candidate_count, sizeof *jobs, (void **)&jobs));
    COF_TRY(shared_memory(context, work->candidate_count, sizeof(void *), (void **)&self.nested));
    for (long e = 0; e < work->candidate_count; e++) {
        bool has_rival = false;
        for (long other = 0; other < work->candidate_count; other++)
            has_rival |= may_be_nested(&work->candidates[other], &work->candidates[e]);
        if (has_rival) jobs[count++] = (job){.item = e, .threads = 1};
    }
    const job_pool pool = {"checking which models are nested", work->cores,
                           cof_argument(&work->call->arguments, "quiet") != NULL, find_nested,
                           &self};
    if (count > 0) COF_TRY(run_jobs(context, &pool, count, jobs));
    for (long e = 0; e < work->candidate_count; e++) {
        candidate *row = &work->candidates[e];
        ratio_test *test = &row->ratio;
        test->against = self.nested[e];
        if (!test->against) {
            test->lacking = why_untested(work, row);
            continue;
        }
        test->chi_square = fmax(2 * (row->facts.objective - test->against->facts.objective), 0);
        test->freedom = row->facts.parameters - test->against->facts.parameters;
        test->p = cof_chi_square_tail(test->freedom, test->chi_square);
    }
    return COF_OK;
}

/* Gathers the findings, section by section. */
#include "runtime/analyse/predictable.h"
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

/* In the order in which they are shown. */
static cof_section *const sections[] = {
    cof_describe_stack,      cof_describe_run,      cof_describe_pairs,   cof_describe_dimensions,
    cof_describe_views,      cof_describe_groups,   cof_describe_choices, cof_describe_kernels,
    cof_describe_statistics, cof_describe_loadings, cof_describe_paths,   cof_describe_estimates,
    cof_describe_families,   cof_describe_factors,  cof_describe_topics,
};

cof_status cof_findings_gather(cof_arena *arena, const cof_fit *fit, double threshold,
                               cof_findings *findings)
{
    const long Q = fit->model->dimension_count;
    *findings = (cof_findings){.arena = arena,
                               .fit = fit,
                               .threshold = threshold,
                               .dimension_names = COF_NEW(arena, const char *, Q),
                               .json = json_object()};
    if (!findings->json) return COF_FAIL(arena->context, "out of memory");
    for (long q = 0; q < Q && !arena->failed; q++)
        findings->dimension_names[q] = cof_dimension_name(fit->model, arena, q);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_facts_get(fit->model, fit->archive, &findings->facts));
    COF_TRY(cof_fit_structure(arena, fit, threshold, &findings->structure));
    const long V = findings->structure.views;
    findings->predictable = cof_doubles(arena, V);
    COF_TRY(cof_arena_status(arena));
    cof_fill(V, NAN, findings->predictable);
    for (long v = 0; findings->facts.finished && v < V; v++)
        COF_TRY(cof_predictable_share(fit, v, &findings->predictable[v]));
    for (long i = 0; i < COF_COUNT(sections); i++) COF_TRY(sections[i](findings));
    return cof_arena_status(arena);
}

void cof_findings_free(cof_findings *findings) { json_decref(findings->json); }

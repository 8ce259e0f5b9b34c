/* Single loadings, in the data's units: with standard errors where they were fitted by maximum
 * likelihood, and with inclusion probabilities under a sparse prior. And the covariances of full
 * noise. */
#include "runtime/base/vector.h"
#include "runtime/model/ram.h"
#include "runtime/report/listing.h"
#include "runtime/report/overview.h"

#include <math.h>

static double entry(const double *values, long at) { return values ? values[at] : NAN; }

static double unit_of(const cof_node *node, long d)
{
    return node->coding->of[node->spec->view].scale[node->layout->column[d]];
}

static cof_status add_loadings(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_node *node = &map->node;
    if (node->K == 0) return COF_OK; /* every input was constant */
    const double *errors = NULL, *standardised = NULL, *its_errors = NULL;
    cof_archive *fit = findings->fit->archive;
    const char **arguments = cof_node_argument_names(node, findings->arena);
    COF_TRY(cof_arena_status(findings->arena));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_LOADINGS_SE, &errors));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_STANDARDISED, &standardised));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_STANDARDISED_SE, &its_errors));
    for (long k = 0; k < node->K; k++) {
        double center = 0, own_scale = 1;
        cof_node_argument_coding(node, k, &center, &own_scale);
        for (long d = 0, at = k; d < node->D; d++, at += node->K) {
            const double unit = unit_of(node, d) / own_scale;
            cof_listing_add(list, (cof_estimate){node->layout->names[d], arguments[k], NULL,
                                                 unit * map->weights.loadings[at],
                                                 unit * entry(errors, at), entry(standardised, at),
                                                 entry(its_errors, at)});
        }
    }
    return COF_OK;
}

static cof_status add_noise(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_node *node = &map->node;
    const double *errors = NULL;
    COF_TRY(cof_node_load(node, findings->arena, findings->fit->archive, &COF_NOISE_SE, &errors));
    for (long d = 0; d < node->D; d++) {
        const double unit = cof_square(unit_of(node, d));
        cof_listing_add(list, (cof_estimate){node->layout->names[d], "noise variance", NULL,
                                             unit * map->likelihood.dispersion[d],
                                             unit * entry(errors, d), NAN, NAN});
    }
    return COF_OK;
}

static bool is_about(const cof_map *map, long view)
{
    return map && map->node.spec->view == view && map->weights.loadings && map->kind->evidence;
}

static cof_status describe_view(cof_findings *findings, long view)
{
    const cof_fit *fit = findings->fit;
    cof_listing list = {findings->arena, "column", .on_heading = "on"};
    for (long s = 0; s < fit->model->node_count; s++)
        if (is_about(fit->maps[s], view)) COF_TRY(add_loadings(findings, fit->maps[s], &list));
    for (long s = 0; s < fit->model->node_count; s++)
        if (is_about(fit->maps[s], view)) COF_TRY(add_noise(findings, fit->maps[s], &list));
    return cof_show_view_estimates(findings, view, &list);
}

/* Full noise is exported as a matrix and, unless that is large, listed pair by pair. */
static cof_status add_covariances(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_node *node = &map->node;
    const long D = node->D;
    const double *Psi = map->likelihood.noise_covariance, *errors = NULL;
    const char *file =
        cof_format(findings->arena, "noise_covariance_%s", cof_node_title(findings->arena, node));
    cof_table table;
    COF_TRY(cof_table_new(findings->arena, file, D, node->layout->names, D, &table));
    table.column_names = node->layout->names;
    for (long i = 0; i < D * D; i++)
        table.values[i] = unit_of(node, i / D) * Psi[i] * unit_of(node, i % D);
    COF_TRY(cof_add_panel(findings, (cof_panel){.table = table, .file = file}));
    if (cof_ram_is_held(findings->fit->archive)) return COF_OK;
    if (D * (D - 1) / 2 > COF_MOST_LISTED)
        return cof_add_panel(
            findings,
            (cof_panel){cof_format(findings->arena, "Residual covariances of %s", node->view),
                        cof_format(findings->arena, "export writes them as %s.csv.", file),
                        .shown = COF_IN_SUMMARY | COF_IN_REPORT});
    COF_TRY(cof_node_load(node, findings->arena, findings->fit->archive, &COF_NOISE_COVARIANCE_SE,
                          &errors));
    for (long i = 0; i < D; i++)
        for (long j = i + 1, at = i * D + j; j < D; j++, at++)
            cof_listing_add(
                list, (cof_estimate){cof_column_title(findings, node, i),
                                     cof_column_title(findings, node, j), NULL, table.values[at],
                                     unit_of(node, i) * entry(errors, at) * unit_of(node, j),
                                     Psi[at] / sqrt(Psi[i * D + i] * Psi[j * D + j]), NAN});
    return COF_OK;
}

static cof_status describe_inclusion(cof_findings *findings, const cof_node *node)
{
    const double *inclusion = NULL;
    const char *name = cof_node_title(findings->arena, node);
    COF_TRY(
        cof_node_load(node, findings->arena, findings->fit->archive, &COF_INCLUSION, &inclusion));
    if (!inclusion) return COF_OK;
    const cof_table table = {.rows = node->D,
                             .columns = node->K,
                             .ids = node->layout->names,
                             .column_names = cof_node_argument_names(node, findings->arena),
                             .values = (double *)inclusion};
    return cof_add_panel(
        findings,
        (cof_panel){.table = table, .file = cof_format(findings->arena, "inclusion_%s", name)});
}

cof_status cof_describe_estimates(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    for (long v = 0; model->objective == COF_LOGLIK && v < findings->structure.views; v++)
        COF_TRY(describe_view(findings, v));
    cof_listing covariances = {findings->arena, "column", .on_heading = "with"};
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, &findings->fit->coding, s);
        const cof_map *map = findings->fit->maps[s];
        COF_TRY(describe_inclusion(findings, &node));
        if (map && map->likelihood.noise_covariance)
            COF_TRY(add_covariances(findings, map, &covariances));
    }
    return cof_show_covariances(findings, &covariances);
}

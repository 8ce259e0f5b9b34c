/* Single loadings, in the data's units, with standard errors where they were fitted by maximum
 * likelihood. And the covariances of full noise. */
#include "runtime/base/vector.h"
#include "runtime/model/ram.h"
#include "runtime/report/listing.h"
#include "runtime/report/overview.h"

#include <math.h>

static cof_status add_loadings(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_field *const fields[] = {&COF_LOADINGS, &COF_LOADINGS_SE, &COF_STANDARDISED,
                                       &COF_STANDARDISED_SE};
    cof_table of[4];
    for (int i = 0; i < 4; i++)
        COF_TRY(cof_field_table(findings, &map->node, fields[i], (cof_names){0}, &of[i]));
    for (long k = 0; k < of->columns; k++)
        for (long d = 0, at = k; d < of->rows; d++, at += of->columns)
            cof_listing_add(list,
                            (cof_estimate){of->ids[d], of->column_names[k], NULL, of[0].values[at],
                                           of[1].values[at], of[2].values[at], of[3].values[at]});
    return COF_OK;
}

static cof_status add_noise(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_node *node = &map->node;
    const cof_field *const fields[] = {&COF_NOISE_SE, &COF_STANDARDISED_NOISE,
                                       &COF_STANDARDISED_NOISE_SE};
    double *of[3];
    for (int i = 0; i < 3; i++)
        COF_TRY(
            cof_node_in_units(node, findings->arena, findings->fit->archive, fields[i], 0, &of[i]));
    for (long d = 0; d < node->D; d++) {
        const double noise = cof_square(cof_node_unit(node, d)) * map->likelihood.dispersion[d];
        cof_listing_add(list, (cof_estimate){node->layout->names[d], "noise variance", NULL, noise,
                                             of[0][d], of[1][d], of[2][d]});
    }
    return COF_OK;
}

static cof_status describe_view(cof_findings *findings, long view)
{
    const cof_view *own = &findings->fit->views[view];
    cof_listing list = {findings->arena, "column", .on_heading = "on"};
    for (int noise = 0; noise < 2; noise++)
        for (long p = 0; p < own->count; p++)
            if (own->maps[p]->kind->evidence)
                COF_TRY((noise ? add_noise : add_loadings)(findings, own->maps[p], &list));
    return cof_show_view_estimates(findings, view, &list);
}

/* Full noise is exported as a matrix and, unless that is large, listed pair by pair. */
static cof_status add_covariances(cof_findings *findings, const cof_map *map, cof_listing *list)
{
    const cof_node *node = &map->node;
    const long D = node->D;
    const double *Psi = map->likelihood.noise_covariance;
    if (cof_ram_is_held(findings->fit->archive)) return COF_OK;
    if (D * (D - 1) / 2 > COF_MOST_LISTED)
        return cof_add_panel(
            findings,
            (cof_panel){cof_format(findings->arena, "Residual covariances of %s", node->view),
                        cof_format(findings->arena,
                                   "export writes them as noise_covariance_%s.csv.",
                                   cof_node_title(findings->arena, node)),
                        .shown = COF_IN_SUMMARY | COF_IN_REPORT});
    cof_archive *fit = findings->fit->archive;
    double *values = NULL, *errors = NULL;
    COF_TRY(cof_node_in_units(node, findings->arena, fit, &COF_NOISE_COVARIANCE, 0, &values));
    COF_TRY(cof_node_in_units(node, findings->arena, fit, &COF_NOISE_COVARIANCE_SE, 0, &errors));
    for (long i = 0; i < D; i++)
        for (long j = i + 1, at = i * D + j; j < D; j++, at++)
            cof_listing_add(list,
                            (cof_estimate){cof_column_title(findings, node, i),
                                           cof_column_title(findings, node, j), NULL, values[at],
                                           errors[at],
                                           Psi[at] / sqrt(Psi[i * D + i] * Psi[j * D + j]), NAN});
    return COF_OK;
}

cof_status cof_describe_estimates(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    for (long v = 0; model->objective == COF_LOGLIK && v < findings->structure.views; v++)
        COF_TRY(describe_view(findings, v));
    cof_listing covariances = {findings->arena, "column", .on_heading = "with"};
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = findings->fit->maps[s];
        if (map && map->likelihood.noise_covariance)
            COF_TRY(add_covariances(findings, map, &covariances));
    }
    return cof_show_covariances(findings, &covariances);
}

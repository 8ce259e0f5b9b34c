/* The estimates of a path model, from its matrices: see model/ram.h. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/ram.h"
#include "runtime/report/listing.h"
#include "runtime/report/overview.h"

#include <math.h>

typedef struct {
    cof_findings *findings;
    cof_ram ram;
    const double *of[COF_RAM_MATRICES][2][2]; /* standardised or not; values or their errors */
    const char **variables, **parents;
    long group;
} reader;

static double cell_of(const reader *self, cof_ram_matrix matrix, int form, int errors, long i,
                      long j)
{
    const double *values = self->of[matrix][form][errors];
    const long width = cof_ram_width(&self->ram, matrix);
    return values ? values[(self->group * self->ram.n + i) * width + j] : NAN;
}

/* Whether parent k is the indicator of a level other than the group in hand, and so 0 there. */
static bool is_absent(const reader *self, long k)
{
    const cof_ram *ram = &self->ram;
    if (ram->by == COF_NONE || ram->input_at[ram->by] == 0) return false;
    const cof_layout *layout = &ram->coding->of[ram->by].layouts[0];
    const long j = k - ram->Q - ram->input_at[ram->by];
    return j >= 0 && j < layout->width && layout->column[j] == 0 && layout->level[j] != self->group;
}

static cof_estimate estimate_of(const reader *self, cof_ram_matrix matrix, long i, long j)
{
    const cof_ram *ram = &self->ram;
    const bool is_square = matrix == COF_RAM_COVARIANCES;
    const double unit =
        cof_ram_variable_unit(ram, i) *
        (is_square ? cof_ram_variable_unit(ram, j) : 1 / cof_ram_parent_unit(ram, j));
    return (cof_estimate){
        self->variables[i],
        is_square ? self->variables[j] : self->parents[j],
        ram->by == COF_NONE ? NULL : ram->coding->of[ram->by].levels[0].names[self->group],
        unit * cell_of(self, matrix, 0, 0, i, j),
        unit * cell_of(self, matrix, 0, 1, i, j),
        cell_of(self, matrix, 1, 0, i, j),
        cell_of(self, matrix, 1, 1, i, j)};
}

/* The paths into variables first .. end - 1, parent by parent. */
static cof_status list_paths(const reader *self, long first, long end, const char **names,
                             cof_listing *list)
{
    COF_SCRATCH(scratch, list->arena->context);
    long *parents = COF_NEW(&scratch, long, self->ram.K);
    COF_TRY(cof_arena_status(&scratch));
    if (first == end || !cof_node_has_paths(cof_ram_owner(&self->ram, first))) return COF_OK;
    const long count = cof_ram_parents(&self->ram, cof_ram_owner(&self->ram, first), parents);
    for (long k = 0; k < count; k++)
        for (long i = first; i < end && !is_absent(self, parents[k]); i++) {
            cof_estimate each = estimate_of(self, COF_RAM_PATHS, i, parents[k]);
            each.name = names[i - first];
            cof_listing_add(list, each);
        }
    return COF_OK;
}

/* A node's noises or, where groups make them worth seeing, its intercepts. */
static void list_columns(const reader *self, long s, bool intercepts, cof_listing *list)
{
    const cof_ram *ram = &self->ram;
    const cof_node node = cof_node_of(ram->model, ram->coding, s);
    for (long d = 0, i = ram->first[s]; d < node.D; d++, i++) {
        cof_estimate each = intercepts ? estimate_of(self, COF_RAM_PATHS, i, ram->Q)
                                       : estimate_of(self, COF_RAM_COVARIANCES, i, i);
        each.name = node.layout->names[d];
        if (intercepts) {
            each.estimate += ram->coding->of[node.spec->view].center[node.layout->column[d]];
            each.standardised = each.standardised_se = NAN;
        } else {
            each.on = "noise variance";
        }
        cof_listing_add(list, each);
    }
}

static cof_status describe_view(reader *self, long view)
{
    const cof_ram *ram = &self->ram;
    const cof_model *model = ram->model;
    cof_listing list = {self->findings->arena, "column", .on_heading = "on"};
    for (self->group = 0; self->group < ram->groups; self->group++)
        for (int part = 0; part < (ram->by == COF_NONE ? 2 : 3); part++)
            for (long s = 0; s < model->node_count; s++) {
                if (model->nodes[s].view != view) continue;
                if (part > 0)
                    list_columns(self, s, part == 2, &list);
                else
                    COF_TRY(list_paths(self, ram->first[s], ram->first[s + 1],
                                       cof_node_of(model, ram->coding, s).layout->names, &list));
            }
    return cof_show_view_estimates(self->findings, view, &list);
}

enum { PATHS, INDIRECT, TOTAL, LATENTS, COVARIANCES, RESIDUALS, LISTS };

/* An effect is listed if it has an indirect part; on a column, only beside a direct one, as the
 * rest merely repeat the loadings. */
static void list_effects(const reader *self, long i, cof_listing *lists)
{
    for (long k = 0; k < self->ram.K; k++) {
        if (k == self->ram.Q || is_absent(self, k)) continue;
        if (cell_of(self, COF_RAM_INDIRECTS, 0, 0, i, k) == 0) continue;
        if (i >= self->ram.Q && cell_of(self, COF_RAM_PATHS, 0, 0, i, k) == 0) continue;
        cof_listing_add(&lists[INDIRECT], estimate_of(self, COF_RAM_INDIRECTS, i, k));
        cof_listing_add(&lists[TOTAL], estimate_of(self, COF_RAM_TOTALS, i, k));
    }
}

/* What is free to differ from a mean of 0 and a variance of 1. */
static void list_latent(const reader *self, long q, cof_listing *list)
{
    const cof_node_spec *spec = cof_ram_owner(&self->ram, q);
    const bool has_parents = spec->dimension_count + spec->input_count > 0;
    if (!cof_node_has_paths(spec)) return;
    cof_estimate each = estimate_of(self, COF_RAM_COVARIANCES, q, q);
    each.on = has_parents ? "residual variance" : "variance";
    if (has_parents || spec->by != COF_NONE) cof_listing_add(list, each);
    each = estimate_of(self, COF_RAM_PATHS, q, self->ram.Q);
    if (each.estimate != 0) cof_listing_add(list, each);
}

static cof_status list_group(const reader *self, cof_listing *lists)
{
    const cof_ram *ram = &self->ram;
    for (long i = 0; i < ram->n; i++) {
        if (i < ram->Q) {
            COF_TRY(list_paths(self, i, i + 1, self->variables + i, &lists[PATHS]));
            list_latent(self, i, &lists[LATENTS]);
        }
        list_effects(self, i, lists);
        for (long j = i + 1; j < ram->n; j++)
            if (cell_of(self, COF_RAM_COVARIANCES, 0, 0, i, j) != 0)
                cof_listing_add(&lists[i < ram->Q ? COVARIANCES : RESIDUALS],
                                estimate_of(self, COF_RAM_COVARIANCES, i, j));
    }
    return COF_OK;
}

/* As every fit with correlated latents has them. */
static void add_correlations(json_t *json, const cof_listing *list)
{
    if (list->count == 0) return;
    json_t *all = json_array();
    for (const cof_estimate *each = list->rows; each < list->rows + list->count; each++)
        json_array_append_new(all, json_pack("{s:s, s:s, s:s*, s:o, s:o}", "dimension", each->name,
                                             "with", each->on, "group", each->group, "correlation",
                                             cof_json_number(each->standardised), "se",
                                             cof_json_number(each->standardised_se)));
    json_object_set_new(json, "correlations", all);
}

static const char VARIATIONAL[] =
    "These are variational estimates: they have no standard errors, and "
    "a path between latents that few columns measure comes out too weak.";

static cof_status describe_latents(reader *self)
{
    static const struct {
        const char *key, *name, *on, *title, *note;
    } kinds[LISTS] = {
        {"paths", "to", "from", "Paths",
         "A latent's unit is its residual's standard deviation; standardised, its whole one."},
        {"indirect_effects", "to", "from", "Indirect effects",
         "The sum, over all chains of two or more paths, of their products."},
        {"total_effects", "to", "from", "Total effects",
         "The direct path and the indirect effect."},
        {"latent_estimates", "dimension", "on", "Latents",
         "Standardised, a residual variance is 1 - R2."},
        {"latent_covariances", "dimension", "with", "Covariances of the latents",
         "Or of their residuals, if they have parents. Standardised, each is a correlation."},
        {NULL, "column", "with", NULL, NULL}};
    cof_findings *findings = self->findings;
    cof_listing lists[LISTS];
    for (long i = 0; i < LISTS; i++)
        lists[i] = (cof_listing){findings->arena, kinds[i].name, .on_heading = kinds[i].on};
    for (self->group = 0; self->group < self->ram.groups; self->group++)
        COF_TRY(list_group(self, lists));
    for (long i = 0; i < RESIDUALS; i++) {
        cof_panel panel = {kinds[i].title, kinds[i].note, .file = kinds[i].key};
        if (i == PATHS && findings->fit->model->objective != COF_LOGLIK)
            panel.note = cof_format(findings->arena, "%s %s", panel.note, VARIATIONAL);
        COF_TRY(cof_listing_show(findings, &lists[i], panel, findings->json, kinds[i].key));
    }
    add_correlations(findings->json, &lists[COVARIANCES]);
    return cof_show_covariances(findings, &lists[RESIDUALS]);
}

/* Fills A [Q,K] from the fit's linear layers, and the parents' standard deviations sd [K]. */
static cof_status read_layers(const cof_fit *fit, const cof_ram *ram, double *A, double *sd)
{
    COF_SCRATCH(scratch, fit->context);
    long *parents = COF_NEW(&scratch, long, ram->K);
    double *mean = cof_doubles(&scratch, ram->Q);
    COF_TRY(cof_arena_status(&scratch));
    cof_fit_latent_moments(fit, mean, sd);
    for (long i = 0; i < fit->model->latent_count; i++) {
        const cof_map *layer = fit->layers[i];
        if (!layer || !layer->weights.loadings) continue;
        const cof_folder folder = cof_node_folder(&layer->node, fit->archive);
        const double *variance = NULL;
        COF_TRY(cof_load(&folder, &COF_INPUT_VARIANCE, &variance));
        const long K = cof_ram_parents(ram, layer->node.spec, parents);
        for (long k = layer->node.spec->dimension_count; k < K; k++) sd[parents[k]] = variance[k];
        for (long j = 0; j < layer->node.D * K; j++)
            A[(fit->model->latents[i].offset + j / K) * ram->K + parents[j % K]] =
                layer->weights.loadings[j];
    }
    for (long k = 0; k < ram->K; k++) sd[k] = sqrt(sd[k]);
    return COF_OK;
}

/* Under the gradient solver the matrices have the latents' rows alone, and no errors. A latent is
 * standardised by its spread over the training rows. */
static cof_status describe_layers(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    reader self = {.findings = findings};
    COF_TRY(cof_ram_of(findings->arena, fit->model, &fit->coding, &self.ram));
    const long Q = self.ram.n = self.ram.Q, K = self.ram.K;
    double *of[COF_RAM_MATRICES][2], *sd = cof_doubles(findings->arena, K);
    for (int i = 0; i < 2 * COF_RAM_MATRICES; i++)
        self.of[i / 2][i % 2][0] = of[i / 2][i % 2] = cof_doubles(findings->arena, Q * K);
    self.variables = self.parents = cof_ram_parent_names(&self.ram, findings->arena);
    COF_TRY(cof_arena_status(findings->arena));
    double *A = of[COF_RAM_PATHS][0], *total = of[COF_RAM_TOTALS][0];
    COF_TRY(read_layers(fit, &self.ram, A, sd));
    cof_copy(Q * K, A, total);
    cof_ram_propagate(&self.ram, A, K, total);
    cof_gemm_strided(COF_N, COF_N, Q, K, Q, 1, A, K, total, K, 0, of[COF_RAM_INDIRECTS][0], K);
    for (int m = 0; m < COF_RAM_MATRICES; m++)
        for (long i = 0; m != COF_RAM_COVARIANCES && i < Q * K; i++)
            of[m][1][i] = of[m][0][i] * sd[i % K] / sd[i / K];
    for (int form = 0; form < 2; form++)
        cof_copy(Q * Q, fit->correlation, of[COF_RAM_COVARIANCES][form]);
    for (long q = 0; q < Q; q++)
        of[COF_RAM_COVARIANCES][1][q * Q + q] = fmin(1, 1 / cof_square(sd[q]));
    return describe_latents(&self);
}

bool cof_lists_paths(const cof_fit *fit)
{
    for (long i = 0; i < fit->model->latent_count; i++)
        if (fit->layers[i] && fit->layers[i]->weights.loadings) return true;
    return cof_ram_is_held(fit->archive);
}

cof_status cof_describe_paths(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    if (!cof_lists_paths(fit)) return COF_OK;
    if (!cof_ram_is_held(fit->archive)) return describe_layers(findings);
    reader self = {.findings = findings};
    COF_TRY(cof_ram_of(findings->arena, fit->model, &fit->coding, &self.ram));
    const cof_folder folder = cof_ram_folder(&self.ram, fit->archive);
    for (int i = 0; i < 4 * COF_RAM_MATRICES; i++) {
        const cof_field field = cof_ram_field(i / 4, i & 2, i & 1);
        COF_TRY(cof_load(&folder, &field, &self.of[i / 4][i / 2 % 2][i % 2]));
    }
    self.variables = cof_ram_variable_names(&self.ram, findings->arena);
    self.parents = cof_ram_parent_names(&self.ram, findings->arena);
    COF_TRY(cof_arena_status(findings->arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node node = cof_node_of(fit->model, &fit->coding, s);
        for (long d = 0; d < node.D; d++)
            self.variables[self.ram.first[s] + d] = cof_column_title(findings, &node, d);
    }
    COF_TRY(describe_latents(&self));
    for (long v = 0; v < findings->structure.views; v++) COF_TRY(describe_view(&self, v));
    return COF_OK;
}

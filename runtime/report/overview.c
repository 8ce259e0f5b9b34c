#include "runtime/report/overview.h"

#include "runtime/base/vector.h"
#include "runtime/data/scale.h"

#include <math.h>
#include <string.h>

const char *const cof_split_names[COF_SPLIT_PARTS] = {"shared", "private", "inputs", "noise"};
const char *const cof_role_names[] = {
    [COF_OFF] = "off", [COF_PRIVATE] = "private", [COF_SHARED] = "shared"};

static long count_role(const cof_findings *findings, cof_role role)
{
    long count = 0;
    for (long q = 0; q < findings->fit->model->dimension_count; q++)
        count += findings->structure.role[q] == role;
    return count;
}

static bool can_share(const cof_findings *findings)
{
    return findings->structure.views > 1 || findings->fit->model->nodes->factorise != COF_NONE;
}

const char *cof_role_text(const cof_findings *findings, cof_role role)
{
    return role == COF_OFF || can_share(findings) ? cof_role_names[role] : "on";
}

const char *cof_split_text(const cof_findings *findings, long part)
{
    return part > 1 || can_share(findings) ? cof_split_names[part] : "latents";
}

const char *cof_roles_sentence(const cof_findings *findings)
{
    const long Q = findings->fit->model->dimension_count;
    if (Q == 0) return "no latent dimensions";
    if (!can_share(findings))
        return cof_format(findings->arena, "%ld latent dimension%s: %ld on, %ld off", Q,
                          Q == 1 ? "" : "s", Q - count_role(findings, COF_OFF),
                          count_role(findings, COF_OFF));
    return cof_format(findings->arena, "%ld latent dimension%s: %ld shared, %ld private, %ld off",
                      Q, Q == 1 ? "" : "s", count_role(findings, COF_SHARED),
                      count_role(findings, COF_PRIVATE), count_role(findings, COF_OFF));
}

const char *cof_rows_sentence(const cof_findings *findings)
{
    const long rows = findings->fit->rows;
    if (findings->fit->model->slot_count == 1) return cof_format(findings->arena, "%ld rows", rows);
    return cof_format(findings->arena, "%ld rows, %ld matched in every table", rows,
                      findings->facts.matched_rows);
}

const char *cof_run_sentence(const cof_findings *findings)
{
    const cof_facts *facts = &findings->facts;
    const char *starts = facts->restarts > 1
                             ? cof_format(findings->arena, ", best of %ld starts", facts->restarts)
                             : "";
    const char *state = !facts->finished   ? "unfinished"
                        : facts->converged ? "converged"
                                           : "not converged";
    return cof_format(findings->arena, "%s %.*f, %s after %ld evaluation%s in %.*f s%s",
                      cof_objective_name(findings->fit->model->objective),
                      fabs(facts->objective) < 1e5 ? 3 : 1, facts->objective, state,
                      facts->evaluations, facts->evaluations == 1 ? "" : "s",
                      facts->seconds < 1 ? 2 : 1, facts->seconds, starts ? starts : "");
}

static bool has_warned(const cof_findings *findings, const char *words)
{
    const json_t *warnings = json_object_get(findings->json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strstr(json_string_value(json_array_get(warnings, i)), words)) return true;
    return false;
}

/* Whether a prior on some map's weights can switch the block's dimensions off. */
static bool can_prune(const cof_model *model, const cof_latent *latent)
{
    for (long i = 0; i < cof_node_total(model); i++) {
        const cof_node_spec *s = cof_node_at(model, i);
        const bool prunes =
            s->loading_prior != COF_LOADINGS_FREE || (s->kernel && !latent->is_point);
        if (prunes && cof_node_takes_of(s, latent)) return true;
    }
    return false;
}

static void warn_of_bound(cof_findings *findings, const cof_latent *latent)
{
    const cof_model *model = findings->fit->model;
    bool reached = true;
    for (long q = latent->offset; q < latent->offset + latent->size; q++)
        reached &= findings->structure.role[q] != COF_OFF;
    if (model->most_dimensions > 0) reached = model->dimension_count == model->most_dimensions;
    /* A layer of inputs alone warps them, and is no bound on the structure. */
    if (cof_latent_is_hidden(latent) && latent->node.dimension_count == 0) return;
    if (!reached || !findings->facts.finished || !can_prune(model, latent)) return;
    const char *text = cof_format(
        findings->arena,
        "the upper bound is reached: every dimension of '%s' is in use, so any structure beyond "
        "%ld counts as noise; to look for more, give a larger %s",
        latent->name, latent->size, cof_latent_is_hidden(latent) ? "hidden layer" : "k");
    if (text) cof_add_warning(findings, text);
}

static cof_status gather_warnings(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    for (long s = 0; s < fit->model->slot_count; s++)
        for (long i = 0; i < fit->coding.of[s].warnings.count; i++)
            cof_add_warning(findings, fit->coding.of[s].warnings.names[i]);
    cof_folder root = cof_root(fit->archive);
    const long count = cof_measure(&root, &COF_WARNINGS);
    const char *const *texts = NULL;
    COF_TRY(cof_load_texts(&root, &COF_WARNINGS, &texts));
    for (long i = 0; i < count; i++) cof_add_warning(findings, texts[i]);

    const long Q = fit->model->dimension_count;
    if (Q > 0 && count_role(findings, COF_OFF) == Q && !has_warned(findings, "no structure found"))
        cof_add_warning(findings, "no structure found: every latent dimension is off, so the model "
                                  "treats the data as noise");
    for (long i = 0; i < fit->model->latent_count; i++)
        warn_of_bound(findings, &fit->model->latents[i]);
    return COF_OK;
}

cof_status cof_describe_run(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    const cof_facts *facts = &findings->facts;
    json_t *objectives = cof_json_numbers(facts->restarts, facts->objectives);
    json_t *run = json_pack(
        "{s:s, s:I, s:I, s:b, s:b, s:I, s:I, s:f, s:[], s:{s:s, s:f, s:o}, s:o, s:{}, s:[]}",
        "model", fit->model->name, "rows", (json_int_t)fit->rows, "matched_rows",
        (json_int_t)facts->matched_rows, "converged", facts->converged, "finished", facts->finished,
        "evaluations", (json_int_t)facts->evaluations, "iterations", (json_int_t)facts->iterations,
        "seconds", facts->seconds, "warnings", "objective", "kind",
        cof_objective_name(fit->model->objective), "value", facts->objective, "starts", objectives,
        "threshold", cof_json_number(findings->threshold), "views", "dimensions");
    if (json_object_update_new(findings->json, run) != 0)
        return COF_FAIL(fit->context, "the facts of the fit cannot be written as JSON");
    return gather_warnings(findings);
}

/* Files keep one layout for any number of views. What people see of a single view lacks the column
 * `idle`, and says nothing of sharing. */
static cof_status add_role_panel(cof_findings *findings, cof_panel panel, long idle)
{
    static const char *const roles[] = {
        [COF_OFF] = "off", [COF_PRIVATE] = "on", [COF_SHARED] = "on"};
    if (can_share(findings)) return cof_add_panel(findings, panel);
    const cof_table whole = panel.table;
    COF_TRY(cof_add_panel(findings, (cof_panel){.table = whole, .file = panel.file}));
    const long width = whole.columns - 1;
    COF_TRY(cof_panel_table(findings, whole.id_name, (cof_names){whole.rows, whole.ids}, width,
                            NULL, &panel.table));
    for (long c = 0; c < width; c++) {
        const long from = c + (c >= idle);
        const char *name = whole.column_names[from];
        panel.table.column_names[c] = name == cof_split_names[1] ? "latents" : name;
        if (cof_table_is_text(&whole, from))
            panel.table.levels[c] = (cof_levels){COF_COUNT(roles), (const char **)roles};
        for (long n = 0; n < whole.rows; n++)
            panel.table.values[n * width + c] = whole.values[n * whole.columns + from];
    }
    panel.file = NULL;
    return cof_add_panel(findings, panel);
}

static void add_dimension_json(const cof_findings *findings, const cof_latent *latent, long q)
{
    const cof_structure *structure = &findings->structure;
    json_t *views = json_array(), *relevance = json_object();
    for (long v = 0; v < structure->views; v++) {
        const char *view = findings->fit->model->slots[v].name;
        const long at = q * structure->views + v;
        if (structure->on[at]) json_array_append_new(views, json_string(view));
        cof_json_set(relevance, view, structure->relevance[at]);
    }
    json_array_append_new(json_object_get(findings->json, "dimensions"),
                          json_pack("{s:s, s:I, s:s, s:o, s:o}", "latent", latent->name, "index",
                                    (json_int_t)q - latent->offset + 1, "role",
                                    cof_role_names[structure->role[q]], "views", views, "relevance",
                                    relevance));
}

/* The views in which a dimension is on; NULL if memory runs out. */
static const char *views_text(const cof_findings *findings, long q)
{
    const long V = findings->structure.views;
    const char *text = "";
    long count = 0;
    for (long v = 0; text && v < V; v++)
        if (findings->structure.on[q * V + v])
            text = cof_format(findings->arena, "%s%s%s", text, count++ ? " " : "",
                              findings->fit->model->slots[v].name);
    return count == V && V > 2 ? "all" : text;
}

cof_status cof_describe_dimensions(cof_findings *findings)
{
    enum { ROLE, VIEWS, RELEVANCE };
    const cof_model *model = findings->fit->model;
    const long Q = model->dimension_count, V = findings->structure.views;
    if (Q == 0) return COF_OK;
    cof_table table;
    const char **views = COF_NEW(findings->arena, const char *, Q);
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){Q, findings->dimension_names},
                            RELEVANCE + V, NULL, &table));
    table.column_names[ROLE] = "role";
    table.column_names[VIEWS] = "views";
    table.levels[ROLE] = (cof_levels){COF_SHARED + 1, (const char **)cof_role_names};
    table.levels[VIEWS] = (cof_levels){Q, views};
    for (long v = 0; v < V; v++) table.column_names[RELEVANCE + v] = model->slots[v].name;
    for (long q = 0; q < Q; q++) {
        double *row = table.values + q * table.columns;
        row[ROLE] = findings->structure.role[q];
        row[VIEWS] = (double)q;
        cof_copy(V, findings->structure.relevance + q * V, row + RELEVANCE);
        views[q] = views_text(findings, q);
        add_dimension_json(findings, cof_latent_of(model, q), q);
    }
    const char *note =
        cof_format(findings->arena,
                   "The share of each view's variance that a dimension drives; on above %g%s.",
                   findings->threshold, V > 1 ? ", and shared only beyond chance" : "");
    return add_role_panel(
        findings, (cof_panel){"Relevance", note, table, COF_IN_SUMMARY, .file = "relevance"},
        VIEWS);
}

static void add_view_json(const cof_findings *findings, long v)
{
    const cof_slot_coding *coding = &findings->fit->coding.of[v];
    json_t *split = json_object();
    for (long part = 0; part < COF_SPLIT_PARTS; part++)
        cof_json_set(split, cof_split_names[part],
                     findings->structure.split[v * COF_SPLIT_PARTS + part]);
    if (!isnan(findings->predictable[v]))
        cof_json_set(split, "predictable", findings->predictable[v]);
    json_object_set_new(
        json_object_get(findings->json, "views"), findings->fit->model->slots[v].name,
        json_pack("{s:I, s:I, s:I, s:o, s:o}", "columns", (json_int_t)coding->columns, "rows",
                  (json_int_t)coding->observed_rows, "missing_cells",
                  (json_int_t)coding->missing_cells, "variance_explained",
                  cof_json_number(findings->structure.variance_explained[v]), "variance_split",
                  split));
}

cof_status cof_describe_views(cof_findings *findings)
{
    enum { ROWS, COLUMNS, GAPS, EXPLAINED, SPLIT, PREDICTABLE = SPLIT + COF_SPLIT_PARTS };
    static const char *const headings[SPLIT] = {"rows", "columns", "gaps", "explained"};
    const cof_fit *fit = findings->fit;
    const long V = findings->structure.views;
    cof_table table;
    COF_TRY(cof_panel_table(findings, "view", (cof_names){V, NULL}, PREDICTABLE + (V > 1), NULL,
                            &table));
    for (long c = 0; c < PREDICTABLE; c++)
        table.column_names[c] = c < SPLIT ? headings[c] : cof_split_names[c - SPLIT];
    if (V > 1) table.column_names[PREDICTABLE] = "predictable";
    for (long v = 0; v < V; v++) {
        double *row = table.values + v * table.columns;
        table.ids[v] = fit->model->slots[v].name;
        row[ROWS] = (double)fit->coding.of[v].observed_rows;
        row[COLUMNS] = (double)fit->coding.of[v].columns;
        row[GAPS] = (double)fit->coding.of[v].missing_cells;
        row[EXPLAINED] = findings->structure.variance_explained[v];
        cof_copy(COF_SPLIT_PARTS, findings->structure.split + v * COF_SPLIT_PARTS, row + SPLIT);
        if (V > 1) row[PREDICTABLE] = findings->predictable[v];
        add_view_json(findings, v);
    }
    const char *note =
        cof_format(findings->arena, "From 'explained' on, shares of the view's variance%s.",
                   V > 1 ? "; 'predictable' is what the other views tell" : "");
    return add_role_panel(
        findings,
        (cof_panel){"Views", note, table, COF_IN_SUMMARY | COF_IN_REPORT, .file = "variance"},
        SPLIT);
}

static cof_status describe_pooling(cof_findings *findings, const cof_node *node, const char **text)
{
    const cof_folder folder = cof_node_folder(node, findings->fit->archive);
    double shape = NAN;
    COF_TRY(cof_load_number(&folder, &COF_NOISE_SHAPE, &shape));
    if (isnan(shape)) return COF_OK;
    cof_json_set(cof_view_json(findings, node->spec->view), "noise_shape", shape);
    *text =
        cof_format(findings->arena, "%sThe noises of the columns of '%s' differ by about %.0f%%. ",
                   *text, node->view, 100 / sqrt(fmax(shape, 1e-6)));
    return cof_arena_status(findings->arena);
}

static cof_status describe_scale(cof_findings *findings, long view, const char **text)
{
    const cof_slot *slot = &findings->fit->model->slots[view];
    const char *chosen = cof_scale_text(findings->arena, slot, &findings->fit->coding.of[view]);
    if (!chosen) return cof_arena_status(findings->arena);
    json_object_set_new(cof_view_json(findings, view), "scale", json_string(chosen));
    *text = cof_format(findings->arena, "%s'%s' is scaled by %s. ", *text, slot->name, chosen);
    return cof_arena_status(findings->arena);
}

cof_status cof_describe_choices(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    const char *text = "";
    for (long v = 0; v < findings->structure.views; v++)
        COF_TRY(describe_scale(findings, v, &text));
    for (long s = 0; s < model->node_count; s++) {
        COF_TRY(describe_pooling(findings, &findings->fit->nodes[s], &text));
    }
    if (model->most_dimensions > 0)
        text = cof_format(findings->arena, "%sk is %ld, of at most %ld. ", text,
                          model->dimension_count, model->most_dimensions);
    COF_TRY(cof_arena_status(findings->arena));
    if (!*text) return COF_OK;
    const char *note = cof_copy_text(findings->arena, text, strlen(text) - 1);
    return cof_add_panel(findings, (cof_panel){.title = "Chosen from the data",
                                               .note = note,
                                               .shown = COF_IN_SUMMARY | COF_IN_REPORT});
}

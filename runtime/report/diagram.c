/* The model drawn: latent blocks, divided by the roles that the fit found, and inputs on the left;
 * views on the right. */
#include "runtime/base/vector.h"
#include "runtime/model/layers.h"
#include "runtime/report/figures.h"
#include "runtime/report/overview.h"
#include "runtime/report/svg.h"

#include <math.h>
#include <string.h>

enum { BOX_WIDTH = 320, BOX_HEIGHT = 42, PITCH = 50, RIGHT = COF_PAGE_WIDTH - BOX_WIDTH - 1 };

typedef struct {
    const char *title, *detail, *style;
    double *strength; /* [V] of its link to each view; 0 for none */
} cause;

typedef struct {
    cof_arena *arena;
    const cof_findings *findings;
    long count;
    cause *causes;
} diagram;

static const char *prior_text(cof_arena *arena, const cof_model *model, const cof_latent *latent)
{
    const cof_prior_kind *prior = &cof_priors[latent->prior];
    if (cof_latent_is_hidden(latent))
        return cof_format(arena, "its parents' %s map as", latent->node.map->name);
    const char *text = prior->is_timed ? cof_format(arena, "%s(%s)", prior->name,
                                                    model->slots[latent->node.inputs[0]].name)
                                       : NULL;
    return text ? text : prior->name;
}

/* Adds the block's dimensions of one role, and if that is private, of one view. */
static cof_status add_dimensions(diagram *self, const cof_latent *latent, cof_role role, long view)
{
    const cof_model *model = self->findings->fit->model;
    const cof_structure *structure = &self->findings->structure;
    const long V = structure->views;
    double *strength = cof_doubles(self->arena, V);
    COF_TRY(cof_arena_status(self->arena));
    long count = 0;
    for (long q = latent->offset; q < latent->offset + latent->size; q++) {
        if (structure->role[q] != role || (role == COF_PRIVATE && !structure->on[q * V + view]))
            continue;
        count++;
        for (long v = 0; v < V; v++)
            if (structure->on[q * V + v]) strength[v] += structure->relevance[q * V + v];
    }
    if (count == 0) return COF_OK;
    self->causes[self->count++] =
        (cause){cof_format(self->arena, "%ld %s%s%s", count, cof_role_text(self->findings, role),
                           role == COF_PRIVATE && V > 1 ? " to " : "",
                           role == COF_PRIVATE && V > 1 ? model->slots[view].name : ""),
                cof_format(self->arena, "latent %s, %s prior", latent->name,
                           prior_text(self->arena, model, latent)),
                cof_role_names[role], strength};
    return cof_arena_status(self->arena);
}

static cof_status add_input(diagram *self, long slot)
{
    const cof_model *model = self->findings->fit->model;
    const cof_structure *structure = &self->findings->structure;
    double *strength = cof_doubles(self->arena, structure->views);
    COF_TRY(cof_arena_status(self->arena));
    bool used = false;
    for (long s = 0; s < model->node_count; s++) {
        const cof_node_spec *spec = &model->nodes[s];
        bool takes = spec->factorise == slot || cof_layers_take_input(model, slot);
        for (long i = 0; i < spec->input_count; i++) takes |= spec->inputs[i] == slot;
        if (takes)
            strength[spec->view] = fmax(1e-3, structure->split[spec->view * COF_SPLIT_PARTS + 2]);
        used |= takes;
    }
    if (used)
        self->causes[self->count++] = (cause){model->slots[slot].name, "input", "inputs", strength};
    return COF_OK;
}

static cof_status list_causes(diagram *self)
{
    const cof_model *model = self->findings->fit->model;
    const long V = self->findings->structure.views;
    self->causes = COF_NEW(self->arena, cause, model->dimension_count + model->slot_count);
    COF_TRY(cof_arena_status(self->arena));
    const cof_latent *const end = model->latents + model->latent_count;
    /* The shared dimensions stand in the middle, so that fewer links cross. */
    for (long v = 0; v < V; v++) {
        for (const cof_latent *latent = model->latents; v == V / 2 && latent < end; latent++)
            COF_TRY(add_dimensions(self, latent, COF_SHARED, COF_NONE));
        for (const cof_latent *latent = model->latents; latent < end; latent++)
            COF_TRY(add_dimensions(self, latent, COF_PRIVATE, v));
    }
    for (long slot = V; slot < model->slot_count; slot++) COF_TRY(add_input(self, slot));
    for (const cof_latent *latent = model->latents; latent < end; latent++)
        COF_TRY(add_dimensions(self, latent, COF_OFF, COF_NONE));
    return COF_OK;
}

/* "64 columns: normal, linear map", with each kind of node once. */
static const char *view_text(cof_arena *arena, const cof_fit *fit, long view)
{
    const long columns = fit->coding.of[view].columns;
    const char *text = cof_format(arena, "%ld column%s", columns, columns == 1 ? "" : "s");
    for (long s = 0; text && s < fit->model->node_count; s++) {
        const cof_node_spec *spec = &fit->model->nodes[s];
        if (spec->view != view) continue;
        const char *kind =
            spec->map->name ? cof_format(arena, "; %s, %s map", spec->family->name, spec->map->name)
                            : cof_format(arena, "; %s", spec->family->name);
        if (kind && !strstr(text, kind)) text = cof_format(arena, "%s%s", text, kind);
    }
    return text ? text : "";
}

/* Latents are rounded and observed tables square, as in a graphical model. */
static void draw_box(FILE *out, double x, double y, const cause *box, bool observed)
{
    fprintf(out,
            "<rect x=\"%.0f\" y=\"%.1f\" width=\"%d\" height=\"%d\" rx=\"%d\" class=\"solid %s\" "
            "fill-opacity=\".1\" stroke=\"currentColor\"/>\n",
            x, y - BOX_HEIGHT / 2.0, BOX_WIDTH, BOX_HEIGHT, observed ? 3 : BOX_HEIGHT / 2,
            box->style);
    cof_svg_text(out, x + BOX_WIDTH / 2.0, y - 8, BOX_WIDTH - 20, "middle strong", box->title);
    cof_svg_text(out, x + BOX_WIDTH / 2.0, y + 8, 1.1 * BOX_WIDTH, "middle soft", box->detail);
}

static double place_of(long index, long count, double height)
{
    return height * ((double)index + 0.5) / (double)count;
}

cof_status cof_draw_structure(const cof_page *page)
{
    const cof_findings *findings = page->findings;
    COF_SCRATCH(scratch, findings->fit->context);
    diagram self = {.arena = &scratch, .findings = findings};
    COF_TRY(list_causes(&self));
    const long V = findings->structure.views;
    const double height = (double)cof_max(self.count, V) * PITCH;
    const char *roles = cof_roles_sentence(findings);
    COF_TRY(cof_arena_status(findings->arena));
    FILE *out = page->out;
    cof_html_section(out, "Structure",
                     cof_format(&scratch, "%s%s. A link is as wide as the variance that it drives.",
                                *roles == 'n' ? "The model has " : "", roles));
    cof_svg_open(out, COF_PAGE_WIDTH, height, "The model's latent dimensions, inputs and views");
    for (long i = 0; i < self.count; i++) {
        const cause *own = &self.causes[i];
        const double y = place_of(i, self.count, height);
        for (long v = 0; v < V; v++) {
            if (own->strength[v] <= 0) continue;
            const double to = place_of(v, V, height);
            fprintf(
                out,
                "<path d=\"M%d %.1fC%d %.1f %d %.1f %d %.1f\" class=\"line %s\" opacity=\".55\" "
                "style=\"stroke-width:%.1f\"/>\n",
                BOX_WIDTH + 1, y, COF_PAGE_WIDTH / 2, y, COF_PAGE_WIDTH / 2, to, RIGHT, to,
                own->style, 1 + 17 * fmin(own->strength[v], 1));
        }
        draw_box(out, 1, y, own, strcmp(own->style, "inputs") == 0);
    }
    for (long v = 0; v < V; v++) {
        const cause box = {findings->fit->model->slots[v].name,
                           view_text(&scratch, findings->fit, v), "muted", NULL};
        draw_box(out, RIGHT, place_of(v, V, height), &box, true);
    }
    cof_svg_close(out);
    cof_html_section_close(out);
    return cof_arena_status(&scratch);
}

/* A maximum-likelihood model as a path diagram, drawn from the summary's own lists: inputs on the
 * left, then the latents, each to the right of its parents, and then the columns. */
#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/report/figures.h"
#include "runtime/report/svg.h"

#include <math.h>
#include <string.h>

enum { MOST_COLUMNS = 60, MOST_CAUSES = 24, MOST_LINKS = 2000 };
enum { PITCH = 34, BOX = 130, BOX_HEIGHT = 24, OVAL = 116, OVAL_HEIGHT = 44, MARGIN = 110 };
enum { LABEL = 36, LABEL_HEIGHT = 14 };

static const double SALIENT = 0.3; /* the usual cut-off for the loadings of an exploratory model */

typedef enum { INPUT, LATENT, COLUMN } shape_kind;

typedef struct {
    const char *label;
    shape_kind kind;
    long layer;
    double x, y;
} shape;

typedef struct {
    long from, to;
    double value;
    bool two_way;
} arrow;

typedef struct {
    cof_arena *arena;
    const cof_findings *findings;
    cof_index names;
    shape shapes[MOST_COLUMNS + MOST_CAUSES];
    long columns, causes, link_count;
    arrow links[MOST_LINKS];
    long label_count;
    double labels[MOST_LINKS][2];
    const char *group; /* the first, which is the one drawn; or NULL */
    bool too_large, thinned;
} diagram;

static const char *text_of(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key));
}

/* The shape of that name, which is added if it is new; 0 if there is no room. */
static long find_shape(diagram *self, const char *name, shape_kind kind)
{
    const char *key = cof_format(self->arena, "%d%s", kind == COLUMN, name);
    long index = key ? cof_index_find(&self->names, key) : 0;
    if (index >= 0) return index;
    self->too_large |=
        kind == COLUMN ? ++self->columns > MOST_COLUMNS : ++self->causes > MOST_CAUSES;
    if (self->too_large || cof_index_add_all(&self->names, 1, &key, NULL) != COF_OK) return 0;
    index = self->names.count - 1;
    self->shapes[index] = (shape){name, kind, .layer = kind == LATENT};
    return index;
}

/* How the rows of one list of the summary become links. */
typedef struct {
    const char *to, *from, *value;
    shape_kind to_kind, from_kind;
    const char *view; /* to put before a column's name, or NULL */
} reading;

static void read_links(diagram *self, const json_t *list, reading how)
{
    for (size_t i = 0; i < json_array_size(list) && !self->too_large; i++) {
        const json_t *row = json_array_get(list, i), *value = json_object_get(row, how.value);
        const char *to = text_of(row, how.to), *from = text_of(row, how.from);
        const char *group = text_of(row, "group");
        if (!self->group) self->group = group;
        if (!to || !from || (group && strcmp(group, self->group) != 0)) continue;
        if (how.view) to = cof_format(self->arena, "%s.%s", how.view, to);
        const long child = to ? find_shape(self, to, how.to_kind) : 0;
        if (!json_is_number(value) || (how.from_kind != COLUMN && !strchr(from, '.'))) continue;
        self->too_large |= self->link_count == MOST_LINKS - 1;
        self->links[self->link_count++] =
            (arrow){find_shape(self, from, how.from_kind), child, json_number_value(value),
                    strcmp(how.from, "with") == 0};
    }
}

static void read_summary(diagram *self)
{
    const cof_findings *findings = self->findings;
    const cof_model *model = findings->fit->model;
    const json_t *json = findings->json;
    for (long q = 0; q < model->dimension_count; q++)
        find_shape(self, findings->dimension_names[q], LATENT);
    for (long v = 0; v < findings->structure.views; v++) {
        const char *view = model->slots[v].name;
        const json_t *own = cof_view_json(findings, v);
        self->too_large |= !json_object_get(own, "estimates");
        read_links(self, json_object_get(own, "estimates"),
                   (reading){"column", "on", "standardised", COLUMN, INPUT,
                             findings->structure.views > 1 ? view : NULL});
    }
    self->thinned = self->link_count >= 2 * self->columns;
    long kept = 0;
    for (long i = 0; i < self->link_count; i++)
        if (!self->thinned || fabs(self->links[i].value) >= SALIENT)
            self->links[kept++] = self->links[i];
    self->link_count = kept;
    read_links(self, json_object_get(json, "paths"),
               (reading){"to", "from", "standardised", LATENT, INPUT, NULL});
    read_links(self, json_object_get(json, "correlations"),
               (reading){"dimension", "with", "correlation", LATENT, LATENT, NULL});
    if (json_array_size(json_object_get(json, "residual_covariances")) <= (size_t)self->columns)
        read_links(self, json_object_get(json, "residual_covariances"),
                   (reading){"column", "with", "standardised", COLUMN, COLUMN, NULL});
}

/* A cause stands level with its columns or, if it has none, with its other children. */
static double level_of(const diagram *self, long index, double otherwise)
{
    double sums[2] = {0}, weights[2] = {0};
    for (const arrow *each = self->links; each < self->links + self->link_count; each++) {
        if (each->from != index || each->two_way) continue;
        const shape *child = &self->shapes[each->to];
        const double weight = self->thinned ? cof_square(each->value) : 1;
        sums[child->kind == COLUMN] += weight * child->y;
        weights[child->kind == COLUMN] += weight;
    }
    const int which = weights[1] > 0;
    return weights[which] > 0 ? sums[which] / weights[which] : otherwise;
}

/* Places a layer's causes, no nearer than they are tall, and returns the last one's y. */
static double place_layer(diagram *self, long layer, double x, double middle)
{
    long members[MOST_CAUSES], order[MOST_CAUSES], count = 0;
    double levels[MOST_CAUSES] = {0}, y = -OVAL_HEIGHT;
    for (long i = 0; i < self->names.count; i++) {
        if (self->shapes[i].kind == COLUMN || self->shapes[i].layer != layer) continue;
        levels[count] = level_of(self, i, middle);
        members[count++] = i;
    }
    cof_sort_order(count, levels, order);
    for (long i = 0; i < count; i++) {
        const double crowd = levels[order[count - 1]] == levels[order[0]] ? (double)count - 1 : 0;
        shape *own = &self->shapes[members[order[i]]];
        own->x = x;
        own->y = y = fmax(levels[order[i]] - crowd * OVAL_HEIGHT, y + 1.8 * OVAL_HEIGHT);
    }
    return y;
}

/* Returns the height. */
static double lay_out(diagram *self)
{
    long deepest = 0, first = 1, row = 0;
    for (long pass = 0; pass < self->causes; pass++)
        for (const arrow *each = self->links; each < self->links + self->link_count; each++) {
            shape *child = &self->shapes[each->to];
            if (!each->two_way && child->kind == LATENT)
                child->layer = cof_max(child->layer, self->shapes[each->from].layer + 1);
        }
    const double right = COF_PAGE_WIDTH - MARGIN - BOX / 2.0, left = MARGIN + OVAL / 2.0;
    for (shape *own = self->shapes; own < self->shapes + self->names.count; own++) {
        deepest = cof_max(deepest, own->layer);
        if (own->kind == INPUT) first = 0;
        if (own->kind != COLUMN) continue;
        own->x = right;
        own->y = PITCH * ((double)row++ + 0.7);
    }
    const double step = (right - left) / ((double)(deepest - first) + 1.3);
    double height = PITCH * ((double)row + 0.4);
    for (long layer = deepest; layer >= first; layer--)
        height = fmax(height,
                      OVAL_HEIGHT + place_layer(self, layer, left + step * (double)(layer - first),
                                                PITCH * (double)row / 2));
    return height;
}

static double half_width(const shape *own) { return (own->kind == LATENT ? OVAL : BOX) / 2.0; }

/* Where a line from (x, y) meets a latent's oval; a box is met at the middle of a side. */
static void meet(const shape *own, double x, double y, double *point)
{
    const double dx = x - own->x, dy = own->kind == LATENT ? y - own->y : 0;
    const double reach = hypot(dx / (half_width(own) + 1), dy / (OVAL_HEIGHT / 2.0 + 1));
    point[0] = own->x + dx / reach;
    point[1] = own->y + dy / reach;
}

/* The first of some points along the link from a to b that is clear of the labels so far, or else
 * the clearest. `control` is NULL for a straight link. */
static const double *place_label(diagram *self, const double *a, const double *control,
                                 const double *b)
{
    static const double along[2][7] = {{0.72, 0.58, 0.44, 0.3, 0.84, 0.2, 0.51},
                                       {0.5, 0.36, 0.64, 0.25, 0.75, 0.43, 0.57}};
    double *best = self->labels[self->label_count], most = -1;
    for (long i = 0; i < COF_COUNT(along[0]) && most < 1; i++) {
        const double t = along[control != NULL][i];
        double point[2], clearance = 1;
        for (int k = 0; k < 2; k++) {
            const double middle = control ? control[k] : (a[k] + b[k]) / 2;
            point[k] = a[k] + 2 * t * (1 - t) * (middle - a[k]) + t * t * (b[k] - a[k]);
        }
        for (long j = 0; j < self->label_count; j++)
            clearance = fmin(clearance, fmax(fabs(point[0] - self->labels[j][0]) / LABEL,
                                             fabs(point[1] - self->labels[j][1]) / LABEL_HEIGHT));
        if (clearance > most) cof_copy(2, point, best);
        most = fmax(most, clearance);
    }
    self->label_count++;
    return best;
}

/* A quadratic curve. It bows if it joins two shapes of one layer, or would cross a layer between.
 */
static void draw_link(FILE *out, diagram *self, const arrow *each, bool label)
{
    const shape *from = &self->shapes[each->from], *to = &self->shapes[each->to];
    const double dx = to->x - from->x, dy = to->y - from->y, length = hypot(dx, dy);
    double bow = 0, a[2], b[2];
    if (dx == 0)
        bow = (half_width(to) + fmin(30 + 0.8 * length, 1.6 * MARGIN)) *
              ((to->kind == COLUMN) == (dy > 0) ? -1 : 1);
    else if (to->kind == LATENT && (each->two_way || to->layer > from->layer + 1))
        bow = dy > 0 ? 0.3 * length : -0.3 * length;
    const double cx = (from->x + to->x) / 2 - bow * dy / length;
    const double cy = (from->y + to->y) / 2 + bow * dx / length;
    meet(from, cx, cy, a);
    meet(to, cx, cy, b);
    if (label) {
        const double *at = place_label(self, a, bow == 0 ? NULL : (double[]){cx, cy}, b);
        cof_svg_bar(out, at[0] - LABEL / 2.0, at[1] - LABEL_HEIGHT / 2.0, LABEL, LABEL_HEIGHT,
                    "white");
        cof_svg_number(out, at[0], at[1], to->kind == LATENT ? "middle strong" : "middle", "%.2f",
                       each->value);
        return;
    }
    fprintf(out, "<path d=\"M%.1f %.1fQ%.1f %.1f %.1f %.1f\" ", a[0], a[1], bow == 0 ? a[0] : cx,
            bow == 0 ? a[1] : cy, b[0], b[1]);
    fprintf(out, "class=\"line muted\" style=\"stroke-width:%.1f\" marker-end=\"url(#head)\"%s/>\n",
            0.7 + 1.6 * fmin(fabs(each->value), 1),
            each->two_way ? " marker-start=\"url(#head)\" stroke-dasharray=\"5 3\"" : "");
}

static void draw_shape(FILE *out, const shape *own)
{
    static const char *const styles[] = {"inputs", "shared", "muted"};
    const int width = own->kind == LATENT ? OVAL : BOX;
    const int height = own->kind == LATENT ? OVAL_HEIGHT : BOX_HEIGHT;
    fprintf(out,
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"%d\" rx=\"%d\" ry=\"%d\" "
            "class=\"solid %s\" fill-opacity=\".1\" stroke=\"currentColor\"/>\n",
            own->x - width / 2.0, own->y - height / 2.0, width, height,
            own->kind == LATENT ? width / 2 : 2, own->kind == LATENT ? height / 2 : 2,
            styles[own->kind]);
    cof_svg_text(out, own->x, own->y, width, "middle", own->label);
}

cof_status cof_draw_paths(const cof_page *page)
{
    const cof_findings *findings = page->findings;
    if (findings->fit->model->objective != COF_LOGLIK) return COF_OK;
    COF_SCRATCH(scratch, findings->fit->context);
    diagram *self = COF_NEW(&scratch, diagram, 1);
    COF_TRY(cof_arena_status(&scratch));
    self->arena = self->names.arena = &scratch;
    self->findings = findings;
    read_summary(self);
    COF_TRY(cof_arena_status(&scratch));
    if (self->too_large || self->link_count == 0) return COF_OK;
    FILE *out = page->out;
    cof_html_section(out, "Path diagram",
                     cof_format(&scratch,
                                "Standardised estimates%s%s; dashed arcs are correlations.%s",
                                self->group ? " in the group " : "", self->group ? self->group : "",
                                self->thinned ? " Loadings below 0.3 are left out." : ""));
    cof_svg_open(out, COF_PAGE_WIDTH, lay_out(self), "The model's paths, with their estimates");
    fputs("<marker id=\"head\" viewBox=\"0 0 9 8\" refX=\"8\" refY=\"4\" markerWidth=\"9\" "
          "markerHeight=\"8\" markerUnits=\"userSpaceOnUse\" orient=\"auto-start-reverse\">"
          "<path d=\"M0 0L9 4L0 8z\" fill=\"#5b6675\"/></marker>\n",
          out);
    for (int label = 0; label < 2; label++)
        for (long i = 0; i < self->link_count; i++) draw_link(out, self, &self->links[i], label);
    for (long i = 0; i < self->names.count; i++) draw_shape(out, &self->shapes[i]);
    cof_svg_close(out);
    cof_html_section_close(out);
    return cof_arena_status(&scratch);
}

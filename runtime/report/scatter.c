/* The rows in the latent space, two dimensions at a time, coloured by their labels. */
#include "runtime/base/random.h"
#include "runtime/base/vector.h"
#include "runtime/io/dates.h"
#include "runtime/report/figures.h"
#include "runtime/report/overview.h"
#include "runtime/report/svg.h"

#include <math.h>

enum {
    SIZE = 320,
    MOST_PLANES = 6,
    MOST_LABELS = 6,
    PER_LABEL = 3,      /* plots */
    MOST_POINTS = 2000, /* in a plot, */
    ALL_POINTS = 24000, /* and on the page, which keeps the file small */
    MOST_ELLIPSES = 150,
    MOST_NAMED = 500,
    PAINT_SIZE = 96
};

static const char *const palette[] = {"#2166ac", "#e07b1a", "#2a9d55", "#cf3545",
                                      "#8659c2", "#8a5a3c", "#e377c2", "#3a3f47",
                                      "#b0a70f", "#17b2c7", "#8fb8e8", "#f2b880"};
static const char no_label[] = "#c5cbd4";

/* Two dimensions. In place of one may stand the row's number, or the label that colours it. */
enum { ROW_NUMBER = COF_NONE, LABEL = COF_NONE - 1 };
typedef struct {
    long x, y;
} plane;

typedef struct {
    const cof_table *labels; /* or NULL */
    long column;
    cof_levels levels;
    long *group;     /* [N] each row's level, or -1 */
    bool continuous; /* numbers with more values than the palette has colours */
    double low, high;
} colouring;

/* Dark blue through green to yellow, for a share from 0 to 1. */
static void ramp(double share, char paint[PAINT_SIZE])
{
    static const double stops[][3] = {
        {68, 20, 110}, {52, 96, 160}, {30, 155, 138}, {110, 200, 85}, {240, 205, 30}};
    const double place = fmin(fmax(share, 0), 0.999) * (COF_COUNT(stops) - 1);
    const long stop = (long)place;
    int rgb[3];
    for (int i = 0; i < 3; i++)
        rgb[i] =
            (int)(stops[stop][i] + (place - (double)stop) * (stops[stop + 1][i] - stops[stop][i]));
    snprintf(paint, PAINT_SIZE, "#%02x%02x%02x", rgb[0], rgb[1], rgb[2]);
}

static double label_value(const colouring *colours, long row)
{
    if (!colours->labels) return NAN;
    return colours->labels->values[row * colours->labels->columns + colours->column];
}

static bool holds_dates(const colouring *colours)
{
    return colours->labels && colours->labels->dates && colours->labels->dates[colours->column];
}

static const char *paint_of(const colouring *colours, long row, char paint[PAINT_SIZE])
{
    if (!colours->labels) return palette[0];
    const long level = colours->group[row];
    if (level < 0) return no_label;
    if (!colours->continuous) return level < COF_COUNT(palette) ? palette[level] : no_label;
    ramp((label_value(colours, row) - colours->low) / (colours->high - colours->low), paint);
    return paint;
}

static cof_status choose_colours(cof_arena *arena, const cof_table *labels, long column,
                                 colouring *colours)
{
    *colours = (colouring){labels, column, .low = INFINITY, .high = -INFINITY};
    if (!labels) return COF_OK;
    COF_TRY(cof_table_groups(arena, labels, column, &colours->levels, &colours->group));
    colours->continuous =
        !cof_table_is_text(labels, column) && colours->levels.count > COF_COUNT(palette);
    for (long n = 0; n < labels->rows; n++) {
        if (!isfinite(label_value(colours, n))) continue;
        colours->low = fmin(colours->low, label_value(colours, n));
        colours->high = fmax(colours->high, label_value(colours, n));
    }
    return COF_OK;
}

static void draw_legend(FILE *out, cof_arena *arena, const colouring *colours)
{
    const cof_levels *levels = &colours->levels;
    bool others = !colours->continuous && levels->count > COF_COUNT(palette);
    for (long n = 0; n < colours->labels->rows; n++) others |= colours->group[n] < 0;
    cof_html_element(out, "h3", NULL, colours->labels->column_names[colours->column]);
    fputs("<div class=\"row legend\">", out);
    for (long step = 0; colours->continuous && step <= 4; step++) {
        char paint[PAINT_SIZE], text[COF_NUMBER_SIZE];
        const double value = colours->low + (colours->high - colours->low) * (double)step / 4;
        ramp((double)step / 4, paint);
        if (holds_dates(colours))
            cof_date_text(round(value), text);
        else
            snprintf(text, sizeof text, "%.4g", value);
        cof_html_key(out, paint, text);
    }
    for (long l = 0; !colours->continuous && l < cof_min(levels->count, COF_COUNT(palette)); l++)
        cof_html_key(out, palette[l], cof_shorten(arena, levels->names[l], 40));
    if (others) cof_html_key(out, no_label, "other or none");
    fputs("</div>\n", out);
}

/* The rows that are drawn, shuffled so that no label hides the others. */
typedef struct {
    long count;
    long *rows;
} sample;

static double coordinate(const cof_fit *fit, const colouring *colours, long row, long q)
{
    if (q == LABEL && colours->continuous) return label_value(colours, row);
    if (q == LABEL) { /* a strip for each level */
        cof_random random = cof_random_seeded(1, (uint64_t)row);
        const double jitter = 0.6 * cof_random_uniform(&random);
        return !colours->group || colours->group[row] < 0 ? NAN
                                                          : (double)colours->group[row] + jitter;
    }
    return q == ROW_NUMBER ? (double)row + 1 : fit->mean[row * fit->model->dimension_count + q];
}

static cof_axis axis_of(const cof_fit *fit, const colouring *colours, const sample *shown, long q,
                        double from, double to)
{
    double low = INFINITY, high = -INFINITY;
    for (long i = 0; i < shown->count; i++) {
        low = fmin(low, coordinate(fit, colours, shown->rows[i], q));
        high = fmax(high, coordinate(fit, colours, shown->rows[i], q));
    }
    return cof_axis_over(low, high, from, to);
}

/* One posterior standard deviation, in pixels. */
static double radius_of(const cof_fit *fit, const cof_axis *axis, long row, long q)
{
    if (q < 0) return q == LABEL ? 0 : 1.5;
    const double sd = sqrt(fmax(fit->variance[row * fit->model->dimension_count + q], 0));
    return fmin(sd * fabs(axis->to - axis->from) / (axis->high - axis->low), SIZE);
}

static const char *axis_title(cof_arena *arena, const cof_findings *findings, long q)
{
    if (q == ROW_NUMBER) return "row";
    const cof_structure *structure = &findings->structure;
    long view = 0;
    while (view + 1 < structure->views && !structure->on[q * structure->views + view]) view++;
    const bool named = structure->role[q] == COF_PRIVATE && structure->views > 1;
    return cof_format(arena, "%s (%s%s%s)", findings->dimension_names[q],
                      cof_role_text(findings, structure->role[q]), named ? " to " : "",
                      named ? findings->fit->model->slots[view].name : "");
}

static void draw_plane(const cof_page *page, cof_arena *arena, plane axes, const sample *shown,
                       const colouring *colours)
{
    const cof_fit *fit = page->findings->fit;
    const cof_axis x = axis_of(fit, colours, shown, axes.x, 48, SIZE - 4);
    const cof_axis y = axis_of(fit, colours, shown, axes.y, SIZE - 48, 4);
    FILE *out = page->out;
    char paint[PAINT_SIZE];
    cof_svg_open(out, SIZE, SIZE - 6, "The rows in two latent dimensions");
    const char *across = axes.x == LABEL && colours->labels
                             ? colours->labels->column_names[colours->column]
                             : axis_title(arena, page->findings, axes.x);
    const bool numbered = axes.x != LABEL || (colours->continuous && !holds_dates(colours));
    cof_svg_axes(out, &x, numbered ? across : NULL, &y, axis_title(arena, page->findings, axes.y));
    if (!numbered) cof_svg_text(out, (x.from + x.to) / 2, y.from + 30, SIZE - 52, "middle", across);
    /* An inner picture clips the ellipses to the frame. */
    fprintf(out,
            "<svg x=\"48\" y=\"4\" width=\"%d\" height=\"%d\" viewBox=\"48 4 %d %d\" "
            "fill-opacity=\".1\">\n",
            SIZE - 52, SIZE - 52, SIZE - 52, SIZE - 52);
    for (long i = 0; i < cof_min(shown->count, MOST_ELLIPSES); i++) {
        const long n = shown->rows[i];
        const double rx = radius_of(fit, &x, n, axes.x), ry = radius_of(fit, &y, n, axes.y);
        if (fmax(rx, ry) < 2 || fmin(rx, ry) == 0) continue;
        fprintf(out, "<ellipse cx=\"%.1f\" cy=\"%.1f\" rx=\"%.1f\" ry=\"%.1f\" fill=\"%s\"/>\n",
                cof_axis_place(&x, coordinate(fit, colours, n, axes.x)),
                cof_axis_place(&y, coordinate(fit, colours, n, axes.y)), rx, ry,
                paint_of(colours, n, paint));
    }
    fputs("</svg>\n<g fill-opacity=\".85\">\n", out);
    for (long i = 0; i < shown->count; i++) {
        const long n = shown->rows[i];
        if (axes.x == LABEL && colours->group && colours->group[n] < 0) continue;
        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\">",
                cof_axis_place(&x, coordinate(fit, colours, n, axes.x)),
                cof_axis_place(&y, coordinate(fit, colours, n, axes.y)),
                shown->count > MOST_NAMED ? 1.9 : 3, paint_of(colours, n, paint));
        if (shown->count <= MOST_NAMED)
            cof_html_element(out, "title", NULL, cof_shorten(arena, fit->ids[n], 40));
        fputs("</circle>", out);
    }
    fputs("</g>\n", out);
    cof_svg_close(out);
}

/* Takes the most relevant dimension that is left and suits, from ranked [count]; or COF_NONE.
 * `view` is COF_NONE for a shared dimension, and the number of views for any. */
static long take(const cof_structure *structure, long view, long count, long *ranked)
{
    for (long i = 0; i < count; i++) {
        const long q = ranked[i];
        if (q == COF_NONE) continue;
        if (view == structure->views ||
            (view == COF_NONE ? structure->role[q] == COF_SHARED
                              : structure->role[q] == COF_PRIVATE &&
                                    structure->on[q * structure->views + view])) {
            ranked[i] = COF_NONE;
            return q;
        }
    }
    return COF_NONE;
}

/* The leading shared pair, then each view's leading private pair, then the rest by relevance. */
static long choose_planes(const cof_structure *structure, long count, long *ranked, plane *planes)
{
    const long best = ranked[0];
    long chosen = 0;
    for (long turn = COF_NONE; turn < structure->views + MOST_PLANES && chosen < MOST_PLANES;
         turn++) {
        const long view = cof_min(turn, structure->views);
        plane next = {.x = take(structure, view, count, ranked)};
        if (next.x == COF_NONE) continue;
        next.y = take(structure, view, count, ranked);
        if (next.y == COF_NONE && next.x != best) next = (plane){best, next.x};
        if (next.y == COF_NONE) next.y = take(structure, structure->views, count, ranked);
        planes[chosen++] = next;
    }
    return chosen;
}

/* One row of plots, coloured by one label. */
typedef struct {
    long label, count;
    plane planes[MOST_PLANES];
} strip;

/* The label against the dimension that goes with it most, then planes of its strongest ones. */
static strip strip_of(const cof_associations *all, long label)
{
    long strongest[2 * (PER_LABEL - 1)], count = 0;
    for (long i = 0; i < all->count && count < COF_COUNT(strongest); i++)
        if (all->of[i].label == label && (i < all->significant || count % 2 == 1))
            strongest[count++] = all->of[i].dimension;
    strip self = {.label = label};
    if (count > 0) self.planes[self.count++] = (plane){LABEL, strongest[0]};
    for (long i = 0; i + 1 < count; i += 2)
        self.planes[self.count++] = (plane){strongest[i], strongest[i + 1]};
    return self;
}

/* A strip for each of the labels with the strongest associations. Those with none follow, on the
 * leading planes of `plain`. */
static long choose_strips(const cof_labelling *labels, strip plain, strip strips[MOST_LABELS])
{
    strips[0] = plain;
    if (!labels) return 1;
    const cof_associations *all = &labels->associations;
    if (labels->table.columns > 1) plain.count = cof_min(plain.count, PER_LABEL);
    long count = 0;
    for (long i = 0; i < all->significant + labels->table.columns && count < MOST_LABELS; i++) {
        plain.label = i < all->significant ? all->of[i].label : i - all->significant;
        bool is_new = true;
        for (long s = 0; s < count; s++) is_new &= strips[s].label != plain.label;
        if (is_new) strips[count++] = i < all->significant ? strip_of(all, plain.label) : plain;
    }
    return count;
}

cof_status cof_draw_latents(const cof_page *page)
{
    const cof_fit *fit = page->findings->fit;
    COF_SCRATCH(scratch, fit->context);
    long on = 0, *ranked = cof_rank_dimensions(&scratch, page->findings, COF_NONE, &on), plots = 0;
    sample shown = {.rows = COF_NEW(&scratch, long, fit->rows)};
    COF_TRY(cof_arena_status(&scratch));
    if (fit->model->dimension_count == 0 || !cof_fit_has_rows(fit)) return COF_OK;
    const cof_table *labels = page->labels ? &page->labels->table : NULL;
    const long candidates = cof_min(cof_max(on, 2), fit->model->dimension_count);
    strip plain = {0}, strips[MOST_LABELS];
    plain.count = choose_planes(&page->findings->structure, candidates, ranked, plain.planes);
    const long count = choose_strips(page->labels, plain, strips);
    for (long s = 0; s < count; s++) plots += strips[s].count;
    cof_random random = cof_random_seeded(1, 0);
    cof_random_order(&random, fit->rows, shown.rows);
    shown.count = cof_min(fit->rows, cof_min(MOST_POINTS, ALL_POINTS / cof_max(plots, 1)));

    FILE *out = page->out;
    cof_html_section(out, "Latent space",
                     "Each point is a row. Pale ellipses reach one posterior standard deviation, "
                     "for up to 150 rows.");
    if (labels)
        cof_html_element(out, "p", "note",
                         "Each label is drawn on the dimensions that go with it most, if any do.");
    if (shown.count < fit->rows)
        fprintf(out, "<p class=\"note\">%ld of the %ld rows are drawn, chosen at random.</p>\n",
                shown.count, fit->rows);
    for (const strip *each = strips; each < strips + count; each++) {
        colouring colours;
        COF_TRY(choose_colours(&scratch, labels, each->label, &colours));
        if (labels) draw_legend(out, &scratch, &colours);
        fputs("<div class=\"row\">\n", out);
        for (long i = 0; i < each->count; i++)
            draw_plane(page, &scratch, each->planes[i], &shown, &colours);
        fputs("</div>\n", out);
    }
    if (labels && count < labels->columns)
        cof_html_element(out, "p", "note", "For other labels, pick them: --labels FILE:a,b");
    cof_html_section_close(out);
    return cof_arena_status(&scratch);
}

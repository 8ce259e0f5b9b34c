/* The pairs of a fit that `align` made: their count, and their picture. */
#include "runtime/analyse/inferred.h"
#include "runtime/base/vector.h"
#include "runtime/report/figures.h"
#include "runtime/report/overview.h"
#include "runtime/report/svg.h"

#include <math.h>

enum { HEIGHT = 300, CLOUD = 290, GAP = 70, BINS = 10, MOST_POINTS = 1500, MOST_LINES = 60 };

typedef struct {
    long known, inferred, sure, broken;
    double expected; /* how many of the inferred are right */
    double bins[BINS];
} tally;

static tally count_pairs(const cof_fit *fit, const cof_inferred_pairs *pairs)
{
    tally sum = {0};
    for (long n = 0; n < fit->rows; n++) {
        const double p = pairs->probability[n];
        sum.broken += !isnan(pairs->own[n]);
        sum.known += isnan(p) && *pairs->match[n];
        if (isnan(p)) continue;
        sum.inferred++;
        sum.sure += p > COF_SURE;
        sum.expected += p;
        sum.bins[cof_min(BINS - 1, (long)(p * BINS))]++;
    }
    return sum;
}

static cof_status list_suspects(cof_findings *findings, const cof_inferred_pairs *pairs, long count)
{
    static const char *headings[] = {"match", "probability", "own"};
    cof_panel panel = {
        "Known pairs that look wrong",
        "Each row's likelier partner; 'own' is the probability of the one with its id.",
        .shown = COF_IN_SUMMARY | COF_IN_REPORT, .file = "suspects"};
    COF_TRY(cof_panel_table(findings, "id", (cof_names){count, NULL}, 3, headings, &panel.table));
    panel.table.levels[0] = (cof_levels){findings->fit->rows, (const char **)pairs->match};
    for (long n = 0, at = 0; n < findings->fit->rows; n++) {
        if (isnan(pairs->own[n])) continue;
        const double row[] = {*pairs->match[n] ? (double)n : NAN, pairs->probability[n],
                              pairs->own[n]};
        cof_copy(3, row, panel.table.values + 3 * at);
        panel.table.ids[at++] = findings->fit->ids[n];
    }
    return cof_add_panel(findings, panel);
}

cof_status cof_describe_pairs(cof_findings *findings)
{
    cof_inferred_pairs pairs;
    COF_TRY(cof_inferred_load(findings->fit, &pairs));
    if (!pairs.probability) return COF_OK;
    const tally sum = count_pairs(findings->fit, &pairs);
    json_object_set_new(findings->json, "alignment",
                        json_pack("{s:I, s:I, s:I, s:f, s:I}", "known", (json_int_t)sum.known,
                                  "inferred", (json_int_t)sum.inferred, "sure",
                                  (json_int_t)sum.sure, "expected_right", sum.expected, "suspect",
                                  (json_int_t)sum.broken));
    const char *note = cof_format(
        findings->arena,
        "%ld pairs were known and %ld were inferred: %ld with a probability above %g, and about "
        "%.0f are expected to be right. Only known pairs count as evidence that a dimension is "
        "shared, or that a view is predictable.",
        sum.known, sum.inferred, sum.sure, COF_SURE, sum.expected);
    const char *warning = cof_format(
        findings->arena,
        "the data cannot tell which rows belong together: about %.0f of the %ld inferred pairs are "
        "expected to be right. They were chosen to agree, as rows of unrelated tables would be "
        "too, "
        "so the fit overstates what one view tells of the other; more known pairs would help",
        sum.expected, sum.inferred);
    COF_TRY(cof_arena_status(findings->arena));
    if (sum.inferred > sum.known / 10 && 2 * sum.expected < (double)sum.inferred)
        cof_add_warning(findings, warning);
    COF_TRY(cof_add_panel(findings, (cof_panel){"Pairs", note, .shown = COF_IN_SUMMARY}));
    return sum.broken > 0 ? list_suspects(findings, &pairs, sum.broken) : COF_OK;
}

/* axes [4]: across and up for each view. */
static void draw_clouds(FILE *out, const cof_fit *fit, const cof_inferred_pairs *pairs,
                        cof_axis *axes)
{
    for (int k = 0; k < 4; k++) {
        double low = INFINITY, high = -INFINITY;
        for (long n = 0; n < fit->rows; n++) {
            low = fmin(low, pairs->places[4 * n + k]);
            high = fmax(high, pairs->places[4 * n + k]);
        }
        const double left = k < 2 ? 1 : CLOUD + GAP;
        axes[k] = k % 2 ? cof_axis_over(low, high, HEIGHT - 42, 4)
                        : cof_axis_over(low, high, left, left + CLOUD);
    }
    const long points = cof_min(fit->rows, MOST_POINTS);
    for (long v = 0; v < 2; v++) {
        const cof_axis *x = &axes[2 * v], *y = x + 1;
        cof_svg_axes(out, x, NULL, y, NULL);
        cof_svg_text(out, (x->from + x->to) / 2, HEIGHT - 12, CLOUD, "middle",
                     fit->model->slots[v].name);
        for (long i = 0; i < points; i++) {
            const double *place = pairs->places + 4 * (i * fit->rows / points);
            if (isnan(place[2 * v])) continue;
            const bool paired = isfinite(place[0] + place[1] + place[2]);
            fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.4\" fill=\"hsl(%.0f,%d%%,50%%)\"/>",
                    cof_axis_place(x, place[2 * v]), cof_axis_place(y, place[2 * v + 1]),
                    paired ? 180 + 180 / COF_PI * atan2(place[1], place[0]) : 0, paired ? 65 : 0);
        }
    }
}

static void draw_histogram(FILE *out, const tally *sum)
{
    double most = 4;
    for (int b = 0; b < BINS; b++) most = fmax(most, sum->bins[b]);
    const cof_axis x = {0, 1, 2 * (CLOUD + GAP), COF_PAGE_WIDTH - 10},
                   y = {0, 1.05 * most, HEIGHT - 42, 4};
    cof_svg_axes(out, &x, "probability of an inferred pair", &y, NULL);
    for (int b = 0; b < BINS; b++) {
        const double top = cof_axis_place(&y, 0.94 * sum->bins[b]), width = (x.to - x.from) / BINS;
        cof_svg_bar(out, x.from + b * width + 1, (top + y.from) / 2, width - 2, y.from - top,
                    "shared");
        if (sum->bins[b] > 0)
            cof_svg_number(out, x.from + (b + 0.5) * width, top - 8, "soft middle", "%.0f",
                           sum->bins[b]);
    }
}

cof_status cof_draw_pairs(const cof_page *page)
{
    const cof_fit *fit = page->findings->fit;
    cof_inferred_pairs pairs;
    COF_TRY(cof_inferred_load(fit, &pairs));
    if (!pairs.probability) return COF_OK;
    const tally sum = count_pairs(fit, &pairs);
    FILE *out = page->out;
    cof_axis axes[4];
    cof_html_section(
        out, "Matching",
        "Each view's rows, on its own two leading components. Partners have the same "
        "colour, and a row without one is grey. Lines join up to 60 inferred pairs, the "
        "darker the surer.");
    fprintf(out,
            "<p>%ld pairs were known and %ld were inferred, of which about %.0f are expected to be "
            "right. Only known pairs count as evidence that a dimension is shared.</p>\n",
            sum.known, sum.inferred, sum.expected);
    cof_svg_open(out, COF_PAGE_WIDTH, HEIGHT, "The matching of the two views' rows");
    draw_clouds(out, fit, &pairs, axes);
    for (long n = 0, seen = 0; n < fit->rows; n++) {
        if (isnan(pairs.probability[n]) || seen++ % (sum.inferred / MOST_LINES + 1) != 0) continue;
        double at[4];
        for (int k = 0; k < 4; k++) at[k] = cof_axis_place(&axes[k], pairs.places[4 * n + k]);
        fprintf(out,
                "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"#1c2430\" stroke-opacity=\"%.2f\"/>\n",
                at[0], at[1], at[2], at[3], 0.05 + 0.3 * pairs.probability[n]);
    }
    draw_histogram(out, &sum);
    cof_svg_close(out);
    cof_html_section_close(out);
    return COF_OK;
}

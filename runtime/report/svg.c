#include "runtime/report/svg.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void cof_svg_open(FILE *out, double width, double height, const char *label)
{
    fprintf(out, "<svg width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" role=\"img\" ",
            width, height, width, height);
    fputs("aria-label=\"", out);
    cof_html_text(out, label);
    fputs("\">\n", out);
}

void cof_svg_close(FILE *out) { fputs("</svg>\n", out); }

void cof_svg_text(FILE *out, double x, double y, double room, const char *style, const char *text)
{
    cof_context silent = {0};
    COF_SCRATCH(scratch, &silent);
    const char *shown = cof_shorten(&scratch, text, cof_max(2, (long)(room / COF_CHARACTER_WIDTH)));
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y + 4, style);
    cof_html_text(out, shown);
    if (shown != text) cof_html_element(out, "title", NULL, cof_shorten(&scratch, text, 200));
    fputs("</text>\n", out);
}

void cof_svg_number(FILE *out, double x, double y, const char *style, const char *format,
                    double value)
{
    char text[COF_NUMBER_SIZE];
    strfromd(text, sizeof text, format, value);
    cof_svg_text(out, x, y, COF_PAGE_WIDTH, style, text);
}

void cof_svg_bar(FILE *out, double x, double y, double width, double height, const char *style)
{
    fprintf(out,
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" class=\"solid %s\"/>\n",
            fmin(x, x + width), y - height / 2, fabs(width), height, style);
}

void cof_svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *style)
{
    fprintf(out, "<path d=\"M%.1f %.1fL%.1f %.1f\" class=\"%s\"/>\n", x1, y1, x2, y2, style);
}

double cof_svg_room(long count, const char *const *texts, double most)
{
    long longest = 0;
    for (long i = 0; i < count; i++) longest = cof_max(longest, (long)strlen(texts[i]));
    return fmin((double)longest * COF_CHARACTER_WIDTH, most);
}

cof_axis cof_axis_over(double low, double high, double from, double to)
{
    const double size = fmax(fabs(low), fabs(high));
    if (!(low <= high && size < 1e300)) return (cof_axis){0, 1, from, to};
    const double margin = high - low > 1e-9 * size + 1e-300 ? 0.05 * (high - low)
                          : size > 1e-290                   ? 0.05 * size
                                                            : 1;
    return (cof_axis){low - margin, high + margin, from, to};
}

double cof_axis_place(const cof_axis *axis, double value)
{
    const double share = (value - axis->low) / (axis->high - axis->low);
    return axis->from + fmin(fmax(share, 0), 1) * (axis->to - axis->from);
}

enum { MOST_TICKS = 16 };

/* Round values, no nearer than about `spacing` pixels. */
static long find_ticks(const cof_axis *axis, double spacing, double ticks[MOST_TICKS])
{
    const double least = (axis->high - axis->low) / fmin(fabs(axis->to - axis->from) / spacing, 10);
    const double unit = pow(10, floor(log10(least))), ratio = least / unit;
    const double step = unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    const double first = ceil(axis->low / step);
    long count = 0;
    for (; count < MOST_TICKS && (first + (double)count) * step <= axis->high; count++)
        ticks[count] = (first + (double)count) * step + 0.0;
    return count;
}

void cof_svg_axes(FILE *out, const cof_axis *x, const char *x_title, const cof_axis *y,
                  const char *y_title)
{
    double ticks[MOST_TICKS];
    for (long i = 0, count = x_title ? find_ticks(x, 40, ticks) : 0; i < count; i++) {
        const double at = cof_axis_place(x, ticks[i]);
        cof_svg_line(out, at, y->from, at, y->to, "rule");
        cof_svg_number(out, at, y->from + 12, "soft middle", "%.9g", ticks[i]);
    }
    for (long i = 0, count = y_title ? find_ticks(y, 32, ticks) : 0; i < count; i++) {
        const double at = cof_axis_place(y, ticks[i]);
        cof_svg_line(out, x->from, at, x->to, at, "rule");
        cof_svg_number(out, x->from - 5, at, "soft end", "%.9g", ticks[i]);
    }
    fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" class=\"frame\"/>\n",
            x->from, y->to, x->to - x->from, y->from - y->to);
    if (x_title)
        cof_svg_text(out, (x->from + x->to) / 2, y->from + 30, x->to - x->from, "middle", x_title);
    if (!y_title) return;
    fputs("<g transform=\"rotate(-90)\">", out);
    cof_svg_text(out, -(y->from + y->to) / 2, 8, y->from - y->to, "middle", y_title);
    fputs("</g>\n", out);
}

void cof_html_key(FILE *out, const char *paint, const char *text)
{
    fprintf(out, "<span><i style=\"background:%s\"></i>", paint);
    cof_html_text(out, text);
    fputs("</span>\n", out);
}

void cof_html_intervals(FILE *out, const char *axis_title, long count, const cof_interval *rows)
{
    enum { ROW = 24, TOP = 4, BOTTOM = 42 };
    double low = INFINITY, high = -INFINITY, room = 0, height = 0;
    for (const cof_interval *row = rows; row < rows + count; row++) {
        if (!isfinite(row->value)) continue;
        const double error = isfinite(row->error) ? row->error : 0;
        low = fmin(low, row->value - error);
        high = fmax(high, row->value + error);
        room = fmax(room, cof_svg_room(1, &row->name, 340));
        height += ROW;
    }
    if (height == 0) return;
    const cof_axis x = cof_axis_over(low, high, room + 16, COF_PAGE_WIDTH - 20);
    const cof_axis y = {0, 1, TOP + height, TOP};
    cof_svg_open(out, COF_PAGE_WIDTH, TOP + height + BOTTOM, axis_title);
    cof_svg_axes(out, &x, axis_title, &y, NULL);
    double at = TOP - ROW / 2.0;
    for (const cof_interval *row = rows; row < rows + count; row++) {
        if (!isfinite(row->value)) continue;
        at += ROW;
        const bool best = row->style && strcmp(row->style, "best") == 0;
        cof_svg_text(out, room + 6, at, room, best ? "end strong" : "end", row->name);
        fprintf(out, "<g class=\"%s\">", row->style ? row->style : "");
        if (isfinite(row->error))
            cof_svg_line(out, cof_axis_place(&x, row->value - row->error), at,
                         cof_axis_place(&x, row->value + row->error), at, "line");
        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\" class=\"solid\"/></g>\n",
                cof_axis_place(&x, row->value), at);
    }
    cof_svg_close(out);
}

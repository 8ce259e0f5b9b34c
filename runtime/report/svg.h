/* Inline SVG. A `style` lists classes of the page's style sheet; texts are escaped here. */
#ifndef COF_REPORT_SVG_H
#define COF_REPORT_SVG_H

#include "runtime/report/html.h"

enum { COF_PAGE_WIDTH = 990, COF_CHARACTER_WIDTH = 8 };

/* `label` describes the figure to those who cannot see it. */
void cof_svg_open(FILE *out, double width, double height, const char *label);
void cof_svg_close(FILE *out);

/* Centred vertically on y. Text wider than `room` is shortened, and shown whole on hovering. */
void cof_svg_text(FILE *out, double x, double y, double room, const char *style, const char *text);
void cof_svg_number(FILE *out, double x, double y, const char *style, const char *format,
                    double value);
void cof_svg_bar(FILE *out, double x, double y, double width, double height, const char *style);
void cof_svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *style);

/* The room that the longest of texts [count] needs, up to `most`. */
double cof_svg_room(long count, const char *const *texts, double most);

/* Maps values low .. high to the pixels from .. to. */
typedef struct {
    double low, high, from, to;
} cof_axis;

/* An axis with a margin around the values, which may be equal. */
cof_axis cof_axis_over(double low, double high, double from, double to);
double cof_axis_place(const cof_axis *axis, double value);

/* A frame with rules, numbers and titles. An axis with no title has no rules or numbers. */
void cof_svg_axes(FILE *out, const cof_axis *x, const char *x_title, const cof_axis *y,
                  const char *y_title);

/* One entry of a legend; `paint` is a CSS background. */
void cof_html_key(FILE *out, const char *paint, const char *text);

#endif

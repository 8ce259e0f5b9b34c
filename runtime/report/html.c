#include "runtime/report/html.h"

#include <math.h>
#include <string.h>

static const char style_sheet[] =
    ":root{--ink:#1c2430;--soft:#5b6675;--rule:#dfe3e9;--shared:#2166ac;--private:#d9751c;"
    "--inputs:#2a9162;--noise:#c5cbd4}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0;background:#f4f5f7;color:var(--ink);"
    "font:15px/1.5 system-ui,'Segoe UI',Helvetica,Arial,sans-serif}\n"
    "main{max-width:1080px;margin:0 auto;padding:28px 20px 48px}\n"
    "h1{margin:0;font-size:30px;line-height:1.2;overflow-wrap:anywhere}\n"
    "h2{margin:0;font-size:18px}\n"
    "h3{margin:18px 0 4px;font-size:15px;overflow-wrap:anywhere}\n"
    "p{margin:4px 0;overflow-wrap:anywhere}\n"
    "section{margin-top:16px;padding:18px 22px;background:#fff;border:1px solid var(--rule);"
    "border-radius:8px;break-inside:avoid}\n"
    ".note{color:var(--soft);font-size:14px}\n"
    "h2+.note{margin-bottom:12px}\n"
    ".warning{margin:8px 0;padding:8px 12px;background:#fff6e2;border-left:4px solid #dfa01e}\n"
    "pre{margin:8px 0 0;padding:12px;background:#f4f5f7;border-radius:6px;font-size:13px;"
    "white-space:pre-wrap;overflow-wrap:anywhere}\n"
    "summary{margin-top:8px;color:var(--shared);cursor:pointer}\n"
    ".scroll{overflow-x:auto}\n"
    "table{margin-top:8px;border-collapse:collapse;font-size:14px;"
    "font-variant-numeric:tabular-nums}\n"
    "th,td{padding:4px 10px;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid var(--rule)}\n"
    "th{color:var(--soft);font-weight:600;border-bottom-width:2px}\n"
    ".left{text-align:left}\n"
    ".long{min-width:24em;white-space:normal}\n"
    "tr.best{background:#e4eefa;font-weight:600}\n"
    "tr.near{background:#f3f7fd}\n"
    "tr.muted{color:var(--soft)}\n"
    ".row{display:flex;flex-wrap:wrap;gap:6px 14px}\n"
    ".legend{margin:6px 0;font-size:13px}\n"
    ".legend i{display:inline-block;width:11px;height:11px;margin-right:5px;border-radius:3px;"
    "vertical-align:-1px}\n"
    "svg{display:block;max-width:100%;height:auto;font-size:12px}\n"
    "svg text{fill:var(--ink)}\n"
    "svg .soft{fill:var(--soft)}\n"
    "svg .strong{font-weight:600}\n"
    "svg .white{fill:#fff}\n"
    ".middle{text-anchor:middle}\n"
    ".end{text-anchor:end}\n"
    ".rule{stroke:#e8ebef}\n"
    ".frame{fill:none;stroke:#c5cbd4}\n"
    ".shared,svg .best{color:var(--shared)}\n"
    ".private{color:var(--private)}\n"
    ".inputs{color:var(--inputs)}\n"
    ".noise,.off{color:var(--noise)}\n"
    "svg .near{color:#6aa3d5}\n"
    "svg .muted{color:#9aa3b0}\n"
    ".solid{fill:currentColor}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:2}\n"
    "@media print{body{background:#fff}}\n";

void cof_html_text(FILE *out, const char *text)
{
    for (; text && *text; text++) {
        const char c = *text;
        if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'')
            fprintf(out, "&#%d;", c);
        else
            fputc((unsigned char)c < ' ' && c != '\n' ? ' ' : c, out);
    }
}

void cof_html_element(FILE *out, const char *tag, const char *style, const char *text)
{
    if (style)
        fprintf(out, "<%s class=\"%s\">", tag, style);
    else
        fprintf(out, "<%s>", tag);
    cof_html_text(out, text);
    fprintf(out, "</%s>\n", tag);
}

void cof_html_open(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
          out);
    cof_html_element(out, "title", NULL, title);
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<main>\n", style_sheet);
    cof_html_element(out, "h1", NULL, title);
    if (subtitle) cof_html_element(out, "p", "note", subtitle);
}

void cof_html_close(FILE *out) { fputs("</main>\n</body>\n</html>\n", out); }

void cof_html_section(FILE *out, const char *title, const char *note)
{
    fputs("<section>\n", out);
    cof_html_element(out, "h2", NULL, title);
    if (note) cof_html_element(out, "p", "note", note);
}

void cof_html_section_close(FILE *out) { fputs("</section>\n", out); }

static void write_cell(FILE *out, const cof_grid *grid, long row, long column)
{
    enum { LONG_TEXT = 48 };
    const char *tag = row == 0 ? "th" : "td", *text = grid->cells[row * grid->columns + column];
    const double shade = grid->shade ? grid->shade[row * grid->columns + column] : 0;
    fprintf(out, "<%s", tag);
    if (grid->left && grid->left[column])
        fprintf(out, " class=\"left%s\"", text && strlen(text) > LONG_TEXT ? " long" : "");
    if (fabs(shade) > 0.005)
        fprintf(out, " style=\"background:rgba(%s,%.2f)\"", shade > 0 ? "33,102,172" : "200,60,50",
                0.6 * fmin(fabs(shade), 1));
    fputc('>', out);
    cof_html_text(out, text);
    fprintf(out, "</%s>", tag);
}

void cof_html_grid(FILE *out, const cof_grid *grid)
{
    fputs("<div class=\"scroll\"><table>\n", out);
    for (long n = 0; n < grid->rows; n++) {
        if (grid->style && grid->style[n])
            fprintf(out, "<tr class=\"%s\">", grid->style[n]);
        else
            fputs("<tr>", out);
        for (long c = 0; c < grid->columns; c++) write_cell(out, grid, n, c);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

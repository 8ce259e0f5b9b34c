#include "runtime/report/grid.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 100, MOST_COLUMNS = 24, LONGEST_NAME = 40, LONGEST_TEXT = 120 };

typedef struct {
    bool whole;
    double largest;
} column_outline;

static column_outline outline_of(const cof_table *table, long column)
{
    column_outline outline = {true, 0};
    for (long n = 0; n < table->rows; n++) {
        const double value = table->values[n * table->columns + column];
        if (!isfinite(value)) continue;
        outline.whole &= value == floor(value);
        outline.largest = fmax(outline.largest, fabs(value));
    }
    return outline;
}

static const char *number_text(cof_arena *arena, cof_panel_style style, column_outline column,
                               double value)
{
    if (fabs(value) < 1e15 && (column.whole || (fabs(value) > 1 && value == floor(value))))
        return cof_format(arena, "%.0f", value);
    if (style == COF_SIGNIFICANT || fabs(value) >= 1e9 || column.largest < 1e-4)
        return cof_format(arena, "%.3g", value);
    return cof_format(arena, "%.3f", fabs(value) < 0.0005 ? 0 : value);
}

static const char *cell_text(cof_arena *arena, const cof_panel *panel, column_outline outline,
                             long row, long column)
{
    const cof_table *table = &panel->table;
    const double value = table->values[row * table->columns + column];
    char buffer[COF_NUMBER_SIZE];
    if (isnan(value)) return NULL;
    const char *what =
        panel->style == COF_MIXED && table->ids ? table->ids[row] : table->column_names[column];
    if (what && strcmp(what, "p") == 0 && panel->style != COF_HEAT && value >= 0 && value < 0.001 &&
        !cof_table_is_text(table, column))
        return "<0.001";
    if (panel->style == COF_MIXED) outline.whole = panel->is_count[row];
    if (!cof_table_is_text(table, column)) return number_text(arena, panel->style, outline, value);
    return cof_shorten(arena, cof_table_text(table, row, column, buffer), LONGEST_TEXT);
}

static const char *describe_cut(cof_arena *arena, const cof_panel *panel, long rows, long columns)
{
    const cof_table *table = &panel->table;
    if (rows == table->rows && columns == table->columns) return NULL;
    const char *rest =
        panel->file ? cof_format(arena, "; export writes all as %s.csv", panel->file) : "";
    return cof_format(arena, "Showing %ld of %ld rows and %ld of %ld columns%s.", rows, table->rows,
                      columns, table->columns, rest ? rest : "");
}

cof_status cof_panel_grid(cof_arena *arena, const cof_panel *panel, cof_grid *grid,
                          const char **cut)
{
    const cof_table *table = &panel->table;
    const long N = cof_min(table->rows, MOST_ROWS), D = cof_min(table->columns, MOST_COLUMNS);
    const long width = D + 1;
    const char **cells = COF_NEW(arena, const char *, (N + 1) * width);
    bool *left = COF_NEW(arena, bool, width);
    double *shade = cof_doubles(arena, (N + 1) * width), largest = 0;
    COF_TRY(cof_arena_status(arena));
    cells[0] = table->id_name;
    left[0] = true;
    for (long n = 0; n < N && table->ids; n++)
        cells[(n + 1) * width] = cof_shorten(arena, table->ids[n], LONGEST_NAME);
    for (long c = 0; c < D; c++) {
        const column_outline outline = outline_of(table, c);
        cells[c + 1] = cof_shorten(arena, table->column_names[c], LONGEST_NAME);
        left[c + 1] = cof_table_is_text(table, c);
        if (!left[c + 1]) largest = fmax(largest, outline.largest);
        for (long n = 0; n < N; n++) {
            const double value = table->values[n * table->columns + c];
            cells[(n + 1) * width + c + 1] = cell_text(arena, panel, outline, n, c);
            if (!left[c + 1] && isfinite(value)) shade[(n + 1) * width + c + 1] = value;
        }
    }
    if (largest > 0) cof_scale((N + 1) * width, 1 / largest, shade);
    *grid = (cof_grid){N + 1, width, cells, left, NULL, panel->style == COF_HEAT ? shade : NULL};
    *cut = describe_cut(arena, panel, N, D);
    return cof_arena_status(arena);
}

static long character_count(const char *text)
{
    long count = 0;
    for (; text && *text; text++) count += (*text & 0xc0) != 0x80;
    return count;
}

/* Names come from the data, and must not steer the terminal. */
static void print_text(FILE *out, const char *text)
{
    for (; text && *text; text++) fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
}

void cof_print_line(FILE *out, const char *lead, const char *text)
{
    if (!text) return;
    fputs(lead, out);
    print_text(out, text);
    fputc('\n', out);
}

void cof_print_grid(FILE *out, long indent, const cof_grid *grid)
{
    long widths[grid->columns];
    for (long c = 0; c < grid->columns; c++) {
        widths[c] = 0;
        for (long n = 0; n < grid->rows; n++)
            widths[c] = cof_max(widths[c], character_count(grid->cells[n * grid->columns + c]));
    }
    for (long n = 0; n < grid->rows; n++) {
        long owed = indent; /* spaces, which no line ends in */
        for (long c = 0; c < grid->columns; c++) {
            const char *text = grid->cells[n * grid->columns + c];
            const long padding = widths[c] - character_count(text);
            owed += grid->left[c] ? 0 : padding;
            if (text && *text) {
                fprintf(out, "%*s", (int)owed, "");
                print_text(out, text);
                owed = 0;
            }
            owed += 2 + (grid->left[c] ? padding : 0);
        }
        fputc('\n', out);
    }
}

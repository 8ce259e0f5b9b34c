#include "runtime/data/layout.h"

#include "runtime/base/vector.h"
#include "runtime/data/screen.h"
#include "runtime/io/dates.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static cof_status find_column(const cof_slot *slot, const cof_index *names, long columns,
                              cof_column_ref ref, long *column)
{
    cof_arena *arena = names->arena;
    *column = ref.name ? cof_index_find(names, ref.name) : ref.position - 1;
    if (*column >= 0 && *column < columns) return COF_OK;
    if (!ref.name)
        return COF_FAIL(arena->context, "the model uses column %ld of %s '%s', which has only %ld",
                        ref.position, cof_slot_kind(slot), slot->name, columns);
    return COF_FAIL(arena->context, "the model uses a column '%s' that %s '%s' lacks; it has %s",
                    ref.name, cof_slot_kind(slot), slot->name,
                    cof_list_names(arena, names->count, names->texts));
}

cof_status cof_divide_columns(cof_arena *arena, const cof_slot *slot, long columns,
                              const char **names, cof_division *division)
{
    const cof_column_range everything = {{NULL, 1}, {NULL, columns}};
    cof_index index = {.arena = arena};
    *division =
        (cof_division){COF_NEW(arena, long, columns), COF_NEW(arena, long, slot->cut_count + 1),
                       COF_NEW(arena, long, columns)};
    COF_TRY(cof_arena_status(arena));
    long repeated = -1, taken = 0;
    COF_TRY(cof_index_add_all(&index, columns, names, &repeated));
    if (repeated >= 0)
        return COF_FAIL(arena->context, "%s '%s' has two columns called '%s'; rename one",
                        cof_slot_kind(slot), slot->name, names[repeated]);
    for (long c = 0; c < columns; c++) division->cut_of[c] = -1;

    for (long i = 0; i < slot->cut_count; i++) {
        const cof_cut *cut = &slot->cuts[i];
        for (long r = 0; r < cof_max(cut->range_count, 1); r++) {
            const cof_column_range range = cut->range_count ? cut->ranges[r] : everything;
            long first = 0, last = 0;
            COF_TRY(find_column(slot, &index, columns, range.first, &first));
            COF_TRY(find_column(slot, &index, columns, range.last, &last));
            if (last < first)
                return COF_FAIL(arena->context,
                                "in view '%s', column '%s' comes after '%s'; write the range the "
                                "other way round",
                                slot->name, names[first], names[last]);
            for (long c = first; c <= last; c++) {
                if (division->cut_of[c] >= 0)
                    return COF_FAIL(arena->context,
                                    "column '%s' of view '%s' is modelled twice; for a "
                                    "cross-loading, give it one '~' of its own with both latents, "
                                    "as in linear(f[1], f[2])",
                                    names[c], slot->name);
                division->cut_of[c] = i;
                division->columns[taken++] = c;
            }
        }
        division->start[i + 1] = taken;
    }
    return COF_OK;
}

/* The first level that has an indicator, or -1 for a number column. */
static long first_level(cof_content content, const cof_levels *levels)
{
    return levels->count == 0 || content == COF_RATINGS ? -1 : content == COF_LABELS ? 0 : 1;
}

static cof_status lay_out_cut(cof_arena *arena, cof_content content, long count,
                              const long *columns, const cof_slot_coding *coding,
                              cof_layout *layout)
{
    long most = 0, D = 0, stored_width = 0;
    for (long i = 0; i < count; i++) most += cof_max(coding->levels[columns[i]].count, 1);
    long *column = COF_NEW(arena, long, most), *level = COF_NEW(arena, long, most);
    long *stored = COF_NEW(arena, long, most);
    const char **names = COF_NEW(arena, const char *, most);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < count; i++) {
        const long c = columns[i];
        const cof_levels *levels = &coding->levels[c];
        const char *name = coding->column_names[c];
        for (long l = first_level(content, levels); l < levels->count; l++, stored_width++) {
            if (coding->scale[c] != 0) {
                column[D] = c;
                level[D] = l;
                stored[D] = stored_width;
                names[D++] = l < 0 ? name : cof_format(arena, "%s.%s", name, levels->names[l]);
            }
            if (l < 0) l = levels->count;
        }
    }
    *layout = (cof_layout){D, column, level, names, stored_width, stored};
    return cof_arena_status(arena);
}

cof_status cof_lay_out(cof_arena *arena, const cof_slot *slot, const cof_division *division,
                       cof_slot_coding *coding)
{
    cof_layout *layouts = COF_NEW(arena, cof_layout, cof_max(slot->cut_count, 1));
    COF_TRY(cof_arena_status(arena));
    coding->layouts = layouts;
    for (long i = 0; i < slot->cut_count; i++) {
        const long first = division->start[i], count = division->start[i + 1] - first;
        COF_TRY(lay_out_cut(arena, slot->cuts[i].content, count, division->columns + first, coding,
                            &layouts[i]));
    }
    return COF_OK;
}

bool cof_levels_are_truths(const cof_levels *levels, double *truth)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};
    for (long l = 0; l < levels->count; l++) {
        long word = 0;
        while (word < COF_COUNT(words) && strcasecmp(levels->names[l], words[word]) != 0) word++;
        if (word == COF_COUNT(words)) return false;
        truth[l] = (double)(word % 2);
    }
    return true;
}

bool cof_levels_are_numbers(cof_content content, const cof_levels *levels, double *values)
{
    if (content == COF_COVARIATES) return cof_parse_times(levels->count, levels->names, values);
    return content == COF_BINARY && cof_levels_are_truths(levels, values);
}

static cof_status refuse_cell(cof_context *context, const cof_slot *slot, const cof_table *table,
                              long row, long column, const char *fault)
{
    COF_SCRATCH(scratch, context);
    char buffer[COF_NUMBER_SIZE];
    return COF_FAIL(context, "%s: column '%s' of %s '%s' holds '%.60s', %s",
                    cof_table_place(&scratch, table, row), table->column_names[column],
                    cof_slot_kind(slot), slot->name, cof_table_text(table, row, column, buffer),
                    fault);
}

/* Names the first cell that is no number, with advice that depends on how many are. */
static cof_status refuse_text(cof_context *context, const cof_slot *slot, const cof_table *table,
                              long column)
{
    long row = -1, numbers = 0;
    const char *text = NULL;
    for (long n = table->rows - 1; n >= 0; n--) {
        char buffer[COF_NUMBER_SIZE];
        const char *cell = cof_table_text(table, n, column, buffer);
        if (!cell) continue;
        const bool is_number = cof_number_spelling(cell) != COF_NO_NUMBER;
        numbers += is_number;
        if (!is_number || row < 0 || (!text && strchr(cell, ','))) row = n;
        if (!is_number && cof_table_is_text(table, column)) text = cell;
    }
    if (row < 0) return COF_OK;
    COF_SCRATCH(scratch, context);
    double days = 0;
    const char *advice = slot->is_input ? NULL : cof_long_table_advice(&scratch, table);
    if (advice) return COF_FAIL(context, "%s: %s", table->source, advice);
    if (slot->is_input && text && cof_parse_dates(1, &text, &days) != COF_NOT_DATES)
        advice = "but its dates cannot all be read in just one way; write them as YYYY-MM-DD, or "
                 "declare the input with (type = category)";
    else if (!text && cof_table_is_text(table, column))
        advice = "whose marks could be read in two ways, or differ from the other numbers'; save "
                 "the numbers with decimal points and no thousands marks";
    else if (numbers > 0 && row == 0 && cof_table_is_text(table, table->columns - 1) &&
             !slot->is_input)
        advice = "which is not a number; correct it, name it with --missing if it marks a gap, or "
                 "delete the row if it holds units or a second header";
    else if (numbers > 0)
        advice =
            slot->is_input
                ? "among numbers; correct it, or declare the input with (type = "
                  "category)"
                : "which is not a number; correct it, or name it with --missing if it marks a gap";
    else
        advice = cof_format(&scratch,
                            "which is not a number; drop the column with FILE:-%s, or if it names "
                            "the rows use --id %s",
                            table->column_names[column], table->column_names[column]);
    COF_TRY(cof_arena_status(&scratch));
    return refuse_cell(context, slot, table, row, column, advice);
}

static const double LARGEST_COUNT = 1e12; /* beyond it, rounding swamps a log density */

/* Adding 2^52 rounds to a whole number. Every comparison is false at a gap. */
COF_EVERY_WIDTH bool cof_holds_only_counts(const cof_table *table)
{
    const long cells = table->rows * table->columns;
    long faults = 0;
    if (table->levels || table->dates) return false;
#pragma omp simd reduction(| : faults)
    for (long i = 0; i < cells; i++) {
        const double value = table->values[i];
        faults |=
            (value < 0) | (value > LARGEST_COUNT) | (fabs((value + 0x1p52) - 0x1p52 - value) > 0);
    }
    return faults == 0;
}

static const char *fault_of(cof_content content, double value)
{
    if (isnan(value)) return NULL;
    if (isinf(value)) return "which cannot be modelled; correct it, or leave the cell empty";
    if (content == COF_BINARY && value != 0 && value != 1)
        return "but a bernoulli view takes only 0 and 1; if it marks a gap, name it with --missing";
    if (content == COF_COUNTS && (value < 0 || value != floor(value)))
        return "but counts must be whole numbers from 0; give the raw counts, or if it marks a "
               "gap, name it with --missing";
    if (content == COF_COUNTS && value > LARGEST_COUNT)
        return "but counts may be at most 10^12; if it marks a gap, name it with --missing";
    if (content == COF_EXPOSURES && !(value > 1e-100 && value < 1e100))
        return "but an exposure must be above 0; give it as it is, not its logarithm";
    return NULL;
}

cof_status cof_check_numbers(cof_context *context, const cof_slot *slot, cof_content content,
                             const cof_table *table, long column, bool thorough)
{
    if (cof_table_is_text(table, column)) {
        COF_SCRATCH(scratch, context);
        double *values = cof_doubles(&scratch, table->levels[column].count);
        COF_TRY(cof_arena_status(&scratch));
        if (cof_levels_are_numbers(content, &table->levels[column], values)) return COF_OK;
        return refuse_text(context, slot, table, column);
    }
    if (table->dates && table->dates[column] && !slot->is_input)
        return refuse_text(context, slot, table, column);
    if (!thorough && content != COF_BINARY && content != COF_COUNTS && content != COF_EXPOSURES)
        return COF_OK;
    for (long n = 0; n < table->rows; n++) {
        const char *fault = fault_of(content, table->values[n * table->columns + column]);
        if (fault) return refuse_cell(context, slot, table, n, column, fault);
    }
    return COF_OK;
}

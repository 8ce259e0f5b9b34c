/* Coding tables, old or new, into the numbers that a model sees. */
#include "runtime/base/vector.h"
#include "runtime/data/exposure.h"
#include "runtime/data/layout.h"
#include "runtime/data/screen.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>
#include <string.h>

/* One slot's table while it is coded. */
typedef struct {
    cof_arena *arena, *scratch;
    const cof_slot *slot;
    const cof_slot_coding *coding;
    const cof_table *table;
    long *source; /* [training columns] where each stands in the table, or -1 */
} coder;

static bool is_headless(long columns, const char **names)
{
    for (long c = 0; c < columns; c++) {
        double position = 0;
        if (!cof_parse_number(names[c], &position) || position != (double)(c + 1)) return false;
    }
    return true;
}

static bool is_needed(const coder *self, long c)
{
    return self->coding->scale[c] != 0 || (self->slot->groups_rows && c == 0);
}

static cof_status report_absent_columns(const coder *self)
{
    const cof_slot_coding *coding = self->coding;
    const char **absent = COF_NEW(self->scratch, const char *, coding->columns);
    COF_TRY(cof_arena_status(self->scratch));
    long count = 0, found = 0;
    for (long c = 0; c < coding->columns; c++) {
        if (!is_needed(self, c)) continue;
        if (self->source[c] < 0) absent[count++] = coding->column_names[c];
        found += self->source[c] >= 0;
    }
    if (count == 0) return COF_OK;
    const char *list = cof_list_names(self->scratch, count, absent);
    if (found == 0 || self->slot->is_input)
        return COF_FAIL(
            self->arena->context, "%s lacks columns of %s '%s': it needs %s, and has %s",
            self->table->source, cof_slot_kind(self->slot), self->slot->name, list,
            cof_list_names(self->scratch, self->table->columns, self->table->column_names));
    cof_warn(self->arena->context, "%s lacks columns of view '%s', which count as missing: %s",
             self->table->source, self->slot->name, list);
    return COF_OK;
}

/* By name; or by position where one side has no names, or an input has a single column. */
static cof_status match_columns(const coder *self)
{
    const cof_slot_coding *coding = self->coding;
    const cof_table *table = self->table;
    const bool headless = is_headless(table->columns, table->column_names);
    if (headless && table->columns != coding->columns)
        return COF_FAIL(self->arena->context, "%s has %ld columns, but %s '%s' was fitted with %ld",
                        table->source, table->columns, cof_slot_kind(self->slot), self->slot->name,
                        coding->columns);
    cof_index names = {.arena = self->scratch};
    COF_TRY(cof_index_add_all(&names, table->columns, table->column_names, NULL));
    if (names.count < table->columns)
        return COF_FAIL(self->arena->context, "%s has two columns of one name", table->source);
    long matched = 0;
    for (long c = 0; c < coding->columns; c++) {
        self->source[c] = cof_index_find(&names, coding->column_names[c]);
        matched += self->source[c] >= 0;
    }
    if (matched == 0 && table->columns == coding->columns &&
        (headless || is_headless(coding->columns, coding->column_names) ||
         (self->slot->is_input && table->columns == 1)))
        for (long c = 0; c < coding->columns; c++) self->source[c] = c;
    return report_absent_columns(self);
}

/* A text and the number that it spells are one level: 01 may come in a column of plain numbers. */
static long find_level(const cof_index *known, const char *name)
{
    const long level = cof_index_find(known, name);
    double number = 0, other = 0;
    if (level >= 0 || known->count > COF_MAX_LEVELS || !cof_parse_number(name, &number))
        return level;
    for (long l = 0; l < known->count; l++)
        if (cof_parse_number(known->texts[l], &other) && other == number) return l;
    return -1;
}

/* level [N] is each row's level in training column c, or -1; new levels follow the known ones. */
static cof_status read_levels(const coder *self, long c, long *level, long *level_count)
{
    const cof_levels *known = &self->coding->levels[c];
    cof_index index = {.arena = self->scratch};
    cof_levels own = {0};
    long *group = NULL;
    COF_TRY(cof_index_add_all(&index, known->count, known->names, NULL));
    COF_TRY(cof_table_groups(self->scratch, self->table, self->source[c], &own, &group));
    long *renumbered = COF_NEW(self->scratch, long, own.count);
    COF_TRY(cof_arena_status(self->scratch));
    *level_count = known->count;
    for (long l = 0; l < own.count; l++) {
        renumbered[l] = find_level(&index, own.names[l]);
        if (renumbered[l] < 0) renumbered[l] = (*level_count)++;
    }
    for (long n = 0; n < self->table->rows; n++)
        level[n] = group[n] < 0 ? -1 : renumbered[group[n]];
    return COF_OK;
}

/* A new label is a gap in a view, and belongs to no known group; a covariate cannot have one. */
static cof_status meet_new_level(const coder *self, long row, long c)
{
    const cof_levels *known = &self->coding->levels[c];
    char buffer[COF_NUMBER_SIZE];
    if (self->slot->groups_rows) return COF_OK;
    const char *text = cof_format(
        self->scratch, "%s: column '%s' of %s '%s' holds '%.60s', and training had only %s",
        cof_table_place(self->scratch, self->table, row), self->coding->column_names[c],
        cof_slot_kind(self->slot), self->slot->name,
        cof_table_text(self->table, row, self->source[c], buffer),
        cof_list_names(self->scratch, known->count, known->names));
    COF_TRY(cof_arena_status(self->scratch));
    if (self->slot->is_input) return COF_FAIL(self->arena->context, "%s", text);
    cof_warn(self->arena->context, "%s; such cells count as missing", text);
    return COF_OK;
}

/* Fills the indicators, or the rank, of the table column behind modelled column `first`. */
static cof_status code_levels(const coder *self, const cof_layout *layout, long first, double *out)
{
    const long c = layout->column[first], known = self->coding->levels[c].count, D = layout->width;
    long *level = COF_NEW(self->scratch, long, self->table->rows), count = 0;
    COF_TRY(cof_arena_status(self->scratch));
    COF_TRY(read_levels(self, c, level, &count));
    bool met = false;
    for (long n = 0; n < self->table->rows; n++) {
        if (level[n] >= known && !met) COF_TRY(meet_new_level(self, n, c));
        met |= level[n] >= known;
        const bool gap = level[n] < 0 || (level[n] >= known && !self->slot->is_input);
        for (long d = first; d < D && layout->column[d] == c; d++)
            out[n * D + d] = gap                    ? NAN
                             : layout->level[d] < 0 ? (double)level[n] / (double)(known - 1)
                                                    : (double)(level[n] == layout->level[d]);
    }
    return COF_OK;
}

/* A column of text where numbers are wanted has passed the checks if it stands for them. */
static cof_status code_spelt(const coder *self, cof_content content, long c, long D, double *out)
{
    const long source = self->source[c];
    const cof_table *table = self->table;
    double *values = cof_doubles(self->scratch, table->levels[source].count);
    COF_TRY(cof_arena_status(self->scratch));
    cof_levels_are_numbers(content, &table->levels[source], values);
    for (long n = 0; n < table->rows; n++) {
        const double value = table->values[n * table->columns + source];
        out[n * D] = isnan(value)
                         ? NAN
                         : (values[(long)value] - self->coding->center[c]) / self->coding->scale[c];
    }
    return COF_OK;
}

/* How modelled columns come from a table row: out_d = (row[source_d] - center_d) factor_d. */
typedef struct {
    long *source; /* [D]; columns that are filled some other way have NaN as their centre */
    double *center, *factor;
    bool in_order;   /* source_d = d */
    bool only_plain; /* no column is filled another way */
} recipe;

static cof_status write_recipe(const coder *self, cof_content content, const cof_layout *layout,
                               recipe *plan)
{
    const long D = layout->width;
    *plan = (recipe){COF_NEW(self->scratch, long, D), cof_doubles(self->scratch, D),
                     cof_doubles(self->scratch, D), true, true};
    COF_TRY(cof_arena_status(self->scratch));
    const bool sound = content == COF_COUNTS && cof_holds_only_counts(self->table);
    for (long d = 0; d < D; d++) {
        const long c = layout->column[d], source = self->source[c];
        const bool is_number = source >= 0 && self->coding->levels[c].count == 0;
        if (is_number && !sound)
            COF_TRY(cof_check_numbers(self->arena->context, self->slot, content, self->table,
                                      source, false));
        const bool plain = is_number && !cof_table_is_text(self->table, source);
        plan->source[d] = plain ? source : 0;
        plan->center[d] = plain ? self->coding->center[c] : NAN;
        plan->factor[d] = 1 / self->coding->scale[c];
        plan->in_order &= source == d;
        plan->only_plain &= plain;
    }
    return COF_OK;
}

/* Returns 0, or NaN if the row has a gap or an infinity. */
static double code_row(const recipe *plan, long D, const double *row, double *out)
{
    double probe = 0;
#pragma omp simd reduction(+ : probe)
    for (long d = 0; d < D; d++) {
        out[d] = (row[d] - plan->center[d]) * plan->factor[d];
        probe += 0 * out[d];
    }
    return probe;
}

/* Codes the number columns; `out` may be the table's own values. */
static cof_status code_numbers(const coder *self, cof_content content, const recipe *plan, long D,
                               double *out, bool *complete)
{
    const cof_table *table = self->table;
    double *gathered = cof_doubles(self->scratch, D), *coded = cof_doubles(self->scratch, D);
    COF_TRY(cof_arena_status(self->scratch));
    *complete = true;
    for (long n = 0; n < table->rows; n++) {
        const double *row = table->values + n * table->columns;
        if (!plan->in_order || !plan->only_plain) {
            for (long d = 0; d < D; d++) gathered[d] = row[plan->source[d]];
            row = gathered;
        }
        const bool finite = code_row(plan, D, row, coded) == 0;
        for (long d = 0; !finite && d < D; d++) {
            if (!isinf(coded[d])) continue;
            return COF_FAIL(self->arena->context,
                            "%s: column '%s' of %s '%s' holds '%g', which %s; correct it, or leave "
                            "the cell empty",
                            cof_table_place(self->scratch, table, n),
                            table->column_names[plan->source[d]], cof_slot_kind(self->slot),
                            self->slot->name, row[d],
                            content == COF_MEASUREMENTS ? "cannot be modelled" : "cannot be used");
        }
        *complete &= finite;
        cof_copy(D, coded, out + n * D);
    }
    return COF_OK;
}

void cof_block_measure(const cof_slot_coding *coding, const cof_cut *cut, const cof_layout *layout,
                       long N, cof_block *block)
{
    enum { TILE = 256 };
    const long D = layout->width;
    long gaps = 0;
    block->log_jacobian = 0;
    for (long first = 0; first < D; first += TILE) {
        const long width = cof_min(TILE, D - first);
        long missing[TILE] = {0};
        for (long n = 0; n < N && !block->complete; n++)
            for (long d = 0; d < width; d++)
                missing[d] += isnan(block->values[n * D + first + d]) != 0;
        for (long d = 0; d < width; d++) {
            gaps += missing[d];
            if (cut->content == COF_MEASUREMENTS)
                block->log_jacobian -=
                    (double)(N - missing[d]) * log(coding->scale[layout->column[first + d]]);
        }
    }
    block->complete = gaps == 0;
}

static cof_status code_cut(const coder *self, long cut, bool consume, cof_block *block)
{
    const cof_layout *layout = &self->coding->layouts[cut];
    const cof_content content = self->slot->cuts[cut].content;
    const long N = self->table->rows, D = layout->width;
    recipe plan;
    COF_TRY(write_recipe(self, content, layout, &plan));
    const bool in_place = consume && plan.only_plain && self->slot->cut_count == 1;
    double *out = in_place ? self->table->values : cof_doubles(self->arena, N * D);
    COF_TRY(cof_arena_status(self->arena));
    COF_TRY(code_numbers(self, content, &plan, D, out, &block->complete));
    for (long d = 0; d < D; d++) {
        const long c = layout->column[d], source = self->source[c];
        if (source < 0 || (d > 0 && layout->column[d - 1] == c)) continue;
        if (self->coding->levels[c].count > 0)
            COF_TRY(code_levels(self, layout, d, out));
        else if (cof_table_is_text(self->table, source))
            COF_TRY(code_spelt(self, content, c, D, out + d));
    }
    for (long n = 0; content == COF_EXPOSURES && n < N * D; n++)
        out[n] = log(out[n] / self->coding->mean[0]);
    block->values = out;
    cof_block_measure(self->coding, &self->slot->cuts[cut], layout, N, block);
    return cof_block_expose(self->arena, self->coding, &self->slot->cuts[cut], layout, N, block);
}

static cof_status check_input_is_whole(const coder *self)
{
    const cof_table *table = self->table;
    for (long c = 0; c < self->coding->columns; c++)
        for (long n = 0; is_needed(self, c) && n < table->rows; n++)
            if (isnan(table->values[n * table->columns + self->source[c]]))
                return COF_FAIL(self->arena->context,
                                "%s: input '%s' has no value in column '%s' for row '%s'; an input "
                                "is conditioned on, so every row needs one",
                                table->source, self->slot->name, self->coding->column_names[c],
                                table->ids ? table->ids[n]
                                           : cof_table_place(self->scratch, table, n));
    return COF_OK;
}

/* A stored table is one that the coding was learned from. */
static void measure_stored(const coder *self, long cut, cof_block *block)
{
    const cof_layout *layout = &self->coding->layouts[cut];
    block->complete = true;
    for (long d = 0; d < layout->width; d++) {
        const long c = layout->column[d];
        block->complete &= self->coding->observed[c] == (double)self->table->rows;
        if (self->slot->cuts[cut].content == COF_MEASUREMENTS)
            block->log_jacobian -= self->coding->observed[c] * log(self->coding->scale[c]);
    }
}

/* Counts are left alone, since a long tail is usual among them. */
static cof_status screen_codes(const coder *self)
{
    bool *used = COF_NEW(self->scratch, bool, self->table->columns);
    COF_TRY(cof_arena_status(self->scratch));
    for (long i = 0; i < self->slot->cut_count; i++) {
        const cof_layout *layout = &self->coding->layouts[i];
        const cof_content content = self->slot->cuts[i].content;
        for (long d = 0; d < layout->width && content != COF_COUNTS && content != COF_EXPOSURES;
             d++) {
            const long source = self->source[layout->column[d]];
            if (source >= 0 && layout->level[d] < 0)
                used[source] = !cof_table_is_text(self->table, source);
        }
    }
    return cof_screen_codes(self->arena->context, self->table, used);
}

static cof_status code_slot(coder *self, bool consume, bool screens, cof_slot_data *data)
{
    const cof_slot *slot = self->slot;
    cof_block *blocks = COF_NEW(self->arena, cof_block, cof_max(slot->cut_count, 1));
    self->source = COF_NEW(self->scratch, long, self->coding->columns);
    if (!blocks || !self->source) return COF_FAULT;
    data->blocks = blocks;
    if (!self->table) return COF_OK;
    data->stored = self->table->stored ? self->table : NULL;
    for (long i = 0; data->stored && i < slot->cut_count; i++) measure_stored(self, i, &blocks[i]);
    if (data->stored) return COF_OK;
    COF_TRY(match_columns(self));
    if (slot->is_input) COF_TRY(check_input_is_whole(self));
    if (screens && self->table->origin.screened) COF_TRY(screen_codes(self));
    if (slot->groups_rows) {
        long *group = COF_NEW(self->arena, long, self->table->rows);
        COF_TRY(cof_arena_status(self->arena));
        COF_TRY(read_levels(self, 0, group, &data->group_count));
        data->group = group;
    }
    for (long i = 0; i < slot->cut_count; i++) COF_TRY(code_cut(self, i, consume, &blocks[i]));
    return COF_OK;
}

cof_status cof_slot_code(cof_arena *arena, const cof_coding *coding, long slot,
                         const cof_table *table, bool consume, cof_slot_data *data)
{
    COF_SCRATCH(scratch, arena->context);
    coder self = {arena, &scratch, &coding->slots[slot], &coding->of[slot], table, NULL};
    return code_slot(&self, consume, false, data);
}

cof_status cof_data_code(cof_arena *arena, const cof_coding *coding, cof_tables *tables,
                         bool consume, cof_data *data)
{
    cof_slot_data *of = COF_NEW(arena, cof_slot_data, coding->slot_count);
    const char **ids = tables->ids ? tables->ids : cof_counting_names(arena, tables->rows);
    COF_TRY(cof_arena_status(arena));
    *data = (cof_data){coding, tables->rows, tables->rows, ids, of, NULL, NULL};
    for (long s = 0; s < coding->slot_count; s++) {
        COF_SCRATCH(scratch, arena->context);
        const cof_slot *slot = &coding->slots[s];
        coder self = {arena, &scratch, slot, &coding->of[s], cof_tables_find(tables, slot->name),
                      NULL};
        COF_TRY(code_slot(&self, consume, true, &of[s]));
    }
    return COF_OK;
}

double cof_data_log_jacobian(const cof_data *data)
{
    double total = 0;
    for (long s = 0; s < data->coding->slot_count; s++)
        for (long i = 0; i < data->coding->slots[s].cut_count; i++)
            total += data->of[s].blocks[i].log_jacobian;
    return total;
}

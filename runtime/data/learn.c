/* Learning a coding from the training tables. */
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"
#include "runtime/data/ratings.h"
#include "runtime/data/scale.h"
#include "runtime/data/screen.h"
#include "runtime/io/dates.h"
#include "runtime/io/number.h"
#include "runtime/io/stored.h"

#include <float.h>
#include <math.h>

/* Beyond these, variances overflow or vanish. */
#define LARGEST_SPREAD 1e140
#define SMALLEST_SPREAD 1e-140

/* One slot while it is learned. Arrays have an element for each table column. */
typedef struct {
    cof_arena *arena, *scratch;
    const cof_slot *slot;
    const cof_table *table;
    cof_division division;
    double *count, *sum, *variance; /* of the observed cells */
    double *third, *fourth;         /* sums of higher powers; the second ends as the kurtosis */
    double rows[2];                 /* with any cell, and the gaps in those */
    double *center, *scale, *mean;
    cof_levels *levels;
    cof_slot_coding *coding;
} learner;

/* Adds a row's deviations from `shift` to the sums, and returns how many cells it has. */
static double add_row(const learner *self, long D, const double *row)
{
    const double *shift = self->center;
    double *count = self->count, *sum = self->sum, *squares = self->variance;
    double *cubes = self->third, *fourths = self->fourth;
    double cells = 0;
#pragma omp simd reduction(+ : cells)
    for (long c = 0; c < D; c++) {
        const double deviation = row[c] - shift[c];
        const double seen = deviation == deviation ? 1 : 0;
        const double kept = deviation == deviation ? deviation : 0;
        count[c] += seen;
        cells += seen;
        sum[c] += kept;
        squares[c] += kept * kept;
        cubes[c] += kept * kept * kept;
        fourths[c] += kept * kept * (kept * kept);
    }
    return cells;
}

/* A stored table is seen once, so its cells are checked as they pass. */
static cof_status check_piece(const learner *self, const cof_table *piece)
{
    const bool sound = cof_holds_only_counts(piece);
    for (long c = 0; c < piece->columns; c++) {
        const long cut = self->division.cut_of[c];
        if (cut >= 0 && !(sound && self->slot->cuts[cut].content == COF_COUNTS))
            COF_TRY(cof_check_numbers(self->arena->context, self->slot,
                                      self->slot->cuts[cut].content, piece, c,
                                      !isfinite(self->variance[c])));
    }
    return COF_OK;
}

static cof_status measure_piece(void *closure, long first, const cof_table *piece)
{
    (void)first;
    learner *self = closure;
    const long D = piece->columns;
    for (const double *row = piece->values; row < piece->values + piece->rows * D; row += D) {
        const double cells = add_row(self, D, row);
        self->rows[0] += cells > 0;
        self->rows[1] += cells > 0 ? (double)D - cells : 0;
    }
    return self->table->stored ? check_piece(self, piece) : COF_OK;
}

/* Each column's first value; of a stored table, among its first rows. */
static cof_status choose_shifts(const learner *self)
{
    enum { FIRST_ROWS = 16 };
    cof_table top = *self->table;
    const long N = top.stored ? cof_min(top.rows, FIRST_ROWS) : top.rows, D = top.columns;
    const long *rows = top.stored ? cof_row_range(self->scratch, 0, N) : NULL;
    COF_TRY(cof_arena_status(self->scratch));
    if (rows) COF_TRY(cof_table_subset(self->scratch, self->table, N, rows, &top));
    for (long c = 0; c < D; c++) {
        long n = 0;
        while (n < N && !isfinite(top.values[n * D + c])) n++;
        self->center[c] = n < N ? top.values[n * D + c] : 0;
    }
    return COF_OK;
}

/* One pass. Sums are taken about a value of each column, so a large offset costs no digits. */
static cof_status measure_columns(learner *self)
{
    cof_context *context = self->arena->context;
    const long D = self->table->columns;
    COF_TRY(choose_shifts(self));
    COF_TRY(cof_table_scan(context, self->table, measure_piece, self));
    double *const sums[] = {self->count, self->sum,    self->variance,
                            self->third, self->fourth, self->rows};
    for (long i = 0; self->table->stored && i < COF_COUNT(sums); i++)
        cof_sum_ranks(context, sums[i] == self->rows ? 2 : D, sums[i]);
    self->coding->observed_rows = (long)self->rows[0];
    self->coding->missing_cells = (long)self->rows[1];
    for (long c = 0; c < D; c++) {
        if (self->count[c] == 0) continue;
        const double n = self->count[c], m1 = self->sum[c] / n, m2 = self->variance[c] / n;
        self->center[c] += m1;
        self->variance[c] = m2 - m1 * m1;
        self->fourth[c] =
            (self->fourth[c] - 4 * m1 * self->third[c]) / n + m1 * m1 * (6 * m2 - 3 * m1 * m1);
        self->fourth[c] = self->fourth[c] / self->variance[c] / self->variance[c];
    }
    return COF_OK;
}

/* Text in a covariate is a category, unless it is a stray cell among numbers, or dates. */
static bool is_category(const cof_table *table, long c)
{
    if (table->categories && table->categories[c]) return true;
    if (!cof_table_is_text(table, c)) return false;
    const cof_levels *levels = &table->levels[c];
    long numbers = 0;
    for (long l = 0; l < levels->count; l++)
        numbers += cof_number_spelling(levels->names[l]) != COF_NO_NUMBER;
    double days = 0;
    return 2 * numbers <= levels->count &&
           cof_parse_dates(1, levels->names, &days) == COF_NOT_DATES;
}

static cof_status learn_levels(const learner *self, long c, bool has_indicators)
{
    long *group = NULL;
    COF_TRY(cof_table_groups(self->arena, self->table, c, &self->levels[c], &group));
    if (has_indicators && self->levels[c].count > COF_MAX_LEVELS)
        return COF_FAIL(self->arena->context,
                        "%s: column '%s' of %s '%s' has %ld distinct values, and a category may "
                        "have at most %d",
                        self->table->source, self->table->column_names[c],
                        cof_slot_kind(self->slot), self->slot->name, self->levels[c].count,
                        COF_MAX_LEVELS);
    self->center[c] = 0;
    self->scale[c] = has_indicators && self->levels[c].count > 1;
    return COF_OK;
}

/* The moments of a text column that stands for numbers. */
static cof_status measure_spelt(const learner *self, long c, cof_content content, bool *spelt)
{
    const cof_table *table = self->table;
    double *values = cof_doubles(self->scratch, table->levels[c].count);
    COF_TRY(cof_arena_status(self->scratch));
    *spelt = cof_levels_are_numbers(content, &table->levels[c], values);
    if (!*spelt) return COF_OK;
    self->center[c] = self->variance[c] = self->fourth[c] = 0;
    for (int pass = 0; pass < 2; pass++) {
        const double mean = self->center[c];
        for (long n = 0; n < table->rows; n++) {
            const double level = table->values[n * table->columns + c];
            if (isnan(level)) continue;
            const double deviation = values[(long)level] - (pass ? mean : values[0]);
            if (pass == 0) self->center[c] += deviation / self->count[c];
            if (pass == 1) self->variance[c] += pow(deviation, 2) / self->count[c];
            if (pass == 1) self->fourth[c] += pow(deviation, 4) / self->count[c];
        }
        if (pass == 0) self->center[c] += values[0];
    }
    return COF_OK;
}

/* Leaves the column's own standard deviation as its scale. */
static cof_status learn_numbers(const learner *self, long c, cof_content content)
{
    cof_context *context = self->arena->context;
    if (!self->table->stored)
        COF_TRY(cof_check_numbers(context, self->slot, content, self->table, c,
                                  !isfinite(self->variance[c])));
    const double spread = self->variance[c] < 0 ? 0 : sqrt(self->variance[c]);
    const bool constant = spread <= 2 * DBL_EPSILON * fabs(self->center[c]) && isfinite(spread);
    if (!constant && !(spread > SMALLEST_SPREAD && spread < LARGEST_SPREAD))
        return COF_FAIL(context,
                        "%s: the values in column '%s' of %s '%s' are too %s to compute with; "
                        "change their units",
                        self->table->source, self->table->column_names[c],
                        cof_slot_kind(self->slot), self->slot->name,
                        spread < 1 ? "small" : "large");
    self->scale[c] = constant ? 0 : spread;
    const bool is_amount = content == COF_COUNTS || content == COF_EXPOSURES;
    if (is_amount ? self->center[c] > 0 : content == COF_BINARY && !constant) {
        if (is_amount) self->mean[c] = self->center[c];
        self->center[c] = 0;
        self->scale[c] = 1;
    }
    return COF_OK;
}

static cof_status learn_column(const learner *self, long c)
{
    const long cut = self->division.cut_of[c];
    const bool is_text = cof_table_is_text(self->table, c);
    if (cut < 0) {
        if (self->slot->groups_rows && c == 0) return learn_levels(self, c, false);
        if (is_text || !isfinite(self->center[c])) self->center[c] = 0;
        return COF_OK;
    }
    const cof_content content = self->slot->cuts[cut].content;
    if (content == COF_RATINGS) {
        COF_TRY(cof_learn_ratings(self->arena, self->slot, &self->slot->cuts[cut], self->table, c,
                                  &self->levels[c]));
        self->center[c] = 0;
        self->scale[c] = self->levels[c].count > 1;
        return COF_OK;
    }
    bool spelt = false;
    const bool declared = self->table->categories && self->table->categories[c];
    if (is_text && (!declared || self->slot->is_time || content == COF_BINARY))
        COF_TRY(measure_spelt(self, c, content, &spelt));
    if (self->slot->is_time &&
        (content == COF_CATEGORIES || (is_text && !spelt && is_category(self->table, c))))
        return COF_FAIL(self->arena->context,
                        "%s: column '%s' of input '%s' would be levels, which have no order, but a "
                        "gp prior runs over it; give numbers, or times written as 2024-03-31, "
                        "2024-03 or 14:30, with no (type = category)",
                        self->table->source, self->table->column_names[c], self->slot->name);
    if (content == COF_LABELS || content == COF_CATEGORIES || (self->slot->groups_rows && c == 0) ||
        (content == COF_COVARIATES && !spelt && !self->slot->is_time &&
         is_category(self->table, c)))
        return learn_levels(self, c, true);
    return learn_numbers(self, c, content);
}

static bool takes_scaling(const learner *self, long c)
{
    if (self->scale[c] == 0) return false;
    const cof_content content = self->slot->cuts[self->division.cut_of[c]].content;
    return content == COF_MEASUREMENTS || content == COF_COORDINATES ||
           (content == COF_COVARIATES && self->levels[c].count == 0);
}

static cof_status apply_scaling(const learner *self)
{
    long *columns = COF_NEW(self->scratch, long, self->table->columns), count = 0;
    COF_TRY(cof_arena_status(self->scratch));
    for (long c = 0; c < self->table->columns; c++)
        if (takes_scaling(self, c)) columns[count++] = c;
    const cof_column_summary moments = {self->count, self->center, self->variance, self->fourth};
    return cof_scale_columns(self->arena->context, self->slot, self->table, &moments, count,
                             columns, self->scale);
}

typedef enum { MODELLED, UNMENTIONED, EMPTY, CONSTANT, FATE_COUNT } fate;

static fate fate_of(const learner *self, long c)
{
    if (self->scale[c] != 0 || self->slot->groups_rows) return MODELLED;
    return self->division.cut_of[c] < 0 ? UNMENTIONED : self->count[c] == 0 ? EMPTY : CONSTANT;
}

static cof_status warn_of_columns(const learner *self)
{
    static const char *const reasons[FATE_COUNT] = {[UNMENTIONED] = "that the model does not use",
                                                    [EMPTY] = "with no values",
                                                    [CONSTANT] = "with only one value"};
    const char **names = COF_NEW(self->scratch, const char *, self->table->columns);
    cof_levels *warnings = &self->coding->warnings;
    warnings->names = COF_NEW(self->arena, const char *, FATE_COUNT);
    if (!names || !warnings->names) return COF_FAULT;
    for (fate kind = UNMENTIONED; kind < FATE_COUNT; kind++) {
        long count = 0;
        for (long c = 0; c < self->table->columns; c++)
            if (fate_of(self, c) == kind) names[count++] = self->table->column_names[c];
        if (count == 0) continue;
        const char *text =
            cof_format(self->arena, "%s '%s': left out %ld column%s %s: %s",
                       cof_slot_kind(self->slot), self->slot->name, count, count == 1 ? "" : "s",
                       reasons[kind], cof_list_names(self->scratch, count, names));
        COF_TRY(cof_arena_status(self->arena));
        cof_warn(self->arena->context, "%s", text);
        warnings->names[warnings->count++] = text;
    }
    return COF_OK;
}

static cof_status check_something_varies(const learner *self)
{
    const cof_slot *slot = self->slot;
    for (long i = 0; i < slot->cut_count && !slot->is_input; i++) {
        if (self->coding->layouts[i].width > 0) continue;
        const long rows = self->coding->observed_rows;
        const long first = self->division.columns[self->division.start[i]];
        if (rows < 2)
            return COF_FAIL(
                self->arena->context, "%s: view '%s' has %s, and a fit needs at least two",
                self->table->source, slot->name, rows ? "only one row" : "no row with a value");
        return COF_FAIL(self->arena->context,
                        "%s: there is nothing to model in view '%s': column '%s'%s constant or "
                        "empty",
                        self->table->source, slot->name, self->table->column_names[first],
                        self->division.start[i + 1] - self->division.start[i] > 1
                            ? " and all that are modelled with it are"
                            : " is");
    }
    return COF_OK;
}

static cof_status check_exposures(const learner *self)
{
    const cof_slot *slot = self->slot;
    for (long i = 0; i < slot->cut_count; i++) {
        if (slot->cuts[i].content == COF_EXPOSURES && self->table->columns > 1)
            return COF_FAIL(self->arena->context,
                            "%s: input '%s' is an exposure, which is one column, but it has %ld; "
                            "pick one, as in %s=FILE:%s",
                            self->table->source, slot->name, self->table->columns, slot->name,
                            self->table->column_names[0]);
        if (slot->cuts[i].exposure == COF_EXPOSURE_TOTAL && self->coding->layouts[i].width == 1)
            return COF_FAIL(self->arena->context,
                            "%s: column '%s' of view '%s' would be its own total, which leaves "
                            "nothing to model; use exposure = none, or an input",
                            self->table->source, self->coding->layouts[i].names[0], slot->name);
    }
    return COF_OK;
}

static cof_status learn_slot(cof_arena *arena, const cof_slot *slot, const cof_table *table,
                             cof_slot_coding *coding)
{
    COF_SCRATCH(scratch, arena->context);
    const long D = table->columns;
    learner self = {.arena = arena,
                    .scratch = &scratch,
                    .slot = slot,
                    .table = table,
                    .count = cof_doubles(arena, D),
                    .sum = cof_doubles(&scratch, D),
                    .variance = cof_doubles(&scratch, D),
                    .third = cof_doubles(&scratch, D),
                    .fourth = cof_doubles(&scratch, D),
                    .center = cof_doubles(arena, D),
                    .scale = cof_doubles(arena, D),
                    .mean = cof_doubles(arena, D),
                    .levels = COF_NEW(arena, cof_levels, D),
                    .coding = coding};
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_arena_status(&scratch));
    *coding =
        (cof_slot_coding){.columns = D,
                          .column_names = table->column_names,
                          .center = self.center,
                          .scale = self.scale,
                          .mean = self.mean,
                          .observed = self.count,
                          .levels = self.levels,
                          .id_heading = table->origin.indexed ? NULL : table->origin.id_heading,
                          .missing = table->origin.missing,
                          .as_is = table->origin.as_is};
    COF_TRY(cof_divide_columns(&scratch, slot, D, table->column_names, &self.division));
    COF_TRY(measure_columns(&self));
    for (long c = 0; c < D; c++) COF_TRY(learn_column(&self, c));
    COF_TRY(apply_scaling(&self));
    COF_TRY(cof_lay_out(arena, slot, &self.division, coding));
    COF_TRY(check_something_varies(&self));
    COF_TRY(check_exposures(&self));
    COF_TRY(cof_screen_columns(arena->context, slot, coding, table));
    return warn_of_columns(&self);
}

cof_status cof_coding_learn(cof_arena *arena, long slot_count, const cof_slot *slots,
                            const cof_tables *tables, cof_coding *coding)
{
    cof_slot_coding *of = COF_NEW(arena, cof_slot_coding, slot_count);
    COF_TRY(cof_arena_status(arena));
    *coding = (cof_coding){slot_count, slots, of};
    for (long s = 0; s < slot_count; s++) {
        const cof_table *table = cof_tables_find(tables, slots[s].name);
        if (!table || table->columns == 0)
            return COF_FAIL(arena->context, "there is no table for %s '%s'",
                            cof_slot_kind(&slots[s]), slots[s].name);
        COF_TRY(learn_slot(arena, &slots[s], table, &of[s]));
    }
    return COF_OK;
}

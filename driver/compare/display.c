/* The comparison for people: one grid of texts and a few sentences, on a terminal or as a page. */
#include "driver/compare/comparison.h"
#include "runtime/base/vector.h"
#include "runtime/io/output.h"
#include "runtime/report/grid.h"

#include <math.h>
#include <string.h>

enum { FIXED_COLUMNS = 15 };

typedef struct {
    const comparison *work;
    cof_arena *arena;
    const char *heading;
    word_list notes;
    long columns;       /* so far */
    const char **cells; /* [rows + 1, most columns] while it is built, then [rows + 1, columns] */
    bool *left;
    const char **style;
    cof_grid grid; /* of those, once they are built */
    int decimals;  /* of the errors */
} display;

static const char *fixed(const display *self, double value, int decimals)
{
    if (!isfinite(value)) return NULL;
    if (decimals > 8 || fabs(value) >= 1e12) return cof_format(self->arena, "%.3e", value);
    return cof_format(self->arena, "%.*f", decimals, value);
}

/* Enough for two digits of the top model's standard error, and three of its error. */
static int error_decimals(const candidate *top)
{
    if (!top || top->error == 0) return 3;
    const double finest =
        top->error_se > 0 ? fmax(fmin(top->error_se, fabs(top->error) / 10), fabs(top->error) / 1e4)
                          : fabs(top->error) / 10;
    return (int)fmax(1 - floor(log10(finest)), 0);
}

typedef enum {
    NAME,
    MARK,
    ERROR,
    SE,
    CRITERION,
    CRITERION_SE,
    WEIGHT,
    DENSITY,
    OBJECTIVE,
    KIND,
    AIC,
    BIC,
    SHARED,
    PRIVATE,
    TIME
} field;

static const char *density_text(const display *self, const candidate *row)
{
    const char *number = fixed(self, density_per_row(row), 2);
    if (!number) return NULL;
    const char *mark = strcmp(row->density_kind, "bound") == 0      ? ">"
                       : strcmp(row->density_kind, "estimate") == 0 ? "~"
                                                                    : "";
    return cof_format(self->arena, "%s%s", mark, number);
}

static bool has_several_views(const comparison *work)
{
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++)
        if (row->facts.known && row->graph->slot_count > 1 && !row->graph->slots[1].is_input)
            return true;
    return false;
}

/* Fields past TIME are the errors on each target. */
static const char *cell_text(const display *self, const candidate *row, long which)
{
    const fit_facts *facts = &row->facts;
    if (which >= OBJECTIVE && which <= PRIVATE && !facts->known) return NULL;
    switch (which) {
    case NAME: return row->name;
    case MARK:
        if (row->failure && !row->declined) return "failed";
        if (row->kind == KIND_STACK) return NULL;
        if (row->kind != KIND_MODEL) return row->kind == KIND_ORACLE ? "oracle" : "baseline";
        return row->best ? "best" : row->near ? "near" : NULL;
    case ERROR: return fixed(self, row->error, self->decimals);
    case SE: return fixed(self, row->error_se, self->decimals);
    case CRITERION: return has_own_criterion(self->work) ? fixed(self, row->criterion, 3) : NULL;
    case CRITERION_SE:
        return has_own_criterion(self->work) ? fixed(self, row->criterion_se, 3) : NULL;
    case WEIGHT: return row->weight > 0 ? fixed(self, row->weight, 2) : NULL;
    case DENSITY: return density_text(self, row);
    case OBJECTIVE: return fixed(self, facts->objective, fabs(facts->objective) < 100 ? 4 : 1);
    case KIND: return facts->objective_kind;
    case AIC: return fixed(self, facts->aic, 1);
    case BIC: return fixed(self, facts->bic, 1);
    case SHARED:
        return has_several_views(self->work) ? fixed(self, (double)facts->shared, 0) : NULL;
    case PRIVATE: return fixed(self, (double)facts->private, 0);
    case TIME: return row->failure ? NULL : fixed(self, row->seconds, 1);
    default: return fixed(self, row->target_error[which - FIXED_COLUMNS], self->decimals);
    }
}

/* A column that is blank throughout is left out. */
static void add_column(display *self, long stride, long which, const char *heading)
{
    const comparison *work = self->work;
    bool blank = true;
    self->cells[self->columns] = heading;
    for (long e = 0; e < work->candidate_count; e++) {
        const char *text = cell_text(self, &work->candidates[e], which);
        self->cells[(e + 1) * stride + self->columns] = text;
        blank &= !text;
    }
    self->left[self->columns] = which == NAME || which == MARK || which == KIND;
    self->columns += !blank;
}

static cof_status lay_out_grid(display *self)
{
    const comparison *work = self->work;
    const char *private = has_several_views(work) ? "private" : "latents";
    const char *const headings[FIXED_COLUMNS] = {
        "model", "",       work->metric.name, "se",        work->criterion.name,
        "se",    "weight", "log density",     "objective", "",
        "AIC",   "BIC",    "shared",          private,     "seconds"};
    const long rows = work->candidate_count + 1, stride = FIXED_COLUMNS + work->target_count;
    const bool of_density = work->metric.form == METRIC_LOG_DENSITY;
    self->cells = COF_NEW(self->arena, const char *, rows *stride);
    self->left = COF_NEW(self->arena, bool, stride);
    self->style = COF_NEW(self->arena, const char *, rows);
    COF_TRY(cof_arena_status(self->arena));
    for (long which = NAME; which <= TIME; which++) {
        add_column(self, stride, which, headings[which]);
        for (long t = 0;
             which == SE && !of_density && work->target_count > 1 && t < work->target_count; t++)
            add_column(self, stride, FIXED_COLUMNS + t, work->targets[t].name);
    }
    for (long i = 0; i < rows * self->columns; i++)
        self->cells[i] = self->cells[i / self->columns * stride + i % self->columns];
    for (long e = 0; e < work->candidate_count; e++) {
        const candidate *row = &work->candidates[e];
        const bool aside = row->kind == KIND_BASELINE || row->kind == KIND_ORACLE || row->failure;
        self->style[e + 1] = aside ? "muted" : row->best ? "best" : row->near ? "near" : NULL;
    }
    self->grid = (cof_grid){rows, self->columns, self->cells, self->left, self->style, NULL};
    return cof_arena_status(self->arena);
}

static const char *heading_text(const display *self)
{
    const comparison *work = self->work;
    const char *name = work->targets[0].name;
    const char *what =
        work->by_cells
            ? cof_format(self->arena, "Hidden cells of %s from the rest of their row", name)
        : work->target_count > 1 ? "Each view in turn from the others"
                                 : cof_format(self->arena, "Predicting %s from %s", name,
                                              words_join(&work->predictors, ", "));
    if (work->metric.form == METRIC_LOG_DENSITY && !has_named_target(work)) what = "Whole rows";
    const char *how =
        has_test_rows(work)
            ? cof_format(self->arena, "%ld training rows, %ld test rows", work->training_rows,
                         work->tables.rows - work->training_rows)
            : cof_format(self->arena, "%ld rows, %ld folds of %s", work->training_rows,
                         work->split.fold_count, work->split.unit);
    if (!what || !how) return NULL;
    return cof_format(self->arena, "%s: %s. %s %s is better.", what, how,
                      metric_rises(work->metric) ? "Higher" : "Lower", work->metric.name);
}

static void note_choice(display *self)
{
    const comparison *work = self->work;
    const candidate *rival = NULL;
    const double sign = metric_rises(work->criterion) ? 1 : -1;
    long models = 0;
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        models += row->kind == KIND_MODEL && !row->failure;
        if (row->kind == KIND_BASELINE &&
            sign * row->criterion > sign * (rival ? rival : work->top)->criterion)
            rival = row;
    }
    if (has_own_criterion(work))
        words_add(&self->notes, "Rows are ranked by column_r2, in which columns count alike "
                                "whatever their units; --metric ranks by another.");
    if (work->best != work->top)
        words_add(&self->notes,
                  cof_format(self->arena,
                             "Best: %s, the simplest model within one standard error (near) of the "
                             "top score, which %s has.",
                             work->best->name, work->top->name));
    else if (models > 1)
        words_add(&self->notes,
                  cof_format(self->arena,
                             "Best: %s. It has the top score, and no simpler model is "
                             "within one standard error (near).",
                             work->best->name));
    if (rival && !(work->stack && sign * work->stack->criterion > sign * rival->criterion))
        words_add(&self->notes,
                  cof_format(self->arena, "The baseline '%s' scores better than every model.",
                             rival->name));
}

static void note_stack(display *self)
{
    const comparison *work = self->work;
    const candidate *stack = work->stack, *rival = NULL;
    const double sign = metric_rises(work->criterion) ? 1 : -1;
    for (const candidate *row = work->candidates; row < stack; row++)
        if (row->kind != KIND_ORACLE && !row->failure &&
            (!rival || sign * row->criterion > sign * rival->criterion))
            rival = row;
    words_add(&self->notes,
              "The stack is the mean of the other rows' predictions by their weights, "
              "scored on rows that the weights never saw.");
    if (rival && sign * stack->criterion > sign * rival->criterion)
        words_add(&self->notes, "It scores better than every model and baseline.");
    if (!cof_argument(&work->call->arguments, "save"))
        words_add(&self->notes, "--save FIT keeps it for `cofactor predict`.");
}

static void write_notes(display *self)
{
    const comparison *work = self->work;
    word_list probed = {.arena = self->arena};
    bool inexact = false, unlike = false;
    if (work->best) note_choice(self);
    if (work->stack) note_stack(self);
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        if (row->failure) {
            words_add(&self->notes, cof_format(self->arena, "%s %s: %s", row->name,
                                               failure_word(row), row->failure));
            continue;
        }
        const char *density = density_text(self, row);
        if (row->probed) words_add(&probed, row->name);
        inexact |= density && strchr(">~", *density);
        unlike |= row->facts.known && work->top &&
                  strcmp(row->facts.objective_kind, work->top->facts.objective_kind) != 0;
    }
    if (probed.count > 0)
        words_add(&self->notes,
                  cof_format(self->arena, "%s is read off the latents by %s regression for: %s.",
                             work->targets[0].name,
                             work->targets[0].is_label ? "logistic" : "ridge",
                             words_join(&probed, ", ")));
    words_add(&self->notes, inexact ? "Log density is for one held-out row; > marks a lower bound, "
                                      "and ~ an estimate."
                                    : "Log density is for one held-out row.");
    if (unlike) words_add(&self->notes, "Objectives of different kinds cannot be compared.");
}

static void write_ratio_tests(display *self)
{
    const comparison *work = self->work;
    const long before = self->notes.count;
    const candidate *end = work->candidates + work->candidate_count;
    for (const candidate *row = work->candidates; row < end; row++) {
        const ratio_test test = row->ratio;
        if (!test.against) continue;
        if (self->notes.count == before)
            words_add(&self->notes, "Likelihood-ratio tests of nested models:");
        words_add(&self->notes,
                  cof_format(self->arena, "  %s against %s: chi-square %.3f, df %.0f, p %.3g",
                             row->name, test.against->name, test.chi_square, test.freedom, test.p));
    }
    for (const candidate *row = work->candidates; row < end; row++) {
        word_list alike = {.arena = self->arena};
        const candidate *first = NULL;
        for (const candidate *other = work->candidates; row->ratio.lacking && other < end;
             other++) {
            if (other->ratio.lacking != row->ratio.lacking) continue;
            if (!first) first = other;
            words_add(&alike, other->name);
        }
        if (first == row)
            words_add(&self->notes, cof_format(self->arena, "No likelihood-ratio test for %s: %s.",
                                               words_join(&alike, ", "), row->ratio.lacking));
    }
}

static cof_status prepare(const comparison *work, display *self)
{
    *self = (display){.work = work,
                      .arena = work->call->arena,
                      .notes = {.arena = work->call->arena},
                      .decimals = error_decimals(work->top)};
    self->heading = heading_text(self);
    write_notes(self);
    write_ratio_tests(self);
    return lay_out_grid(self);
}

cof_status print_table(const comparison *work)
{
    display self;
    COF_TRY(prepare(work, &self));
    printf("%s\n\n", self.heading);
    cof_print_grid(stdout, 0, &self.grid);
    printf("\n%s\n", words_join(&self.notes, "\n"));
    return COF_OK;
}

static cof_status write_page(const void *content, FILE *out)
{
    const display *self = content;
    const comparison *work = self->work;
    cof_interval *intervals = COF_NEW(self->arena, cof_interval, work->candidate_count);
    word_list warnings = {.arena = self->arena};
    COF_TRY(cof_arena_status(self->arena));
    for (long e = 0; e < work->candidate_count; e++) {
        const candidate *row = &work->candidates[e];
        intervals[e] = (cof_interval){row->name, row->error, row->error_se, self->style[e + 1]};
        for (long i = 0; i < row->warnings.count; i++)
            words_add(&warnings,
                      cof_format(self->arena, "%s: %s", row->name, row->warnings.items[i]));
    }
    cof_html_open(out, "Comparison of models", self->heading);
    cof_html_section(out, "Held-out score", "Each bar spans one standard error either side.");
    cof_html_intervals(out, work->metric.name, work->candidate_count, intervals);
    cof_html_section_close(out);
    cof_html_section(out, "Table", NULL);
    cof_html_grid(out, &self->grid);
    for (long i = 0; i < self->notes.count; i++)
        cof_html_element(out, "p", "note", self->notes.items[i]);
    for (long i = 0; i < warnings.count; i++)
        cof_html_element(out, "p", "warning", warnings.items[i]);
    cof_html_section_close(out);
    cof_html_close(out);
    return COF_OK;
}

cof_status write_report(const comparison *work, const char *path)
{
    display self;
    COF_TRY(prepare(work, &self));
    return cof_write_file(work->call->context, path, write_page, &self);
}

/* The columns in a view's brackets. A range of names follows the table's order, so what overlaps
 * one is found when the data is read. */
#include "compiler/check/checker.h"
#include "compiler/print.h"

#include <string.h>

enum { MAX_POSITION = 1000000000 };

static bool read_column(checker *c, const syntax *value, column_ref *column)
{
    *column = (column_ref){0};
    if (value->kind != SYNTAX_NAME && value->kind != SYNTAX_STRING)
        return read_whole(c, value, "a column's position", 1, MAX_POSITION, &column->position);
    column->name = value->text;
    return true;
}

static bool read_range(checker *c, const syntax *item, column_range *range)
{
    const bool is_range = item->kind == SYNTAX_RANGE;
    range->span = item->span;
    if (!read_column(c, is_range ? item->items.at[0] : item, &range->first) ||
        !read_column(c, is_range ? item->items.at[1] : item, &range->last))
        return false;
    if (range->first.name || range->last.name || range->first.position <= range->last.position)
        return true;
    diag_error(c->diags, item->span, "this range runs backwards");
    diag_help(c->diags, "write %ld..%ld", range->last.position, range->first.position);
    return false;
}

static bool holds(const column_range *range, column_ref column)
{
    const column_ref first = range->first, last = range->last;
    if (column.name)
        return (first.name && strcmp(first.name, column.name) == 0) ||
               (last.name && strcmp(last.name, column.name) == 0);
    if (first.name || last.name)
        return first.position == column.position || last.position == column.position;
    return first.position <= column.position && column.position <= last.position;
}

/* A column that is certainly in both, or NULL. */
static const column_ref *common_column(const column_range *a, const column_range *b)
{
    if (holds(b, a->first)) return &a->first;
    if (holds(b, a->last)) return &a->last;
    return holds(a, b->first) ? &b->first : NULL;
}

static void check_overlap(checker *c, const graph_slot *view, const column_range *range)
{
    for (long i = 0; i < view->cut_count; i++) {
        for (long j = 0; j < view->cuts[i].range_count; j++) {
            const column_range *earlier = &view->cuts[i].ranges[j];
            const column_ref *both = common_column(range, earlier);
            if (!both) continue;
            const char *column = column_text(c->memory, *both);
            const bool same_cut = i == view->cut_count - 1;
            diag_error(c->diags, range->span, "column %s of '%s' %s", column, view->name,
                       same_cut ? "is listed twice" : "already has a '~'");
            diag_note(c->diags, earlier->span, "it is first taken here");
            if (!same_cut)
                diag_help(c->diags,
                          "for a cross-loading, give the column one statement with all its "
                          "factors: %s[%s] ~ normal(linear(f[1, 2]))",
                          view->name, column);
            return;
        }
    }
}

static void report_second_statement(checker *c, long view, const syntax *subject)
{
    const graph_model *model = c->model;
    diag_error(c->diags, subject->span, "view '%s' already has a '~'", subject->text);
    for (long i = 0; i < model->node_count; i++) {
        if (model->nodes[i].view != view) continue;
        diag_note(c->diags, model->nodes[i].span, "it is here");
        break;
    }
    diag_help(c->diags,
              "list all its latents in one map, as in linear(x, z), or give each "
              "statement its own columns, as in %s[1..3]",
              subject->text);
}

graph_cut read_columns(checker *c, const syntax *subject)
{
    graph_cut cut = {0};
    if (subject->kind != SYNTAX_INDEX) return cut;
    cut.ranges = POOL_NEW(c->memory, column_range, subject->items.count);
    for (long i = 0; i < subject->items.count; i++) {
        if (c->range_count++ == MAX_COLUMN_RANGES)
            diag_error(c->diags, subject->items.at[i]->span,
                       "too many columns are listed: the limit is %d, and a range counts as one",
                       MAX_COLUMN_RANGES);
        if (c->range_count <= MAX_COLUMN_RANGES)
            cut.range_count += read_range(c, subject->items.at[i], &cut.ranges[cut.range_count]);
    }
    return cut;
}

bool is_one_column(const graph_cut *cut)
{
    if (cut->range_count != 1) return false;
    const column_range first = {cut->ranges->first, cut->ranges->first, cut->ranges->span};
    return holds(&first, cut->ranges->last);
}

long add_cut(checker *c, long view, const syntax *subject, cut_content content)
{
    graph_slot *slot = &c->model->slots[view];
    const bool is_whole = subject->kind != SYNTAX_INDEX;
    if (slot->cut_count > 0 && (is_whole || !slot->cuts[0].ranges))
        report_second_statement(c, view, subject);
    if (!is_whole && subject->items.count == 0)
        diag_error(c->diags, subject->span, "these brackets select no column");

    graph_cut *cut = POOL_PUSH(c->memory, slot->cuts, slot->cut_count);
    const graph_cut read = read_columns(c, subject);
    *cut = (graph_cut){.content = content, .ranges = read.ranges};
    for (; cut->range_count < read.range_count; cut->range_count++)
        check_overlap(c, slot, &cut->ranges[cut->range_count]);
    return slot->cut_count - 1;
}

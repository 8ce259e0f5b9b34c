#include "compiler/syntax/tree.h"

#include "compiler/limits.h"

#include <string.h>

syntax *syntax_new(pool *memory, syntax_kind kind, span place)
{
    syntax *tree = POOL_NEW(memory, syntax, 1);
    *tree = (syntax){.kind = kind, .text = "", .span = place, .text_span = place};
    return tree;
}

syntax_list list_add(pool *memory, syntax_list list, syntax *item)
{
    if (item) *POOL_PUSH(memory, list.at, list.count) = item;
    return list;
}

bool syntax_is_name(const syntax *tree, const char *name)
{
    return tree->kind == SYNTAX_NAME && strcmp(tree->text, name) == 0;
}

static bool list_equal(syntax_list a, syntax_list b)
{
    if (a.count != b.count) return false;
    for (long i = 0; i < a.count; i++)
        if (!syntax_equal(a.at[i], b.at[i])) return false;
    return true;
}

bool syntax_equal(const syntax *a, const syntax *b)
{
    return a->kind == b->kind && strcmp(a->text, b->text) == 0 && list_equal(a->items, b->items) &&
           list_equal(a->body, b->body);
}

syntax *find_option(syntax_list items, const char *name)
{
    for (long i = 0; i < items.count; i++)
        if (items.at[i]->kind == SYNTAX_OPTION && strcmp(items.at[i]->text, name) == 0)
            return items.at[i];
    return NULL;
}

const char *quoted_text(pool *memory, const char *text)
{
    buffer quoted = {.memory = memory};
    buffer_add(&quoted, "\"");
    for (const char *c = text; *c; c++) buffer_add(&quoted, strchr("\"\\", *c) ? "\\%c" : "%c", *c);
    buffer_add(&quoted, "\"");
    return buffer_text(&quoted);
}

static void add_expression(buffer *out, const syntax *tree);

static void add_items(buffer *out, const syntax *tree, const char *open, const char *between,
                      const char *close)
{
    buffer_add(out, "%s%s", tree->text, open);
    for (long i = 0; i < tree->items.count; i++) {
        const syntax *item = tree->items.at[i];
        const bool grouped = tree->kind == SYNTAX_PRODUCT && item->kind == SYNTAX_SUM;
        buffer_add(out, "%s%s", i > 0 ? between : "", grouped ? "(" : "");
        add_expression(out, item);
        if (grouped) buffer_add(out, ")");
    }
    buffer_add(out, "%s", close);
}

static void add_expression(buffer *out, const syntax *tree)
{
    switch (tree->kind) {
    case SYNTAX_STRING: buffer_add(out, "%s", quoted_text(out->memory, tree->text)); break;
    case SYNTAX_CALL: add_items(out, tree, "(", ", ", ")"); break;
    case SYNTAX_INDEX:
    case SYNTAX_LIST: add_items(out, tree, "[", ", ", "]"); break;
    case SYNTAX_OPTION: add_items(out, tree, " = ", "", ""); break;
    case SYNTAX_RANGE: add_items(out, tree, "", "..", ""); break;
    case SYNTAX_SUM: add_items(out, tree, "", " + ", ""); break;
    case SYNTAX_PRODUCT: add_items(out, tree, "", " * ", ""); break;
    default: buffer_add(out, "%s", tree->text);
    }
}

const char *syntax_text(pool *memory, const syntax *expression)
{
    buffer text = {.memory = memory};
    add_expression(&text, expression);
    return buffer_text(&text);
}

bool is_plain_name(const char *text)
{
    const size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length > 0 && length <= MAX_NAME_BYTES && !text[length] &&
           !(text[0] >= '0' && text[0] <= '9');
}

#include "compiler/syntax/reader.h"

#include <string.h>

void reader_advance(reader *in, long length)
{
    in->token.first = in->token.end;
    in->token.end += length;
}

void reader_keep_token(reader *in)
{
    *POOL_PUSH(in->memory, in->result.tokens, in->result.token_count) = in->token;
}

static const char *token_bytes(const reader *in)
{
    return in->token.source->text + in->token.first;
}

static syntax *token_leaf(reader *in, syntax_kind kind, const char *what, long limit)
{
    const long length = in->token.end - in->token.first;
    if (length > limit) {
        diag_error(in->diags, in->token, "this %s is too long: the limit is %ld bytes", what,
                   limit);
        return NULL;
    }
    syntax *leaf = syntax_new(in->memory, kind, in->token);
    leaf->text = pool_text(in->memory, token_bytes(in), (size_t)length);
    return leaf;
}

syntax *reader_name(reader *in)
{
    const bool dotted = memchr(token_bytes(in), '.', (size_t)(in->token.end - in->token.first));
    return token_leaf(in, SYNTAX_NAME, "name", dotted ? MAX_DOTTED_NAME_BYTES : MAX_NAME_BYTES);
}

syntax *reader_number(reader *in)
{
    return token_leaf(in, SYNTAX_NUMBER, "number", MAX_NAME_BYTES);
}

syntax *reader_string(reader *in)
{
    syntax *leaf = token_leaf(in, SYNTAX_STRING, "quoted name", MAX_STRING_BYTES);
    if (!leaf) return NULL;
    char *text = POOL_NEW(in->memory, char, in->token.end - in->token.first), *end = text;
    for (const char *c = leaf->text + 1; *c != '"'; c++) {
        if (*c == '\\') c++;
        *end++ = *c;
    }
    leaf->text = text;
    return leaf;
}

static bool open_level(reader *in, span *levels, long *count)
{
    if (in->bracket_count + in->brace_count == MAX_NESTING) {
        diag_error(in->diags, in->token, "brackets are nested too deeply: the limit is %d levels",
                   MAX_NESTING);
        in->stopped = in->spoilt = true;
        return false;
    }
    levels[(*count)++] = in->token;
    return true;
}

bool reader_mark(reader *in)
{
    const char mark = *token_bytes(in);
    /* These never stand in brackets, so the lines after them count again. */
    if (strchr("~{}", mark)) {
        in->unclosed = in->bracket_count > 0 ? in->brackets[in->bracket_count - 1] : (span){0};
        in->bracket_count = 0;
    }
    if (mark == '(' || mark == '[') return open_level(in, in->brackets, &in->bracket_count);
    if (mark == '{') return open_level(in, in->braces, &in->brace_count);
    if ((mark == ')' || mark == ']') && in->bracket_count > 0) in->bracket_count--;
    if (mark == '}' && in->brace_count > 0) in->brace_count--;
    return true;
}

syntax *reader_syntax(reader *in, syntax_kind kind, span place, const syntax *name,
                      syntax_list items, syntax_list body)
{
    syntax *tree = syntax_new(in->memory, kind, place);
    tree->items = items;
    tree->body = body;
    if (name) {
        tree->text = name->text;
        tree->text_span = name->span;
    }
    return tree;
}

syntax *reader_operation(reader *in, syntax_kind kind, syntax *left, syntax *right)
{
    syntax *tree = left;
    if (left->kind != kind) {
        tree = syntax_new(in->memory, kind, left->span);
        tree->items = list_add(in->memory, tree->items, left);
    }
    tree->items = list_add(in->memory, tree->items, right);
    tree->span.end = tree->text_span.end = right->span.end;
    return tree;
}

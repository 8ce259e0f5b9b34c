/* The uses of declared names. */
#include "compiler/check/checker.h"

#include <string.h>

const char *name_kind_text(name_kind kind)
{
    return kind == NAMES_VIEW ? "a view" : kind == NAMES_INPUT ? "an input" : "a latent";
}

declared_name *find_name(const checker *c, const char *name, int kinds)
{
    for (long i = 0; i < c->name_count; i++)
        if ((c->names[i].kind & kinds) && strcmp(c->names[i].name, name) == 0) return &c->names[i];
    return NULL;
}

static void report_undeclared(checker *c, const syntax *use, int kinds)
{
    speller spelling = {.word = use->text};
    for (long i = 0; i < c->name_count; i++)
        if (c->names[i].kind & kinds) speller_offer(&spelling, c->names[i].name);
    /* One slip should not also make its target look unused. */
    if (spelling.best) find_name(c, spelling.best, kinds)->used = true;
    if (c->incomplete) return;
    diag_error(c->diags, use->text_span, "'%s' is not declared", use->text);
    if (diag_suggest(c->diags, &spelling)) return;
    if (kinds & NAMES_VIEW)
        diag_help(c->diags, "declare it with 'view %s'", use->text);
    else if (kinds & NAMES_LATENT)
        diag_help(c->diags, "declare it with 'latent %s[SIZE]'", use->text);
    else
        diag_help(c->diags, "declare it with 'input %s'", use->text);
}

declared_name *expect_name(checker *c, const syntax *use, int kinds, const char *wanted)
{
    if (use->kind != SYNTAX_NAME && use->kind != SYNTAX_INDEX) {
        diag_error(c->diags, use->span, "%s, not '%.60s'", wanted, syntax_text(c->memory, use));
        if (use->kind == SYNTAX_SUM) diag_help(c->diags, "put commas between them, not '+'");
        return NULL;
    }
    declared_name *found = find_name(c, use->text, kinds);
    if (found) return found->index == NO_SLOT ? NULL : found;
    const declared_name *other = find_name(c, use->text, ~0);
    if (other) {
        diag_error(c->diags, use->text_span, "'%s' is %s, but %s", use->text,
                   name_kind_text(other->kind), wanted);
        diag_note(c->diags, other->span, "it is declared here");
        if (other->kind == NAMES_VIEW && (kinds & NAMES_INPUT))
            diag_help(c->diags, "to condition on it, declare it with 'input %s'", use->text);
    } else {
        report_undeclared(c, use, kinds);
    }
    return NULL;
}

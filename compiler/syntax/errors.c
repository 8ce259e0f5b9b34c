/* Syntax errors, and the guesses at what was meant. */
#include "compiler/syntax/reader.h"
#include "compiler/words.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LINE_SEARCHED = 400 };

static const char *span_text(const reader *in, span place)
{
    return pool_text(in->memory, place.source->text + place.first,
                     (size_t)(place.end - place.first));
}

/* The line around `place`, without its indentation or comment. */
static span line_around(span place)
{
    const char *text = place.source->text;
    span line = {place.source, place.first, place.first};
    while (line.first > 0 && text[line.first - 1] != '\n' &&
           place.first - line.first < MAX_LINE_SEARCHED)
        line.first--;
    while (line.first < place.first && isspace((unsigned char)text[line.first])) line.first++;
    while (line.end < place.source->length && !strchr("\r\n#", text[line.end]) &&
           line.end - place.first < MAX_LINE_SEARCHED)
        line.end++;
    return line;
}

/* "x1 + x2" as "x1, x2". */
static const char *as_list(const reader *in, const char *terms)
{
    buffer list = {.memory = in->memory};
    for (const char *c = terms; *c; c++)
        if (!isspace((unsigned char)*c)) buffer_add(&list, *c == '+' ? ", " : "%c", *c);
    return buffer_text(&list);
}

static bool explain_lavaan(reader *in, span place)
{
    const span line = line_around(place);
    const char *text = span_text(in, line);
    const char *loading = strstr(text, "=~"), *mark = loading ? loading : strstr(text, "~~");
    if (!mark) return false;
    const span at = {line.source, line.first + (mark - text), line.first + (mark - text) + 2};
    if (loading) {
        const char *factor = as_list(in, pool_text(in->memory, text, (size_t)(mark - text)));
        diag_error(in->diags, at, "'=~' is lavaan's notation; here the columns stand left of '~'");
        diag_help(in->diags,
                  "declare 'latent %s[1]', and write 'VIEW[%s] ~ normal(linear(%s), noise = "
                  "diagonal)'",
                  factor, as_list(in, mark + 2), factor);
    } else {
        diag_error(in->diags, at, "'~~' is lavaan's notation");
        diag_help(in->diags, "the factors of a block correlate with 'f ~ normal(correlated)', and "
                             "the noise of some columns with 'noise = full'");
    }
    return true;
}

/* What another language's mark may stand for, by where it is; NULL if there is no telling. */
static const char *hint_for_mark(const reader *in, const char *mark)
{
    const bool in_brackets = in->bracket_count > 0;
    const char *line = span_text(in, line_around(in->token));
    if (mark[1] && in_brackets) return "an option is written 'name = value'";
    if (mark[1] && (strncmp(line, "infer ", 6) == 0 || strncmp(line, "model ", 6) == 0))
        return "write '=' here";
    if (mark[1]) return "write '~', with the view or latent on its left: y ~ normal(linear(x))";
    switch (mark[0]) {
    case ';':
        return in_brackets ? "within brackets, ',' parts the items" : "a line ends a statement";
    case ':':
    case '-': return in_brackets ? "a range is written 1..3, and an option 'name = value'" : NULL;
    case '/':
    case '%': return "a comment starts with '#'";
    default: return NULL;
    }
}

void reader_reject(reader *in)
{
    const char *text = span_text(in, in->token);
    const unsigned char first = (unsigned char)text[0];
    if (explain_lavaan(in, in->token)) return;
    if (first == '"') {
        const bool closed = text[1] && text[strlen(text) - 1] == '"';
        diag_error(in->diags, in->token, "%s",
                   closed ? "a quoted name is UTF-8 text, with \\\" for a quote and \\\\ for a "
                            "backslash"
                          : "this quoted name is not closed on its line");
    } else if (first == '\'') {
        diag_error(in->diags, in->token, "a column's name takes double quotes");
    } else if (first == '.') {
        diag_error(in->diags, in->token, "unexpected '.'");
        diag_help(in->diags, "a number needs a digit on each side of its dot, as in 0.5 or 2.0");
    } else if (first > '~' || first < ' ') {
        diag_error(in->diags, in->token, "this character cannot be part of a model");
        diag_help(in->diags, "names use A to Z, digits and '_'; put any other column name in "
                             "plain double quotes, and save the file as UTF-8");
    } else {
        diag_error(in->diags, in->token, "unexpected '%s'", text);
        const char *hint = hint_for_mark(in, text);
        if (hint) diag_help(in->diags, "%s", hint);
    }
}

/* A line that starts with a misspelt keyword, such as `latnet x[2]`. */
static bool explain_keyword(reader *in, span place, const char *found)
{
    const span line = line_around(place);
    const char *text = span_text(in, line);
    const size_t length = strcspn(text, " \t(");
    const char *keyword = pool_text(in->memory, text, length);
    const bool is_next = line.first + (long)(length + strspn(text + length, " \t")) == place.first;
    if (!is_plain_name(keyword) || strcmp(found, "the end of the line") == 0) return false;
    if (in->brace_count > 0 && strcmp(keyword, "model") == 0 && is_next) {
        diag_error(in->diags, place, "a model cannot be defined inside another");
        diag_note(in->diags, in->braces[in->brace_count - 1], "this '{' is still open");
        return true;
    }
    if (in->brace_count == 0 ? line.first != place.first : !is_next) return false;
    const speller spelling = spell_word(WORD_STATEMENT, keyword);
    if (!spelling.best || strcmp(spelling.best, keyword) == 0) return false;
    diag_error(in->diags, (span){line.source, line.first, line.first + (long)length},
               "unknown statement '%s'", keyword);
    return diag_suggest(in->diags, &spelling);
}

/* The bracket that was open before the last token, if that token may be the sign of a missing
 * close: it starts a line, or cannot be in brackets. */
static span suspect_bracket(const reader *in, span place)
{
    const bool at_end = place.first == place.source->length;
    if (!at_end && strchr("~{}", place.source->text[place.first])) return in->unclosed;
    const bool starts_line = at_end || line_around(place).first == place.first;
    if (in->bracket_count == 0 || !starts_line) return (span){0};
    const span open = in->brackets[in->bracket_count - 1];
    return open.first < place.first ? open : (span){0};
}

static bool explain_unclosed(reader *in, span place)
{
    span open = suspect_bracket(in, place);
    if (!open.source && place.first == place.source->length && in->brace_count > 0)
        open = in->braces[in->brace_count - 1];
    if (!open.source) return false;
    diag_error(in->diags, open, "this '%s' is not closed", span_text(in, open));
    if (place.first < place.source->length)
        diag_note(in->diags, place, "close it before this, or add a ',' if the list goes on");
    return true;
}

/* Operators and brackets could follow almost any name, so they are seldom what was missed. */
static const char *expectation(const reader *in, long count, const char *const *expected)
{
    const name_list all = {count, expected};
    if (lists(all, "a number") && lists(all, "'('")) return "a value";
    if (lists(all, "'model'")) return "'model'";
    if (lists(all, "a name") && lists(all, "'}'")) return "a statement";
    const char **kept = POOL_NEW(in->memory, const char *, count);
    long kept_count = 0;
    for (long i = 0; i < count; i++) {
        const bool is_unlikely = expected[i][0] == '\'' && strchr("+*([}", expected[i][1]);
        if (!is_unlikely) kept[kept_count++] = expected[i];
    }
    return kept_count > 0 ? join_words(in->memory, kept_count, kept, "or") : "nothing more";
}

void reader_syntax_error(reader *in, span place, const char *found, long expected_count,
                         const char *const *expected)
{
    if (in->stopped || explain_lavaan(in, place) || explain_unclosed(in, place)) return;
    if (in->goal == PARSE_FILE && explain_keyword(in, place, found)) return;
    if (place.first == place.source->length)
        found = "the end of the text";
    else if (place.source->text[place.first] != '\n')
        found = pool_format(in->memory, "'%s'", span_text(in, place));
    const char *wanted = expectation(in, expected_count, expected);
    diag_error(in->diags, place, "expected %s, but found %s", wanted, found);
    if (strcmp(wanted, "'model'") == 0)
        diag_help(in->diags, "statements stand inside 'model NAME { ... }'");
    else if (lists((name_list){expected_count, expected}, "'{'") &&
             place.source->text[place.first] == '\n')
        diag_help(in->diags, "the '{' belongs at the end of this line");
}

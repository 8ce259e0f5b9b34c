/* The canonical layout. It respaces the tokens of a file that parses, so every comment keeps its
 * place, as do the breaks that an author put in a long list. */
#include "compiler/syntax/parse.h"

#include <ctype.h>
#include <string.h>

enum { INDENT = 2, CONTINUATION = 4 };

typedef struct {
    buffer out;
    const char *previous; /* the last token written, or "" */
    long line_ends;       /* read since then */
    long braces, brackets;
    bool after_open;  /* the last token but for a comment on its line is '{' */
    bool after_model; /* or the '}' that ends a model */
} formatter;

static bool is_one_of(const char *token, const char *marks)
{
    return token[0] && !token[1] && strchr(marks, token[0]);
}

static bool needs_space(const char *previous, const char *token)
{
    if (is_one_of(previous, "([") || is_one_of(token, ")],")) return false;
    if (strcmp(previous, "..") == 0 || strcmp(token, "..") == 0) return false;
    return !is_one_of(token, "([") || is_one_of(previous, "~=,+*");
}

/* How many line ends go before a token: 2 leaves a blank line. */
static long breaks_before(const formatter *f, const char *token)
{
    if (!f->previous[0] || (token[0] == '#' && f->line_ends == 0)) return 0;
    if (f->after_model) return 2;
    if (f->after_open || token[0] == '}') return 1;
    const long most = f->brackets > 0 ? 1 : 2;
    return f->line_ends < most ? f->line_ends : most;
}

static void put_token(formatter *f, const char *token)
{
    const long breaks = breaks_before(f, token);
    f->braces -= is_one_of(token, "}");
    f->brackets -= is_one_of(token, ")]");
    if (breaks > 0)
        buffer_add(&f->out, "%.*s%*s", (int)breaks, "\n\n",
                   (int)(INDENT * f->braces + CONTINUATION * f->brackets), "");
    else if (f->previous[0])
        buffer_add(&f->out, "%s",
                   token[0] == '#'                   ? "  "
                   : needs_space(f->previous, token) ? " "
                                                     : "");
    buffer_add(&f->out, "%s", token);

    f->braces += is_one_of(token, "{");
    f->brackets += is_one_of(token, "([");
    if (token[0] != '#' || breaks > 0) {
        f->after_open = is_one_of(token, "{");
        f->after_model = is_one_of(token, "}") && f->braces == 0;
    }
    f->previous = token;
    f->line_ends = 0;
}

static const char *lay_out(pool *memory, const parse_result *parsed)
{
    formatter f = {.out = {.memory = memory}, .previous = ""};
    for (long i = 0; i < parsed->token_count; i++) {
        const span token = parsed->tokens[i];
        const char *bytes = token.source->text + token.first;
        size_t length = (size_t)(token.end - token.first);
        while (length > 0 && isspace((unsigned char)bytes[length - 1])) length--;
        if (length == 0)
            f.line_ends++;
        else
            put_token(&f, pool_text(memory, bytes, length));
    }
    if (f.previous[0]) buffer_add(&f.out, "\n");
    return buffer_text(&f.out);
}

const char *format_source(diagnostics *diags, const source *text)
{
    const parse_result parsed = parse(diags, text, 0, PARSE_FILE);
    if (parsed.has_errors) return NULL;
    const char *formatted = lay_out(diags->memory, &parsed);

    /* The result may replace the user's file, so it must be shown to mean the same. */
    diagnostics silent = {.memory = diags->memory};
    const source result = {text->name, formatted, (long)strlen(formatted)};
    const parse_result again = parse(&silent, &result, 0, PARSE_FILE);
    if (!again.has_errors && syntax_equal(parsed.tree, again.tree)) return formatted;
    diag_error(diags, (span){0}, "%s would not read the same once formatted, so it is left alone",
               text->name);
    return NULL;
}

/* The state that the scanner and the parser share, and the C behind their actions. */
#ifndef COMPILER_SYNTAX_READER_H
#define COMPILER_SYNTAX_READER_H

#include "compiler/limits.h"
#include "compiler/syntax/parse.h"

typedef struct {
    pool *memory;
    diagnostics *diags;
    parse_goal goal;
    bool started; /* the token that selects the goal has been sent */
    span token;   /* the last text matched */
    long bracket_count, brace_count;
    span brackets[MAX_NESTING], braces[MAX_NESTING]; /* those still open */
    span unclosed; /* a bracket that was open when a mark that cannot be in one came */
    bool stopped;  /* a limit was passed, and the rest is not read */
    bool spoilt;   /* an error lies outside every statement */
    parse_result result;
} reader;

/* Defined by the scanner: runs the parser over the bytes from in->token.end on. */
bool run_parser(reader *in);

void reader_advance(reader *in, long length);
void reader_keep_token(reader *in);

/* Each reports what is wrong with the token, if anything, and then returns NULL or false. */
syntax *reader_name(reader *in);
syntax *reader_number(reader *in);
syntax *reader_string(reader *in);
bool reader_mark(reader *in);
void reader_reject(reader *in);

/* `found` and `expected` are the parser's names for tokens. */
void reader_syntax_error(reader *in, span place, const char *found, long expected_count,
                         const char *const *expected);

/* A tree that takes its text from `name`, which may be NULL. */
syntax *reader_syntax(reader *in, syntax_kind kind, span place, const syntax *name,
                      syntax_list items, syntax_list body);

/* left + right or left * right, extending `left` if it is of that kind. */
syntax *reader_operation(reader *in, syntax_kind kind, syntax *left, syntax *right);

#endif

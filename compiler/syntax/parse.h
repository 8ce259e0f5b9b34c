/* Text to tree. */
#ifndef COMPILER_SYNTAX_PARSE_H
#define COMPILER_SYNTAX_PARSE_H

#include "compiler/diagnostics.h"
#include "compiler/syntax/tree.h"

typedef enum {
    PARSE_FILE,     /* gives a SYNTAX_FILE */
    PARSE_SETTINGS, /* (name = value, ...) gives a SYNTAX_LIST of options */
    PARSE_SETTING   /* name = value gives a SYNTAX_OPTION */
} parse_goal;

typedef struct {
    /* NULL if an error lies outside every statement; one inside leaves a SYNTAX_BROKEN. */
    syntax *tree;
    bool has_errors;
    long token_count;
    span *tokens; /* with every comment and line end, for the formatter */
} parse_result;

/* Parses `text` from byte `first` on. */
parse_result parse(diagnostics *diags, const source *text, long first, parse_goal goal);

/* The canonical layout of a file, or NULL after an error. */
const char *format_source(diagnostics *diags, const source *text);

#endif

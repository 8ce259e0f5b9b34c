/* Fills in a model's parameters, names the views of `view ...`, and unrolls its loops. */
#ifndef COMPILER_CHECK_RESOLVE_H
#define COMPILER_CHECK_RESOLVE_H

#include "compiler/diagnostics.h"
#include "compiler/syntax/tree.h"

/* A definition with the values that its variants have set. */
typedef struct model_closure {
    const syntax *definition; /* a SYNTAX_MODEL */
    const syntax *named_at;   /* the definition or variant whose name it bears */
    syntax_list parameters;   /* options, in the definition's order */
    syntax_list settings;     /* those set from the command line, for its label */
    bool has_errors;          /* some of its statements did not parse */
} model_closure;

/* Statements with no parameter, loop, `...` or `views` left. False after an error. */
bool resolve(diagnostics *diags, const model_closure *model, name_list views,
             syntax_list *statements);

#endif

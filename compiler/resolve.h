/* Fills in a model's parameters, names the views of `view ...`, and unrolls its loops. */
#ifndef COMPILER_RESOLVE_H
#define COMPILER_RESOLVE_H

#include "compiler/compile.h"
#include "compiler/diagnostics.h"
#include "compiler/syntax/tree.h"

/* A definition with the values that its variants have set. */
typedef struct model_closure {
    const node *definition; /* a NODE_MODEL */
    const node *named_at;   /* the definition or variant whose name it bears */
    node_list parameters;   /* options, in the definition's order */
    node_list settings;     /* those set from the command line, for its label */
    bool has_errors;        /* some of its statements did not parse */
} model_closure;

/* Statements with no parameter, loop, `...` or `views` left. False after an error. */
bool resolve(diagnostics *diags, const model_closure *model, name_list views,
             node_list *statements);

#endif

/* The models of a file or of the library, with their variants worked out. */
#ifndef COMPILER_CHECK_CATALOGUE_H
#define COMPILER_CHECK_CATALOGUE_H

#include "compiler/check/resolve.h"

typedef struct {
    diagnostics *diags;
    const char *folder; /* of the library */
    int depth;          /* of library files being read for one another */
} catalogue;

typedef struct {
    long count;
    model_closure *at;
} closure_list;

/* A file's bytes, or NULL after an error. */
const source *read_source(diagnostics *diags, const char *path);

/* The models of a text that could be read, even if there were errors. */
closure_list define_models(catalogue *library, const source *text);

bool library_has(const catalogue *library, const char *name);
name_list library_names(const catalogue *library); /* sorted */
bool library_model(catalogue *library, const char *name, model_closure *model);

/* Gives new values to parameters. False if the model lacks one. */
bool set_parameters(diagnostics *diags, model_closure *model, syntax_list options);

#endif

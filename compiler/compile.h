/* The compiler, as its callers see it: parse -> check -> plan -> emit.
 *
 * A call that fails has printed why, in the form file:line:column, and returns false or NULL.
 * All results live until compiler_free. */
#ifndef COMPILER_COMPILE_H
#define COMPILER_COMPILE_H

#include "compiler/graph.h"

#include <stdio.h>

typedef struct compiler compiler;

/* `library` is the folder of NAME.cof files. Errors and warnings go to `messages`, each once; NULL
 * discards them. */
compiler *compiler_new(const char *library, FILE *messages);
void compiler_free(compiler *session);

/* The first error since the last call of this, as one line, or NULL. */
const char *compiler_take_error(compiler *session);

/* NAME = VALUE, where the value is source text. */
typedef struct {
    const char *name, *value;
} model_setting;

/* A model that is parsed but not yet checked. */
typedef struct {
    const char *name; /* ibfa */
    const char
        *label; /* ibfa(shared=5): with the settings of the MODEL word and of compiler_vary */
    long parameter_count;
    const model_setting *parameters; /* all of them, with their present values */
    name_list views, inputs;         /* those that it names itself */
    bool takes_views;                /* it has `view ...` */
    const struct model_closure *closure;
} model_outline;

typedef struct {
    long count;
    const model_outline *items;
} model_list;

/* Whether a word of the command line is a MODEL rather than data: FILE.cof, FILE.cof:NAME, a
 * library name, or any of those with (SETTINGS). Prints nothing. */
bool compiler_is_model(compiler *session, const char *word);

/* The models that a MODEL word names: one, or all those of a file. */
bool compiler_open(compiler *session, const char *word, model_list *models);

/* All the models of a text. `origin` stands for a file's name in messages. */
bool compiler_open_text(compiler *session, const char *origin, const char *text, size_t length,
                        model_list *models);

/* From now on, texts come from saved fits, which no check that is newer than they may refuse. */
void compiler_accept_saved(compiler *session);

/* The library's names, sorted; and the one that `word` may be a slip for, or NULL. */
name_list compiler_library(compiler *session);
const char *compiler_suggest_model(compiler *session, const char *word);

bool outline_has_parameter(const model_outline *model, const char *name);

/* The variant with one more setting, as from --set. A parameter that it lacks is an error. */
const model_outline *compiler_vary(compiler *session, const model_outline *model,
                                   model_setting setting);

/* Checks and plans. `views` are the names for `view ...`, and are ignored without it; if there are
 * none, two are assumed. Names that the model declares itself may be among them. */
const graph_model *compiler_check(compiler *session, const model_outline *model, name_list views);

/* Texts that end in a newline. Neither call can fail. */
const char *compiler_explain(compiler *session, const graph_model *model);
const char *compiler_emit(compiler *session, const graph_model *model);

/* The file in canonical layout. `changed` tells whether that differs from what it holds. */
const char *compiler_format(compiler *session, const char *path, bool *changed);

#endif

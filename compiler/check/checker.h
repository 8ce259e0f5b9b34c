/* What the parts of the checker share. A reader that meets a fault reports it and gives a harmless
 * value, so that one run finds many faults. */
#ifndef COMPILER_CHECK_CHECKER_H
#define COMPILER_CHECK_CHECKER_H

#include "compiler/graph.h"
#include "compiler/limits.h"
#include "compiler/syntax/tree.h"
#include "compiler/words.h"

typedef enum { NAMES_VIEW = 1, NAMES_INPUT = 2, NAMES_LATENT = 4 } name_kind;

typedef struct {
    const char *name;
    name_kind kind;
    long index; /* of its slot or latent; NO_SLOT if its declaration is at fault */
    span span;
    bool used; /* a view stands left of a `~`; anything else stands right of one */
} declared_name;

typedef struct {
    pool *memory;
    diagnostics *diags;
    graph_model *model;
    bool incomplete; /* some statements did not parse, so nothing can be called missing */
    long name_count;
    declared_name *names;
    long range_count; /* in all views' brackets */
} checker;

/* declarations.c */
void declare_all(checker *c, syntax_list statements);

/* names.c. `kinds` is a set of name_kind. */
declared_name *find_name(const checker *c, const char *name, int kinds);
const char *name_kind_text(name_kind kind); /* "a view" */

/* What `use` names, or NULL after an error. `wanted` ends the sentence "'a' is
 * a view, but ...". */
declared_name *expect_name(checker *c, const syntax *use, int kinds, const char *wanted);

/* values.c. A `call` may also be a bare name, which has no arguments. */
const word *expect_word(checker *c, word_kind kind,
                        const syntax *call); /* checks its options too */
void check_options(checker *c, const word *entry, const syntax *call);
syntax_list positional_arguments(checker *c, const syntax *call);
void refuse_arguments(checker *c, const word *entry, const syntax *call, long allowed);
const syntax *option_value(const syntax *call, const char *name); /* or NULL */
int read_choice(checker *c, const syntax *call, const char *option, word_kind kind, int otherwise);
bool read_whole(checker *c, const syntax *value, const char *what, long least, long most,
                long *number);
const graph_kernel *read_kernel(checker *c, const syntax *call); /* its `kernel` and `ard` */
graph_network read_network(checker *c, const syntax *call);      /* its `hidden` and `activation` */

/* The slot of the input that an option such as `by` names, or NO_SLOT. */
long read_grouping(checker *c, const syntax *call, const char *option);

/* columns.c: adds to a view the cut that `subject` selects. */
/* `exposure` and `levels`, from the call of a view's family. */
void read_cut_options(checker *c, const word *family, const syntax *call, graph_cut *cut);
void cut_exposures(checker *c); /* once the other inputs have their cuts */

long add_cut(checker *c, long view, const syntax *subject, cut_content content);
graph_cut read_columns(checker *c, const syntax *subject);
bool is_one_column(const graph_cut *cut);

/* views.c and latents.c: `subject ~ value` and `infer subject = value`. */
void check_view_node(checker *c, long view, const syntax *subject, const syntax *value);
void check_parents(checker *c, graph_node *node, const syntax *value); /* a latent's normal(MAP) */
void check_correlate(checker *c, const syntax *statement);
void check_prior(checker *c, graph_latent *latent, const syntax *subject, const syntax *value);
void check_correlations(checker *c); /* once every prior is read */
void check_groups(checker *c);       /* once every node is */
void check_posterior(checker *c, graph_latent *latent, const syntax *subject, const syntax *value);

/* order.c. Reports a block that depends on itself. If there is none, arrange_latents puts each
 * after its parents, and leaves out those that no view depends on. */
void check_cycles(checker *c);
void arrange_latents(checker *c);

#endif

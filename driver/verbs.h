/* The verbs of the `cofactor` command. */
#ifndef DRIVER_VERBS_H
#define DRIVER_VERBS_H

#include "compiler/compile.h"
#include "driver/home.h"
#include "runtime/trainer/options.h"

/* One run of the command. A failure leaves its message in the context, or leaves that empty if the
 * compiler has already said why. */
typedef struct {
    cof_arena *arena;
    cof_context *context;
    home home;
    compiler *session;
    int word_count;
    char **words; /* those after the verb */
    cof_arguments arguments;
} invocation;

cof_status verb_check(invocation *call);
cof_status verb_explain(invocation *call);
cof_status verb_fmt(invocation *call);
cof_status verb_emit(invocation *call);
cof_status verb_models(invocation *call);
cof_status verb_build(invocation *call);

extern const cof_option compare_options[];
cof_status verb_compare(invocation *call);

/* These two become the trainer, and return only if they cannot. */
cof_status verb_fit(invocation *call);
cof_status verb_on_fit(invocation *call);

/* Answers for a saved stack's target, and leaves all else to verb_on_fit. */
cof_status verb_on_stack(invocation *call);

/* The manual page, in roff. `verbs` is a table that ends with a NULL name. */
void print_manual(FILE *out, const cof_verb *verbs);

#endif

/* Errors and warnings. They are gathered, then printed in the order of the text:
 *
 *     mice.cof:4:10: error: unknown distribution 'norml'
 *         4 |   gene ~ norml(linear(x))
 *           |          ^~~~~
 *           = help: did you mean 'normal'?
 */
#ifndef COMPILER_DIAGNOSTICS_H
#define COMPILER_DIAGNOSTICS_H

#include "compiler/pool.h"
#include "compiler/source.h"

/* Start one as {.memory = memory, .stream = stream}. */
typedef struct {
    pool *memory;
    FILE *stream;            /* or NULL */
    long errors;             /* so far, repeats included */
    const char *first_error; /* on one line, as of the last flush */
    long pending_count, printed_count;
    struct diagnostic *pending, *last;
    const char **printed;
    bool overflowed;
    bool of_saved_fit; /* it was fitted as it stands, so what its author meant is not asked */
    /* While a variant of a model in another text is checked: errors there also point at it. */
    const source *base;
    span variant;
} diagnostics;

/* The same complaint about the same place, as when a loop is unrolled, is made once. */
void diag_error(diagnostics *diags, span place, const char *format, ...) PRINTF_LIKE(3);
void diag_warning(diagnostics *diags, span place, const char *format, ...) PRINTF_LIKE(3);

/* These add to the last error or warning: another place that matters, and what to do. */
void diag_note(diagnostics *diags, span place, const char *format, ...) PRINTF_LIKE(3);
void diag_help(diagnostics *diags, const char *format, ...) PRINTF_LIKE(2);

void diag_flush(diagnostics *diags);

/* Finds what a word may be a slip for. Start one as {.word = word}, and offer it candidates. */
typedef struct {
    const char *word;
    const char *best; /* NULL if none is close */
    long distance;
} speller;

void speller_offer(speller *spelling, const char *candidate);

/* Adds "did you mean", if there is a candidate. */
bool diag_suggest(diagnostics *diags, const speller *spelling);

/* "a, b or c", with `last` for "or". A long list is cut short. */
const char *join_words(pool *memory, long count, const char *const *words, const char *last);
const char *with_article(pool *memory, const char *noun); /* "an encoder" */

#endif

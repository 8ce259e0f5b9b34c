/* The one table of built-in words. It drives checking, suggestions and printing, and a test holds
 * the manual and the editors' syntax files to it. */
#ifndef COMPILER_WORDS_H
#define COMPILER_WORDS_H

#include "compiler/diagnostics.h"
#include "compiler/graph.h"

typedef enum {
    WORD_STATEMENT,
    WORD_FAMILY,
    WORD_MAP,
    WORD_KERNEL,
    WORD_PRIOR,
    WORD_POSTERIOR,
    WORD_ENCODER,
    WORD_NOISE,
    WORD_EXPOSURE,
    WORD_LOADINGS,
    WORD_ACTIVATION,
    WORD_SCALE,
    WORD_NAMER,
    WORD_TYPE,
    WORD_OPTIMISER,
    WORD_ROTATION,
    WORD_WEIGHTS,
    WORD_TRUTH
} word_kind;

enum { MAX_OPTIONS = 7 };

/* A family called NAME is cof_NAME_family in the runtime. */
typedef struct {
    cut_content content;
    noise_form noise; /* the default, if it has that option */
    struct {
        const char *option; /* a number that the model fixes; NULL if it has none */
        double usual, above;
    } constant;
    exposure_form exposure; /* the default, if it has that option */
} family_traits;

typedef struct word {
    word_kind kind;
    const char *name;
    int value;                            /* of the graph's enum for its kind */
    const char *usage;                    /* as the manual shows it; NULL if it is just the name */
    const char *options[MAX_OPTIONS + 1]; /* ended by NULL */
    family_traits family;
} word;

extern const word built_in_words[];
extern const long built_in_word_count;

const word *find_word(word_kind kind, const char *name); /* or NULL */
const char *word_name(word_kind kind, int value);
const char *word_kind_name(word_kind kind); /* "kernel" */
bool word_has_option(const word *entry, const char *option);

/* "rbf, linear or white". */
const char *words_of_kind(pool *memory, word_kind kind);

/* The word that `name` is a slip for, or another package's name for. */
speller spell_word(word_kind kind, const char *name);

#endif

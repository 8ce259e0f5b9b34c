/* Verbs, their options, and the parser that trainers and the `cofactor` command share. Help, the
 * manual page and completion are all printed from these tables. */
#ifndef COF_TRAINER_OPTIONS_H
#define COF_TRAINER_OPTIONS_H

#include "runtime/data/bind.h"

#include <stdio.h>

typedef enum {
    COF_VALUE_NONE, /* a flag */
    COF_VALUE_TEXT,
    COF_VALUE_FILE,
    COF_VALUE_FOLDER,
    COF_VALUE_WHOLE,  /* from `least` to `most` */
    COF_VALUE_NUMBER, /* likewise */
    COF_VALUE_CHOICE  /* one of the words of `value`, as in "lbfgs|scg" */
} cof_value_kind;

typedef struct {
    const char *name;  /* without its dashes; NULL ends a group of options */
    const char *value; /* how help shows the value: "N", "FILE"; NULL for a flag */
    cof_value_kind kind;
    const char *help;
    double least, most;
    char letter; /* of the short form, or 0 */
    bool required, repeats;
    const char *writes; /* the kind of output that it names, in one word (outputs.h), or NULL */
} cof_option;

typedef enum { COF_DATA_NEVER, COF_DATA_OPTIONAL, COF_DATA_REQUIRED } cof_data_need;
enum { COF_OPTION_GROUPS = 5 };

typedef struct {
    const char *name;     /* NULL ends a table of verbs */
    const char *operands; /* for help: "FIT DATA..." */
    const char *help;
    bool takes_fit; /* the first operand is FIT */
    cof_data_need data;
    const cof_option *groups[COF_OPTION_GROUPS]; /* those not used are NULL */
} cof_verb;

/* A trainer's verbs. Under `cofactor`, `fit` has MODEL before these operands. */
extern const cof_verb cof_trainer_verbs[];

/* Groups that other verbs may share. */
extern const cof_option cof_variant_options[];  /* --set, --views */
extern const cof_option cof_table_options[];    /* those of cof_read_options */
extern const cof_option cof_training_options[]; /* those that train(...) may also give */
extern const cof_option cof_running_options[];  /* --threads, --quiet */

/* Has the training options alone, to hold settings that come from no command line. */
extern const cof_verb cof_training_verb;

/* NULL if there is none of that name. */
const cof_verb *cof_verb_find(const cof_verb *verbs, const char *name);

/* The verb's options across its groups, from 0; NULL past the last. If any of them writes, the
 * last is --force. */
const cof_option *cof_verb_option(const cof_verb *verb, long index);

typedef struct {
    const cof_option *option;
    const char *text; /* "" for a flag */
    double number;    /* its value, or the position of a choice */
    int at, words;    /* it was words at .. at + words - 1 of those parsed */
} cof_given;

typedef struct {
    const cof_verb *verb;
    bool help; /* -h or --help was given, and nothing else was checked */
    long operand_count;
    const char **operands; /* the words that are not options, in order */
    int *operand_at;       /* where each stood */
    long given_count;
    cof_given *given;
} cof_arguments;

/* Parses the words after the verb: `--name VALUE`, `--name=VALUE`, `-o VALUE`, and operands, in any
 * order; `--` ends the options. Checks values, repeats and required options, but not the number of
 * operands. Fails with COF_USAGE. */
cof_status cof_arguments_parse(cof_arena *arena, const cof_verb *verb, int count,
                               char *const *words, cof_arguments *arguments);

/* Checks the number of operands against takes_fit and data. */
cof_status cof_arguments_check_operands(cof_context *context, const cof_arguments *arguments);

/* Adds an option as if it had been given, unless it was. */
cof_status cof_arguments_default(cof_arena *arena, cof_arguments *arguments, const char *name,
                                 const char *text);

/* The option's value, "" for a flag, or NULL if it was not given. */
const char *cof_argument(const cof_arguments *arguments, const char *name);
double cof_argument_number(const cof_arguments *arguments, const char *name, double otherwise);

/* Every value of an option that repeats; NULL if memory runs out. */
const char **cof_argument_list(cof_arena *arena, const cof_arguments *arguments, const char *name,
                               long *count);

/* Gathers the options of cof_table_options. */
cof_status cof_arguments_for_reading(cof_arena *arena, const cof_arguments *arguments,
                                     cof_read_options *options);

/* A line for each verb; and one verb's usage with its options. */
void cof_print_verbs(FILE *out, const cof_verb *verbs);
void cof_print_verb_help(FILE *out, const char *program, const cof_verb *verb);

/* 0, 1, 2 or 130. */
int cof_exit_status(cof_status status);

#endif

/* The `cofactor` command: its table of verbs, its help, and the choice of one. */
#include "driver/configured.h"
#include "driver/verbs.h"
#include "runtime/base/vector.h"
#include "runtime/trainer/outputs.h"
#include "runtime/trainer/threads.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

enum { MOST_VERBS = 32, MANY = INT_MAX };

typedef struct {
    cof_verb verb;
    cof_status (*run)(invocation *call);
    long least, most; /* operands */
} command;

static cof_status verb_help(invocation *call);

static const cof_option fmt_options[] = {
    {.name = "check", .help = "change nothing, and fail if a file would change"},
    {.name = "print", .help = "change nothing, and print the result"},
    {0}};

static const cof_option emit_options[] = {{"output", "FILE.c", COF_VALUE_FILE,
                                           "write here (standard output)", .letter = 'o',
                                           .writes = "code"},
                                          {0}};

static const cof_option build_options[] = {
    {"output", "TRAINER", COF_VALUE_FILE, "the program to write", .letter = 'o', .required = true,
     .writes = "trainer"},
    {.name = "portable", .help = "choose vector instructions when it runs, not now"},
    {.name = "static", .help = "portable, and needing no shared library"},
    {.name = "mpi", .help = "portable, and sharing a fit among the ranks of mpirun"},
    {0}};

static const cof_option help_options[] = {{.name = "man", .help = "print the manual page, in roff"},
                                          {0}};

static const command before_fitting[] = {
    {{"models", "", "List the library's models and their parameters", .groups = {NULL}},
     verb_models,
     0,
     0},
    {{"check", "MODEL...", "Report a model's errors and warnings", .groups = {cof_variant_options}},
     verb_check,
     1,
     MANY},
    {{"explain", "MODEL", "Show a model's structure, its inference and its cost",
      .groups = {cof_variant_options}},
     verb_explain,
     1,
     1},
    {{"fmt", "FILE...", "Rewrite model files in the canonical layout", .groups = {fmt_options}},
     verb_fmt,
     1,
     MANY},
    {{"emit", "MODEL", "Print the C that a model compiles to",
      .groups = {emit_options, cof_variant_options}},
     verb_emit,
     1,
     1},
    {{"build", "MODEL", "Compile a standalone trainer",
      .groups = {build_options, cof_variant_options}},
     verb_build,
     1,
     1}};

static const command after_fitting[] = {
    {{"compare", "[MODEL...] DATA...",
      "Score models and baselines on held-out rows, and stack them",
      .groups = {compare_options, cof_training_options, cof_table_options, cof_running_options}},
     verb_compare,
     1,
     MANY},
    {{"help", "[VERB]", "Show a verb's options", .groups = {help_options}}, verb_help, 0, 1}};

/* Fills both tables, in the order of use. Each then ends with a NULL name. */
static void list_commands(command commands[MOST_VERBS], cof_verb verbs[MOST_VERBS])
{
    long count = 0;
    for (long i = 0; i < COF_COUNT(before_fitting); i++) commands[count++] = before_fitting[i];
    for (const cof_verb *verb = cof_trainer_verbs; verb->name; verb++, count++) {
        commands[count] = (command){*verb, verb_on_stack, 0, MANY};
        if (verb->takes_fit) continue;
        commands[count] = (command){*verb, verb_fit, 2, MANY};
        commands[count].verb.operands = "MODEL DATA...";
    }
    for (long i = 0; i < COF_COUNT(after_fitting); i++) commands[count++] = after_fitting[i];
    commands[count] = (command){0};
    for (long i = 0; i <= count; i++) verbs[i] = commands[i].verb;
}

static void print_overview(FILE *out, const cof_verb *verbs)
{
    fputs("usage: cofactor VERB ARGUMENTS...\n"
          "Compile and fit multi-view latent variable models.\n\n",
          out);
    cof_print_verbs(out, verbs);
    fputs("\nMODEL is FILE.cof, FILE.cof:NAME, a library name, or a variant: 'ibfa(shared=5)'.\n"
          "DATA is NAME=FILE, FILE or a folder. FILE:a,b..c picks columns; FILE:-a drops one.\n\n"
          "For example:\n"
          "    cofactor fit bayesian_ibfa gene.csv lipid.csv -o fit.h5\n"
          "    cofactor summary fit.h5\n",
          out);
}

static cof_status find_verb(cof_context *context, const cof_verb *verbs, const char *name,
                            const cof_verb **verb)
{
    *verb = cof_verb_find(verbs, name);
    if (*verb) return COF_OK;
    return COF_FAIL_USAGE(context, "there is no verb '%s'; `cofactor help` lists them", name);
}

static cof_status verb_help(invocation *call)
{
    command commands[MOST_VERBS];
    cof_verb verbs[MOST_VERBS];
    list_commands(commands, verbs);
    if (cof_argument(&call->arguments, "man")) {
        print_manual(stdout, verbs);
    } else if (call->arguments.operand_count == 0) {
        print_overview(stdout, verbs);
    } else {
        const cof_verb *verb = NULL;
        COF_TRY(find_verb(call->context, verbs, call->arguments.operands[0], &verb));
        cof_print_verb_help(stdout, "cofactor", verb);
    }
    return COF_OK;
}

static void print_message(void *quiet, cof_severity severity, const char *text)
{
    if (severity == COF_WARNING)
        fprintf(stderr, "cofactor: warning: %s\n", text);
    else if (!*(const bool *)quiet)
        fprintf(stderr, "%s\n", text);
}

/* A MODEL word is an input only as far as it names a file. */
static cof_status guard_outputs(invocation *call)
{
    cof_arguments inputs = call->arguments;
    inputs.operands = COF_NEW(call->arena, const char *, inputs.operand_count);
    inputs.operand_count = 0;
    COF_TRY(cof_arena_status(call->arena));
    for (long i = 0; i < call->arguments.operand_count; i++) {
        const char *word = call->arguments.operands[i];
        if (compiler_is_model(call->session, word)) {
            const char *end = NULL;
            for (const char *at = word; (at = strstr(at, ".cof")); at++) end = at + strlen(".cof");
            if (!end) continue;
            word = cof_copy_text(call->arena, word, (size_t)(end - word));
        }
        inputs.operands[inputs.operand_count++] = word;
    }
    COF_TRY(cof_arena_status(call->arena));
    return cof_outputs_guard(call->arena, &inputs, NULL);
}

static cof_status run_command(invocation *call, const command *chosen, bool *quiet)
{
    const cof_verb *verb = &chosen->verb;
    cof_arguments *arguments = &call->arguments;
    COF_TRY(cof_arguments_parse(call->arena, verb, call->word_count, call->words, arguments));
    if (arguments->help) {
        cof_print_verb_help(stdout, "cofactor", verb);
        return COF_OK;
    }
    if (arguments->operand_count < chosen->least)
        return COF_FAIL_USAGE(call->context, "%s takes %s; see `cofactor help %s`", verb->name,
                              verb->operands, verb->name);
    if (arguments->operand_count > chosen->most)
        return COF_FAIL_USAGE(call->context, "%s has no use for '%s'; see `cofactor help %s`",
                              verb->name, arguments->operands[chosen->most], verb->name);
    *quiet = cof_argument(arguments, "quiet") != NULL;
    COF_TRY(home_find(call->arena, &call->home));
    call->session = compiler_new(call->home.models, stderr);
    if (chosen->run == verb_compare)
        cof_use_threads(call->context, (int)cof_argument_number(arguments, "threads", 0));
    cof_status status = verb->takes_fit ? COF_OK : guard_outputs(call); /* else the trainer does */
    if (status == COF_OK) status = chosen->run(call);
    compiler_free(call->session);
    return status;
}

static cof_status run(cof_arena *arena, int argc, char **argv, bool *quiet)
{
    command commands[MOST_VERBS];
    cof_verb verbs[MOST_VERBS];
    list_commands(commands, verbs);
    if (argc < 2) {
        print_overview(stderr, verbs);
        return COF_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("cofactor %s\n", configured_version[0]);
        return COF_OK;
    }
    const bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    const cof_verb *verb = NULL;
    COF_TRY(find_verb(arena->context, verbs, wants_help ? "help" : argv[1], &verb));
    invocation call = {
        .arena = arena, .context = arena->context, .word_count = argc - 2, .words = argv + 2};
    return run_command(&call, &commands[verb - verbs], quiet);
}

COF_PREPARE_PROCESS;

int main(int argc, char **argv)
{
    bool quiet = false;
    cof_context context = {.listen = print_message, .listener = &quiet};
    COF_SCRATCH(arena, &context);
    cof_status status = run(&arena, argc, argv, &quiet);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == COF_OK)
        status = COF_FAIL(&context, "cannot write to standard output: %s", strerror(errno));
    if (status != COF_OK && context.error[0])
        fprintf(stderr, "cofactor: error: %s\n", context.error);
    return cof_exit_status(status);
}

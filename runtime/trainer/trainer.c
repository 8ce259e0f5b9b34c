#include "runtime/trainer/trainer.h"

#include "runtime/trainer/command.h"
#include "runtime/trainer/outputs.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>

static void print_help(FILE *out, const char *program, const cof_model *model)
{
    fprintf(out, "usage: %s VERB ...\nA trainer for the model '%s', built by Cofactor.\n\n",
            program, model->name);
    cof_print_verbs(out, cof_trainer_verbs);
    fprintf(out, "\n`%s VERB --help` lists a verb's options. The model:\n\n%s", program,
            model->source);
}

/* The word as a shell must be given it. */
static const char *quoted(cof_arena *arena, const char *word)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=,.:/+-";
    if (!word[strspn(word, plain)]) return word;
    char *text = COF_NEW(arena, char, 4 * (long)strlen(word) + 3), *end = text;
    if (!text) return "";
    *end++ = '\'';
    for (; *word; word++) end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return text;
}

/* The views of `view ...`, separated by commas. */
static const char *built_views(cof_arena *arena, const cof_model *model)
{
    const char *list = "";
    for (long i = 0; list && i < model->slot_count; i++)
        if (model->slots[i].named_by_data)
            list = cof_format(arena, "%s%s%s", list, *list ? "," : "", model->slots[i].name);
    return list;
}

static bool lists(const char *list, const char *name, size_t length)
{
    for (; *list; list += strcspn(list, ","), list += strspn(list, ", "))
        if (strcspn(list, ", ") == length && strncmp(list, name, length) == 0) return true;
    return false;
}

/* Whether a --views list has all of the views of `view ...`, and only the model's own names. */
static bool has_views(const cof_model *model, const char *list)
{
    long names = 1, known = 0;
    for (const char *at = list; *at; at++) names += *at == ',';
    for (const cof_slot *slot = model->slots; slot < model->slots + model->slot_count; slot++) {
        const bool listed = lists(list, slot->name, strlen(slot->name));
        if (slot->named_by_data && !listed) return false;
        known += listed;
    }
    return known == names;
}

/* Parameters and views are compiled in, so asking for others needs another trainer. */
static cof_status check_built_for(const cof_command *command, const char *trainer)
{
    cof_arena *arena = command->arena;
    const char *views = cof_argument(&command->arguments, "views");
    long count = 0;
    const char **settings = cof_argument_list(arena, &command->arguments, "set", &count);
    if (count == 0 && (!views || has_views(command->model, views))) return cof_arena_status(arena);

    const char *line = quoted(arena, command->model->name);
    for (long i = 0; line && i < count; i++)
        line = cof_format(arena, "%s --set %s", line, quoted(arena, settings[i]));
    if (!views) views = built_views(arena, command->model);
    COF_TRY(cof_arena_status(arena));
    return COF_FAIL_USAGE(command->context,
                          "a trainer's parameters and views are fixed when it is built; rebuild it "
                          "with\n  cofactor build %s%s%s -o %s",
                          line, *views ? " --views " : "", quoted(arena, views),
                          quoted(arena, trainer));
}

static cof_status obey(cof_command *command, int argc, char **argv)
{
    const char *program = command->console->program;
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout, program, command->model);
        return COF_OK;
    }
    const cof_verb *verb = cof_verb_find(cof_trainer_verbs, argv[1]);
    if (!verb)
        return COF_FAIL_USAGE(command->context, "a trainer has no verb '%s'; see `%s --help`",
                              argv[1], program);
    COF_TRY(cof_arguments_parse(command->arena, verb, argc - 2, argv + 2, &command->arguments));
    if (command->arguments.help) {
        cof_print_verb_help(stdout, program, verb);
        return COF_OK;
    }
    COF_TRY(check_built_for(command, argv[0]));
    COF_TRY(cof_arguments_check_operands(command->context, &command->arguments));
    command->console->quiet = cof_argument(&command->arguments, "quiet") != NULL;
    cof_command_set_threads(command);
    COF_TRY(cof_outputs_guard(command->arena, &command->arguments, command->model));
    if (strcmp(verb->name, "fit") == 0) return cof_command_fit(command);
    const bool answers = cof_is_first_rank(command->context); /* only training is shared */
    command->context->ranks = NULL;
    if (!answers) return COF_OK;
    return verb->takes_fit ? cof_command_ask(command) : cof_command_align(command);
}

static void report_error(cof_context *context)
{
    cof_console_error(context->listener, context->error);
}

int cof_trainer_run(const cof_model *model, int argc, char **argv, cof_launch *launch)
{
    const char *program = argc > 0 ? basename(argv[0]) : "trainer";
    if (argc < 2) {
        print_help(stderr, program, model);
        return cof_exit_status(COF_USAGE);
    }
    /* Scratch is freed and asked for again all the time; giving it back would cost page faults. */
    mallopt(M_MMAP_THRESHOLD, 1 << 23);
    mallopt(M_TRIM_THRESHOLD, 1 << 26);
    signal(SIGXFSZ, SIG_IGN); /* so that a quota on file size fails like a full disk */
    cof_context context = {.ranks = launch ? &launch->ranks : NULL};
    COF_SCRATCH(arena, &context);
    cof_console console;
    cof_console_open(&console, &context, program);
    cof_command command = {&context,
                           &arena,
                           model,
                           &console,
                           .started = cof_clock(),
                           .ranks = launch ? &launch->ranks : NULL};

    cof_status status = obey(&command, argc, argv);
    if (status == COF_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = COF_FAIL(&context, "cannot write to standard output: %s", strerror(errno));
    if (launch) launch->abandon = report_error;
    const bool speaks = launch ? launch->conclude(launch, &context, status) : true;
    if (speaks && status != COF_OK && status != COF_INTERRUPTED) report_error(&context);
    cof_console_close(&console);
    return cof_exit_status(status);
}

int cof_trainer_main(const cof_model *model, int argc, char **argv)
{
    return cof_trainer_run(model, argc, argv, NULL);
}

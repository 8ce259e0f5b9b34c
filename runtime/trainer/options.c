#include "runtime/trainer/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const cof_verb *cof_verb_find(const cof_verb *verbs, const char *name)
{
    for (; verbs->name; verbs++)
        if (strcmp(verbs->name, name) == 0) return verbs;
    return NULL;
}

const cof_option *cof_verb_option(const cof_verb *verb, long index)
{
    static const cof_option force = {.name = "force",
                                     .help = "replace files that are not Cofactor's own outputs"};
    bool writes = false;
    for (int group = 0; group < COF_OPTION_GROUPS; group++)
        for (const cof_option *option = verb->groups[group]; option && option->name; option++) {
            if (index-- == 0) return option;
            writes |= option->writes != NULL;
        }
    return writes && index == 0 ? &force : NULL;
}

static const cof_given *find_given(const cof_arguments *arguments, const char *name)
{
    for (long i = 0; i < arguments->given_count; i++)
        if (strcmp(arguments->given[i].option->name, name) == 0) return &arguments->given[i];
    return NULL;
}

const char *cof_argument(const cof_arguments *arguments, const char *name)
{
    const cof_given *given = find_given(arguments, name);
    return given ? given->text : NULL;
}

double cof_argument_number(const cof_arguments *arguments, const char *name, double otherwise)
{
    const cof_given *given = find_given(arguments, name);
    return given ? given->number : otherwise;
}

const char **cof_argument_list(cof_arena *arena, const cof_arguments *arguments, const char *name,
                               long *count)
{
    const char **texts = COF_NEW(arena, const char *, arguments->given_count);
    *count = 0;
    for (long i = 0; texts && i < arguments->given_count; i++)
        if (strcmp(arguments->given[i].option->name, name) == 0)
            texts[(*count)++] = arguments->given[i].text;
    return texts;
}

/* Every value, separated by commas; NULL if there are none, or if memory runs out. */
static const char *joined_values(cof_arena *arena, const cof_arguments *arguments, const char *name)
{
    long count = 0;
    const char **texts = cof_argument_list(arena, arguments, name, &count);
    const char *joined = count > 0 ? texts[0] : NULL;
    for (long i = 1; joined && i < count; i++)
        joined = cof_format(arena, "%s,%s", joined, texts[i]);
    return joined;
}

cof_status cof_arguments_for_reading(cof_arena *arena, const cof_arguments *arguments,
                                     cof_read_options *options)
{
    *options = (cof_read_options){.id = joined_values(arena, arguments, "id"),
                                  .transpose = joined_values(arena, arguments, "transpose"),
                                  .as_is = joined_values(arena, arguments, "as-is"),
                                  .missing = joined_values(arena, arguments, "missing"),
                                  .encoding = joined_values(arena, arguments, "encoding"),
                                  .skip = joined_values(arena, arguments, "skip"),
                                  .header = joined_values(arena, arguments, "header")};
    return cof_arena_status(arena);
}

static const cof_option *option_named(const cof_verb *verb, const char *name, size_t length)
{
    const cof_option *option = NULL;
    for (long i = 0; (option = cof_verb_option(verb, i)); i++)
        if (strlen(option->name) == length && strncmp(option->name, name, length) == 0) break;
    return option;
}

static const cof_option *option_lettered(const cof_verb *verb, char letter)
{
    const cof_option *option = NULL;
    for (long i = 0; (option = cof_verb_option(verb, i)); i++)
        if (option->letter == letter) break;
    return option;
}

/* Suggests the option that shares the longest beginning with the word. */
static cof_status unknown_option(cof_context *context, const cof_verb *verb, const char *word)
{
    const char *name = word + strspn(word, "-");
    const cof_option *option = NULL, *nearest = NULL;
    size_t longest = 2;
    for (long i = 0; (option = cof_verb_option(verb, i)); i++) {
        size_t shared = 0;
        while (name[shared] && name[shared] == option->name[shared]) shared++;
        if (shared <= longest) continue;
        longest = shared;
        nearest = option;
    }
    if (!nearest) return COF_FAIL_USAGE(context, "%s has no option '%s'", verb->name, word);
    return COF_FAIL_USAGE(context, "%s has no option '%s'; did you mean --%s?", verb->name, word,
                          nearest->name);
}

static cof_status read_number(cof_context *context, cof_given *given)
{
    const cof_option *option = given->option;
    const bool whole = option->kind == COF_VALUE_WHOLE;
    char *end = NULL;
    const double number = given->number = strtod(given->text, &end);
    if (!*end && number >= option->least && number <= option->most &&
        (!whole || number == floor(number)))
        return COF_OK;
    return COF_FAIL_USAGE(context, "--%s takes a %snumber from %.16g to %.16g, not '%s'",
                          option->name, whole ? "whole " : "", option->least, option->most,
                          given->text);
}

static cof_status read_choice(cof_context *context, cof_given *given)
{
    for (const char *choice = given->option->value; *choice; given->number++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(given->text) == length && strncmp(choice, given->text, length) == 0)
            return COF_OK;
        choice += length + (choice[length] == '|');
    }
    return COF_FAIL_USAGE(context, "--%s takes one of %s, not '%s'", given->option->name,
                          given->option->value, given->text);
}

/* `text` is NULL if no value came with the option. */
static cof_status add_given(cof_context *context, cof_arguments *arguments, cof_given given)
{
    const cof_option *option = given.option;
    if (!option->repeats && find_given(arguments, option->name))
        return COF_FAIL_USAGE(context, "--%s is given twice", option->name);
    if (option->kind == COF_VALUE_NONE) {
        if (given.text) return COF_FAIL_USAGE(context, "--%s takes no value", option->name);
        given.text = "";
    } else if (!given.text || !*given.text) {
        return COF_FAIL_USAGE(context, "--%s needs a value: %s", option->name, option->value);
    }
    if (option->kind == COF_VALUE_WHOLE || option->kind == COF_VALUE_NUMBER)
        COF_TRY(read_number(context, &given));
    if (option->kind == COF_VALUE_CHOICE) COF_TRY(read_choice(context, &given));
    arguments->given[arguments->given_count++] = given;
    return COF_OK;
}

/* Parses the option at words[*at], and moves to its last word. */
static cof_status parse_option(cof_context *context, cof_arguments *arguments, int count,
                               char *const *words, int *at)
{
    const char *word = words[*at];
    cof_given given = {.at = *at, .words = 1};
    if (word[1] == '-') {
        const size_t length = strcspn(word + 2, "=");
        given.option = option_named(arguments->verb, word + 2, length);
        if (word[2 + length]) given.text = word + 3 + length;
    } else if (!word[2]) {
        given.option = option_lettered(arguments->verb, word[1]);
    }
    if (!given.option) return unknown_option(context, arguments->verb, word);
    if (given.option->kind != COF_VALUE_NONE && !given.text && *at + 1 < count &&
        strncmp(words[*at + 1], "--", 2) != 0) {
        given.text = words[++*at];
        given.words = 2;
    }
    return add_given(context, arguments, given);
}

static cof_status check_required(cof_context *context, const cof_arguments *arguments)
{
    const cof_verb *verb = arguments->verb;
    const cof_option *option = NULL;
    for (long i = 0; (option = cof_verb_option(verb, i)); i++) {
        if (!option->required || find_given(arguments, option->name)) continue;
        const char letter[] = {option->letter, '\0'};
        return COF_FAIL_USAGE(context, "%s needs %s%s %s: %s", verb->name, *letter ? "-" : "--",
                              *letter ? letter : option->name, option->value, option->help);
    }
    return COF_OK;
}

static bool asks_for_help(int count, char *const *words)
{
    for (int at = 0; at < count && strcmp(words[at], "--") != 0; at++)
        if (strcmp(words[at], "--help") == 0 || strcmp(words[at], "-h") == 0) return true;
    return false;
}

cof_status cof_arguments_parse(cof_arena *arena, const cof_verb *verb, int count,
                               char *const *words, cof_arguments *arguments)
{
    long options = 0; /* leaves room for a default of each */
    while (cof_verb_option(verb, options)) options++;
    *arguments = (cof_arguments){.verb = verb,
                                 .help = asks_for_help(count, words),
                                 .operands = COF_NEW(arena, const char *, count),
                                 .operand_at = COF_NEW(arena, int, count),
                                 .given = COF_NEW(arena, cof_given, count + options)};
    COF_TRY(cof_arena_status(arena));
    if (arguments->help) return COF_OK;

    bool options_ended = false;
    for (int at = 0; at < count; at++) {
        const char *word = words[at];
        if (options_ended || word[0] != '-' || !word[1] || word[1] == ':') {
            arguments->operand_at[arguments->operand_count] = at;
            arguments->operands[arguments->operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            COF_TRY(parse_option(arena->context, arguments, count, words, &at));
        }
    }
    return check_required(arena->context, arguments);
}

cof_status cof_arguments_check_operands(cof_context *context, const cof_arguments *arguments)
{
    const cof_verb *verb = arguments->verb;
    const long tables = arguments->operand_count - verb->takes_fit;
    if (tables < 0)
        return COF_FAIL_USAGE(context, "%s needs FIT, a file that fit has written", verb->name);
    if (tables == 0 && verb->data == COF_DATA_REQUIRED)
        return COF_FAIL_USAGE(context, "%s needs DATA: name=FILE, FILE, or a folder of tables",
                              verb->name);
    if (tables > 0 && verb->data == COF_DATA_NEVER)
        return COF_FAIL_USAGE(context, "%s takes %s alone, so '%s' is one word too many",
                              verb->name, verb->operands, arguments->operands[verb->takes_fit]);
    return COF_OK;
}

cof_status cof_arguments_default(cof_arena *arena, cof_arguments *arguments, const char *name,
                                 const char *text)
{
    if (find_given(arguments, name)) return COF_OK;
    const cof_given given = {.option = option_named(arguments->verb, name, strlen(name)),
                             .text = text};
    if (!given.option) return unknown_option(arena->context, arguments->verb, name);
    return add_given(arena->context, arguments, given);
}

void cof_print_verbs(FILE *out, const cof_verb *verbs)
{
    for (; verbs->name; verbs++) fprintf(out, "  %-9s%s\n", verbs->name, verbs->help);
}

static void print_option(FILE *out, const cof_option *option)
{
    enum { HELP_COLUMN = 26 };
    int width = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    width += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    if (width >= HELP_COLUMN) {
        fputc('\n', out);
        width = 0;
    }
    fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void cof_print_verb_help(FILE *out, const char *program, const cof_verb *verb)
{
    const cof_option *option = NULL;
    fprintf(out, "usage: %s %s %s", program, verb->name, verb->operands);
    for (long i = 0; (option = cof_verb_option(verb, i)); i++) {
        if (option->required && option->letter)
            fprintf(out, " -%c %s", option->letter, option->value);
        else if (option->required)
            fprintf(out, " --%s %s", option->name, option->value);
    }
    fprintf(out, " [OPTIONS]\n%s\n\n", verb->help);
    for (long i = 0; (option = cof_verb_option(verb, i)); i++) print_option(out, option);
    print_option(out, &(cof_option){.name = "help", .letter = 'h', .help = "show this help"});
}

int cof_exit_status(cof_status status)
{
    switch (status) {
    case COF_OK: return 0;
    case COF_USAGE: return 2;
    case COF_INTERRUPTED: return 130;
    default: return 1;
    }
}

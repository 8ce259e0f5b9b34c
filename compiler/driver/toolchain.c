#include "compiler/driver/toolchain.h"

#include "compiler/driver/cache.h"
#include "compiler/driver/configured.h"
#include "compiler/driver/files.h"
#include "compiler/driver/words.h"
#include "runtime/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <omp.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A portable trainer holds the model once for each of these, and takes the first that runs. */
static const struct {
    const char *name, *flag, *test;
} instruction_sets[] = {
#ifdef __x86_64__
    {"avx512", "-march=x86-64-v4",
     "HAS(avx512f) && HAS(avx512vl) && HAS(avx512dq) && HAS(avx512bw) && HAS(avx512cd)"},
    {"avx2", "-march=x86-64-v3", "HAS(avx2) && HAS(fma) && HAS(bmi) && HAS(bmi2)"},
#endif
    {"plain", NULL, "1"}};

/* Commands run in the cache entry's folder, on model.c and main.c. */
typedef struct {
    const char *model_code, *main_code, *product_name;
    long command_count;
    word_list commands[COF_COUNT(instruction_sets) + 1];
    bool from_environment; /* CC names the compiler */
    double *seconds;
} compilation;

static void add_variable(word_list *list, const char *name)
{
    const char *value = getenv(name);
    if (value) words_split(list, value, " \t\n");
}

/* The compiler and its flags, with `tuning` before the user's own. */
static word_list *add_command(cof_arena *arena, compilation *job, const home *cofactor,
                              const char *const *tuning)
{
    word_list *command = &job->commands[job->command_count++];
    *command = (word_list){.arena = arena};
    add_variable(command, "CC");
    job->from_environment = command->count > 0;
    if (!job->from_environment) words_add_all(command, configured_cc);
    char here[PATH_MAX];
    const char *program = command->count > 0 ? command->items[0] : "";
    if (program[0] != '/' && strchr(program, '/') && getcwd(here, sizeof here))
        command->items[0] = cof_format(arena, "%s/%s", here, program);
    words_add_all(command, WORDS("-I", cofactor->headers));
    words_add_all(command, configured_cflags);
    words_add_all(command, tuning);
    add_variable(command, "COFACTOR_CFLAGS");
    return command;
}

static void compose_portable(cof_arena *arena, compilation *job, const home *cofactor,
                             word_list *inputs)
{
    word_list code = {.arena = arena};
    words_add(&code, "#include \"runtime/trainer/trainer.h\"\n"
                     "#define HAS(feature) __builtin_cpu_supports(#feature)\n"
                     "int main(int argc, char **argv)\n{");
    for (long i = 0; i < COF_COUNT(instruction_sets); i++) {
        const char *name = instruction_sets[i].name, *object = cof_format(arena, "%s.o", name);
        const char *symbol = cof_format(arena, "-DCOF_SYMBOL=cof_%s_model", name);
        word_list *command = add_command(arena, job, cofactor, WORDS(instruction_sets[i].flag));
        words_add_all(command, WORDS("-DCOF_NO_MAIN", symbol, "-c", "model.c", "-o", object));
        words_add(inputs, object);
        words_add(&code,
                  cof_format(arena,
                             "    extern const cof_model cof_%s_model;\n"
                             "    if (%s) return cof_trainer_main(&cof_%s_model, argc, argv);",
                             name, instruction_sets[i].test, name));
    }
    words_add(&code, "}\n");
    job->main_code = words_join(&code, "\n");
    words_add(inputs, "main.c");
}

static void compose(cof_arena *arena, compilation *job, const home *cofactor, product kind)
{
    const bool portable = kind == PORTABLE_TRAINER || kind == STATIC_TRAINER;
    word_list inputs = {.arena = arena};
    if (portable)
        compose_portable(arena, job, cofactor, &inputs);
    else
        words_add_all(&inputs, WORDS("-DCOF_SYMBOL=" MODULE_SYMBOL, "model.c"));

    word_list *link = add_command(arena, job, cofactor, portable ? NULL : configured_native_cflags);
    words_add_all(link, configured_ldflags);
    words_add_all(link, inputs.items);
    words_add_all(link, WORDS("-o", job->product_name));
    if (kind == MODEL_MODULE) {
        words_add_all(link, WORDS("-DCOF_NO_MAIN", "-fPIC", "-shared", "-lm"));
        return;
    }
    words_add(link, cofactor->library);
    words_add_all(link, kind == STATIC_TRAINER ? configured_static_libs : configured_libs);
}

/* Tells one release of a program from the next without running it. */
static void add_program_identity(word_list *recipe, const char *program)
{
    word_list folders = {.arena = recipe->arena};
    const char *search = getenv("PATH");
    if (strchr(program, '/'))
        words_add(&folders, "");
    else
        words_split(&folders, search ? search : "/bin:/usr/bin", ":");
    for (long i = 0; i < folders.count; i++) {
        const char *path = cof_format(recipe->arena, "%s/%s", folders.items[i], program);
        struct stat about;
        if (!path || access(path, X_OK) != 0 || stat(path, &about) != 0) continue;
        words_add(recipe, cof_format(recipe->arena, "compiler of %lld bytes, dated %lld",
                                     (long long)about.st_size, (long long)about.st_mtime));
        return;
    }
}

/* Unlike machines may share a home folder, and with it the cache. */
static void add_processor_identity(word_list *recipe)
{
    static const char *const keys[] = {"model", "flags", "Features", "CPU part", "isa", NULL};
    FILE *processors = fopen("/proc/cpuinfo", "r");
    if (!processors) return;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, processors)) > 1;)
        for (const char *const *key = keys; *key; key++)
            if (strncmp(line, *key, strlen(*key)) == 0)
                words_add(recipe, cof_copy_text(recipe->arena, line, (size_t)length - 1));
    free(line);
    fclose(processors);
}

static const char *recipe_of(cof_arena *arena, const compilation *job)
{
    word_list recipe = {.arena = arena};
    for (long i = 0; i < job->command_count; i++)
        words_add(&recipe, words_join(&job->commands[i], " "));
    words_add_all(&recipe, configured_runtime);
    add_program_identity(&recipe, job->commands[0].items[0]);
    add_processor_identity(&recipe);
    words_add_all(&recipe, WORDS(job->model_code, job->main_code));
    return words_join(&recipe, "\n");
}

/* Returns an error number. Standard input may hold a table, so the program does not get it. */
static int run_logged(const word_list *command, const char *folder, int *outcome)
{
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error != 0) return error;
    posix_spawn_file_actions_addchdir_np(&files, folder);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    error = posix_spawnp(&child, command->items[0], &files, NULL, (char *const *)command->items,
                         environ);
    posix_spawn_file_actions_destroy(&files);
    while (error == 0 && waitpid(child, outcome, 0) < 0)
        if (errno != EINTR) error = errno;
    return error;
}

static cof_status compiler_failed(cof_context *context, const compilation *job, const char *log)
{
    char said[COF_MESSAGE_SIZE / 2] = "";
    FILE *file = fopen(log, "r");
    size_t length = file ? fread(said, 1, sizeof said - 1, file) : 0;
    if (file) fclose(file);
    while (length > 0 && said[length - 1] == '\n') said[--length] = '\0';
    return COF_FAIL(context, "the C compiler '%s'%s could not build the model%s%s",
                    job->commands[0].items[0], job->from_environment ? ", which CC names," : "",
                    length > 0 ? ". It said:\n" : "", said);
}

static cof_status compile(cof_arena *arena, const char *folder, const void *data)
{
    const compilation *job = data;
    const char *model_file = cof_format(arena, "%s/model.c", folder);
    const char *main_file = cof_format(arena, "%s/main.c", folder);
    const char *output = cof_format(arena, "%s/%s", folder, job->product_name);
    const char *log = cof_format(arena, "%s/log", folder);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(file_write_text(arena->context, model_file, job->model_code));
    if (job->main_code) COF_TRY(file_write_text(arena->context, main_file, job->main_code));

    const double started = omp_get_wtime();
    int outcome = 0;
    for (long i = 0; i < job->command_count && outcome == 0; i++) {
        const int error = run_logged(&job->commands[i], folder, &outcome);
        if (error != 0)
            return COF_FAIL(arena->context,
                            "cannot run the C compiler '%s': %s; install gcc or clang, or set CC",
                            job->commands[i].items[0], strerror(error));
    }
    *job->seconds = omp_get_wtime() - started;
    if (outcome != 0 || access(output, X_OK) != 0) return compiler_failed(arena->context, job, log);
    return COF_OK;
}

cof_status toolchain_build(cof_arena *arena, const home *cofactor, generated_code code,
                           product kind, const char **path, double *seconds)
{
    compilation job = {.model_code = cof_format(arena, "#define cof_model_%s COF_SYMBOL\n%s",
                                                code.model_name, code.text),
                       .product_name = kind == MODEL_MODULE ? "model.so" : "trainer",
                       .seconds = seconds};
    *seconds = 0;
    compose(arena, &job, cofactor, kind);
    COF_TRY(cof_arena_status(arena));
    const char *recipe = recipe_of(arena, &job), *folder = NULL;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cache_fetch(arena, recipe, compile, &job, &folder));
    *path = cof_format(arena, "%s/%s", folder, job.product_name);
    return cof_arena_status(arena);
}

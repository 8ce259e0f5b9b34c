#include "driver/toolchain.h"

#include "driver/cache.h"
#include "driver/configured.h"
#include "driver/files.h"
#include "driver/words.h"
#include "runtime/base/vector.h"

#include <dlfcn.h>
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

/* The `const cof_model` that a module defines. */
#define MODULE_SYMBOL "cof_native_model"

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

/* One run of the C compiler, in a folder of the cache, on a file called code.c. A product takes one
 * for each object and one to link, so a trainer and a module share the costly part. */
typedef struct {
    const char *code; /* or NULL */
    const char *output;
    word_list command;
    word_list depends;     /* what else would change the output */
    bool from_environment; /* CC names the compiler */
    double *seconds;
} compilation;

static void add_variable(word_list *list, const char *name)
{
    const char *value = getenv(name);
    if (value) words_split(list, value, " \t\n");
}

/* Begins the command with the compiler and its flags, with `tuning` before the user's own. */
static compilation begin(cof_arena *arena, const home *cofactor, const char *const *tuning,
                         double *seconds)
{
    compilation job = {
        .command = {.arena = arena}, .depends = {.arena = arena}, .seconds = seconds};
    word_list *command = &job.command;
    add_variable(command, "CC");
    job.from_environment = command->count > 0;
    if (!job.from_environment) words_add_all(command, configured_cc);
    char here[PATH_MAX];
    const char *program = command->count > 0 ? command->items[0] : "";
    if (program[0] != '/' && strchr(program, '/') && getcwd(here, sizeof here))
        command->items[0] = cof_format(arena, "%s/%s", here, program);
    words_add_all(command, WORDS("-I", cofactor->headers));
    words_add_all(command, configured_cflags);
    words_add_all(command, tuning);
    add_variable(command, "COFACTOR_CFLAGS");
    return job;
}

static bool add_file_identity(word_list *recipe, const char *path)
{
    struct stat about;
    if (!path || stat(path, &about) != 0) return false;
    words_add(recipe, cof_format(recipe->arena, "%s: %lld bytes, dated %lld.%09ld", path,
                                 (long long)about.st_size, (long long)about.st_mtim.tv_sec,
                                 about.st_mtim.tv_nsec));
    return true;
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
        if (path && access(path, X_OK) == 0 && add_file_identity(recipe, path)) return;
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
                    job->command.items[0], job->from_environment ? ", which CC names," : "",
                    length > 0 ? ". It said:\n" : "", said);
}

static cof_status compile(cof_arena *arena, const char *folder, const void *data)
{
    const compilation *job = data;
    const char *code_file = cof_format(arena, "%s/code.c", folder);
    const char *output = cof_format(arena, "%s/%s", folder, job->output);
    const char *log = cof_format(arena, "%s/log", folder);
    COF_TRY(cof_arena_status(arena));
    if (job->code) COF_TRY(file_write_text(arena->context, code_file, job->code));

    const double started = omp_get_wtime();
    int outcome = 0;
    const int error = run_logged(&job->command, folder, &outcome);
    if (error != 0)
        return COF_FAIL(arena->context,
                        "cannot run the C compiler '%s': %s; install gcc or clang, or set CC",
                        job->command.items[0], strerror(error));
    *job->seconds += omp_get_wtime() - started;
    if (outcome != 0 || access(output, R_OK) != 0) return compiler_failed(arena->context, job, log);
    return COF_OK;
}

static cof_status fetch(compilation *job, const char *output, const char **path)
{
    cof_arena *arena = job->command.arena;
    job->output = output;
    words_add_all(&job->command, WORDS("-o", output));
    COF_TRY(cof_arena_status(arena));
    word_list *recipe = &job->depends;
    words_add_all(recipe, configured_headers);
    add_program_identity(recipe, job->command.items[0]);
    words_add_all(recipe, WORDS(words_join(&job->command, " "), job->code));
    const char *text = words_join(recipe, "\n"), *folder = NULL;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cache_fetch(arena, text, compile, job, &folder));
    *path = cof_format(arena, "%s/%s", folder, output);
    return cof_arena_status(arena);
}

/* Adds to `link` an object that defines the model as cof_VARIANT_model. */
static cof_status add_object(compilation *link, const home *cofactor, generated_code code,
                             const char *variant, const char *const *tuning)
{
    cof_arena *arena = link->command.arena;
    compilation job = begin(arena, cofactor, tuning, link->seconds);
    job.code = cof_format(arena, "#define COF_NO_MAIN\n#define cof_model_%s cof_%s_model\n%s",
                          code.model_name, variant, code.text);
    words_add_all(&job.command, WORDS("-fPIC", "-c", "code.c"));
    if (tuning == configured_native_cflags) add_processor_identity(&job.depends);
    const char *object = NULL;
    COF_TRY(fetch(&job, "model.o", &object));
    words_add(&link->command, object);
    return COF_OK;
}

/* The lines of `main` that run a variant if the processor passes the test. */
static const char *choice_of(cof_arena *arena, const char *variant, const char *test)
{
    return cof_format(arena,
                      "    extern const cof_model cof_%s_model;\n"
                      "    if (%s) return TRAINER_MAIN(&cof_%s_model, argc, argv);",
                      variant, test, variant);
}

cof_status toolchain_build(cof_arena *arena, const home *cofactor, generated_code code,
                           product kind, const char **path, double *seconds)
{
    *seconds = 0;
    if (kind != MODEL_MODULE && !cofactor->library)
        return COF_FAIL(arena->context,
                        "the Cofactor that pip installs cannot build standalone trainers; install "
                        "it from source, with configure and make");
    if (kind == MPI_TRAINER && !configured_mpi_libs[0])
        return COF_FAIL(arena->context,
                        "this Cofactor was built without MPI; install Open MPI "
                        "(Debian: libopenmpi-dev), then configure and build it again");
    if (kind == STATIC_TRAINER && !configured_static_libs[0])
        return COF_FAIL(arena->context,
                        "configure found no way to link statically; use --portable, or install "
                        "the static libraries (Debian: gfortran libaec-dev), name any others in "
                        "STATIC_LIBS, then configure and build Cofactor again");
    compilation link = begin(arena, cofactor, configured_ldflags, seconds);
    word_list entry = {.arena = arena};
    words_add(&entry, kind == MPI_TRAINER ? "#define TRAINER_MAIN cof_mpi_trainer_main"
                                          : "#define TRAINER_MAIN cof_trainer_main");
    words_add(&entry, "#include \"runtime/trainer/trainer.h\"\n"
                      "#define HAS(feature) __builtin_cpu_supports(#feature)\n"
                      "COF_PREPARE_PROCESS;\n"
                      "int main(int argc, char **argv)\n{");
    const bool portable = kind != NATIVE_TRAINER && kind != MODEL_MODULE;
    for (long i = 0; portable && i < COF_COUNT(instruction_sets); i++) {
        const char *name = instruction_sets[i].name;
        COF_TRY(add_object(&link, cofactor, code, name, WORDS(instruction_sets[i].flag)));
        words_add(&entry, choice_of(arena, name, instruction_sets[i].test));
    }
    if (!portable) {
        COF_TRY(add_object(&link, cofactor, code, "native", configured_native_cflags));
        words_add(&entry, choice_of(arena, "native", "1"));
    }
    if (kind == MODEL_MODULE) {
        words_add_all(&link.command, WORDS("-shared", "-lm"));
        return fetch(&link, "model.so", path);
    }
    words_add(&entry, "}\n");
    link.code = words_join(&entry, "\n");
    add_file_identity(&link.depends, cofactor->library);
    words_add(&link.command, "code.c");
    if (kind == MPI_TRAINER) {
        const int stem = (int)(strlen(cofactor->library) - strlen(".a"));
        const char *library = cof_format(arena, "%.*s_mpi.a", stem, cofactor->library);
        add_file_identity(&link.depends, library);
        words_add(&link.command, library);
        words_add_all(&link.command, configured_mpi_libs);
    }
    words_add(&link.command, cofactor->library);
    words_add_all(&link.command, kind == STATIC_TRAINER ? configured_static_libs : configured_libs);
    return fetch(&link, "trainer", path);
}

cof_status toolchain_load(cof_context *context, const char *module, const struct cof_model **model)
{
    void *loaded = dlopen(module, RTLD_NOW);
    *model = loaded ? dlsym(loaded, MODULE_SYMBOL) : NULL;
    return *model ? COF_OK : COF_FAIL(context, "cannot load the compiled model: %s", dlerror());
}

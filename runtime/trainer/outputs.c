#include "runtime/trainer/outputs.h"

#include "runtime/data/bind.h"
#include "runtime/io/output.h"
#include "runtime/io/store/store.h"
#include "runtime/model/fit.h"
#include "runtime/trainer/mark.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct file {
    struct file *next;
    const char *path;
    const char *kind; /* of an output */
    bool is_folder;
} file;

typedef struct {
    cof_guard base;
    cof_arena *arena;
    bool force, resume;
    file *inputs, *outputs, *written;
} guard;

static cof_status add_file(cof_arena *arena, file **list, file item)
{
    file *added = COF_NEW(arena, file, 1);
    item.path = cof_format(arena, "%s", item.path);
    COF_TRY(cof_arena_status(arena));
    item.next = *list;
    *added = item;
    *list = added;
    return COF_OK;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

static bool is_listed(const file *list, const char *path)
{
    while (list && !is_same_file(list->path, path)) list = list->next;
    return list != NULL;
}

/* Also for files that do not exist yet. */
static bool is_same_place(const char *path, const char *other)
{
    char one[PATH_MAX], two[PATH_MAX];
    snprintf(one, sizeof one, "%.*s.", (int)(basename(path) - path), path);
    snprintf(two, sizeof two, "%.*s.", (int)(basename(other) - other), other);
    return is_same_file(path, other) ||
           (strcmp(basename(path), basename(other)) == 0 && is_same_file(one, two));
}

/* A stream, a device or an empty file has nothing to lose. */
static bool has_content(const char *path)
{
    struct stat about;
    return !cof_is_standard_output(path) && stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
           about.st_size > 0;
}

static cof_status check(const guard *self, const char *path, const char *kind)
{
    cof_context *context = self->arena->context;
    if (!has_content(path)) return COF_OK;
    if (is_listed(self->inputs, path))
        return COF_FAIL_USAGE(context,
                              "%s is also an input, and would be lost; write somewhere else", path);
    if (self->force) return COF_OK;
    const cof_mark mark = cof_mark_read(path, kind);
    if (mark == COF_MARK_SAME) return COF_OK;
    if (strcmp(kind, "fit") == 0 && (mark == COF_MARK_NONE || self->resume)) {
        COF_SCRATCH(scratch, context);
        const char *source = NULL; /* a fit says what it is, even in a copy */
        const cof_status status = cof_store_read_source(&scratch, path, &source);
        if (status == COF_OK || self->resume) return status;
    }
    static const char *const reasons[] = {[COF_MARK_NONE] = "is not known as an output of Cofactor",
                                          [COF_MARK_BROKEN] =
                                              "has been edited or renamed since Cofactor wrote it",
                                          [COF_MARK_OTHER] = "holds another kind of output"};
    return COF_FAIL_USAGE(context,
                          "%s %s, and would be lost; write somewhere else, or add --force to "
                          "replace it",
                          path, reasons[mark]);
}

/* NULL for a file that no option names, such as one in the cache. */
static const char *kind_of(const guard *self, const char *path)
{
    for (const file *output = self->outputs; output; output = output->next) {
        const size_t length = strlen(output->path);
        if (strncmp(path, output->path, length) == 0 &&
            path[length] == (output->is_folder ? '/' : '\0'))
            return output->kind;
    }
    return NULL;
}

static cof_status permit(cof_guard *base, const char *path)
{
    guard *self = (guard *)base;
    const char *kind = kind_of(self, path);
    if (!kind || is_listed(self->written, path)) return COF_OK;
    return check(self, path, kind);
}

static cof_status record(cof_guard *base, const char *path)
{
    guard *self = (guard *)base;
    const char *kind = kind_of(self, path);
    if (!kind) return COF_OK;
    cof_mark_write(path, kind);
    if (is_listed(self->written, path)) return COF_OK;
    return add_file(self->arena, &self->written, (file){.path = path});
}

/* A word that names no file is left for its reader to refuse. Of a folder of new rows, only the
 * tables that `model` names are read, so a result may be kept beside them. */
static cof_status add_inputs(guard *self, const char *word, const cof_model *model)
{
    cof_context silent = {0};
    COF_SCRATCH(scratch, &silent);
    cof_sources sources;
    if (cof_sources_resolve(&scratch, 1, &word, NULL, &sources) != COF_OK) return COF_OK;
    for (const cof_source *source = sources.of; source < sources.of + sources.count; source++) {
        if (source->from_folder && model && cof_slot_named(model, source->name) == COF_NONE)
            continue;
        const char *path = strcmp(source->path, "-") == 0 ? "/dev/stdin" : source->path;
        COF_TRY(add_file(self->arena, &self->inputs, (file){.path = path}));
    }
    return COF_OK;
}

static cof_status check_table(const guard *self, const file *folder, const char *within,
                              const char *name)
{
    const char *path = cof_format(self->arena, "%s/%s%s.csv", folder->path, within, name);
    COF_TRY(cof_arena_status(self->arena));
    return check(self, path, folder->kind);
}

static cof_status check_folder(const guard *self, const file *folder, const cof_model *model)
{
    const bool samples = strcmp(folder->kind, "sample") == 0,
               imputes = strcmp(folder->kind, "impute") == 0;
    for (const cof_slot *slot = model->slots; slot < model->slots + model->slot_count; slot++) {
        if (slot->is_input) continue;
        if (samples || imputes) COF_TRY(check_table(self, folder, "", slot->name));
        if (imputes) COF_TRY(check_table(self, folder, "sd/", slot->name));
    }
    return samples ? check_table(self, folder, "", "latent") : COF_OK;
}

static cof_status check_extension(cof_context *context, const file *output)
{
    static const char *const kinds[] = {[COF_OUTPUT_TABLE] = "table",
                                        [COF_OUTPUT_CSV] = "comparison",
                                        [COF_OUTPUT_FIT] = "fit",
                                        [COF_OUTPUT_PAGE] = "report"};
    if (output->is_folder) return cof_check_extension(context, output->path, COF_OUTPUT_FOLDER);
    for (cof_output_kind kind = 0; kind < COF_OUTPUT_FOLDER; kind++)
        if (strcmp(output->kind, kinds[kind]) == 0)
            return cof_check_extension(context, output->path, kind);
    return COF_OK;
}

static cof_status add_output(guard *self, const cof_option *option, const char *path,
                             const cof_model *model)
{
    for (const file *other = self->outputs; other; other = other->next)
        if (strcmp(path, "/dev/null") != 0 && is_same_place(path, other->path))
            return COF_FAIL_USAGE(self->arena->context, "--%s needs a file of its own",
                                  option->name);
    const file output = {
        .path = path, .kind = option->writes, .is_folder = option->kind == COF_VALUE_FOLDER};
    if (!is_listed(self->inputs, path)) COF_TRY(check_extension(self->arena->context, &output));
    COF_TRY(add_file(self->arena, &self->outputs, output));
    if (!output.is_folder) return check(self, path, output.kind);
    return model ? check_folder(self, &output, model) : COF_OK;
}

cof_status cof_outputs_guard(cof_arena *arena, const cof_arguments *arguments,
                             const cof_model *model)
{
    guard *self = COF_NEW(arena, guard, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (guard){.base = {.permit = permit, .record = record},
                    .arena = arena,
                    .force = cof_argument(arguments, "force") != NULL,
                    .resume = cof_argument(arguments, "resume") != NULL};
    for (long i = 0; i < arguments->operand_count; i++)
        COF_TRY(
            add_inputs(self, arguments->operands[i], arguments->verb->takes_fit ? model : NULL));
    for (long i = 0; i < arguments->given_count; i++) {
        const cof_given *given = &arguments->given[i];
        const bool names_file =
            given->option->kind == COF_VALUE_FILE || strstr(given->option->value ?: "", "|FILE");
        if (names_file && !given->option->writes) COF_TRY(add_inputs(self, given->text, NULL));
    }
    const cof_option *option = NULL;
    for (long i = 0; (option = cof_verb_option(arguments->verb, i)); i++) {
        const char *path = option->writes ? cof_argument(arguments, option->name) : NULL;
        if (path) COF_TRY(add_output(self, option, path, model));
    }
    arena->context->guard = &self->base;
    return COF_OK;
}

cof_status cof_outputs_add(cof_context *context, const char *path, const char *kind)
{
    guard *self = (guard *)context->guard;
    COF_TRY(add_file(self->arena, &self->outputs, (file){.path = path, .kind = kind}));
    return check(self, path, kind);
}

static cof_status remove_if_stale(const guard *self, const char *folder, const char *name)
{
    cof_context *context = self->arena->context;
    COF_SCRATCH(scratch, context);
    const char *path = cof_format(&scratch, "%s/%s", folder, name);
    COF_TRY(cof_arena_status(&scratch));
    struct stat about;
    if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode) || is_listed(self->written, path))
        return COF_OK;
    const char *kind = kind_of(self, path);
    const cof_mark mark = cof_mark_read(path, kind);
    if (mark == COF_MARK_BROKEN)
        cof_warn(context, "%s is of an earlier %s; it has been edited or renamed, so it is kept",
                 path, kind);
    if (mark != COF_MARK_SAME || cof_unlink_marked(path) == 0) return COF_OK;
    return COF_FAIL(context, "cannot remove %s, of an earlier %s: %s", path, kind, strerror(errno));
}

cof_status cof_outputs_renew(cof_context *context, const char *folder,
                             cof_status (*write)(const void *closure), const void *closure)
{
    guard *self = (guard *)context->guard;
    self->base.rehearsing = true;
    cof_status status = write(closure);
    self->base.rehearsing = false;
    COF_TRY(status);
    COF_TRY(write(closure));
    DIR *files = opendir(folder);
    if (!files) return COF_OK;
    for (const struct dirent *entry = NULL; status == COF_OK && (entry = readdir(files));)
        status = remove_if_stale(self, folder, entry->d_name);
    closedir(files);
    return status;
}

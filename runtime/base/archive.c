#include "runtime/base/archive.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

long cof_shape_count(cof_shape shape)
{
    long count = 1;
    for (int i = 0; i < shape.rank; i++) count *= shape.size[i];
    return count;
}

cof_folder cof_root(cof_archive *archive) { return (cof_folder){.archive = archive}; }

static void join(const cof_folder *folder, const char *name, const char *end,
                 char path[COF_PATH_SIZE])
{
    if (snprintf(path, COF_PATH_SIZE, "%s%s%s", folder->path, name, end) < COF_PATH_SIZE) return;
    folder->archive->failed = true;
    cof_set_error(folder->archive->context, "the name '%s' is too long for a fit file", name);
}

cof_folder cof_subfolder(const cof_folder *parent, const char *format, ...)
{
    COF_FORMATTED(name);
    cof_folder folder = *parent;
    join(parent, name, "/", folder.path);
    return folder;
}

cof_folder cof_top_folder(cof_archive *archive, const char *name)
{
    return cof_subfolder(&(cof_folder){.archive = archive}, "%s", name);
}

/* The link that points to the entry at `path`, or the list's last link. */
static cof_entry **link_to(cof_archive *archive, const char *path)
{
    cof_entry **link = &archive->entries;
    while (*link && strcmp((*link)->path, path) != 0) link = &(*link)->next;
    return link;
}

const cof_entry *cof_find(const cof_folder *folder, const char *name)
{
    char path[COF_PATH_SIZE];
    join(folder, name, "", path);
    return *link_to(folder->archive, path);
}

/* Takes over `content`. The old content is freed last, as the new may have been copied from it. */
static bool install(const cof_folder *folder, const char *name, cof_entry *content)
{
    cof_archive *archive = folder->archive;
    join(folder, name, "", content->path);
    cof_entry **link = link_to(archive, content->path);
    if (!*link && !content->arena.failed) *link = calloc(1, sizeof **link);
    if (!*link || content->arena.failed) {
        cof_arena_free(&content->arena);
        cof_set_error(archive->context, "out of memory for /%s", content->path);
        archive->failed = true;
        return false;
    }
    content->next = (*link)->next;
    cof_arena_free(&(*link)->arena);
    **link = *content;
    return true;
}

void cof_lend(const cof_folder *folder, const char *name, cof_shape shape, double *values)
{
    cof_entry content = {.shape = shape, .arena.context = folder->archive->context};
    content.numbers = values;
    install(folder, name, &content);
}

double *cof_put_zeros(const cof_folder *folder, const char *name, cof_shape shape)
{
    cof_entry content = {.shape = shape, .arena.context = folder->archive->context};
    content.numbers = cof_doubles(&content.arena, cof_shape_count(shape));
    return install(folder, name, &content) ? content.numbers : NULL;
}

static cof_status gather_entry(cof_context *context, cof_entry *entry)
{
    const long total = context->ranks->total_rows;
    const long width = cof_shape_count(entry->shape) / entry->shape.size[0];
    entry->per_row = false;
    if (!cof_is_first_rank(context)) return cof_gather_rows(context, width, entry->numbers, NULL);
    const double *rows = entry->numbers;
    cof_arena of_rows = entry->arena;
    entry->arena = (cof_arena){.context = context};
    entry->numbers = cof_doubles(&entry->arena, total * width);
    entry->shape.size[0] = entry->numbers ? total : 0;
    const cof_status status =
        entry->numbers ? cof_gather_rows(context, width, rows, entry->numbers) : COF_FAULT;
    cof_arena_free(&of_rows);
    return status;
}

cof_status cof_archive_gather(cof_archive *archive)
{
    for (cof_entry *entry = archive->entries; archive->context->ranks && entry; entry = entry->next)
        if (entry->per_row) COF_TRY(gather_entry(archive->context, entry));
    return COF_OK;
}

void cof_put(const cof_folder *folder, const char *name, cof_shape shape, const double *values)
{
    cof_entry content = {.shape = shape, .arena.context = folder->archive->context};
    content.numbers = cof_copy_doubles(&content.arena, values, cof_shape_count(shape));
    install(folder, name, &content);
}

void cof_put_texts(const cof_folder *folder, const char *name, cof_shape shape,
                   const char *const *texts)
{
    cof_entry content = {.shape = shape, .arena.context = folder->archive->context};
    const long count = cof_shape_count(shape);
    content.texts = COF_NEW(&content.arena, const char *, count);
    for (long i = 0; i < count && !content.arena.failed; i++)
        content.texts[i] = cof_copy_text(&content.arena, texts[i], strlen(texts[i]));
    install(folder, name, &content);
}

void cof_append_text(const cof_folder *folder, const char *name, const char *format, ...)
{
    COF_FORMATTED(line);

    const cof_entry *old = cof_find(folder, name);
    const long count = old && old->texts ? cof_shape_count(old->shape) : 0;
    COF_SCRATCH(scratch, folder->archive->context);
    const char **lines = COF_NEW(&scratch, const char *, count + 1);
    if (!lines) {
        folder->archive->failed = true;
        return;
    }
    for (long i = 0; i < count; i++) lines[i] = old->texts[i];
    lines[count] = line;
    cof_put_texts(folder, name, COF_VECTOR(count + 1), lines);
}

cof_status cof_damaged(const cof_folder *folder, const char *name, const char *fault)
{
    return COF_FAIL(folder->archive->context, "the fit is damaged: /%s%s %s; fit the model again",
                    folder->path, name, fault);
}

static cof_status find_checked(const cof_folder *folder, const char *name, cof_shape shape,
                               bool is_text, const cof_entry **found)
{
    *found = cof_find(folder, name);
    if (!*found) return cof_damaged(folder, name, "is missing");
    if (((*found)->texts != NULL) != is_text)
        return cof_damaged(folder, name, "has the wrong type");
    bool matches = (*found)->shape.rank == shape.rank;
    for (int i = 0; i < shape.rank; i++) matches &= (*found)->shape.size[i] == shape.size[i];
    return matches ? COF_OK : cof_damaged(folder, name, "has the wrong shape");
}

cof_status cof_get(const cof_folder *folder, const char *name, cof_shape shape,
                   const double **values)
{
    const cof_entry *entry = NULL;
    COF_TRY(find_checked(folder, name, shape, false, &entry));
    *values = entry->numbers;
    return COF_OK;
}

cof_status cof_get_texts(const cof_folder *folder, const char *name, cof_shape shape,
                         const char *const **texts)
{
    const cof_entry *entry = NULL;
    COF_TRY(find_checked(folder, name, shape, true, &entry));
    *texts = entry->texts;
    return COF_OK;
}

bool cof_folder_holds(const cof_folder *folder, const cof_entry *entry)
{
    return strncmp(entry->path, folder->path, strlen(folder->path)) == 0;
}

void cof_copy_folder(const cof_folder *from, const cof_folder *to)
{
    for (const cof_entry *entry = from->archive->entries; entry; entry = entry->next) {
        if (!cof_folder_holds(from, entry)) continue;
        const char *name = entry->path + strlen(from->path);
        if (entry->texts)
            cof_put_texts(to, name, entry->shape, entry->texts);
        else
            cof_put(to, name, entry->shape, entry->numbers);
    }
}

void cof_remove_folder(const cof_folder *folder)
{
    cof_entry **link = &folder->archive->entries;
    while (*link) {
        cof_entry *entry = *link;
        if (!cof_folder_holds(folder, entry)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        cof_arena_free(&entry->arena);
        free(entry);
    }
}

void cof_archive_free(cof_archive *archive)
{
    const cof_folder root = cof_root(archive);
    cof_remove_folder(&root);
    archive->failed = false;
}

/* From the words of a command line to sources. */
#include "runtime/base/vector.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_SOURCES = 1000 };

static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

static bool exists(const char *path)
{
    struct stat facts;
    return strcmp(path, "-") == 0 || stat(path, &facts) == 0;
}

static bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* The length of a file's name without its extension and any .gz after it. */
static size_t stem_length(const char *file)
{
    size_t length = strlen(file);
    if (length > 3 && strcasecmp(file + length - 3, ".gz") == 0) length -= 3;
    const char *dot = memrchr(file, '.', length);
    return dot && dot > file ? (size_t)(dot - file) : length;
}

/* The last part of a path, without its extension, as an identifier. NULL if memory runs out. */
static const char *name_of(cof_arena *arena, const char *path)
{
    if (strcmp(path, "-") == 0) return "stdin";
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const size_t length = stem_length(file);
    char *name = COF_NEW(arena, char, (long)length + 2), *to = name;
    if (!name) return NULL;
    if (length == 0 || (*file >= '0' && *file <= '9')) *to++ = '_';
    for (size_t i = 0; i < length; i++)
        if ((file[i] & 0xc0) != 0x80) /* one underscore for all the bytes of a character */
            *to++ = (char)(strchr(name_characters, file[i]) ? file[i] : '_');
    return name;
}

/* FILE, FILE:PICKS, FILE:/DATASET or FILE:/DATASET:PICKS. A file's own name may hold colons. */
static cof_status split_path(cof_arena *arena, const char *text, cof_source *source)
{
    char *path = cof_format(arena, "%s", text);
    COF_TRY(cof_arena_status(arena));
    while (!exists(path)) {
        const int cause = errno;
        char *colon = strrchr(path, ':');
        if (!colon) return COF_FAIL(arena->context, "cannot read %s: %s", path, strerror(cause));
        *colon = '\0';
    }
    const char *rest = text + strlen(path);
    const char *matrix = is_folder(path) ? cof_market_in_folder(arena, path) : NULL;
    source->path = matrix ? matrix : path;
    source->label = text;
    if (*rest && rest[1] == '/') {
        const size_t length = strcspn(rest + 1, ":");
        source->dataset = cof_copy_text(arena, rest + 1, length);
        rest += 1 + length;
    }
    if (*rest && rest[1]) source->picks = rest + 1;
    return cof_arena_status(arena);
}

/* Leaves the name NULL unless the word gives one. */
static cof_status parse_word(cof_arena *arena, const char *word, cof_source *source)
{
    *source = (cof_source){0};
    const size_t length = strcspn(word, "=/:");
    if (word[length] != '=' || exists(word)) return split_path(arena, word, source);
    if (length == 0 || strspn(word, name_characters) < length || (*word >= '0' && *word <= '9'))
        return COF_FAIL_USAGE(arena->context,
                              "in '%s', the name before '=' must be letters, digits and '_', "
                              "and not start with a digit",
                              word);
    if (!word[length + 1]) return COF_FAIL_USAGE(arena->context, "'%s' names no file", word);
    source->name = cof_copy_text(arena, word, length);
    return split_path(arena, word + length + 1, source);
}

const cof_source *cof_sources_find(const cof_sources *sources, const char *name)
{
    for (long i = 0; i < sources->count; i++)
        if (strcmp(sources->of[i].name, name) == 0) return &sources->of[i];
    return NULL;
}

static cof_status add_source(cof_context *context, cof_sources *sources, const cof_source *source)
{
    cof_source *other = (cof_source *)cof_sources_find(sources, source->name);
    if (other && other->from_folder == source->from_folder)
        return COF_FAIL(context, "%s and %s would both be called '%s'; name them, as in NAME=FILE",
                        other->label, source->label, source->name);
    if (other && other->from_folder) *other = *source;
    if (other) return COF_OK;
    if (sources->count == MOST_SOURCES)
        return COF_FAIL(context, "there are more tables than the limit of %d", MOST_SOURCES);
    sources->of[sources->count++] = *source;
    return COF_OK;
}

static int is_table_file(const struct dirent *entry)
{
    static const char *const extensions[] = {".csv", ".tsv", ".tab", ".txt", ".npy", ".h5ad"};
    const char *file = entry->d_name, *extension = file + stem_length(file);
    if (*file == '.' || strncasecmp(file, "readme.", 7) == 0 || strncasecmp(file, "licen", 5) == 0)
        return false;
    for (long i = 0; i < COF_COUNT(extensions); i++) {
        const size_t length = strlen(extensions[i]);
        if (strncasecmp(extension, extensions[i], length) == 0 &&
            (!extension[length] || extension[length] == '.'))
            return true;
    }
    return false;
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static cof_status add_folder_file(cof_arena *arena, const char *folder, const char *file,
                                  cof_sources *sources)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char *path = cof_format(arena, "%s%s%s", folder, slash, file);
    const cof_source source = {
        .name = name_of(arena, file), .path = path, .label = path, .from_folder = true};
    COF_TRY(cof_arena_status(arena));
    return is_folder(path) ? COF_OK : add_source(arena->context, sources, &source);
}

static cof_status add_folder(cof_arena *arena, const cof_source *word, cof_sources *sources)
{
    if (word->name || word->picks || word->dataset)
        return COF_FAIL_USAGE(arena->context,
                              "%s is a folder, so it takes no name and no columns; give those for "
                              "one of its files",
                              word->path);
    struct dirent **entries = NULL;
    const int count = scandir(word->path, &entries, is_table_file, by_bytes);
    if (count < 0)
        return COF_FAIL(arena->context, "cannot read %s: %s", word->path, strerror(errno));
    cof_status status = COF_OK;
    for (int i = 0; i < count; i++) {
        if (status == COF_OK)
            status = add_folder_file(arena, word->path, entries[i]->d_name, sources);
        free(entries[i]);
    }
    free(entries);
    if (count > 0) return status;
    return COF_FAIL(arena->context,
                    "the folder %s has no tables: files that end in .csv, .tsv, .tab, .txt, .npy "
                    "or .h5ad. Save a workbook's sheets as \"CSV UTF-8\"",
                    word->path);
}

/* An array of an HDF5 file is named by its own path, and AnnData's main matrix by what holds it. */
static const char *default_name(cof_arena *arena, const cof_source *source)
{
    const char *array = source->dataset ? name_of(arena, source->dataset) : NULL;
    if (!array || strcmp(array, "X") != 0) return array ? array : name_of(arena, source->path);
    const bool in_modality = strncmp(source->dataset, "/mod/", 5) == 0;
    const char *holder =
        in_modality ? cof_copy_text(arena, source->dataset + 5, strcspn(source->dataset + 5, "/"))
                    : source->path;
    return holder ? name_of(arena, holder) : NULL;
}

/* A file of modalities is like a folder of tables. */
static cof_status add_file(cof_arena *arena, cof_source source, cof_sources *sources)
{
    cof_levels modalities = {0};
    if (!source.name && !source.dataset && !source.picks)
        COF_TRY(cof_list_modalities(arena, source.path, &modalities));
    for (long i = 0; i < modalities.count; i++) {
        source.dataset = cof_format(arena, "/mod/%s", modalities.names[i]);
        source.label = cof_format(arena, "%s:/mod/%s", source.path, modalities.names[i]);
        source.name = name_of(arena, modalities.names[i]);
        source.from_folder = true;
        COF_TRY(cof_arena_status(arena));
        COF_TRY(add_source(arena->context, sources, &source));
    }
    if (modalities.count > 0) return COF_OK;
    if (!source.name) source.name = default_name(arena, &source);
    COF_TRY(cof_arena_status(arena));
    return add_source(arena->context, sources, &source);
}

/* A sole table may take the name of a sole view. */
static cof_status find_named(cof_arena *arena, const char *option, const char *name,
                             const cof_sources *sources, cof_source **source)
{
    *source = sources->count == 1 ? sources->of : (cof_source *)cof_sources_find(sources, name);
    if (*source) return COF_OK;
    return COF_FAIL_USAGE(arena->context, "--%s %s: no table has that name; %s", option, name,
                          cof_sources_list(arena, sources));
}

typedef enum { TRANSPOSE, AS_IS, MISSING, ENCODING, SKIP, HEADER, SETTING_COUNT } setting;

static const char *const setting_names[] = {"transpose", "as-is", "missing",
                                            "encoding",  "skip",  "header"};

static cof_status set(cof_arena *arena, setting which, const char *value, cof_source *source)
{
    double lines = 0;
    switch (which) {
    case TRANSPOSE: source->transposed = true; break;
    case AS_IS: source->as_is = true; break;
    case ENCODING: source->encoding = value; break;
    case MISSING:
        source->missing =
            source->missing ? cof_format(arena, "%s,%s", source->missing, value) : value;
        break;
    case SKIP:
        if (!cof_parse_number(value, &lines) || lines < 0 || lines > COF_MAX_ROWS ||
            lines != floor(lines))
            return COF_FAIL_USAGE(arena->context, "--skip takes a number of lines, not '%s'",
                                  value);
        source->skip = (long)lines;
        break;
    default:
        if (strcmp(value, "yes") != 0 && strcmp(value, "no") != 0)
            return COF_FAIL_USAGE(arena->context, "--header takes yes or no, not '%s'", value);
        source->header = *value == 'y' ? COF_HEADER_YES : COF_HEADER_NO;
    }
    return cof_arena_status(arena);
}

/* Items for all tables come first, so that those for one override them. */
static cof_status apply_list(cof_arena *arena, setting which, const char *list, bool with_named,
                             cof_sources *sources)
{
    cof_names items;
    COF_TRY(cof_split_list(arena, list, &items));
    for (long i = 0; which >= MISSING && i < items.count; i++)
        for (long s = 0; !strchr(items.names[i], '=') && s < sources->count; s++)
            COF_TRY(set(arena, which, items.names[i], &sources->of[s]));
    for (long i = 0; with_named && i < items.count; i++) {
        const char *item = items.names[i], *equals = strchrnul(item, '=');
        if (which >= MISSING && !*equals) continue;
        const char *name = cof_copy_text(arena, item, (size_t)(equals - item));
        cof_source *source = NULL;
        COF_TRY(cof_arena_status(arena));
        COF_TRY(find_named(arena, setting_names[which], name, sources, &source));
        COF_TRY(set(arena, which, equals + (*equals != '\0'), source));
    }
    return COF_OK;
}

static cof_status apply_options(cof_arena *arena, const cof_read_options *options, bool with_named,
                                cof_sources *sources)
{
    if (!options) return COF_OK;
    const char *const lists[SETTING_COUNT] = {options->transpose, options->as_is, options->missing,
                                              options->encoding,  options->skip,  options->header};
    for (long s = 0; s < sources->count; s++) sources->of[s].id = options->id;
    for (setting which = 0; which < SETTING_COUNT; which++)
        if (lists[which]) COF_TRY(apply_list(arena, which, lists[which], with_named, sources));
    return COF_OK;
}

const char *cof_sources_list(cof_arena *arena, const cof_sources *sources)
{
    const char **names = sources->of ? COF_NEW(arena, const char *, sources->count) : NULL;
    const char *list = NULL;
    for (long i = 0; names && i < sources->count; i++) names[i] = sources->of[i].name;
    if (names && sources->count > 0)
        list = cof_format(arena, "the tables are %s", cof_list_names(arena, sources->count, names));
    return list ? list : "there are no tables";
}

cof_status cof_sources_resolve(cof_arena *arena, long word_count, const char *const *words,
                               const cof_read_options *options, cof_sources *sources)
{
    *sources = (cof_sources){0, COF_NEW(arena, cof_source, MOST_SOURCES)};
    COF_TRY(cof_arena_status(arena));
    long from_standard_input = 0;
    for (long i = 0; i < word_count; i++) {
        cof_source source;
        COF_TRY(parse_word(arena, words[i], &source));
        from_standard_input += strcmp(source.path, "-") == 0;
        COF_TRY(is_folder(source.path) ? add_folder(arena, &source, sources)
                                       : add_file(arena, source, sources));
    }
    if (from_standard_input > 1)
        return COF_FAIL_USAGE(arena->context, "only one table can come from standard input");
    return apply_options(arena, options, true, sources);
}

cof_status cof_table_read_word(cof_arena *arena, const char *word, const cof_read_options *options,
                               cof_table *table)
{
    cof_source source;
    COF_TRY(parse_word(arena, word, &source));
    if (!source.name) source.name = default_name(arena, &source);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(apply_options(arena, options, false, &(cof_sources){1, &source}));
    return cof_table_read(arena, &source, table);
}

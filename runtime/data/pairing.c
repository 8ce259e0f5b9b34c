/* Slips between tables: rows that a join would pair wrongly, or not at all. */
#include "runtime/base/vector.h"
#include "runtime/data/screen.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* An id without its case, punctuation and padding, the .0 of a float, or the X that R puts before a
 * digit. Numbers stay apart: 1-11 is not 11-1. */
static const char *plain_spelling(cof_arena *arena, const char *id)
{
    size_t length = strlen(id);
    if (length > 2 && strcmp(id + length - 2, ".0") == 0) length -= 2;
    char *plain = COF_NEW(arena, char, 2 * (long)length + 1), *to = plain;
    for (size_t i = *id == 'X' && is_digit(id[1]); plain && i < length; i++) {
        if (is_digit(id[i]) && (i == 0 || !is_digit(id[i - 1]))) {
            *to++ = '#';
            while (id[i] == '0' && is_digit(id[i + 1])) i++;
        }
        const char lower = (char)(id[i] | 0x20);
        if (is_digit(id[i]) || (id[i] & 0x80))
            *to++ = id[i];
        else if (lower >= 'a' && lower <= 'z')
            *to++ = lower;
    }
    return plain;
}

/* How one list of texts meets another. */
typedef struct {
    long shared;
    bool aligned;         /* they are the same, in the same order */
    cof_levels strays[2]; /* of each, those that the other lacks */
    const char *spelt[2]; /* two strays that differ only in spelling, or NULL */
} meeting;

static cof_status meet(cof_arena *arena, cof_levels one, cof_levels other, meeting *met)
{
    const cof_levels lists[2] = {one, other};
    *met = (meeting){.shared = one.count, .aligned = one.count == other.count};
    for (long n = 0; met->aligned && n < one.count; n++)
        met->aligned = strcmp(one.names[n], other.names[n]) == 0;
    if (met->aligned) return COF_OK;
    for (int side = 0; side < 2; side++) {
        cof_index index = {.arena = arena};
        cof_levels *strays = &met->strays[side];
        strays->names = COF_NEW(arena, const char *, lists[side].count);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(cof_index_add_all(&index, lists[!side].count, lists[!side].names, NULL));
        for (long n = 0; n < lists[side].count; n++)
            if (cof_index_find(&index, lists[side].names[n]) < 0)
                strays->names[strays->count++] = lists[side].names[n];
    }
    met->shared -= met->strays[0].count;
    cof_index plain = {.arena = arena};
    const char **spelt = COF_NEW(arena, const char *, met->strays[0].count + 1);
    for (int side = 0; side < 2 && met->strays[1].count > 0; side++)
        for (long n = 0; n < met->strays[side].count && !met->spelt[0]; n++) {
            const char *id = met->strays[side].names[n], *text = plain_spelling(arena, id);
            COF_TRY(cof_arena_status(arena));
            const long at = side == 0 ? cof_index_add(&plain, text) : cof_index_find(&plain, text);
            if (at >= 0 && side == 0) spelt[at] = id;
            if (at >= 0 && side == 1) met->spelt[0] = spelt[at], met->spelt[1] = id;
        }
    return cof_arena_status(arena);
}

static cof_levels ids_of(const cof_table *table) { return (cof_levels){table->rows, table->ids}; }

/* 0 or 1 if the ids are an index that counts up from there, as pandas and R write one; else -1. */
static long counts_from(const cof_table *table)
{
    if (!table->ids || (table->origin.id_heading && !table->origin.indexed)) return -1;
    const long start = strcmp(table->ids[0], "0") != 0;
    for (long n = 0; n < table->rows; n++) {
        double value = 0;
        if (!cof_parse_number(table->ids[n], &value) || value != (double)(start + n)) return -1;
    }
    return start;
}

static bool lacks_true_ids(const cof_table *table)
{
    return !table->ids || table->origin.indexed || counts_from(table) >= 0;
}

/* A column that holds another table's ids, or the values of one of its keys, in another order. */
static cof_status refuse_unused_key(cof_arena *scratch, const cof_table *table,
                                    const cof_table *other)
{
    enum { FEWEST_SHARED = 5 }; /* fewer different numbers agree by chance */
    if (!lacks_true_ids(table)) return COF_OK;
    for (const cof_key *key = table->origin.keys;
         key && key < table->origin.keys + table->origin.key_count; key++)
        for (long k = other->ids && counts_from(other) < 0 ? -1 : 0; k < other->origin.key_count;
             k++) {
            const cof_key *its = k < 0 ? NULL : &other->origin.keys[k];
            meeting met;
            COF_TRY(meet(scratch, (cof_levels){table->rows, key->texts},
                         k < 0 ? ids_of(other) : (cof_levels){other->rows, its->texts}, &met));
            const bool named_alike = its && strcmp(key->name, its->name) == 0;
            if (met.aligned ||
                (met.shared < FEWEST_SHARED && !(named_alike && met.shared == table->rows)) ||
                2 * met.shared < cof_min(table->rows, other->rows) ||
                (its && !named_alike && 10 * met.shared < 9 * table->rows))
                continue;
            const char *names = its && !named_alike
                                    ? cof_format(scratch, "%s,%s", key->name, its->name)
                                    : key->name;
            COF_TRY(cof_arena_status(scratch));
            return COF_FAIL(
                scratch->context,
                "%s: column '%s' names the same rows as %s does, but in another order or "
                "number; add --id '%s' to join on it, or --as-is %s if it is data",
                table->source, key->name, other->source, names, table->name);
        }
    return COF_OK;
}

/* Row numbers say where a row stands, so they can be trusted only against the same numbers. */
static cof_status refuse_row_numbers(cof_context *context, const cof_table *table,
                                     const cof_table *other, const meeting *met)
{
    const long start = counts_from(table);
    if (start < 0 || met->aligned || met->shared == 0) return COF_OK;
    const bool other_counts = counts_from(other) >= 0;
    const bool has_strays = met->strays[0].count > 0 && met->strays[1].count > 0;
    if (!other_counts && !has_strays && (lacks_true_ids(other) || !table->origin.indexed))
        return COF_OK;
    return COF_FAIL(context,
                    "%s has only row numbers, %ld to %ld, which need not mean the rows that %s has "
                    "under those ids; give both tables ids, drop the numbers with FILE:-id to join "
                    "by position, or add --as-is %s if they are ids",
                    table->source, start, start + table->rows - 1, other->source, table->name);
}

/* A match is poor if each table has many rows that the other lacks, or one has mostly such rows. */
static void tell_of_strays(cof_arena *scratch, const cof_table *table, const cof_table *other,
                           const meeting *met)
{
    enum { EXAMPLES = 3 };
    const cof_table *const tables[2] = {table, other};
    const char *parts[2] = {"", ""};
    for (int side = 0; side < 2; side++) {
        const cof_levels strays = met->strays[side];
        if (strays.count > 0)
            parts[side] =
                cof_format(scratch, "; %ld %s only in %s, such as %s", strays.count,
                           strays.count == 1 ? "is" : "are", tables[side]->source,
                           cof_list_names(scratch, cof_min(strays.count, EXAMPLES), strays.names));
    }
    if (met->shared == 0 || !parts[0] || !parts[1] || (!*parts[0] && !*parts[1])) return;
    const bool poor = 10 * met->shared < 9 * cof_min(table->rows, other->rows) ||
                      2 * met->shared < cof_max(table->rows, other->rows);
    (poor ? cof_warn : cof_note)(scratch->context, "%s and %s share %ld id%s%s%s", table->source,
                                 other->source, met->shared, met->shared == 1 ? "" : "s", parts[0],
                                 parts[1]);
}

static cof_status screen_pair(cof_context *context, const cof_table *table, const cof_table *other,
                              bool tells)
{
    COF_SCRATCH(scratch, context);
    const bool screened = table->origin.screened && other->origin.screened;
    if (screened) COF_TRY(refuse_unused_key(&scratch, table, other));
    if (screened) COF_TRY(refuse_unused_key(&scratch, other, table));
    if (!table->ids || !other->ids) return COF_OK;
    meeting met;
    COF_TRY(meet(&scratch, ids_of(table), ids_of(other), &met));
    if (screened && met.spelt[0])
        return COF_FAIL(
            context,
            "%s has the id '%.60s' where %s has '%.60s'; ids must match exactly, so spell "
            "them alike, or add --as-is %s if they are different rows",
            table->source, met.spelt[0], other->source, met.spelt[1], table->name);
    if (screened) COF_TRY(refuse_row_numbers(context, table, other, &met));
    if (screened) COF_TRY(refuse_row_numbers(context, other, table, &met));
    if (tells) tell_of_strays(&scratch, table, other, &met);
    return cof_arena_status(&scratch);
}

/* Each table is held against the first that has ids; and against all, if they are few. */
cof_status cof_screen_join(cof_context *context, long count, const cof_table *each)
{
    enum { FEW_TABLES = 8 };
    const cof_table *const end = each + count, *first = each;
    while (first < end && !first->ids) first++;
    if (first == end) first = each;
    for (const cof_table *table = each; table < end; table++)
        for (const cof_table *other = table + 1; other < end; other++)
            if (count <= FEW_TABLES || table == first || other == first)
                COF_TRY(screen_pair(context, table, other, table == first));
    for (const cof_table *table = each; table < end; table++) {
        if (!table->origin.screened || table == first || table->rows != first->rows) continue;
        const cof_table *bare = !table->ids || counts_from(table) >= 0 ? table : first;
        const cof_table *named = bare == table ? first : table;
        if (!bare->ids && named->ids && counts_from(named) < 0)
            cof_warn(context,
                     "%s has no ids, so it is joined by position: its rows must be in the order of "
                     "%s, which starts with '%.60s'",
                     bare->source, named->source, named->ids[0]);
        else if (!bare->ids && !named->ids)
            cof_note(context, "%s and %s have no ids, and are joined by position", first->source,
                     table->source);
    }
    return COF_OK;
}

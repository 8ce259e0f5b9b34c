#include "runtime/io/text/ids.h"

#include "runtime/base/vector.h"
#include "runtime/io/dates.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A table with more keys than MOST_KEYS holds ranks or large counts. In fewer rows than
 * FEWEST_ROWS, measurements fall into the patterns of ids by chance. */
enum { MOST_KEYS = 3, FEWEST_ROWS = 10 };

static const char digits[] = "0123456789", marks[] = " _.-#";

static bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

static bool is_one_of(const char *text, size_t length, long count, const char *const *words)
{
    for (long i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0) return true;
    return false;
}

bool cof_names_ids(const char *name)
{
    static const char *const units[] = {
        "subject", "subj",       "sample",     "patient", "participant", "respondent", "resp",
        "person",  "individual", "case",       "record",  "specimen",    "donor",      "student",
        "user",    "animal",     "identifier", "barcode", "seqn",        "mrn",        "eid",
        "pid",     "sid",        "uid",        "iid",     "id"};
    static const char *const endings[] = {"", "id", "no", "nr", "num", "number", "code", "name"};
    const size_t length = strlen(name);
    for (size_t split = 2; split <= length && split < 12; split++) {
        const char *ending = name + split + strspn(name + split, marks);
        if (is_one_of(name, split, COF_COUNT(units), units) &&
            is_one_of(ending, strcspn(ending, "."), COF_COUNT(endings), endings) &&
            strlen(ending) <= strcspn(ending, ".") + 1)
            return true;
    }
    if (strcasecmp(name, "id_ref") == 0) return true;
    if (length < 3 || strcasecmp(name + length - 2, "id") != 0) return false;
    const char before = name[length - 3]; /* tells visit_id and VisitId from lipid and LIPID */
    return strchr(marks, before) || (is_upper(name[length - 2]) && !is_upper(before));
}

/* What pandas and R call an index that they have written and read again, and counters like it. */
static bool names_an_index(const char *name)
{
    static const char *const names[] = {"",    "index",    "level_0", "...1",   "row.names",
                                        "row", "rownames", "frame",   "frame#", "obs"};
    return is_one_of(name, strlen(name), COF_COUNT(names), names) ||
           strncmp(name, "Unnamed: 0", 10) == 0;
}

/* Digits, with the .0 that they gain in a column of floats. */
static bool is_whole(const char *text)
{
    const char *rest = text + strspn(text, digits);
    return rest > text && (!*rest || strcmp(rest, ".0") == 0);
}

typedef struct {
    long cells, wholes, texts, dates, padded, counting;
    bool one_length;
} census;

static census take_census(const cof_head *head, const cof_heading *heading, long column)
{
    census seen = {.one_length = true};
    size_t length = 0;
    for (long r = heading->first; r < head->count; r++) {
        const char *text = column < head->records[r].width ? head->records[r].fields[column] : "";
        double value = 0;
        if (cof_is_gap_text(text) || head->records[r].width < heading->width) continue;
        const bool whole = is_whole(text);
        seen.one_length &= seen.cells++ == 0 || strlen(text) == length;
        length = strlen(text);
        seen.wholes += whole;
        seen.padded += whole && *text == '0' && strspn(text, digits) > 1;
        seen.counting += whole && cof_parse_number(text, &value) && value == (double)seen.cells;
        if (whole || cof_number_spelling(text)) continue;
        seen.texts++;
        seen.dates += column == 0 && cof_parse_dates(1, &text, &value) != COF_NOT_DATES;
    }
    return seen;
}

static cof_claim claim_of(const cof_source *source, const cof_head *head,
                          const cof_heading *heading, long c)
{
    const char *name = heading->names ? heading->names[c] : NULL;
    if (name && strcasecmp(name, "id") == 0) return COF_CLAIM_ID;
    if (heading->width == 1) return COF_NO_CLAIM;
    const census seen = take_census(head, heading, c);
    if (c == 0 && 2 * seen.texts > seen.cells)
        return seen.dates == seen.texts ? COF_CLAIM_DATES : COF_CLAIM_TEXT;
    if (c == 0 && name && (!*name || strcmp(name, "Unnamed: 0") == 0)) return COF_CLAIM_INDEX;

    /* The user may have said that it is data: with --as-is, or by picking it alone or fitting it.
     */
    if (source->as_is || seen.cells == 0 || seen.wholes + seen.texts < seen.cells)
        return COF_NO_CLAIM;
    if (name && source->picks && strcmp(source->picks, name) == 0) return COF_NO_CLAIM;
    cof_claim claim = COF_NO_CLAIM;
    if (name && cof_names_ids(name))
        claim = COF_CLAIM_NAME;
    else if (seen.texts == 0 && seen.padded > 0 && seen.one_length)
        claim = COF_CLAIM_PADDED;
    else if (name && *name && c < 2 && seen.texts == 0 &&
             (names_an_index(name) ||
              (strcmp(name, "X") == 0 && seen.counting == seen.cells && seen.cells >= FEWEST_ROWS)))
        claim = COF_CLAIM_INDEX;
    const bool is_fitted = name && !source->transposed && cof_names_find(source->fitted, name) >= 0;
    return is_fitted ? COF_NO_CLAIM : claim;
}

/* The column that --id names, by its position if there is no header; or -1. */
static long named_column(const char *option, const cof_heading *heading)
{
    for (long c = 0; heading->names && c < heading->width; c++)
        if (cof_list_has(option, heading->names[c])) return c;
    double position = 0;
    return !heading->names && cof_parse_number(option, &position) && position >= 1 &&
                   position <= (double)heading->width
               ? (long)position - 1
               : -1;
}

void cof_find_claims(const cof_source *source, const cof_head *head, const cof_heading *heading,
                     cof_claim *claims)
{
    if (source->id && strcmp(source->id, "none") == 0) return;
    for (long c = 0; c < heading->width; c++) claims[c] = claim_of(source, head, heading, c);
    long named = source->id ? named_column(source->id, heading) : -1;
    if (named < 0 && source->fitted_id && heading->names)
        named = named_column(source->fitted_id, heading);
    if (named >= 0) claims[named] = COF_CLAIM_OPTION;
}

/* How well a claim holds: 2 if every row has its own text. Ids that are all but unique get 1, so
 * that the repeat is reported as one. */
static int firmness(const cof_table *table, const cof_claim *claims, long c, long rows)
{
    const long distinct = table->levels[c].count;
    const bool unnamed = table->column_names && !*table->column_names[c];
    if (claims[c] == COF_NO_CLAIM) return 0;
    if (distinct == rows || claims[c] == COF_CLAIM_OPTION) return 2;
    return 10 * distinct >= 9 * rows || claims[c] == COF_CLAIM_ID || unnamed;
}

/* An index gives way even to ids with a fault, since it would join the rows by position. */
static int strength(const cof_table *table, const cof_claim *claims, long c, long rows)
{
    const int firm = firmness(table, claims, c, rows);
    if (firm == 0 || claims[c] == COF_CLAIM_INDEX) return firm;
    return firm * (COF_CLAIM_OPTION + 1) + (int)claims[c];
}

cof_status cof_choose_ids(cof_arena *arena, const cof_source *source, const cof_claim *claims,
                          const cof_table *table, long *id_column)
{
    long rows = 0, best = -1, rival = -1;
    for (long n = 0; n < table->rows; n++) rows += table->lines[n] > 0;
    for (long c = 0, most = 0; c < table->columns; c++) {
        const int own = strength(table, claims, c, rows);
        if (own == most && best >= 0) rival = c;
        if (own <= most) continue;
        most = own;
        best = c;
        rival = -1;
    }
    *id_column = best;
    if (best < 0 || (claims[best] != COF_CLAIM_NAME && claims[best] != COF_CLAIM_PADDED &&
                     (claims[best] != COF_CLAIM_INDEX || !*table->column_names[best])))
        return COF_OK;
    if (!table->column_names) return COF_OK;
    const char *name = table->column_names[best];
    if (rival >= 0 && claims[best] != COF_CLAIM_INDEX)
        return COF_FAIL(arena->context,
                        "%s: both '%s' and '%s' could be the ids of the rows; choose, as with --id "
                        "'%s', or add --as-is %s if they are data",
                        table->source, name, table->column_names[rival], name, source->name);
    cof_note(arena->context, "%s: the ids are column '%s'", table->source, name);
    return COF_OK;
}

/* Whether whole numbers, all different, look given out and not measured: they run in order, or fill
 * half of their range, or stand first and have one length of at least four digits. */
static bool has_id_pattern(const cof_table *table, long column, const char **texts)
{
    double least = INFINITY, most = 0, value = 0, before = -1;
    bool rises = true, one_length = strlen(texts[0]) >= 4;
    for (long n = 0; n < table->rows; n++, before = value) {
        if (!is_whole(texts[n]) || !cof_parse_number(texts[n], &value)) return false;
        least = fmin(least, value);
        most = fmax(most, value);
        rises &= value > before;
        one_length &= strlen(texts[n]) == strlen(texts[0]);
    }
    return table->rows >= FEWEST_ROWS &&
           (rises || most - least < 2 * (double)table->rows || (column == 0 && one_length));
}

/* Whether every row has a text, or a whole number, of its own. */
static cof_status is_key(cof_context *context, const cof_table *table, long c, bool *key)
{
    enum { FIRST_ROWS = 64 }; /* among which most columns of counts have a repeat */
    const long N = table->rows, D = table->columns;
    const double *cells = table->values + c;
    *key = false;
    for (long n = 0; n < N; n++) {
        if (!(cells[n * D] >= 0) || cells[n * D] != floor(cells[n * D])) return COF_OK;
        for (long m = 0; n < FIRST_ROWS && m < n; m++)
            if (cells[m * D] == cells[n * D]) return COF_OK;
    }
    COF_SCRATCH(scratch, context);
    cof_levels levels;
    long *group = NULL;
    COF_TRY(cof_table_groups(&scratch, table, c, &levels, &group));
    double value = 0;
    *key = levels.count == N &&
           (is_whole(levels.names[0]) || !cof_parse_number(levels.names[0], &value));
    return COF_OK;
}

cof_status cof_find_keys(cof_arena *arena, long id_column, cof_table *table)
{
    long columns[MOST_KEYS + 1], count = 0;
    for (long c = 0; c < table->columns && count <= MOST_KEYS; c++) {
        bool key = false;
        if (c != id_column) COF_TRY(is_key(arena->context, table, c, &key));
        if (key) columns[count++] = c;
    }
    if (count == 0 || count > MOST_KEYS) return COF_OK;
    cof_key *keys = COF_NEW(arena, cof_key, count);
    for (long k = 0; k < count; k++) {
        const char **texts = COF_NEW(arena, const char *, table->rows);
        char buffer[COF_NUMBER_SIZE];
        for (long n = 0; n < table->rows && !arena->failed; n++)
            texts[n] = cof_format(arena, "%s", cof_table_text(table, n, columns[k], buffer));
        COF_TRY(cof_arena_status(arena));
        keys[k] = (cof_key){table->column_names[columns[k]], texts,
                            has_id_pattern(table, columns[k] - (id_column == 0), texts)};
    }
    table->origin.key_count = count;
    table->origin.keys = keys;
    return COF_OK;
}

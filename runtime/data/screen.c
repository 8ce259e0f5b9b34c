/* Slips within one table. Those between tables are in pairing.c. */
#include "runtime/data/screen.h"

#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/io/text/ids.h"

#include <math.h>
#include <string.h>

/* Symmetric, or given as one triangle; with no correlation beyond 1, and not all of them 0. */
static bool is_covariance(const cof_table *table)
{
    const long D = table->columns;
    const double *S = table->values;
    bool related = false;
    if (table->rows != D || D < 3 || table->stored || table->levels) return false;
    for (long i = 0; i < D; i++) {
        if (!(S[i * D + i] > 0)) return false;
        for (long j = 0; j < i; j++) {
            const double lower = S[i * D + j], upper = S[j * D + i];
            const double most = sqrt(S[i * D + i]) * sqrt(S[j * D + j]), value = fmax(lower, upper);
            if (fabs(lower - upper) > 1e-3 * most || !(fabs(value) <= 1.001 * most)) return false;
            related |= value != 0;
        }
    }
    return related;
}

cof_status cof_screen_shape(cof_context *context, const cof_table *table)
{
    if (!table->origin.screened || !is_covariance(table)) return COF_OK;
    return COF_FAIL(context,
                    "%s is square and symmetric, like a covariance or correlation matrix, and its "
                    "rows would be taken for samples; fit it by maximum likelihood with "
                    "--covariance %s=N, where N is how many rows it was computed from, or "
                    "add --as-is %s if they are samples",
                    table->source, table->name, table->name);
}

static bool is_whole_column(const cof_table *table, long c, double *largest)
{
    *largest = 0;
    for (long n = 0; n < table->rows; n++) {
        const double value = table->values[n * table->columns + c];
        if (value < 0 || (!isnan(value) && value != floor(value))) return false;
        *largest = fmax(*largest, value);
    }
    return true;
}

static cof_status refuse_ids(cof_context *context, const cof_table *table, long c)
{
    const char *name = table->column_names[c];
    bool is_key = false, like_ids = false;
    for (long k = 0; k < table->origin.key_count; k++) {
        if (strcmp(table->origin.keys[k].name, name) != 0) continue;
        is_key = true;
        like_ids = table->origin.keys[k].like_ids;
    }
    enum { MOST_VARIABLES = 500 }; /* a wider matrix holds genes, and PID or Sid is one of those */
    const bool names_tell = table->lines || table->columns <= MOST_VARIABLES;
    const bool has_ids = table->origin.id_heading && !table->origin.indexed;
    double largest = 0;
    if (!(like_ids && !has_ids) &&
        !(names_tell && cof_names_ids(name) && is_whole_column(table, c, &largest) && largest > 1))
        return COF_OK;
    if (is_key)
        return COF_FAIL(context,
                        "%s: column '%s' has a different whole number in every row, as ids do; add "
                        "--id '%s' if it names the rows, leave it out with 'FILE:-%s', or add "
                        "--as-is %s if it is data",
                        table->source, name, name, name, table->name);
    return COF_FAIL(context,
                    "%s: column '%s' is named as ids are, and would be modelled as a measurement; "
                    "leave it out with 'FILE:-%s', or add --as-is %s if it is data",
                    table->source, name, name, table->name);
}

static const char *without_case_or_spaces(cof_arena *arena, const char *text)
{
    char *plain = cof_format(arena, "%s", text), *to = plain;
    for (; plain && *text; text++)
        if (*text != ' ') *to++ = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    if (plain) *to = '\0';
    return plain;
}

/* Only a warning, since genotypes such as Aa and aa do differ. */
static cof_status warn_of_spellings(cof_context *context, const cof_table *table, long c,
                                    const cof_levels *levels)
{
    COF_SCRATCH(scratch, context);
    cof_index plain = {.arena = &scratch};
    for (long l = 0; l < levels->count; l++) {
        const char *text = without_case_or_spaces(&scratch, levels->names[l]);
        const long first = text ? cof_index_add(&plain, text) : -1;
        if (first < 0 || first == l) continue;
        cof_warn(context,
                 "%s: '%.60s' and '%.60s' in column '%s' differ only in case or spaces, and are "
                 "taken as two levels; spell them alike, or add --as-is %s",
                 table->source, levels->names[first], levels->names[l], table->column_names[c],
                 table->name);
        break;
    }
    return cof_arena_status(&scratch);
}

cof_status cof_screen_columns(cof_context *context, const cof_slot *slot,
                              const cof_slot_coding *coding, const cof_table *table)
{
    if (!table->origin.screened || table->stored) return COF_OK;
    for (long c = 0; c < table->columns; c++) {
        if (coding->levels[c].count > 0)
            COF_TRY(warn_of_spellings(context, table, c, &coding->levels[c]));
        else if (!slot->is_input && coding->scale[c] != 0 && table->columns > 1)
            COF_TRY(refuse_ids(context, table, c));
    }
    return COF_OK;
}

/* The codes that surveys, SPSS files and instruments commonly use. */
static bool is_code(double value)
{
    static const double sizes[] = {77,     88,      97,   98,    99,     777,   888,   997,
                                   998,    999,     7777, 8888,  9997,   9998,  9999,  99999,
                                   999999, 9999999, 99.9, 999.9, 9999.9, 99.99, 999.99};
    if (value == 9 || value == -1 || value == -7 || value == -8 || value == -9) return true;
    for (long i = 0; fabs(value) >= sizes[0] && i < COF_COUNT(sizes); i++)
        if (fabs(value) == sizes[i]) return true;
    return false;
}

/* The cells of a column that are not codes. */
typedef struct {
    double least, most, second; /* `second` is the largest below `most` */
    bool whole;
} extent;

static extent extent_of(const cof_table *table, long c)
{
    extent rest = {INFINITY, -INFINITY, -INFINITY, true};
    for (long n = 0; n < table->rows; n++) {
        const double value = table->values[n * table->columns + c];
        if (isnan(value) || is_code(value)) continue;
        if (value != rest.most) rest.second = fmax(rest.second, fmin(value, rest.most));
        rest.least = fmin(rest.least, value);
        rest.most = fmax(rest.most, value);
        rest.whole &= value == floor(value);
    }
    return rest;
}

/* 9 and -1 are also ordinary answers, so they count only beside a short scale of whole numbers. */
static bool stands_apart(double code, extent rest)
{
    const double range = rest.most - rest.least;
    if (!(range > 0)) return false;
    if (code == 9) return rest.whole && rest.least >= 0 && rest.most <= 5;
    if (code == -1) return rest.whole && rest.least >= 1;
    if (code < 0) return rest.least >= 0 || rest.least - code > 2 * range;
    return code - rest.most > 2 * range;
}

enum { MOST_CODES = 8 };

typedef struct {
    long columns, cells; /* that hold a code */
    long row, column;    /* of the first */
    long count;
    double codes[MOST_CODES];
} sightings;

static void look_for_codes(const cof_table *table, long c, sightings *seen)
{
    enum { FEWEST_CELLS = 10, FEWEST_NINES = 3 };
    const extent rest = extent_of(table, c);
    long nines = 0, cells = 0;
    for (long n = 0; n < table->rows; n++) {
        nines += table->values[n * table->columns + c] == 9;
        cells += !isnan(table->values[n * table->columns + c]);
    }
    const long before = seen->cells;
    for (long n = 0; n < table->rows && cells >= FEWEST_CELLS; n++) {
        const double value = table->values[n * table->columns + c];
        if (!is_code(value) || !stands_apart(value, rest) || (value == 9 && nines < FEWEST_NINES))
            continue;
        if (seen->cells++ == 0) seen->row = n, seen->column = c;
        long i = 0;
        while (i < seen->count && seen->codes[i] != value) i++;
        if (i == seen->count && i < MOST_CODES) seen->codes[seen->count++] = value;
    }
    seen->columns += seen->cells > before;
}

/* Columns whose largest value stands as far apart as a code would. Sparse counts have many, and
 * among those a 99 is to be expected. */
static long count_long_tails(const cof_table *table, const bool *used)
{
    long count = 0;
    for (long c = 0; c < table->columns; c++) {
        if (!used[c]) continue;
        const extent rest = extent_of(table, c);
        count += rest.second > rest.least && rest.most - rest.second > rest.second - rest.least;
    }
    return count;
}

cof_status cof_screen_codes(cof_context *context, const cof_table *table, const bool *used)
{
    if (!table->origin.screened) return COF_OK;
    COF_SCRATCH(scratch, context);
    const long D = table->columns;
    double *least = cof_doubles(&scratch, D), *most = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    for (const double *row = table->values; row < table->values + table->rows * D; row += D)
        for (long c = 0; c < D; c++) {
            least[c] = row[c] < least[c] ? row[c] : least[c];
            most[c] = row[c] > most[c] ? row[c] : most[c];
        }
    sightings seen = {0};
    for (long c = 0; c < D; c++)
        if (used[c] && (is_code(least[c]) || is_code(most[c]))) look_for_codes(table, c, &seen);
    if (seen.columns == 0) return COF_OK;
    const double first = table->values[seen.row * D + seen.column];
    if (first > 0 && count_long_tails(table, used) >= seen.columns) return COF_OK;

    const char *list = "";
    for (long i = 0; list && i < seen.count; i++)
        list = cof_format(&scratch, "%s,%s=%.10g", list, table->name, seen.codes[i]);
    COF_TRY(cof_arena_status(&scratch));
    const extent rest = extent_of(table, seen.column);
    return COF_FAIL(
        context,
        "%s: column '%s' holds %.10g among values from %g to %g, which looks like a code "
        "for a missing value (%ld such cell%s in all); add --missing %s if it is, or "
        "--as-is %s if it is data",
        cof_table_place(&scratch, table, seen.row), table->column_names[seen.column], first,
        rest.least, rest.most, seen.cells, seen.cells == 1 ? "" : "s", list + 1, table->name);
}

/* Whether each pair of a sample and a feature comes at most once, and at least half of them do.
 * The samples are the ids if `sample` is -1. */
static bool crosses(cof_context *context, const cof_table *table, long sample, long feature)
{
    enum { MOST_ROWS = 100000 };
    COF_SCRATCH(scratch, context);
    cof_index samples = {.arena = &scratch}, features = samples, pairs = samples;
    const long N = cof_min(table->rows, MOST_ROWS);
    for (long n = 0; n < N && pairs.count == n; n++) {
        char buffer[COF_NUMBER_SIZE];
        const char *one = sample < 0 ? table->ids[n] : cof_table_text(table, n, sample, buffer);
        const char *other = cof_table_text(table, n, feature, buffer);
        const char *kept = one && other ? cof_format(&scratch, "%s", one) : NULL;
        const char *pair = kept ? cof_format(&scratch, "%s\n%s", one, other) : NULL;
        if (!pair) return false;
        cof_index_add(&samples, kept);
        cof_index_add(&features, other);
        cof_index_add(&pairs, pair);
    }
    return pairs.count == N && samples.count < N && features.count < N &&
           samples.count * features.count <= 2 * N;
}

const char *cof_long_table_advice(cof_arena *arena, const cof_table *table)
{
    enum { MOST_COLUMNS = 6 };
    long numbers = 0, value = 0;
    if (table->columns > MOST_COLUMNS) return NULL;
    for (long c = 0; c < table->columns; c++)
        if (!cof_table_is_text(table, c)) numbers++, value = c;
    for (long sample = table->ids ? -1 : 0; sample < table->columns; sample++)
        for (long feature = 0; feature < table->columns; feature++) {
            const bool numbered = sample >= 0 && !cof_table_is_text(table, sample);
            if (feature == sample || !cof_table_is_text(table, feature) ||
                numbers != 1 + numbered || sample == value ||
                !crosses(arena->context, table, sample, feature))
                continue;
            return cof_format(
                arena,
                "this is a long table, with a row for each sample and feature; pivot "
                "each view to a row for each sample, as with pandas' pivot(index='%s', "
                "columns='%s', values='%s') or tidyr's pivot_wider",
                sample >= 0                ? table->column_names[sample]
                : table->origin.id_heading ? table->origin.id_heading
                                           : "id",
                table->column_names[feature], table->column_names[value]);
        }
    return NULL;
}

/* Finding the header of a text table, below any titles, or finding that there is none. */
#include "runtime/base/vector.h"
#include "runtime/io/dates.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"
#include "runtime/io/text/dialect.h"
#include "runtime/io/text/ids.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Limits of a search, not tuned: lines above a table, and records that show its columns' kinds. */
enum { MOST_TITLES = 40, TYPED_RECORDS = 12 };

typedef enum { GAP, TEXT, WHOLE, FRACTION, KIND_COUNT } kind;

typedef struct {
    const cof_head *head;
    long width;
    kind *kinds; /* [width] what each column holds, further down */
    bool has_numbers, has_fractions;
} outline;

/* Dates count as whole numbers. `value` is NaN unless the text is a number. */
static kind kind_of(const char *text, double *value)
{
    if (cof_parse_spelt(text, '.', value) || cof_parse_spelt(text, ',', value))
        return *value == floor(*value) ? WHOLE : FRACTION;
    double days = 0;
    *value = NAN;
    if (cof_is_gap_text(text)) return GAP;
    return cof_parse_dates(1, &text, &days) == COF_NOT_DATES ? TEXT : WHOLE;
}

static kind kind_of_column(const cof_head *head, long column)
{
    long counts[KIND_COUNT] = {0};
    double value = 0;
    for (long r = cof_max(head->count / 2, head->count - TYPED_RECORDS); r < head->count; r++)
        if (column < head->records[r].width)
            counts[kind_of(head->records[r].fields[column], &value)]++;
    if (counts[TEXT] > counts[WHOLE] + counts[FRACTION]) return TEXT;
    return counts[FRACTION] ? FRACTION : counts[WHOLE] ? WHOLE : GAP;
}

/* R heads every column but that of the row names. */
static bool is_short(const outline *self, const cof_record *record)
{
    return record->width == self->width - 1;
}

static bool is_full(const outline *self, const cof_record *record)
{
    for (long i = 1; i < cof_min(record->width, self->width); i++)
        if (!*record->fields[i]) return false;
    return record->width >= self->width - 1 && cof_record_extent(record) <= self->width;
}

/* Whether the record above has a name wherever this one lacks it, as markers stand over X, Y, Z. */
static bool is_completed(const outline *self, long r)
{
    const cof_record *lower = &self->head->records[r], *upper = lower - (r > 0);
    if (lower->width < self->width || cof_record_extent(lower) > self->width) return false;
    for (long c = 0; c < self->width; c++)
        if (!*lower->fields[c] && (c >= upper->width || !*upper->fields[c])) return false;
    return true;
}

/* What a record has in the columns that hold numbers. */
static void tally(const outline *self, const cof_record *record, long counts[KIND_COUNT])
{
    const long shift = is_short(self, record);
    double value = 0;
    for (long i = 0; i < cof_min(record->width, self->width - shift); i++)
        if (self->kinds[i + shift] >= WHOLE) counts[kind_of(record->fields[i], &value)]++;
}

static bool heads_ids(const cof_record *record) { return strcasecmp(record->fields[0], "id") == 0; }

/* Group names above the column names come in runs. */
static bool repeats_a_name(const cof_record *record)
{
    for (long i = 1; i < cof_record_extent(record); i++)
        if (strcmp(record->fields[i], record->fields[i - 1]) == 0) return true;
    return false;
}

/* Whether `lower`, which could be a header too, shows that `upper` was a title. */
static bool displaces(const outline *self, const cof_record *upper, const cof_record *lower)
{
    if (heads_ids(upper) || heads_ids(lower)) return !heads_ids(upper);
    if (!self->has_numbers)
        return lower == upper + 1 && lower->after_blank && is_short(self, upper);
    return lower->after_blank || is_short(self, upper) || repeats_a_name(upper);
}

/* The record above the rows that names every column in words, or -1. */
static long find_names(const outline *self)
{
    const cof_record *records = self->head->records;
    long found = -1;
    for (long r = 0; r < cof_min(self->head->count, MOST_TITLES); r++) {
        if (found >= 0 && !self->has_numbers && r > found + 1 && !is_short(self, &records[found]))
            break;
        if (!is_full(self, &records[r]) &&
            (found >= 0 || !self->has_numbers || !is_completed(self, r)))
            continue;
        long counts[KIND_COUNT] = {0};
        tally(self, &records[r], counts);
        if (self->has_numbers && counts[TEXT] <= counts[WHOLE] + counts[FRACTION]) {
            if (counts[WHOLE] + counts[FRACTION] > 0) break;
            continue;
        }
        if (found < 0 || displaces(self, &records[found], &records[r])) found = r;
    }
    return found;
}

/* Whether the numbers of a record, from field `first`, only rise or only fall. */
static bool is_ordered(const cof_record *record, long first)
{
    bool rises = true, falls = true;
    double before = 0, value = 0;
    for (long i = first; i < record->width && (rises || falls); i++, before = value) {
        kind_of(record->fields[i], &value);
        rises &= i == first || value > before;
        falls &= i == first || value < before;
    }
    return rises || falls;
}

/* Years, wavelengths or pandas' 0, 1, 2 as names: in order where no row is, and unlike the rows or
 * too many for chance. */
static bool numbers_are_names(const outline *self, long r, const long counts[KIND_COUNT])
{
    const cof_record *records = self->head->records;
    const long numbers = counts[WHOLE] + counts[FRACTION];
    const long first = records[r].width > numbers;
    const bool unlike = counts[FRACTION] == 0 && self->has_fractions;
    if (numbers < (unlike ? 2 : 8) || !is_ordered(&records[r], first)) return false;
    const bool from_zero = strcmp(records[r].fields[first], "0") == 0 &&
                           strcmp(records[r].fields[first + 1], "1") == 0;
    long ordered = 0, fractions = 0;
    for (long other = r + 1; other < self->head->count; other++) {
        long own[KIND_COUNT] = {0};
        tally(self, &records[other], own);
        ordered += is_ordered(&records[other], self->width - numbers);
        fractions += own[FRACTION] == numbers;
    }
    const long rows = self->head->count - r - 1;
    if (unlike && 10 * fractions >= 9 * rows && (from_zero || numbers > 2)) return true;
    return numbers >= 8 && ordered == 0;
}

/* Whether the record's numbers are all whole and all different, as names are. */
static bool has_distinct_wholes(const outline *self, const cof_record *record)
{
    enum { COMPARED = 100 };
    const long first = self->kinds[0] == TEXT;
    double value = 0;
    for (long i = first; i < record->width; i++) {
        if (kind_of(record->fields[i], &value) != WHOLE || strchr(record->fields[i], '.') ||
            value < 0)
            return false;
        for (long j = cof_max(first, i - COMPARED); j < i; j++)
            if (strcmp(record->fields[i], record->fields[j]) == 0) return false;
    }
    return record->width == self->width && record->width > first;
}

/* How a record's numbers stand to those below them. */
typedef struct {
    long numbers;
    long dates;          /* that stand over numbers */
    long over_fractions; /* whole, where nine in ten cells below are not */
    long far;            /* beyond the cells below by more than their range */
    long years;          /* from 1800 to 2100, above the one before, and outside the cells below */
} contrast;

static contrast contrast_with_rows(const outline *self, long r)
{
    enum { COMPARED = 50 };
    const cof_head *head = self->head;
    contrast found = {0};
    double own = 0, before = 0, value = 0;
    for (long c = self->kinds[0] == TEXT; c < cof_min(self->width, COMPARED); c++, before = own) {
        double least = INFINITY, most = -INFINITY;
        long cells = 0, fractions = 0;
        for (const cof_record *row = head->records + r + 1; row < head->records + head->count;
             row++) {
            if (c >= row->width || kind_of(row->fields[c], &value) < WHOLE || isnan(value))
                continue;
            cells++;
            fractions += strpbrk(row->fields[c], ".,") != NULL;
            least = fmin(least, value);
            most = fmax(most, value);
        }
        kind_of(head->records[r].fields[c], &own);
        found.numbers++;
        if (cells == 0) continue;
        found.dates += isnan(own);
        found.over_fractions += cells > 1 && 10 * fractions >= 9 * cells;
        found.far += cells > 4 && fmax(own - most, least - own) > most - least;
        found.years += own >= 1800 && own <= 2100 && own > before && (own < least || own > most);
    }
    return found;
}

/* Whether the first field is a word over labels that are numbered, as `site` over s1, s2, s3. */
static bool heads_labels(const outline *self, long r)
{
    const cof_head *head = self->head;
    const char *name = head->records[r].fields[0];
    long numbered = 0;
    for (long other = r + 1; other < head->count; other++) {
        if (strcmp(head->records[other].fields[0], name) == 0) return false;
        numbered += strpbrk(head->records[other].fields[0], "0123456789") != NULL;
    }
    return cof_names_ids(name) || (self->kinds[0] == TEXT && !strpbrk(name, "0123456789") &&
                                   numbered > 2 && numbered == head->count - r - 1);
}

/* Gene ids, years or dates as names, in any order. It is `unclear` if only their size is odd. */
static bool wholes_are_names(const outline *self, long r, bool *unclear)
{
    if (!has_distinct_wholes(self, &self->head->records[r])) return false;
    const contrast seen = contrast_with_rows(self, r);
    const bool labelled = self->kinds[0] == TEXT;
    if (heads_labels(self, r) || seen.dates == seen.numbers) return true;
    if (seen.numbers > 1 && seen.years == seen.numbers) return true;
    if (seen.numbers > 2 - labelled && seen.over_fractions == seen.numbers) return true;
    *unclear = seen.numbers > 1 && 2 * cof_max(seen.far, seen.years) > seen.numbers;
    return false;
}

/* Whether a record that is not plainly a header is one. */
static bool is_header(const outline *self, long r, bool *unclear)
{
    const cof_record *record = &self->head->records[r];
    long counts[KIND_COUNT] = {0};
    tally(self, record, counts);
    if (heads_ids(record) || !self->has_numbers) return true;
    if (!*record->fields[0] && counts[GAP] == (self->kinds[0] >= WHOLE) &&
        (self->kinds[0] == TEXT ||
         (self->kinds[0] == WHOLE && (is_ordered(record, 1) || record->quoted))))
        return true;
    if (is_short(self, record) && record->quoted) return true;
    if (counts[TEXT] > 0 && (counts[FRACTION] == 0 || counts[TEXT] >= counts[FRACTION]))
        return true;
    return numbers_are_names(self, r, counts) || wholes_are_names(self, r, unclear);
}

/* In a table of text alone, a first line whose every field comes again below is a row. */
static bool recurs(const outline *self, long r)
{
    const cof_head *head = self->head;
    if (self->has_numbers || head->records[r].width != self->width) return false;
    const long last = self->width - 1;
    for (long other = r + 1; other < head->count; other++)
        if (last < head->records[other].width &&
            strcmp(head->records[other].fields[last], head->records[r].fields[last]) == 0)
            return !heads_ids(&head->records[r]) && *head->records[r].fields[0];
    return false;
}

static cof_status draw_outline(cof_arena *arena, const cof_head *head, outline *self)
{
    *self = (outline){.head = head, .width = 1};
    for (long r = 0; r < head->count; r++)
        if (head->records[r].width <= head->width)
            self->width = cof_max(self->width, cof_record_extent(&head->records[r]));
    self->kinds = COF_NEW(arena, kind, self->width);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < self->width; c++) {
        self->kinds[c] = kind_of_column(head, c);
        self->has_numbers |= self->kinds[c] >= WHOLE;
        self->has_fractions |= self->kinds[c] == FRACTION;
    }
    return COF_OK;
}

static bool is_title(const outline *self, const cof_record *record)
{
    double value = 0;
    return self->width > 1 && cof_record_extent(record) == 1 &&
           kind_of(record->fields[0], &value) == TEXT;
}

static cof_status name_columns(cof_arena *arena, const outline *self, const cof_record *header,
                               cof_heading *heading)
{
    const bool shift = is_short(self, header) && !heads_ids(header);
    if (header->width != self->width && !shift) heading->width = cof_record_extent(header);
    heading->names = COF_NEW(arena, const char *, heading->width);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < heading->width; c++)
        heading->names[c] = c < shift ? "" : header->fields[c - shift];
    return COF_OK;
}

/* Names that are missing or repeated are completed from the record above, whose own names reach to
 * the right over empty fields: Head.X, Head.Y, Hand.X. */
static cof_status complete_names(cof_arena *arena, const cof_record *upper, cof_heading *heading)
{
    cof_index index = {.arena = arena};
    long repeated = -1;
    COF_TRY(cof_index_add_all(&index, heading->width, heading->names, &repeated));
    if (cof_record_extent(upper) < 2) return COF_OK;
    const char *group = "";
    for (long c = 0; c < heading->width; c++) {
        const char *own = c < upper->width ? upper->fields[c] : "", **name = &heading->names[c];
        if (*own) group = own;
        if (!**name && (c > 0 || !*heading->names[heading->width > 1]))
            *name = own;
        else if (**name && *group && repeated >= 0)
            *name = cof_format(arena, "%s.%s", group, *name);
        COF_TRY(cof_arena_status(arena));
    }
    return COF_OK;
}

/* A sample whose cells are all `refused` or the like has a numbered label, or words that recur. */
static bool is_row_of_words(const outline *self, const cof_record *record)
{
    const cof_record *const end = self->head->records + self->head->count;
    double value = 0;
    for (const cof_record *row = record + 1; row < end; row++)
        for (long c = 0; c < cof_min(self->width, cof_min(row->width, record->width)); c++)
            if (self->kinds[c] >= WHOLE && strcmp(row->fields[c], record->fields[c]) == 0 &&
                kind_of(row->fields[c], &value) == TEXT)
                return true;
    return strpbrk(record->fields[0], "0123456789") &&
           strlen(record->fields[0]) <= strlen(end[-1].fields[0]);
}

/* Questions or units under the names: words over two or more columns of numbers, and no number.
 * Under a header of several rows, pandas also gives the name of the index a row to itself. */
static bool continues_header(const outline *self, const cof_heading *heading,
                             const cof_record *record)
{
    long counts[KIND_COUNT] = {0};
    tally(self, record, counts);
    if (counts[WHOLE] + counts[FRACTION] > 0 || !self->has_numbers) return false;
    if (counts[TEXT] >= 2) return !is_row_of_words(self, record);
    return heading->skipped > 0 && heading->below == 0 && self->width > 1 &&
           cof_record_extent(record) == 1 && !record->after_blank &&
           cof_record_extent(&self->head->records[heading->skipped - 1]) == self->width;
}

static cof_status read_header(cof_arena *arena, const outline *self, bool may_go_on,
                              cof_heading *heading)
{
    const cof_record *records = self->head->records, *header = &records[heading->skipped];
    COF_TRY(name_columns(arena, self, header, heading));
    if (heading->skipped > 0 && !header->after_blank)
        COF_TRY(complete_names(arena, header - 1, heading));
    for (; may_go_on && heading->first + 1 < self->head->count &&
           continues_header(self, heading, &records[heading->first]);
         heading->first++, heading->below++)
        if (cof_record_extent(&records[heading->first]) == 1)
            heading->names[0] = records[heading->first].fields[0];
    return COF_OK;
}

cof_status cof_find_heading(cof_arena *arena, const cof_head *head, const cof_source *source,
                            cof_heading *heading)
{
    const cof_header given = source->header;
    outline self;
    COF_TRY(draw_outline(arena, head, &self));
    long top = given == COF_HEADER_AUTO ? find_names(&self) : 0;
    bool headed = given != COF_HEADER_NO, unclear = false;
    if (top < 0) {
        for (top = 0; top + 1 < head->count && is_title(&self, &head->records[top]);) top++;
        headed = is_header(&self, top, &unclear);
    }
    if (given == COF_HEADER_AUTO && recurs(&self, top)) headed = false;
    if (!headed && head->records[0].width >= self.width) top = 0; /* rows with gaps, not titles */
    *heading = (cof_heading){
        .width = self.width, .first = top + headed, .skipped = top, .unclear = unclear};
    if (headed) return read_header(arena, &self, !source->transposed && !source->as_is, heading);
    if (given == COF_HEADER_NO) return COF_OK;

    /* NumPy writes its header as a comment. */
    long counts[KIND_COUNT] = {0};
    tally(&self, &head->comment, counts);
    if (head->comment.width != self.width || (counts[TEXT] == 0 && !heads_ids(&head->comment)))
        return COF_OK;
    heading->unclear = false;
    return name_columns(arena, &self, &head->comment, heading);
}

#include "runtime/io/text/dialect.h"

#include "runtime/base/vector.h"
#include "runtime/io/number.h"

#include <string.h>

/* A head has MOST_RECORDS, or fewer if they are long. */
enum { MOST_RECORDS = 200, FEWEST_RECORDS = 5, HEAD_BYTES = 1 << 17 };

static cof_status copy_record(cof_arena *arena, const cof_record *record, cof_record *copy)
{
    *copy = *record;
    copy->fields = COF_NEW(arena, char *, record->width);
    for (long i = 0; i < record->width && !arena->failed; i++)
        copy->fields[i] = cof_copy_text(arena, record->fields[i], strlen(record->fields[i]));
    return cof_arena_status(arena);
}

static cof_status keep_comment(cof_arena *arena, const cof_record *record, cof_head *head)
{
    cof_record *comment = &head->comment;
    COF_TRY(copy_record(arena, record, comment));
    comment->fields[0] += strspn(comment->fields[0], "# ");
    if (head->separator == ' ' && !*comment->fields[0]) {
        comment->fields++;
        comment->width--;
    }
    return COF_OK;
}

static long count_of_width(const cof_head *head, long width)
{
    long count = 0;
    for (long r = 0; r < head->count; r++) count += head->records[r].width == width;
    return count;
}

static cof_status cut_head(cof_arena *arena, cof_stream *stream, char separator, long above,
                           cof_head *head)
{
    COF_RECORDS(records);
    cof_records_start(&records, stream, separator, above);
    *head = (cof_head){.separator = separator,
                       .above = above,
                       .records = COF_NEW(arena, cof_record, MOST_RECORDS)};
    COF_TRY(cof_arena_status(arena));
    size_t start = stream->at;
    long most = 0;
    while (head->count < MOST_RECORDS &&
           (head->count < FEWEST_RECORDS || stream->at - start < HEAD_BYTES)) {
        COF_TRY(cof_records_next(&records));
        const cof_record *record = &records.record;
        if (record->width == 0) break;
        if (head->count > 0 || !record->marked) {
            COF_TRY(copy_record(arena, record, &head->records[head->count++]));
            continue;
        }
        COF_TRY(keep_comment(arena, record, head));
        start = stream->at;
    }
    for (long r = 0; r < head->count; r++) {
        const long width = head->records[r].width, count = count_of_width(head, width);
        if (count > most || (count == most && width > head->width)) head->width = width;
        most = cof_max(most, count);
    }
    return COF_OK;
}

static long count_numbers(const cof_head *head)
{
    long count = 0;
    for (long r = 0; r < head->count; r++)
        for (long i = 0; i < head->records[r].width; i++)
            count += cof_number_spelling(head->records[r].fields[i]) != COF_NO_NUMBER;
    return count;
}

/* How many records the separator cuts alike, a header that is one field short included. */
static long agreement(const cof_head *head)
{
    if (head->width < 2) return 0;
    return count_of_width(head, head->width) +
           (head->width > 2 && head->records[0].width == head->width - 1);
}

/* Spaces also stand within labels and dates, so they need more evidence than other separators. */
static bool spaces_separate(const cof_head *spaced, const cof_head *rival)
{
    if (agreement(spaced) == 0 || agreement(spaced) < agreement(rival)) return false;
    const long numbers = count_numbers(spaced);
    if (agreement(rival) > 0) return numbers > count_numbers(rival) + spaced->count / 2;
    if (spaced->records[spaced->count - 1].quoted) return true;
    return 2 * numbers >= spaced->count && numbers > count_numbers(rival) &&
           (spaced->records[0].width > 1 || spaced->width > 3);
}

/* One name over lines such as 1,5 is a column with decimal commas, unless the lines start with
 * 1, 2, 3 as R's row names do. */
static cof_status check_single_column(const cof_stream *stream, const cof_head *whole, bool *single)
{
    bool counting = whole->count > 3;
    *single = whole->count > 1 && !strchr(whole->records[0].fields[0], ',');
    for (long r = 1; *single && r < whole->count; r++) {
        const char *text = whole->records[r].fields[0];
        double value = 0;
        *single = cof_parse_spelt(text, ',', &value) || cof_is_gap_text(text);
        counting &= strchr(text, ',') && value >= (double)r && value < (double)r + 1;
    }
    if (!*single || !counting) return COF_OK;
    return COF_FAIL(stream->arena.context,
                    "%s:%ld: '%.60s' could be an id and a value, or one number with a decimal "
                    "comma; give the ids a heading, or use decimal points",
                    stream->name, whole->records[1].line, whole->records[1].fields[0]);
}

cof_status cof_read_head(cof_arena *arena, cof_stream *stream, long above, cof_head *head)
{
    const size_t start = stream->at;
    cof_head whole = {0};
    cof_status status = COF_OK;
    *head = (cof_head){0};
    stream->holding = true;

    /* Quotes make sense under the right separator alone, so a failure only rules one out. */
    static const char separators[] = {'\0', '\t', ';', ',', '|', ' '};
    for (long i = 0; i < COF_COUNT(separators); i++) {
        const char separator = separators[i];
        if (separator && !memchr(stream->buffer + start, separator, stream->end - start)) continue;
        cof_head tried;
        const cof_status cut = cut_head(arena, stream, separator, above, &tried);
        stream->at = start;
        COF_TRY(cof_arena_status(arena));
        if (cut != COF_OK) status = cut;
        if (cut != COF_OK) continue;
        if (!separator) whole = tried;
        if (!separator || (separator == ' ' ? spaces_separate(&tried, head)
                                            : agreement(&tried) > agreement(head)))
            *head = tried;
    }
    stream->holding = false;
    if (agreement(head) == 0) return status;
    bool single = false;
    if (head->separator == ',') COF_TRY(check_single_column(stream, &whole, &single));
    if (single) *head = whole;
    return COF_OK;
}

char cof_find_decimal_mark(const cof_head *head, const cof_heading *heading, const char **unclear)
{
    *unclear = NULL;
    /* The first column may hold ids such as 1.2, so it counts only if the others are silent. */
    for (long first = 1; first >= 0; first--) {
        long votes[COF_WITH_EITHER + 1] = {0};
        for (long r = heading->first; r < head->count; r++) {
            const cof_record *record = &head->records[r];
            for (long i = first; i < (first ? record->width : 1); i++) {
                const cof_spelling spelling = cof_number_spelling(record->fields[i]);
                votes[spelling]++;
                if (spelling == COF_WITH_EITHER && strchr(record->fields[i], '.'))
                    *unclear = record->fields[i];
            }
        }
        if (votes[COF_WITH_POINT] + votes[COF_WITH_COMMA] == 0) continue;
        if (votes[COF_WITH_POINT] > 0 && *unclear) return '.';
        return votes[COF_WITH_COMMA] > votes[COF_WITH_POINT] ? ',' : '.';
    }
    return '\0';
}

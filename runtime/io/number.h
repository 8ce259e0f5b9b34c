/* Numbers as text. */
#ifndef COF_IO_NUMBER_H
#define COF_IO_NUMBER_H

#include "runtime/io/table.h"

/* Reads the whole of `text` as a decimal number or an infinity, correctly rounded. */
bool cof_parse_number(const char *text, double *value);

/* Whether the text marks a missing value: nothing, NA, NaN and their like. */
bool cof_is_gap_text(const char *text);

/* Short text that reads back exactly. Returns `buffer`. */
const char *cof_number_text(double value, char buffer[COF_NUMBER_SIZE]);

/* How a text reads as a number that may have a decimal comma or marks between its thousands. */
typedef enum {
    COF_NO_NUMBER = 0,
    COF_WITH_POINT = 1, /* 1.5 or 1,234.5 */
    COF_WITH_COMMA = 2, /* 1,5 or 1.234,5 */
    COF_WITH_EITHER = 3 /* 15, and also 1,234, whose value depends on the reading */
} cof_spelling;

cof_spelling cof_number_spelling(const char *text);

/* Reads a number whose decimal mark is `mark`, '.' or ','. */
bool cof_parse_spelt(const char *text, char mark, double *value);

#endif

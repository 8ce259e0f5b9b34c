#include "runtime/io/number.h"

#include "runtime/base/vector.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EXACT_POWER = 22, MOST_DIGITS = 19, SPELT_SIZE = 80 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Appends the digits at `*text` to `*value`, which wraps around if there are too many. */
static inline long take_digits(const char **text, uint64_t *value)
{
    const char *start = *text, *at = start;
    uint64_t sum = *value;
    for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
    *text = at;
    *value = sum;
    return at - start;
}

static bool take_exponent(const char **text, long *exponent)
{
    const bool negative = **text == '-';
    if (negative || **text == '+') ++*text;
    uint64_t size = 0;
    const long count = take_digits(text, &size);
    if (count > 9) size = UINT32_MAX; /* leaves it to strtod */
    *exponent += negative ? -(long)size : (long)size;
    return count > 0;
}

/* digits x 10^exponent, correctly rounded, or NaN where that takes more precision. When both
 * operands are exact, one operation rounds correctly (Clinger 1990). A long double holds the 17 to
 * 19 digits that programs write; rounding twice then errs only by way of an exact tie. */
static inline double scale_exactly(uint64_t digits, long exponent)
{
    static const double power[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (labs(exponent) > EXACT_POWER) return NAN;
    const double scale = power[labs(exponent)];
    if (digits <= UINT64_C(1) << DBL_MANT_DIG)
        return exponent < 0 ? (double)digits / scale : (double)digits * scale;
    if (LDBL_MANT_DIG != 64) return NAN;
    const long double wide =
        exponent < 0 ? (long double)digits / scale : (long double)digits * scale;
    const double rounded = (double)wide;
    const long double beyond = 2 * wide - rounded;
    return wide != rounded && (double)beyond == beyond ? NAN : rounded;
}

bool cof_parse_number(const char *text, double *value)
{
    const double sign = 1 - 2 * (*text == '-');
    const char *const start = text + ((*text == '-') | (*text == '+')), *at = start;
    uint64_t digits = 0;
    long count = take_digits(&at, &digits), exponent = 0;
    if (*at == '.') {
        at++;
        exponent = -take_digits(&at, &digits);
        count -= exponent;
    }
    if (count == 0) {
        *value = sign * INFINITY;
        return strcasecmp(start, "inf") == 0 || strcasecmp(start, "infinity") == 0;
    }
    if (*at == 'e' || *at == 'E') {
        at++;
        if (!take_exponent(&at, &exponent)) return false;
    }
    if (*at) return false;
    for (at = start; count > MOST_DIGITS && (*at == '0' || *at == '.'); at++) count -= *at == '0';
    *value = count > MOST_DIGITS ? NAN : sign * scale_exactly(digits, exponent);
    if (isnan(*value)) *value = strtod(text, NULL);
    return true;
}

bool cof_is_gap_text(const char *text)
{
    static const char *const marks[] = {"",    "NA",   "NaN",  "nan",  "NAN",  "-nan", "N/A",
                                        "n/a", "#N/A", "<NA>", "NULL", "null", "NaT",  "."};
    for (long i = 0; i < COF_COUNT(marks); i++)
        if (*text == *marks[i] && strcmp(text, marks[i]) == 0) return true;
    return false;
}

const char *cof_number_text(double value, char buffer[COF_NUMBER_SIZE])
{
    double back = 0;
    if (value == 0) value = 0; /* never "-0" */
    snprintf(buffer, COF_NUMBER_SIZE, "%.15g", value);
    if (!cof_parse_number(buffer, &back) || back != value)
        snprintf(buffer, COF_NUMBER_SIZE, "%.17g", value);
    return buffer;
}

/* The length of the prefix that `text` starts with, or 0. */
static size_t prefix_length(const char *text, long count, const char *const *prefixes)
{
    for (long i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0) return strlen(prefixes[i]);
    return 0;
}

/* The length of a thousands mark at `text` that exactly three digits follow, or 0. */
static size_t thousands_mark(const char *text, char decimal_mark)
{
    const char *const marks[] = {decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f"};
    const size_t length = prefix_length(text, COF_COUNT(marks), marks);
    return length > 0 && strspn(text + length, "0123456789") == 3 ? length : 0;
}

bool cof_parse_spelt(const char *text, char mark, double *value)
{
    static const char *const minus_signs[] = {"-", "\u2212"};
    if (strlen(text) >= SPELT_SIZE) return mark == '.' && cof_parse_number(text, value);
    char plain[SPELT_SIZE], *to = plain;
    const size_t minus = prefix_length(text, COF_COUNT(minus_signs), minus_signs);
    if (minus) *to++ = '-';
    text += minus ? minus : *text == '+';

    const bool may_group = *text != '0' && is_digit(*text) && strspn(text, "0123456789") <= 3;
    for (;;) {
        while (is_digit(*text)) *to++ = *text++;
        const size_t skip = may_group ? thousands_mark(text, mark) : 0;
        if (!skip) break;
        text += skip;
    }
    for (; *text; text++) {
        if (*text != mark && (*text == '.' || *text == ',')) return false;
        *to++ = (char)(*text == mark ? '.' : *text);
    }
    *to = '\0';
    return cof_parse_number(plain, value);
}

cof_spelling cof_number_spelling(const char *text)
{
    double value = 0;
    return (cof_parse_spelt(text, '.', &value) ? COF_WITH_POINT : 0) |
           (cof_parse_spelt(text, ',', &value) ? COF_WITH_COMMA : 0);
}

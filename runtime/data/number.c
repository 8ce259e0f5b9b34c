#include "runtime/data/number.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EXACT_POWER = 22, SPELT_SIZE = 80 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Appends the digits at `*text` to `*value`, which stops growing once it is beyond 2^53. */
static long take_digits(const char **text, uint64_t *value)
{
    const char *start = *text, *at = start;
    uint64_t sum = *value;
    for (; is_digit(*at); at++)
        if (sum <= UINT64_C(1) << 53) sum = 10 * sum + (uint64_t)(*at - '0');
    *text = at;
    *value = sum;
    return at - start;
}

static bool take_exponent(const char **text, long *exponent)
{
    const bool negative = **text == '-';
    if (negative || **text == '+') ++*text;
    uint64_t size = 0;
    if (take_digits(text, &size) == 0) return false;
    *exponent += negative ? -(long)size : (long)size;
    return true;
}

bool cof_parse_number(const char *text, double *value)
{
    static const double power[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const double sign = *text == '-' ? -1 : 1;
    const char *at = text + (*text == '-' || *text == '+');
    if (strchr("iI", *at) && (strcasecmp(at, "inf") == 0 || strcasecmp(at, "infinity") == 0)) {
        *value = sign * INFINITY;
        return true;
    }
    uint64_t digits = 0;
    const long whole = take_digits(&at, &digits);
    long exponent = 0;
    if (*at == '.') {
        at++;
        exponent = -take_digits(&at, &digits);
    }
    if (whole == 0 && exponent == 0) return false;
    if (*at == 'e' || *at == 'E') {
        at++;
        if (!take_exponent(&at, &exponent)) return false;
    }
    if (*at) return false;

    /* When both operands are exact, one operation rounds correctly (Clinger 1990). That covers
     * most cells, at a fifth of strtod's cost. */
    if (digits > UINT64_C(1) << 53 || labs(exponent) > EXACT_POWER)
        *value = strtod(text, NULL);
    else if (exponent < 0)
        *value = sign * (double)digits / power[-exponent];
    else
        *value = sign * (double)digits * power[exponent];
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

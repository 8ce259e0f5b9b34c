#include "runtime/io/dates.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400 };

/* Reads a time of day, a fraction of a second and a time zone. */
static bool parse_clock(const char *text, double *seconds)
{
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    struct tm time = {0};
    const char *rest = NULL;
    for (long i = 0; !rest && i < COF_COUNT(formats); i++) {
        time = (struct tm){0};
        rest = strptime(text, formats[i], &time);
    }
    if (!rest) return false;
    *seconds = 3600.0 * time.tm_hour + 60.0 * time.tm_min + time.tm_sec;
    if (*rest == '.') {
        double unit = 0.1;
        for (rest++; *rest >= '0' && *rest <= '9'; rest++, unit /= 10)
            *seconds += unit * (*rest - '0');
    }
    if (!*rest || strcmp(rest, " UTC") == 0) return true;
    rest = strptime(rest, " %z", &time);
    *seconds -= (double)time.tm_gmtoff;
    return rest && !*rest;
}

static bool parse_date(const char *text, const char *format, double *days)
{
    struct tm date = {.tm_mday = 1};
    const char *rest = strptime(text, format, &date);
    double seconds = 0;
    if (!rest || date.tm_year < 1000 - 1900) return false;
    if (*rest && ((*rest != 'T' && *rest != ' ') || !parse_clock(rest + 1, &seconds))) return false;
    const int day = date.tm_mday;
    *days = ((double)timegm(&date) + seconds) / SECONDS_A_DAY;
    return date.tm_mday == day; /* timegm moves 30 February into March */
}

static bool parse_all(long count, const char *const *texts, const char *format, double *days)
{
    for (long i = 0; i < count; i++)
        if (!parse_date(texts[i], format, &days[i])) return false;
    return true;
}

cof_date_reading cof_parse_dates(long count, const char *const *texts, double *days)
{
    static const char *const clear[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%d.%m.%Y", "%d %b %Y",
                                        "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"};
    static const char *const either[][2] = {
        {"%d/%m/%Y", "%m/%d/%Y"}, {"%d-%m-%Y", "%m-%d-%Y"}, {"%d/%m/%y", "%m/%d/%y"}};
    for (long i = 0; i < COF_COUNT(clear); i++)
        if (parse_all(count, texts, clear[i], days)) return COF_DATES;
    for (long i = 0; i < COF_COUNT(either); i++) {
        const bool day_first = parse_all(count, texts, either[i][0], days);
        if (parse_all(count, texts, either[i][1], days))
            return day_first ? COF_UNCLEAR_DATES : COF_DATES;
        if (day_first && parse_all(count, texts, either[i][0], days)) return COF_DATES;
    }
    return COF_NOT_DATES;
}

bool cof_parse_times(long count, const char *const *texts, double *days)
{
    static const char *const months[] = {"%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y",
                                         "%b %Y", "%b-%Y", "%Y %b", "%Y-%b"};
    for (long i = 0; i < COF_COUNT(months); i++)
        if (parse_all(count, texts, months[i], days)) return true;
    for (long i = 0; i < count; i++) {
        if (!parse_clock(texts[i], &days[i])) return false;
        days[i] /= SECONDS_A_DAY;
    }
    return true;
}

/* A day too far for a calendar is written as its number. */
const char *cof_date_text(double days, char buffer[COF_NUMBER_SIZE])
{
    enum { FARTHEST_DAY = 3000000 };
    if (!(fabs(days) < FARTHEST_DAY)) {
        snprintf(buffer, COF_NUMBER_SIZE, "%.17g", days);
        return buffer;
    }
    const double milliseconds = round(days * SECONDS_A_DAY * 1000);
    const time_t seconds = (time_t)floor(milliseconds / 1000);
    const int fraction = (int)(milliseconds - 1000 * (double)seconds);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    const size_t length = seconds % SECONDS_A_DAY == 0 && fraction == 0
                              ? strftime(buffer, COF_NUMBER_SIZE, "%F", &date)
                              : strftime(buffer, COF_NUMBER_SIZE, "%FT%T", &date);
    if (fraction) snprintf(buffer + length, COF_NUMBER_SIZE - length, ".%03d", fraction);
    return buffer;
}

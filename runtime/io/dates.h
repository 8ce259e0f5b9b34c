/* Dates and times, as days since 1970-01-01 00:00 UTC. */
#ifndef COF_IO_DATES_H
#define COF_IO_DATES_H

#include "runtime/io/table.h"

typedef enum {
    COF_NOT_DATES,
    COF_DATES,
    COF_UNCLEAR_DATES /* as 01/02/2024 is, when no other date shows which number is the month */
} cof_date_reading;

/* Reads texts [count], all written one way, into days [count]. */
cof_date_reading cof_parse_dates(long count, const char *const *texts, double *days);

/* The same for months such as 2024-03, and for times of day alone. Whether they all are. */
bool cof_parse_times(long count, const char *const *texts, double *days);

/* ISO 8601, with the time of day unless it is midnight. Returns `buffer`. */
const char *cof_date_text(double days, char buffer[COF_NUMBER_SIZE]);

#endif

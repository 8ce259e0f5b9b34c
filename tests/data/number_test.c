#include "runtime/io/number.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool agrees_with_strtod(const char *text)
{
    double value = 0;
    return cof_parse_number(text, &value) && value == strtod(text, NULL);
}

START_TEST(numbers_are_rounded_as_strtod_rounds_them)
{
    static const char *const hard[] = {"9007199254740993",
                                       "9007199254740993.001",
                                       "1e23",
                                       "4.9e-324",
                                       "1e999",
                                       "18446744073709551617",
                                       "0.000000000000000000000012",
                                       "1e-99999999999999999999",
                                       "-Inf",
                                       "5.",
                                       "+.5"};
    for (long i = 0; i < COF_COUNT(hard); i++)
        ck_assert_msg(agrees_with_strtod(hard[i]), "%s", hard[i]);
    cof_random random = cof_random_seeded(1, 0);
    long wrong = 0;
    for (int i = 0; i < 40000; i++) {
        /* Halfway between two doubles is where rounding twice goes wrong. */
        const double value = cof_random_normal(&random) * pow(10, i % 21 - 10);
        const long double halfway = ((long double)value + nextafter(value, INFINITY)) / 2;
        char text[64];
        snprintf(text, sizeof text, i % 2 ? "%.*Le" : "%.*Lf", i % 23, halfway);
        wrong += !agrees_with_strtod(text);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(other_text_is_no_number)
{
    static const char *const texts[] = {"",     "-",   ".",     "e5",  "1e", "1e+",
                                        "0x10", "1 2", "1.2.3", "nan", "1d", "info"};
    double value = 0;
    for (long i = 0; i < COF_COUNT(texts); i++) ck_assert(!cof_parse_number(texts[i], &value));
}
END_TEST

START_TEST(spelling_shows_the_decimal_mark)
{
    ck_assert_int_eq(cof_number_spelling("1,234.5"), COF_WITH_POINT);
    ck_assert_int_eq(cof_number_spelling("0.234"), COF_WITH_POINT);
    ck_assert_int_eq(cof_number_spelling("1.234,5"), COF_WITH_COMMA);
    ck_assert_int_eq(cof_number_spelling("1234,567"), COF_WITH_COMMA);
    ck_assert_int_eq(cof_number_spelling("1,234"), COF_WITH_EITHER);
    ck_assert_int_eq(cof_number_spelling("1,23,4"), COF_NO_NUMBER);
}
END_TEST

TEST_MAIN(numbers_are_rounded_as_strtod_rounds_them, other_text_is_no_number,
          spelling_shows_the_decimal_mark)

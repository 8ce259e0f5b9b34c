/* From tables to the numbers that a model sees. */
#include "runtime/data/blocks.h"
#include "runtime/data/scale.h"
#include "runtime/io/stored.h"
#include "tests/data/files.h"

#include <math.h>

static cof_cut cut;
static cof_slot slot = {.name = "t", .cut_count = 1, .cuts = &cut};
static cof_coding coding;
static cof_data data;

static cof_status read_tables(const char *text, cof_tables *tables)
{
    cof_sources sources;
    COF_TRY(cof_sources_resolve(&arena, 1, (const char *[]){save("t.csv", text)}, NULL, &sources));
    return cof_tables_read(&arena, &sources, tables);
}

/* The coded block as CSV, or the message. */
static const char *code(const char *text)
{
    cof_tables tables;
    if (read_tables(text, &tables) || cof_data_code(&arena, &coding, &tables, true, &data))
        return context.error;
    const cof_layout *layout = &coding.of->layouts[0];
    return shown(COF_OK, &(cof_table){.rows = data.rows,
                                      .columns = layout->width,
                                      .column_names = layout->names,
                                      .values = (double *)data.of->blocks->values});
}

/* The same for training rows, whose coding goes through an archive. */
static const char *learn(cof_content content, cof_scaling scaling, const char *text)
{
    static cof_archive archive;
    cof_archive_free(&archive);
    archive.context = &context;
    cut.content = content;
    slot.scaling = scaling;
    slot.is_input = content == COF_COVARIATES;
    cof_tables tables;
    if (read_tables(text, &tables) || cof_coding_learn(&arena, 1, &slot, &tables, &coding))
        return context.error;
    cof_coding_save(&coding, &archive);
    ASSERT_OK(cof_coding_load(&arena, 1, &slot, &archive, &coding));
    return code(text);
}

START_TEST(measurements_are_centred_and_scaled)
{
    static const char text[] = "a,same,b\n1,5,10\n3,5,24\n";
    ck_assert_str_eq(learn(COF_MEASUREMENTS, COF_SCALE_NONE, text), "id,a,b|1,-1,-7|2,1,7");
    ck_assert_str_eq(learn(COF_MEASUREMENTS, COF_SCALE_COLUMNS, text), "id,a,b|1,-1,-1|2,1,1");
    ck_assert_double_eq_tol(cof_data_log_jacobian(&data), -2 * log(7), 1e-12);
    learn(COF_MEASUREMENTS, COF_SCALE_VIEW, text);
    ck_assert(coding.of->scale[0] == 5 && coding.of->scale[1] == 0 && coding.of->scale[2] == 5);
    ASSERT_HAS(coding.of->warnings.names[0], "only one value: 'same'");
}
END_TEST

START_TEST(automatic_scales_follow_each_columns_units_and_tails)
{
    /* `even` has a kurtosis of 1, and `rare`, which is 1 in one row of six, has 4.2. */
    learn(COF_MEASUREMENTS, COF_SCALE_AUTO, "even,rare\n-1,1\n1,0\n-1,0\n1,0\n-1,0\n1,0\n");
    const double even = coding.of->scale[0], rare = coding.of->scale[1];
    ck_assert_double_eq_tol(rare / even, sqrt(5.0 / 36 * 4.2 / 3), 1e-12);
    ck_assert_double_eq_tol(1 / (even * even) + 5.0 / 36 / (rare * rare), 2, 1e-12);
    learn(COF_MEASUREMENTS, COF_SCALE_AUTO, "even,rare\n-1,900\n1,0\n-1,0\n1,0\n-1,0\n1,0\n");
    ck_assert_double_eq_tol(coding.of->scale[0], even, 1e-12);
    ck_assert_double_eq_tol(coding.of->scale[1], 900 * rare, 1e-9);
}
END_TEST

START_TEST(one_noise_keeps_one_divisor_but_for_columns_in_other_units)
{
    slot.has_one_noise = true;
    learn(COF_MEASUREMENTS, COF_SCALE_AUTO, "a,b,c,d\n1,0,4,2\n2,3,0,0\n0,1,1,7\n");
    ck_assert_str_eq(cof_scale_text(&arena, &slot, coding.of), "one divisor for all columns");
    learn(COF_MEASUREMENTS, COF_SCALE_AUTO, "a,b,c,d\n1,0,4,2000\n2,3,0,0\n0,1,1,7000\n");
    ASSERT_HAS(cof_scale_text(&arena, &slot, coding.of), "except for 'd'");
    ck_assert_double_eq_tol(log10(coding.of->scale[3] / coding.of->scale[0]), 3.3, 0.3);
    learn(COF_MEASUREMENTS, COF_SCALE_AUTO, "a,b,c,d\n1,0,400,2000\n2,3,0,0\n0,1,100,7000\n");
    ck_assert_str_eq(cof_scale_text(&arena, &slot, coding.of), "a divisor for each column");
    slot.has_one_noise = false;
}
END_TEST

START_TEST(new_columns_are_matched_by_name)
{
    learn(COF_MEASUREMENTS, COF_SCALE_NONE, "a,b\n1,10\n3,\n2,20\n");
    ck_assert(!data.of->blocks->complete && coding.of->missing_cells == 1);
    ck_assert_str_eq(code("b,extra,a\n16,0,4\n"), "id,a,b|1,2,1");
    ck_assert_str_eq(code("b\n16\n"), "id,a,b|1,,1");
    ck_assert_str_eq(code("4,16\n"), "id,a,b|1,2,1");
    ASSERT_HAS(code("4,16,1\n"), "has 3 columns");
    ASSERT_HAS(code("x,y\n4,16\n"), "it needs 'a', 'b', and has 'x', 'y'");
}
END_TEST

START_TEST(levels_and_truths_become_indicators)
{
    ck_assert_str_eq(learn(COF_LABELS, COF_SCALE_VIEW, "k\nb\na\nNA\n"),
                     "id,k.a,k.b|1,0,1|2,1,0|3,,");
    ck_assert_str_eq(code("k\nc\nb\n"), "id,k.a,k.b|1,,|2,0,1");
    ck_assert_str_eq(learn(COF_BINARY, COF_SCALE_VIEW, "k\nTRUE\nFALSE\n"), "id,k|1,1|2,0");
    ck_assert_str_eq(learn(COF_COVARIATES, COF_SCALE_COLUMNS, "x,k\n0,b\n4,a\n"),
                     "id,x,k.b|1,-1,1|2,1,0");
    ASSERT_HAS(code("x,k\n0,c\n"), "training had only 'a', 'b'");
    ASSERT_HAS(code("x,k\n,a\n"), "has no value in column 'x'");
}
END_TEST

START_TEST(months_and_times_of_day_are_numbers)
{
    ck_assert_str_eq(learn(COF_COVARIATES, COF_SCALE_NONE, "t\n2021-01\n2021-02\n"),
                     "id,t|1,-15.5|2,15.5");
    ck_assert_str_eq(code("t\nMar 2021\n"), "id,t|1,43.5");
    ck_assert_str_eq(learn(COF_COVARIATES, COF_SCALE_NONE, "t\n18:00\n6:00:00\n"),
                     "id,t|1,0.25|2,-0.25");
    ck_assert_str_eq(learn(COF_LABELS, COF_SCALE_NONE, "t\n2021-01\n2021-02\n"),
                     "id,t.2021-01,t.2021-02|1,1,0|2,0,1");
}
END_TEST

START_TEST(codes_for_gaps_are_told_from_long_tails)
{
    static const char rows[] = "a,b\n1,0\n2,1\n3,0\n4,2\n5,0\n1,1\n2,0\n3,0\n4,1\n";
    static const char *const cases[][2] = {{"99,0", "holds 99 among values from 1 to 5"},
                                           {"-9,1\n2,-8", "--missing t=-9,t=-8"},
                                           {"9,0\n9,1\n9,0", "--missing t=9"},
                                           {"9,-1", "id,a,b|"},
                                           {"99,40", "id,a,b|"}};
    for (long i = 0; i < COF_COUNT(cases); i++)
        ASSERT_HAS(learn(COF_MEASUREMENTS, COF_SCALE_NONE,
                         cof_format(&arena, "%s%s\n", rows, cases[i][0])),
                   cases[i][1]);
}
END_TEST

START_TEST(a_bad_cell_is_named)
{
    static const struct {
        cof_content content;
        const char *text, *words;
    } cases[] = {
        {COF_MEASUREMENTS, "a,b\n1,2\n3,oops\n4,5\n",
         "t.csv:3: column 'b' of view 't' holds 'oops'"},
        {COF_MEASUREMENTS, "1.5,x,2.5\n3.5,1,2\n4.5,5,6\n", "t.csv:1: column '2'"},
        {COF_MEASUREMENTS, "a\ncm\n1\n3\n4\n", "delete the row if it holds units"},
        {COF_MEASUREMENTS, "a;b\n7;1\n1,234;2\n5,678;3\n", "holds '1,234', whose marks"},
        {COF_MEASUREMENTS, "a,b\n1,2\n-inf,3\n", "t.csv:3: column 'a' of view 't' holds '-inf'"},
        {COF_MEASUREMENTS, "a,a\n1,2\n2,3\n", "two columns called 'a'"},
        {COF_MEASUREMENTS, "a,b\n1,2\n", "only one row"},
        {COF_MEASUREMENTS, "a\n1e200\n-1e200\n", "too large"},
        {COF_MEASUREMENTS, "s,f,v\nu,g,1\nu,h,2\nw,g,3\nw,h,1\n", "this is a long table"},
        {COF_MEASUREMENTS, "a,school_id\n.1,4\n.2,4\n.3,7\n",
         "leave it out with 'FILE:-school_id'"},
        {COF_MEASUREMENTS, "a,b,c\n2,,\n1,3,\n.5,.2,1\n", "like a covariance"},
        {COF_BINARY, "a\n0\n2\n", "only 0 and 1"},
        {COF_COUNTS, "a\n1\n2.5\n", "whole numbers"},
        {COF_COVARIATES, "day\n01/02/2024\n03/02/2024\n", "YYYY-MM-DD"}};
    for (long i = 0; i < COF_COUNT(cases); i++)
        ASSERT_HAS(learn(cases[i].content, COF_SCALE_VIEW, cases[i].text), cases[i].words);
}
END_TEST

static cof_status read_row_numbers(const cof_stored *stored, cof_context *unused, long count,
                                   const cof_row_span *spans)
{
    (void)unused;
    for (const cof_row_span *span = spans; span < spans + count; span++)
        for (long n = 0; n < span->count; n++)
            span->values[n * stored->columns] = (double)(span->first + n);
    return COF_OK;
}

/* Answers with each row's first cell, and with the size of its block. */
static cof_status echo(void *closure, cof_arena *own, cof_tables *block, cof_table *answers)
{
    (void)closure;
    cof_warn(own->context, "the same in each block");
    COF_TRY(cof_table_new(own, "echo", block->rows, block->ids, 2, answers));
    for (long n = 0; n < block->rows; n++) {
        answers->values[2 * n] = block->tables->values[n * block->tables->columns];
        answers->values[2 * n + 1] = (double)block->rows;
    }
    return COF_OK;
}

static void count_message(void *count, cof_severity severity, const char *text)
{
    (void)severity, (void)text;
    ++*(int *)count;
}

START_TEST(a_stored_table_is_answered_in_blocks)
{
    enum { ROWS = 7, WIDE = 1 << 20 };
    const cof_stored stored = {WIDE, read_row_numbers};
    cof_table table = {.rows = ROWS, .columns = WIDE, .stored = &stored}, answers[2];
    cof_tables tables = {ROWS, cof_counting_names(&arena, ROWS), 1, &table};
    for (int separable = 0; separable < 2; separable++) {
        int messages = 0;
        cof_context heard = {.listen = count_message, .listener = &messages};
        COF_SCRATCH(scratch, &heard);
        ASSERT_OK(cof_answer_in_blocks(&scratch, &tables, separable, echo, NULL, 2, answers));
        ck_assert_int_eq(messages, 1);
        ck_assert_int_eq(answers->rows, ROWS);
        ck_assert_str_eq(answers->ids[ROWS - 1], "7");
        ck_assert_double_eq(answers->values[1], separable ? 3 : ROWS);
        for (long n = 0; n < ROWS; n++) ck_assert_double_eq(answers->values[2 * n], (double)n);
        ck_assert_ptr_null(answers[1].values);
    }
}
END_TEST

TEST_MAIN(a_stored_table_is_answered_in_blocks, measurements_are_centred_and_scaled,
          one_noise_keeps_one_divisor_but_for_columns_in_other_units,
          automatic_scales_follow_each_columns_units_and_tails, new_columns_are_matched_by_name,
          levels_and_truths_become_indicators, months_and_times_of_day_are_numbers,
          codes_for_gaps_are_told_from_long_tails, a_bad_cell_is_named)

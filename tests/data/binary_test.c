/* .npy, Matrix Market, foreign formats, and what is written. The tests run on little-endian
 * machines. */
#include "runtime/base/random.h"
#include "runtime/io/binary/sparse.h"
#include "runtime/io/output.h"
#include "tests/data/files.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *read_npy(const char *type, const char *order, const char *shape,
                            const void *data, size_t size)
{
    char file[256] = "\x93NUMPY\1\0\x76\0";
    snprintf(file + 10, 118, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", type, order,
             shape);
    memcpy(file + 128, data, size);
    return read_word(save_bytes("t.npy", file, 128 + size));
}

#define READ_NPY(type, order, shape, c_type, ...)                                                  \
    read_npy(type, order, shape, (c_type[]){__VA_ARGS__}, sizeof((c_type[]){__VA_ARGS__}))

START_TEST(npy_is_read_in_every_ordinary_type_and_order)
{
    static const char table[] = "id,1,2|1,1,-2|2,3,4";
    ck_assert_str_eq(READ_NPY("<f8", "False", "(2, 2)", double, 1, -2, 3, 4), table);
    ck_assert_str_eq(READ_NPY("<f4", "True", "(2, 2)", float, 1, 3, -2, 4), table);
    ck_assert_str_eq(READ_NPY("<f2", "False", "(2, 2)", uint16_t, 0x3c00, 0xc000, 0x4200, 0x4400),
                     table);
    ck_assert_str_eq(READ_NPY("|i1", "False", "(2, 1, 2)", int8_t, 1, -2, 3, 4), table);
    ck_assert_str_eq(READ_NPY(">i2", "False", "(2, 2)", uint8_t, 0, 1, 255, 254, 0, 3, 0, 4),
                     table);
    ck_assert_str_eq(READ_NPY("<i4", "False", "(2, 2)", int32_t, 1, -2, 3, 4), table);
    ck_assert_str_eq(READ_NPY("<i8", "False", "(2L, 2L)", int64_t, 1, -2, 3, 4), table);
    ck_assert_str_eq(READ_NPY("|u1", "False", "(2,)", uint8_t, 0, 255), "id,1|1,0|2,255");
    ck_assert_str_eq(READ_NPY("|b1", "False", "(2,)", uint8_t, 1, 0), "id,1|1,1|2,0");
    ck_assert_str_eq(READ_NPY("<f4", "False", "(2,)", float, NAN, 1), "id,1|1,|2,1");
    ck_assert_str_eq(READ_NPY("<U2", "False", "(2,)", uint32_t, 0xe9, 0x1f600, 'b', 0),
                     "id,1|1,é\U0001f600|2,b");
    ck_assert_str_eq(READ_NPY("|S2", "False", "(2,)", char, 'a', 'b', 'c', 0), "id,1|1,ab|2,c");
    ck_assert_str_eq(READ_NPY("<M8[h]", "False", "(1,)", int64_t, 36),
                     "id,1|1,1970-01-02T12:00:00");
}
END_TEST

START_TEST(a_bad_npy_is_refused)
{
    ASSERT_HAS(READ_NPY("<f8", "False", "(2, 2)", double, 1), "cut short");
    ASSERT_HAS(READ_NPY("|O", "False", "(1,)", double, 1), "astype(float)");
    ASSERT_HAS(READ_NPY("<c8", "False", "(1,)", double, 1), "complex");
    ASSERT_HAS(READ_NPY("<f8", "False", "()", double, 1), "a single value");
    ASSERT_HAS(READ_NPY("<f8", "False", "(0, 3)", double, 1), "no rows");
    ASSERT_HAS(READ_NPY("<f8", "False", "(-1, 3)", double, 1), "damaged");
    ASSERT_HAS(READ_NPY("<f8", "False", "(99999999999, 3)", double, 1), "at most");
    ASSERT_HAS(READ_NPY("<f8", "False", "(900000000, 9000000)", double, 1), "GB of memory");
}
END_TEST

START_TEST(a_written_npy_reads_back)
{
    cof_table table;
    ASSERT_OK(cof_table_read_word(&arena, save("t.csv", "a,b\n0.1,\n3,4\n"), NULL, &table));
    ASSERT_OK(cof_table_write(&context, &table, "t.npy"));
    ck_assert_str_eq(read_word("t.npy"), "id,1,2|1,0.1,|2,3,4");
    ASSERT_OK(cof_table_read_word(&arena, save("t.csv", "a\nx\ny\n"), NULL, &table));
    ASSERT_FAILS(cof_table_write(&context, &table, "t.npy"), "holds text");
}
END_TEST

START_TEST(a_table_is_written_in_the_format_that_its_extension_names)
{
    static const char numbers[] = "id,a,b é|01,0.1,|v,1e-300,4";
    cof_table table;
    ASSERT_OK(cof_table_read_word(&arena, save("t.csv", "id,a,b é\n01,0.1,\nv,1e-300,4\n"), NULL,
                                  &table));
    const char *const names[] = {"o.h5ad", "o.tsv", "o.csv.gz", "o.TSV.GZ", "o.txt", "o"};
    for (long i = 0; i < COF_COUNT(names); i++) {
        ASSERT_OK(cof_table_write(&context, &table, names[i]));
        ck_assert_str_eq(read_word(names[i]), numbers);
    }
    ASSERT_HAS(load("o.tsv"), "id\ta\tb");
    ASSERT_HAS(load("o.h5ad"), "HDF");
    ck_assert_int_eq((unsigned char)load("o.csv.gz")[1], 0x8b);
    const char *const refused[] = {"o.xlsx", "o.parquet", "o.h5", "o.h5ad.gz", "o.csv.bz2", "o.gz"};
    for (long i = 0; i < COF_COUNT(refused); i++) {
        ASSERT_FAILS(cof_table_write(&context, &table, refused[i]), "names another format");
        ck_assert_int_ne(access(refused[i], F_OK), 0);
    }
    ASSERT_OK(cof_table_read_word(&arena, save("t.csv", "id,k,a\nu,x,1\nv,,2\n"), NULL, &table));
    ASSERT_OK(cof_table_write(&context, &table, "o.h5ad"));
    ck_assert_str_eq(read_word("o.h5ad"), "id,a|u,1|v,2");
    ck_assert_str_eq(read_word("o.h5ad:/obs"), "id,k|u,x|v,");
}
END_TEST

START_TEST(the_checksum_of_a_zipped_npy_is_read)
{
    enum { ROWS = 100000, CHECKSUM_FROM_END = 8 };
    cof_table table;
    enter_folder();
    ASSERT_OK(cof_table_new(&arena, "t", ROWS, NULL, 1, &table));
    ASSERT_OK(cof_table_write(&context, &table, "t.npy.gz"));
    ASSERT_OK(cof_table_read_word(&arena, "t.npy.gz", NULL, &table));
    struct stat facts;
    ck_assert(stat("t.npy.gz", &facts) == 0 &&
              truncate("t.npy.gz", facts.st_size - CHECKSUM_FROM_END) == 0);
    ASSERT_FAILS(cof_table_read_word(&arena, "t.npy.gz", NULL, &table), "cut short or damaged");
    ck_assert_int_eq(truncate("t.npy.gz", facts.st_size), 0);
    ASSERT_FAILS(cof_table_read_word(&arena, "t.npy.gz", NULL, &table), "cut short or damaged");
}
END_TEST

#define READ_BYTES(bytes) read_word(save_bytes("t", bytes, sizeof(bytes) - 1))

START_TEST(other_formats_are_named)
{
    ASSERT_HAS(READ_BYTES("<stata_dta><header>"), "Stata");
    ASSERT_HAS(READ_BYTES("r\2\1\0\3\0"), "Stata");
    ASSERT_HAS(READ_BYTES("$FL2@(#) IBM SPSS"), "SPSS");
    ASSERT_HAS(READ_BYTES("X\n\0\0\0\3\0\4"), ".rds");
    ASSERT_HAS(READ_BYTES("PK\3\4......................\5\0\0\0a.npy"), ".npz");
    ASSERT_HAS(READ_BYTES("PK\3\4......................\5\0\0\0a.xml"), ".xlsx");
    ck_assert_str_eq(READ_BYTES("X\n1.5\n2\n"), "id,X|1,1.5|2,2");
}
END_TEST

#define MARKET "%%MatrixMarket matrix coordinate "

START_TEST(matrix_market_is_read_as_it_stands)
{
    ck_assert_str_eq(read_text(MARKET "real general\n% a\n2 3 3\n2 3 .5\r\n1 1 4\n2 3 1"),
                     "id,1,2,3|1,4,0,0|2,0,0,1.5");
    ck_assert_str_eq(read_text(MARKET "pattern symmetric\n2 2 2\n2 1\n1 1\n"),
                     "id,1,2|1,1,1|2,1,0");
    ASSERT_HAS(read_text(MARKET "real general\n2 2 2\n1 1 1\n"), "cut short");
    ASSERT_HAS(read_text(MARKET "real general\n2 2 1\n1 1 1\n2 2 1\n"), "more entries");
    ASSERT_HAS(read_text(MARKET "real general\n2 2 1\n3 1 1\n"), "t.csv:3: expected a row");
    ASSERT_HAS(read_text(MARKET "complex general\n2 2 0\n"), "real numbers");
}
END_TEST

START_TEST(a_10x_folder_has_a_table_for_each_type_of_feature)
{
    enter_folder();
    ck_assert_int_eq(mkdir("run", S_IRWXU), 0);
    save("run/matrix.mtx", MARKET "integer general\n3 2 3\n1 1 5\n2 1 9\n3 2 7\n");
    save("run/features.tsv",
         "E1\tCD4\tGene Expression\nA1\tCD4\tAntibody Capture\nE2\tCD4\tGene Expression\n");
    ASSERT_HAS(read_word("run"), "lacks the barcodes.tsv");
    save("run/barcodes.tsv", "AC-1\nGT-1\n");
    ASSERT_HAS(read_word("run"), "'rna', 'protein'; name one, as in run/matrix.mtx:/mod/rna");
    ck_assert_str_eq(read_word("run/matrix.mtx:/mod/rna"), "id,CD4,CD4-1|AC-1,5,0|GT-1,0,7");
    ck_assert_str_eq(read_word("run:/mod/protein"), "id,CD4|AC-1,9|GT-1,0");
    cof_sources sources;
    ASSERT_OK(cof_sources_resolve(&arena, 1, (const char *[]){"run"}, NULL, &sources));
    ck_assert(sources.count == 2 && cof_sources_find(&sources, "protein"));
    save("run/barcodes.tsv", "barcode\nAC-1\nGT-1\n");
    ASSERT_HAS(read_word("run:/mod/rna"), "3 features and 3 barcodes");
}
END_TEST

/* Enough cells, in no order, for several bands of the sort. */
START_TEST(spooled_cells_give_the_rows_that_dense_ones_do)
{
    enum { N = 3000, D = 40, CELLS = 1200000 };
    cof_table tables[2] = {{.source = "dense"}, {.source = "spooled"}};
    for (long i = 0; i < 2; i++) {
        cof_random random = cof_random_seeded(1, 0);
        cof_sparse cells = {.rows = N, .columns = D, .may_stay = i == 1};
        cof_status status = cof_sparse_start(&cells, &arena, &tables[i]);
        for (long k = 0; k < CELLS && status == COF_OK; k++)
            status = cof_sparse_add(&cells, 2 * cof_random_below(&random, N / 2), k % D, (double)k);
        ASSERT_OK(status);
        ASSERT_OK(cof_sparse_finish(&cells));
    }
    ck_assert(tables[1].stored && !tables[1].values);
    long rows[N];
    for (long n = 0; n < N; n++) rows[n] = (n + N / 3) % N;
    for (long i = 0; i < 2; i++)
        ASSERT_OK(cof_table_subset(&arena, &tables[i], N, rows, &tables[i]));
    ck_assert_mem_eq(tables[0].values, tables[1].values, sizeof(double[N][D]));
}
END_TEST

TEST_MAIN(npy_is_read_in_every_ordinary_type_and_order, a_bad_npy_is_refused,
          a_written_npy_reads_back, a_table_is_written_in_the_format_that_its_extension_names,
          the_checksum_of_a_zipped_npy_is_read, other_formats_are_named,
          matrix_market_is_read_as_it_stands, a_10x_folder_has_a_table_for_each_type_of_feature,
          spooled_cells_give_the_rows_that_dense_ones_do)

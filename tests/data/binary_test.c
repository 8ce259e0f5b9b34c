/* .npy, HDF5 and AnnData. The tests run on little-endian machines. */
#include "runtime/data/arrays.h"
#include "runtime/data/output.h"
#include "tests/data/files.h"

#include <math.h>
#include <string.h>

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

/* Writes an array of doubles or of texts as a dataset, or as an attribute of the object. */
static void put(hid_t file, const char *path, const char *attribute, bool is_text, hsize_t rows,
                hsize_t columns, const void *values)
{
    COF_HDF5(type, H5Tcopy(is_text ? H5T_C_S1 : H5T_NATIVE_DOUBLE));
    COF_HDF5(space, H5Screate_simple(columns > 1 ? 2 : 1, (hsize_t[]){rows, columns}, NULL));
    COF_HDF5(links, H5Pcreate(H5P_LINK_CREATE));
    if (is_text) H5Tset_size(type, H5T_VARIABLE);
    H5Pset_create_intermediate_group(links, 1);
    COF_HDF5(made, attribute
                       ? H5Acreate_by_name(file, path, attribute, type, space, H5P_DEFAULT,
                                           H5P_DEFAULT, H5P_DEFAULT)
                       : H5Dcreate2(file, path, type, space, links, H5P_DEFAULT, H5P_DEFAULT));
    ck_assert_int_ge(attribute ? H5Awrite(made, type, values)
                               : H5Dwrite(made, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values),
                     0);
}

#define NUMBERS(...)                                                                               \
    false, COF_COUNT(((double[]){__VA_ARGS__})), 1, (double[]) { __VA_ARGS__ }
#define TEXTS(...)                                                                                 \
    true, COF_COUNT(((const char *[]){__VA_ARGS__})), 1, (const char *[]) { __VA_ARGS__ }

static void save_arrays(const char *path)
{
    enter_folder();
    COF_HDF5(file, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    put(file, "/g/m", NULL, false, 2, 2, (double[]){1, 2, 3, 4});
    put(file, "/kinds", NULL, TEXTS("cat", "dog"));
}

START_TEST(hdf5_arrays_are_read_by_path)
{
    save_arrays("t.h5");
    ck_assert_str_eq(read_word("t.h5:/g/m"), "id,1,2|1,1,2|2,3,4");
    ck_assert_str_eq(read_word("t.h5:/g/m:2"), "id,2|1,2|2,4");
    ck_assert_str_eq(read_word("t.h5:/kinds"), "id,1|1,cat|2,dog");
    ASSERT_HAS(read_word("t.h5"), "It has '/g/m', '/kinds'");
    ASSERT_HAS(read_word("t.h5:/g"), "has no array /g; it has '/g/m'");
    save("t.csv", "a\n1\n");
    ASSERT_HAS(read_word("t.csv:/a"), "as HDF5");
}
END_TEST

static void put_sparse(hid_t file, const char *group, const char *encoding, double last_index)
{
    const bool by_rows = strcmp(encoding, "csr_matrix") == 0;
    put(file, cof_format(&arena, "%s/data", group), NULL, NUMBERS(5, 7));
    put(file, cof_format(&arena, "%s/indices", group), NULL, NUMBERS(0, last_index));
    put(file, cof_format(&arena, "%s/indptr", group), NULL, false, by_rows ? 3 : 4, 1,
        by_rows ? (double[]){0, 1, 2} : (double[]){0, 1, 1, 2});
    put(file, group, "encoding-type", TEXTS(encoding));
    put(file, group, "shape", NUMBERS(2, 3));
}

static void save_anndata(const char *path)
{
    enter_folder();
    COF_HDF5(file, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    put(file, "/X", NULL, false, 2, 3, (double[]){5, 0, 0, 0, 0, 7});
    put_sparse(file, "/layers/rows", "csr_matrix", 2);
    put_sparse(file, "/layers/columns", "csc_matrix", 1);
    put_sparse(file, "/layers/bad", "csr_matrix", 3);
    put(file, "/obsm/pca", NULL, NUMBERS(0.5, -0.5));
    put(file, "/var/genes", NULL, TEXTS("g1", "g2", "g3"));
    put(file, "/var", "_index", TEXTS("genes"));
    put(file, "/obs/_index", NULL, TEXTS("u", "v"));
    put(file, "/obs/age", NULL, NUMBERS(30, 40));
    put(file, "/obs/kind/codes", NULL, NUMBERS(1, -1));
    put(file, "/obs/kind/categories", NULL, TEXTS("B", "T"));
    put(file, "/obs/kind", "encoding-type", TEXTS("categorical"));
    put(file, "/obs", "_index", TEXTS("_index"));
    put(file, "/obs", "column-order", TEXTS("kind", "age"));
}

START_TEST(anndata_is_read_dense_or_sparse_with_its_names)
{
    static const char table[] = "id,g1,g2,g3|u,5,0,0|v,0,0,7";
    save_anndata("t.h5ad");
    ck_assert_str_eq(read_word("t.h5ad"), table);
    ck_assert_str_eq(read_word("t.h5ad:/layers/rows"), table);
    ck_assert_str_eq(read_word("t.h5ad:/layers/columns"), table);
    ck_assert_str_eq(read_word("t.h5ad:g3"), "id,g3|u,0|v,7");
    ck_assert_str_eq(read_word("t.h5ad:/obsm/pca"), "id,1|u,0.5|v,-0.5");
    ck_assert_str_eq(read_word("t.h5ad:/obs"), "id,kind,age|u,T,30|v,,40");
    ck_assert_str_eq(read_word("t.h5ad:/obs/kind"), "id,kind|u,T|v,");
    ASSERT_HAS(read_word("t.h5ad:/layers/bad"), "not laid out as AnnData");
    ASSERT_HAS(read_word("t.h5ad:/layers"), "is a group");
}
END_TEST

TEST_MAIN(npy_is_read_in_every_ordinary_type_and_order, a_bad_npy_is_refused,
          a_written_npy_reads_back, hdf5_arrays_are_read_by_path,
          anndata_is_read_dense_or_sparse_with_its_names)

/* The fit file: what is written comes back, and what cannot be trusted is refused by name. */
#include "runtime/io/h5file.h"
#include "runtime/io/store/store.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const double cube[] = {1, -2, 1e-300, NAN, INFINITY, 0.1};
static const char *const names[] = {"", "Größe", "a,\"b\"\n"};

/* HDF5 itself loses a block on each wrong checksum. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void) { return "leak:H5FL_\nleak:libhdf5"; }

/* Writes a small fit to a new temporary file, which the test removes. */
static const char *small_fit(void)
{
    char *path = cof_format(&arena, "%s/fit-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    close(mkstemp(path));
    COF_ARCHIVE(fit, &context);
    const cof_folder root = cof_root(&fit);
    cof_put(&root, "views/a/cube", COF_CUBE(1, 2, 3), cube);
    cof_put_zeros(&root, "views/a/nothing", COF_MATRIX(5, 0));
    cof_put_texts(&root, "views/a/none", COF_VECTOR(0), names);
    cof_put_texts(&root, "rows", COF_VECTOR(3), names);
    cof_put_texts(&root, "model/source", COF_SCALAR, (const char *[]){"model m {}"});
    ASSERT_OK(cof_store_write(&fit, path));
    return path;
}

static cof_status try_reading(const char *path)
{
    COF_ARCHIVE(fit, &context);
    return cof_store_read(path, &fit);
}

static void assert_refused(const char *path, const char *words)
{
    ASSERT_FAILS(try_reading(path), words);
    ck_assert_ptr_nonnull(strstr(context.error, path));
}

START_TEST(numbers_and_texts_come_back_exactly)
{
    const char *path = small_fit(), *source = NULL;
    COF_ARCHIVE(fit, &context);
    ASSERT_OK(cof_store_read(path, &fit));
    ASSERT_OK(cof_store_read_source(&arena, path, &source));
    unlink(path);
    ck_assert_str_eq(source, "model m {}");
    const cof_folder root = cof_root(&fit);
    const double *values = NULL;
    const char *const *texts = NULL;
    ASSERT_OK(cof_get(&root, "views/a/cube", COF_CUBE(1, 2, 3), &values));
    ck_assert_mem_eq(values, cube, sizeof cube);
    ASSERT_OK(cof_get(&root, "views/a/nothing", COF_MATRIX(5, 0), &values));
    ASSERT_OK(cof_get_texts(&root, "views/a/none", COF_VECTOR(0), &texts));
    ASSERT_OK(cof_get_texts(&root, "rows", COF_VECTOR(3), &texts));
    for (long i = 0; i < 3; i++) ck_assert_str_eq(texts[i], names[i]);
}
END_TEST

START_TEST(a_file_cut_at_any_length_is_called_truncated)
{
    const char *path = small_fit();
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    for (off_t length = facts.st_size - 1; length >= 0; length -= 1 + length / 16) {
        ck_assert_int_eq(truncate(path, length), 0);
        assert_refused(path, "is truncated");
    }
    unlink(path);
    assert_refused(path, "No such file");
}
END_TEST

/* Checksums cover the structure and not the cells, so a change is either refused or in a cell. */
START_TEST(a_changed_byte_never_changes_a_shape)
{
    const char *path = small_fit();
    FILE *file = fopen(path, "r+b");
    ck_assert_ptr_nonnull(file);
    long refused = 0;
    for (long at = 0; fseek(file, at, SEEK_SET) == 0; at += 7) {
        const int byte = fgetc(file);
        if (byte == EOF) break;
        ck_assert_int_eq(pwrite(fileno(file), &(unsigned char){byte ^ 0x41}, 1, at), 1);
        COF_ARCHIVE(fit, &context);
        const cof_folder root = cof_root(&fit);
        const double *values = NULL;
        if (cof_store_read(path, &fit) == COF_OK)
            ASSERT_OK(cof_get(&root, "views/a/cube", COF_CUBE(1, 2, 3), &values));
        else
            refused++;
        ck_assert_int_eq(pwrite(fileno(file), &(unsigned char){byte}, 1, at), 1);
    }
    fclose(file);
    unlink(path);
    ck_assert_int_gt(refused, 100);
}
END_TEST

static void make_newer(hid_t file)
{
    COF_HDF5(attribute, H5Aopen(file, "format_version", H5P_DEFAULT));
    H5Awrite(attribute, H5T_NATIVE_INT, &(int){COF_FORMAT_VERSION + 1});
}

static void make_foreign(hid_t file) { H5Adelete(file, "format"); }

static void add_link(hid_t file)
{
    H5Lcreate_external("absent.h5", "/", file, "other", H5P_DEFAULT, H5P_DEFAULT);
}

static void add_cycle(hid_t file)
{
    H5Lcreate_hard(file, "views", file, "views/a/again", H5P_DEFAULT, H5P_DEFAULT);
}

static void add_array(hid_t file, hsize_t size, hid_t creation)
{
    COF_HDF5(space, H5Screate_simple(1, &size, NULL));
    H5Dclose(
        H5Dcreate2(file, "extra", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

static void add_unwritten_array(hid_t file) { add_array(file, 1000000000, H5P_DEFAULT); }

static void add_external_array(hid_t file)
{
    COF_HDF5(creation, H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_external(creation, "absent.bin", 0, 80);
    add_array(file, 10, creation);
}

START_TEST(files_that_cofactor_would_not_write_are_refused)
{
    const struct {
        void (*change)(hid_t file);
        const char *words;
    } cases[] = {{make_newer, "newer Cofactor, in format version 2"},
                 {make_foreign, "is not a Cofactor fit"},
                 {add_link, "/other is an external link"},
                 {add_cycle, "is damaged"},
                 {add_unwritten_array, "/extra is larger than the file"},
                 {add_external_array, "stored in another file"}};
    for (long i = 0; i < COF_COUNT(cases); i++) {
        const char *path = small_fit();
        const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
        cases[i].change(file);
        ck_assert_int_ge(H5Fclose(file), 0);
        assert_refused(path, cases[i].words);
        unlink(path);
    }
    assert_refused("/", "is not a Cofactor fit");
}
END_TEST

START_TEST(trying_a_path_leaves_its_file_alone)
{
    const char *path = small_fit(), *alias = cof_format(&arena, "%s.link", path);
    ck_assert_int_eq(symlink(path, alias), 0);
    ASSERT_OK(cof_store_check_writable(&context, path));
    ASSERT_OK(cof_store_check_writable(&context, alias));
    ASSERT_OK(try_reading(path));
    ASSERT_FAILS(cof_store_check_writable(&context, cof_format(&arena, "%s/below", path)),
                 "cannot write");
    unlink(alias);
    unlink(path);
}
END_TEST

TEST_MAIN(numbers_and_texts_come_back_exactly, a_file_cut_at_any_length_is_called_truncated,
          a_changed_byte_never_changes_a_shape, files_that_cofactor_would_not_write_are_refused,
          trying_a_path_leaves_its_file_alone)

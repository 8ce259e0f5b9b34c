/* Tables in HDF5: plain arrays, MATLAB's, AnnData, MuData and 10x's counts. */
#include "runtime/io/h5file.h"
#include "tests/data/files.h"

#include <lzf.h>
#include <stdint.h>
#include <string.h>

/* Writes an array of doubles or of texts as a dataset, or as an attribute of the object. */
static void put(hid_t file, const char *path, const char *attribute, bool is_text, hsize_t rows,
                hsize_t columns, const void *values)
{
    COF_HDF5(type, H5Tcopy(is_text ? H5T_C_S1 : H5T_NATIVE_DOUBLE));
    if (is_text) H5Tset_size(type, H5T_VARIABLE);
    ck_assert(cof_h5_put(file, path, attribute, type, columns > 1 ? 2 : 1,
                         (hsize_t[]){rows, columns}, values));
}

#define NUMBERS(...)                                                                               \
    false, COF_COUNT(((double[]){__VA_ARGS__})), 1, (double[]) { __VA_ARGS__ }
#define TEXTS(...)                                                                                 \
    true, COF_COUNT(((const char *[]){__VA_ARGS__})), 1, (const char *[]) { __VA_ARGS__ }

static hid_t create(const char *path)
{
    enter_folder();
    COF_HDF5(creation, H5Pcreate(H5P_FILE_CREATE));
    if (strstr(path, ".h5mu") || strstr(path, ".mat"))
        H5Pset_userblock(creation, 512); /* as they have */
    return H5Fcreate(path, H5F_ACC_TRUNC, creation, H5P_DEFAULT);
}

static void save_arrays(const char *path)
{
    COF_HDF5(file, create(path));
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
    ASSERT_HAS(read_word("t.h5:/g"),
               "is a group; name one of its members, as in t.h5:/g/NAME. It has 'm'");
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
    COF_HDF5(file, create(path));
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
    ASSERT_HAS(read_word("t.h5ad:/layers/bad"), "is damaged");
    ASSERT_HAS(read_word("t.h5ad:/layers"), "is a group");
}
END_TEST

/* The table as minibatches would see it: left in its file, and then read. */
static const char *read_stored(const char *path, const char *dataset)
{
    const cof_source source = {.name = "t", .path = path, .dataset = dataset, .may_stay = true};
    cof_table table;
    if (cof_table_read(&arena, &source, &table) != COF_OK) return context.error;
    ck_assert(table.stored && !table.values);
    return shown(cof_table_subset(&arena, &table, 2, (long[]){0, 1}, &table), &table);
}

START_TEST(sparse_anndata_can_stay_out_of_memory)
{
    save_anndata("t.h5ad");
    const char *const paths[] = {"/X", "/layers/rows", "/layers/columns"};
    for (long i = 0; i < COF_COUNT(paths); i++)
        ck_assert_str_eq(read_stored("t.h5ad", paths[i]), "id,g1,g2,g3|u,5,0,0|v,0,0,7");
}
END_TEST

static const char *join(const char *group, const char *name)
{
    return cof_format(&arena, "%s/%s", group, name);
}

static void put_index(hid_t file, const char *frame, hsize_t count, const char *const *names)
{
    put(file, join(frame, "_index"), NULL, true, count, 1, (const void *)names);
    put(file, frame, "_index", TEXTS("_index"));
}

START_TEST(the_columns_of_a_frame_keep_their_types)
{
    const hid_t file = create("t.h5ad");
    put_index(file, "/obs", 3, (const char *[]){"u", "v", "w"});
    put(file, "/obs/batch/codes", NULL, NUMBERS(0, 2, 1));
    put(file, "/obs/batch/categories", NULL, NUMBERS(1, 2, 10));
    put(file, "/obs/cluster/codes", NULL, NUMBERS(0, 1, -1));
    put(file, "/obs/cluster/categories", NULL, TEXTS("1.1", "1.10"));
    put(file, "/obs/region/codes", NULL, NUMBERS(0, 1, 0));
    put(file, "/obs/region/categories", NULL, TEXTS("NA", "EU"));
    put(file, "/obs/age/values", NULL, NUMBERS(30, 1, 50));
    put(file, "/obs/age/mask", NULL, NUMBERS(0, 1, 0));
    put(file, "/obs/note/values", NULL, TEXTS("a", "b", "c"));
    put(file, "/obs/note/mask", NULL, NUMBERS(0, 0, 1));
    put(file, "/obs", "column-order", TEXTS("batch", "cluster", "region", "age", "note"));
    H5Fclose(file);
    ck_assert_str_eq(
        read_word("t.h5ad:/obs"),
        "id,batch,cluster,region,age,note|u,1,1.1,NA,30,a|v,10,1.10,EU,,b|w,2,,NA,50,");

    cof_table table;
    cof_coding coding;
    const cof_slot slot = {.name = "obs",
                           .is_input = true,
                           .cut_count = 1,
                           .cuts = &(cof_cut){.content = COF_COVARIATES}};
    ASSERT_OK(cof_table_read_word(&arena, "t.h5ad:/obs:age,batch,cluster", NULL, &table));
    ASSERT_OK(cof_coding_learn(&arena, 1, &slot, &(cof_tables){3, table.ids, 1, &table}, &coding));
    const long levels[] = {0, 3, 2};
    for (long c = 0; c < 3; c++) ck_assert_int_eq(coding.of->levels[c].count, levels[c]);
}
END_TEST

START_TEST(anndata_older_than_0_7_is_read)
{
    typedef struct {
        char index[4];
        int8_t kind;
    } record;
    COF_HDF5(text, H5Tcopy(H5T_C_S1));
    COF_HDF5(type, H5Tcreate(H5T_COMPOUND, sizeof(record)));
    COF_HDF5(pair, H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, &(hsize_t){2}));
    COF_HDF5(pairs, H5Tcreate(H5T_COMPOUND, 2 * sizeof(double)));
    H5Tset_size(text, 4);
    H5Tinsert(type, "index", offsetof(record, index), text);
    H5Tinsert(type, "kind", offsetof(record, kind), H5T_NATIVE_INT8);
    H5Tinsert(pairs, "pca", 0, pair);
    const hid_t file = create("t.h5ad");
    cof_h5_put(file, "/obs", NULL, type, 1, &(hsize_t){2}, (record[]){{"u", 1}, {"v", 0}});
    cof_h5_put(file, "/var", NULL, type, 1, &(hsize_t){3},
               (record[]){{"g", 0}, {"g", 0}, {"g-1", 0}});
    cof_h5_put(file, "/obsm", NULL, pairs, 1, &(hsize_t){2}, (double[]){1, 2, 3, 4});
    put(file, "/uns/kind_categories", NULL, TEXTS("B", "T"));
    put_sparse(file, "/X", "csr_matrix", 2);
    H5Adelete_by_name(file, "/X", "encoding-type", H5P_DEFAULT);
    H5Arename_by_name(file, "/X", "shape", "h5sparse_shape", H5P_DEFAULT);
    put(file, "/X", "h5sparse_format", TEXTS("csr"));
    H5Fclose(file);
    ck_assert_str_eq(read_word("t.h5ad"), "id,g,g-2,g-1|u,5,0,0|v,0,0,7");
    ck_assert_str_eq(read_word("t.h5ad:/obs"), "id,kind|u,T|v,B");
    ck_assert_str_eq(read_word("t.h5ad:/obsm/pca"), "id,1,2|u,1,2|v,3,4");
}
END_TEST

static void save_mudata(const char *path)
{
    COF_HDF5(file, create(path));
    put_index(file, "/obs", 3, (const char *[]){"u", "v", "w"});
    put_index(file, "/mod/rna/obs", 2, (const char *[]){"u", "v"});
    put_index(file, "/mod/rna/var", 3, (const char *[]){"g1", "g2", "g3"});
    put_sparse(file, "/mod/rna/X", "csr_matrix", 2);
    put_index(file, "/mod/prot/obs", 2, (const char *[]){"w", "u"});
    put_index(file, "/mod/prot/var", 2, (const char *[]){"p1", "p2"});
    put(file, "/mod/prot/X", NULL, false, 2, 2, (double[]){1, 2, 3, 4});
    put(file, "/mod/prot/layers/raw", NULL, false, 2, 2, (double[]){5, 6, 7, 8});
    put(file, "/mod/prot/obsm/pca", NULL, NUMBERS(1, -1));
    put(file, "/mod/prot/obs/depth", NULL, NUMBERS(9, 8));
}

START_TEST(mudata_has_a_table_for_each_modality)
{
    save_mudata("t.h5mu");
    ASSERT_HAS(read_word("t.h5mu"), "'prot', 'rna'; name one, as in t.h5mu:/mod/prot");
    ck_assert_str_eq(read_word("t.h5mu:/mod/prot"), "id,p1,p2|w,1,2|u,3,4");
    ck_assert_str_eq(read_word("t.h5mu:/mod//prot/X/"), "id,p1,p2|w,1,2|u,3,4");
    ck_assert_str_eq(read_word("t.h5mu:/mod/prot/layers/raw"), "id,p1,p2|w,5,6|u,7,8");
    ck_assert_str_eq(read_word("t.h5mu:/mod/prot/obsm/pca"), "id,1|w,1|u,-1");
    ck_assert_str_eq(read_word("t.h5mu:/mod/prot/obs/depth"), "id,depth|w,9|u,8");

    cof_sources sources;
    cof_tables tables;
    ASSERT_OK(cof_sources_resolve(&arena, 1, (const char *[]){"t.h5mu"}, NULL, &sources));
    ck_assert_int_eq(sources.count, 2);
    sources.of[0].may_stay = sources.of[1].may_stay = true;
    ASSERT_OK(cof_tables_read(&arena, &sources, &tables));
    const cof_table *rna = cof_tables_find(&tables, "rna");
    ck_assert(rna && rna->stored);
    cof_table rows;
    ck_assert_str_eq(shown(cof_table_subset(&arena, rna, 3, (long[]){0, 1, 2}, &rows), &rows),
                     "id,g1,g2,g3|w,,,|u,5,0,0|v,0,0,7");
}
END_TEST

static void save_unnamed(const char *path, const double *patients)
{
    COF_HDF5(file, create(path));
    put_index(file, "/obs", 3, (const char *[]){"0", "1", "2"});
    put_index(file, "/var", 1, (const char *[]){"g"});
    put(file, "/obs/patient", NULL, false, 3, 1, patients);
    put(file, "/obs", "column-order", TEXTS("patient"));
    put(file, "/X", NULL, false, 3, 1, patients);
}

START_TEST(rows_without_names_are_joined_by_a_column_of_obs)
{
    save_unnamed("a.h5ad", (double[]){11, 12, 13});
    save_unnamed("b.h5ad", (double[]){13, 11, 12});
    const char *const words[] = {"a.h5ad", "b.h5ad"};
    cof_sources sources;
    cof_tables tables;
    ASSERT_OK(cof_sources_resolve(&arena, 2, words, NULL, &sources));
    ASSERT_FAILS(cof_tables_read(&arena, &sources, &tables), "add --id 'patient'");
    ASSERT_OK(
        cof_sources_resolve(&arena, 2, words, &(cof_read_options){.id = "patient"}, &sources));
    ASSERT_OK(cof_tables_read(&arena, &sources, &tables));
    ck_assert_str_eq(shown(COF_OK, &tables.tables[1]), "id,g|11,11|12,12|13,13");
    ck_assert_str_eq(read_word("b.h5ad:-id"), "id,g|1,13|2,11|3,12");
}
END_TEST

START_TEST(the_counts_of_10x_are_split_by_type_of_feature)
{
    const hid_t file = create("t.h5");
    put_sparse(file, "/matrix", "csr_matrix", 2);
    put(file, "/matrix/barcodes", NULL, TEXTS("AC-1", "GT-1"));
    put(file, "/matrix/features/name", NULL, TEXTS("a", "b", "c"));
    put(file, "/matrix/features/feature_type", NULL,
        TEXTS("Gene Expression", "Gene Expression", "CRISPR Guide"));
    H5Fclose(file);
    ck_assert_str_eq(read_word("t.h5:/mod/rna"), "id,a,b|AC-1,5,0|GT-1,0,0");
    ck_assert_str_eq(read_stored("t.h5", "/mod/crispr_guide"), "id,c|AC-1,0|GT-1,7");
    ASSERT_HAS(read_word("t.h5:/mod/atac"), "'rna', 'crispr_guide'");
}
END_TEST

START_TEST(matlab_arrays_come_the_right_way_round)
{
    const hid_t file = create("t.mat");
    put(file, "/A", NULL, false, 3, 2, (double[]){1, 4, 2, 5, 3, 6});
    put(file, "/A", "MATLAB_class", TEXTS("double"));
    put(file, "/S/data", NULL, NUMBERS(5, 7));
    put(file, "/S/ir", NULL, NUMBERS(0, 1));
    put(file, "/S/jc", NULL, NUMBERS(0, 1, 1, 2));
    put(file, "/S", "MATLAB_sparse", NUMBERS(2));
    put(file, "/name", NULL, NUMBERS('h', 'i'));
    put(file, "/name", "MATLAB_class", TEXTS("char"));
    H5Fclose(file);
    ck_assert_str_eq(read_word("t.mat:/A"), "id,1,2,3|1,1,2,3|2,4,5,6");
    ck_assert_str_eq(read_word("t.mat:/S"), "id,1,2,3|1,5,0,0|2,0,0,7");
    ASSERT_HAS(read_word("t.mat:/name"), "is a MATLAB char");
}
END_TEST

static hid_t create_matrix(hid_t file, const char *name, hid_t creation)
{
    COF_HDF5(space, H5Screate_simple(2, (hsize_t[]){2, 2}, NULL));
    const hid_t made =
        H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    ck_assert_int_ge(made, 0);
    return made;
}

START_TEST(chunks_are_read_through_gzip_and_lzf)
{
    const double values[] = {1, 2, 2, 1};
    const hid_t file = create("t.h5");
    COF_HDF5(gzip, H5Pcreate(H5P_DATASET_CREATE));
    COF_HDF5(lzf, H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(gzip, 2, (hsize_t[]){2, 1});
    H5Pset_deflate(gzip, 4);
    H5Pset_chunk(lzf, 2, (hsize_t[]){2, 2});
    H5Pset_filter(lzf, 32000, H5Z_FLAG_OPTIONAL, 0, NULL);
    const hid_t zipped = create_matrix(file, "gzip", gzip),
                packed = create_matrix(file, "lzf", lzf);
    H5Dwrite(zipped, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    char bytes[2 * sizeof values];
    const size_t size = lzf_compress(values, sizeof values, bytes, sizeof bytes);
    ck_assert_int_ge(H5Dwrite_chunk(packed, H5P_DEFAULT, 0, (hsize_t[]){0, 0}, size, bytes), 0);
    H5Dclose(zipped);
    H5Dclose(packed);
    H5Fclose(file);
    ck_assert_str_eq(read_word("t.h5:/lzf"), "id,1,2|1,1,2|2,2,1");
    ck_assert_str_eq(read_stored("t.h5", "/lzf"), "id,1,2|1,1,2|2,2,1");
    ck_assert_str_eq(read_stored("t.h5", "/gzip"), "id,1,2|1,1,2|2,2,1");
}
END_TEST

START_TEST(nothing_is_read_from_another_file)
{
    save_anndata("other.h5ad");
    save_bytes("other.bin", (double[]){1, 2, 3, 4}, 4 * sizeof(double));
    const hid_t file = create("t.h5");
    COF_HDF5(space, H5Screate_simple(2, (hsize_t[]){2, 2}, NULL));
    COF_HDF5(virtual, H5Pcreate(H5P_DATASET_CREATE));
    COF_HDF5(external, H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_virtual(virtual, space, "absent.h5", "/X", space);
    H5Pset_external(external, "other.bin", 0, 4 * sizeof(double));
    H5Dclose(create_matrix(file, "virtual", virtual));
    H5Dclose(create_matrix(file, "external", external));
    H5Lcreate_external("other.h5ad", "/", file, "link", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_soft("/link/X", file, "soft", H5P_DEFAULT, H5P_DEFAULT);
    H5Fclose(file);
    const char *const paths[] = {"/virtual", "/external", "/link/X", "/soft"};
    for (long i = 0; i < COF_COUNT(paths); i++) {
        ASSERT_HAS(read_word(cof_format(&arena, "t.h5:%s", paths[i])), "are not followed");
        ASSERT_HAS(read_stored("t.h5", paths[i]), "are not followed");
    }
}
END_TEST

TEST_MAIN(rows_without_names_are_joined_by_a_column_of_obs, hdf5_arrays_are_read_by_path,
          anndata_is_read_dense_or_sparse_with_its_names, sparse_anndata_can_stay_out_of_memory,
          the_columns_of_a_frame_keep_their_types, anndata_older_than_0_7_is_read,
          mudata_has_a_table_for_each_modality, the_counts_of_10x_are_split_by_type_of_feature,
          matlab_arrays_come_the_right_way_round, chunks_are_read_through_gzip_and_lzf,
          nothing_is_read_from_another_file)

/* From the words of a command line to joined tables, and results to files. */
#include "runtime/io/output.h"
#include "tests/data/files.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static cof_status resolve(const char *const *words, cof_read_options options, cof_sources *sources)
{
    long count = 0;
    while (words[count]) count++;
    return cof_sources_resolve(&arena, count, words, &options, sources);
}

/* The last of the joined tables, or the message. */
static const char *joined(const char *const *words, cof_read_options options)
{
    cof_sources sources;
    cof_tables tables;
    if (resolve(words, options, &sources) || cof_tables_read(&arena, &sources, &tables))
        return context.error;
    return shown(COF_OK, &tables.tables[tables.count - 1]);
}

/* "slot=path ..." or the message. */
static const char *bound(const char *const *words, long count, const cof_slot *slots, bool every)
{
    cof_sources sources, given;
    if (resolve(words, (cof_read_options){0}, &sources) ||
        cof_sources_bind(&arena, &sources, count, slots, every, &given))
        return context.error;
    const char *text = "";
    for (long i = 0; i < given.count; i++)
        text = cof_format(&arena, "%s%s=%s ", text, given.of[i].name, given.of[i].path);
    return text;
}

static void make_folder(void)
{
    static const char *const files[] = {
        "d/b.csv",      "d/a.TSV.gz", "d/time.csv", "d/train_labels.csv",
        "d/README.txt", "d/fit.h5",   "2 x-é.csv",  "p=q:r.csv"};
    enter_folder();
    ASSERT_OK(cof_make_folder(&context, "d/empty"));
    for (long i = 0; i < COF_COUNT(files); i++) save(files[i], "");
}

START_TEST(words_name_tables)
{
    make_folder();
    cof_sources sources;
    cof_names views;
    ASSERT_OK(resolve(WORDS("d", "2 x-é.csv:u..v", "p=q:r.csv", "d/fit.h5:/g/h:-1"),
                      (cof_read_options){0}, &sources));
    ASSERT_OK(
        cof_sources_views(&arena, &sources, NULL, (cof_names){1, (const char *[]){"b"}}, &views));
    ck_assert_str_eq(cof_list_names(&arena, views.count, views.names),
                     "'a', '_2_x__', 'p_q_r', 'h'");
    ck_assert_str_eq(cof_sources_find(&sources, "_2_x__")->picks, "u..v");
    ck_assert_str_eq(cof_sources_find(&sources, "h")->dataset, "/g/h");
    ck_assert_str_eq(cof_sources_find(&sources, "h")->picks, "-1");
    ASSERT_OK(cof_sources_views(&arena, &sources, "time,b", (cof_names){0}, &views));
    ck_assert_str_eq(cof_list_names(&arena, views.count, views.names), "'time', 'b'");

    const cof_read_options none = {0};
    ASSERT_HAS(joined(WORDS("d/b.csv", "b=d/time.csv"), none), "would both be called 'b'");
    ASSERT_HAS(joined(WORDS("d/empty"), none), "has no tables");
    ASSERT_HAS(joined(WORDS("x=d"), none), "is a folder");
    ASSERT_HAS(joined(WORDS("my view=d/b.csv"), none), "the name before '='");
    ASSERT_HAS(joined(WORDS("a=-", "b=-"), none), "only one table");
    ASSERT_HAS(joined(WORDS("d"), (cof_read_options){.transpose = "c"}), "no table has that name");
}
END_TEST

START_TEST(tables_are_bound_to_slots)
{
    make_folder();
    const cof_slot two[] = {{.name = "b"}, {.name = "a"}};
    const cof_slot one[] = {{.name = "y"}, {.name = "time", .is_input = true}};
    ck_assert_str_eq(bound(WORDS("d"), 2, two, true), "b=d/b.csv a=d/a.TSV.gz ");
    ck_assert_str_eq(bound(WORDS("b=d/time.csv", "d/"), 2, two, true),
                     "b=d/time.csv a=d/a.TSV.gz ");
    ck_assert_str_eq(bound(WORDS("d/b.csv"), 2, two, false), "b=d/b.csv ");
    ck_assert_str_eq(bound(WORDS("d/time.csv", "d/b.csv"), 2, one, true),
                     "y=d/b.csv time=d/time.csv ");
    ASSERT_HAS(bound(WORDS("d/b.csv"), 2, two, true), "no table for view 'a'");
    ASSERT_HAS(bound(WORDS("d", "c=d/b.csv"), 2, two, true), "no view or input 'c'");
    ASSERT_HAS(bound(WORDS("d"), 1, one, true), "no table for view 'y'");
    ASSERT_HAS(bound(WORDS("d"), 1, one, false), "no table is named as a view");
}
END_TEST

START_TEST(columns_are_picked_and_dropped)
{
    save("t.csv", "id,a,b,c,d..e,-f\nu,1,2,3,4,5\n");
    ck_assert_str_eq(read_word("t.csv:c,a..b"), "id,c,a,b|u,3,1,2");
    ck_assert_str_eq(read_word("t.csv:-a,-c..5"), "id,b|u,2");
    ck_assert_str_eq(read_word("t.csv:1..3,-b"), "id,a,c|u,1,3");
    ck_assert_str_eq(read_word("t.csv:d..e,-f"), "id,d..e,'-f|u,4,5");
    ck_assert_str_eq(read_word("t.csv:id,a"), "id,a|u,1");
    ck_assert_str_eq(read_word("t.csv:-id,-b.."), "id,a|1,1");
    ASSERT_HAS(read_word("t.csv:a,z"), "no column 'z'; it has 'id', 'a'");
    ASSERT_HAS(read_word("t.csv:c..a"), "the other way round");
    ASSERT_HAS(read_word("t.csv:a,-a"), "leaves no column");
}
END_TEST

START_TEST(rows_are_joined_by_id_or_by_position)
{
    const cof_read_options none = {0};
    save("a.csv", "id,x\nu,1\nv,2\n");
    save("b.csv", "id,y\nw,3\nu,4\n");
    save("c.csv", "y\n5\n6\n");
    save("k.csv", "y,key\n7,02\n8,2\n");
    ck_assert_str_eq(joined(WORDS("a.csv", "b.csv"), none), "id,y|u,4|v,|w,3");
    ck_assert_str_eq(joined(WORDS("a.csv", "c.csv"), none), "id,y|u,5|v,6");
    ck_assert_str_eq(joined(WORDS("k.csv"), (cof_read_options){.id = "key"}), "id,y|02,7|2,8");
    ck_assert_str_eq(joined(WORDS("b.csv"), (cof_read_options){.id = "none"}),
                     "id,id,y|1,w,3|2,u,4");
    ASSERT_HAS(joined(WORDS("k.csv"), (cof_read_options){.id = "Key"}), "no table has a column");
    ASSERT_HAS(joined(WORDS("a.csv", "b.csv", "c.csv"), none), "joined by position");
    ASSERT_HAS(joined(WORDS(save("r.csv", "id,y\nu,1\nv,2\nu,3\n")), none),
               "r.csv:4: the id 'u' is repeated");
    ASSERT_HAS(joined(WORDS("a.csv", save("o.csv", "id,y\np,1\nq,2\n")), none), "shares no id");
}
END_TEST

static void keep_warning(void *listener, cof_severity severity, const char *text)
{
    if (severity == COF_WARNING) *(const char **)listener = cof_format(&arena, "%s", text);
}

START_TEST(doubtful_joins_stop_or_are_told)
{
    static const char *warning = "";
    const cof_read_options none = {0};
    context.listen = keep_warning;
    context.listener = &warning;
    save("a.csv", "id,x\ns-01,1\ns-02,2\ns-03,3\n");
    joined(WORDS("a.csv", save("b.csv", "y\n4\n5\n6\n")), none);
    ASSERT_HAS(warning, "b.csv has no ids, so it is joined by position");
    joined(WORDS("a.csv", save("b.csv", "id,y\ns-01,4\nt,5\n")), none);
    ASSERT_HAS(warning, "share 1 id; 2 are only in a.csv, such as 's-02', 's-03'; 1 is only");
    ck_assert_str_eq(joined(WORDS("a.csv", save("b.csv", "y,z\n4,1\n5,1\n,\n,\n")), none),
                     "id,y,z|s-01,4,1|s-02,5,1|s-03,,");

    save("b.csv", "id,y\ns-01,4\nS.2,5\n");
    ASSERT_HAS(joined(WORDS("a.csv", "b.csv"), none), "'s-02' where b.csv has 'S.2'");
    ASSERT_HAS(joined(WORDS("a.csv", "b.csv"), (cof_read_options){.as_is = "a"}), "|S.2,5");

    save("a.csv", ",x\n0,.1\n1,.2\n2,.3\n");
    save("b.csv", "\"\",\"y\"\n\"1\",.4\n\"2\",.5\n\"3\",.6\n");
    ASSERT_HAS(joined(WORDS("a.csv", "b.csv"), none), "only row numbers, 0 to 2");
    ck_assert_str_eq(joined(WORDS("a.csv:-id", "b.csv"), none), "id,y|1,0.4|2,0.5|3,0.6");

    save("a.csv", "x,tag\n.1,5\n.2,9\n.3,2\n.4,7\n.5,4\n");
    save("b.csv", "mark,y\n2,.3\n4,.5\n5,.1\n7,.4\n9,.2\n");
    ASSERT_HAS(joined(WORDS("a.csv:x", "b.csv:y"), none), "add --id 'tag,mark'");
    ck_assert_str_eq(joined(WORDS("a.csv:x", "b.csv:y"), (cof_read_options){.id = "tag,mark"}),
                     "id,y|5,0.1|9,0.2|2,0.3|7,0.4|4,0.5");
    ASSERT_HAS(joined(WORDS(save("l.csv", "id,gene,v\nu,g,1\nu,h,2\nw,g,3\nw,h,1\n")), none),
               "pivot(index='id', columns='gene', values='v')");
}
END_TEST

START_TEST(transposing_is_suggested_and_done)
{
    const cof_read_options turn = {.transpose = "f"};
    save("a.csv", "id,x\nu,1\nv,2\n");
    save("f.csv", "gene,v,u\ng1,1,2\ng2,3,4\n");
    ASSERT_HAS(joined(WORDS("a.csv", "f.csv"), (cof_read_options){0}), "add --transpose f");
    ck_assert_str_eq(joined(WORDS("a.csv", "f.csv"), turn), "id,g1,g2|u,2,4|v,1,3");
    ck_assert_str_eq(joined(WORDS("f.csv:g2"), turn), "id,g2|v,3|u,4");
    save("f.csv", "gene,chr,length,s1,s2\ng1,X,90,1,2\ng2,Y,80,3,4\n");
    ASSERT_HAS(joined(WORDS("f.csv"), turn), "as in 'f.csv:-chr,-length'");
    ck_assert_str_eq(joined(WORDS("f.csv:-chr,-length"), turn), "id,g1,g2|s1,1,3|s2,2,4");
    ck_assert_str_eq(joined(WORDS("f.csv:s1..s2,g2"), turn), "id,g2|s1,3|s2,4");
    save("f.csv", "gene,s1,s2\n7157,.1,.2\n956,.3,.4\n");
    ASSERT_HAS(joined(WORDS("f.csv"), turn), "add --id 'gene'");
    ck_assert_str_eq(joined(WORDS("f.csv:956"), (cof_read_options){.id = "gene", .transpose = "f"}),
                     "id,956|s1,0.3|s2,0.4");
    save("f.csv", "id,u,v\nkind,cat,dog\nage,3,4\n");
    ck_assert_str_eq(joined(WORDS("f.csv"), turn), "id,kind,age|u,cat,3|v,dog,4");
}
END_TEST

static cof_status write_and_fail(const void *content, FILE *out)
{
    fputs(content, out);
    return COF_INTERRUPTED;
}

START_TEST(a_file_is_replaced_whole_or_not_at_all)
{
    cof_table table;
    struct stat facts;
    ASSERT_OK(cof_table_read_word(&arena, save("t.csv", "id,a\nu,1\n"), NULL, &table));
    ck_assert_int_eq(symlink(save("old.csv", "old"), "link.csv"), 0);
    ck_assert_int_eq(cof_write_file(&context, "link.csv", write_and_fail, "half"), COF_INTERRUPTED);
    ck_assert_str_eq(load("old.csv"), "old");
    ASSERT_OK(cof_table_write(&context, &table, "link.csv"));
    ck_assert_str_eq(load("old.csv"), "id,a\nu,1\n");
    ck_assert(lstat("link.csv", &facts) == 0 && S_ISLNK(facts.st_mode));
    ASSERT_FAILS(cof_table_write(&context, &table, "no/t.csv"), "cannot write no/t.csv");
    ASSERT_FAILS(cof_table_write(&context, &table, "/dev/full"), "No space left");
    ASSERT_FAILS(cof_make_folder(&context, "t.csv/d"), "cannot create the folder t.csv");
}
END_TEST

TEST_MAIN(words_name_tables, tables_are_bound_to_slots, columns_are_picked_and_dropped,
          rows_are_joined_by_id_or_by_position, doubtful_joins_stop_or_are_told,
          transposing_is_suggested_and_done, a_file_is_replaced_whole_or_not_at_all)

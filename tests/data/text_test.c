/* Text tables, as people and programs save them. */
#include "runtime/io/output.h"
#include "tests/data/files.h"

#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const char clean[] = "id,a,b|s1,1.5,1234.25|s2,-0.75,|s3,3,7";

START_TEST(every_dialect_gives_the_clean_table)
{
    static const char *const files[] = {
        "id,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        "\xef\xbb\xbfid,a,b\r\ns1,1.5,1234.25\r\ns2,-0.75,NA\r\ns3,3,7",
        "id,a,b\rs1,1.5,1234.25\rs2,-0.75,NaN\rs3,3,7\r",
        "id\ta\tb\ns1\t1.5\t1234.25\ns2\t-0.75\t\ns3\t3\t7\n",
        "id;a;b\ns1;1,5;1234,25\ns2;-0,75;\ns3;3;7\n",
        "sep=;\nid;a;b\ns1;1,5;1.234,25\ns2;-0,75;#N/A\ns3;3;7\n",
        "id;a;b\ns1;1,5;1\u00a0234,25\ns2;\u22120,75;\ns3;3;7\n",
        "id,a,b\ns1,\"1,5\",\"1234,25\"\ns2,\"-0,75\",\ns3,3,7\n",
        "id,a,b\ns1,1.5,\"1,234.25\"\ns2,-0.75,\ns3,3,7\n",
        "id|a|b\ns1|1.5|1234.25\ns2|-0.75|\ns3|3|7\n",
        "id     a        b\ns1   1.5  1234.25\ns2 -0.75       NA\ns3     3        7\n",
        "id a b\ns1 1,5 1234,25\ns2 -0,75 NA\ns3 3 7\n",
        "\"a\" \"b\"\n\"s1\" 1.5 1234.25\n\"s2\" -0.75 NA\n\"s3\" 3 7\n",
        "a\tb\ns1\t1.5\t1234.25\ns2\t-0.75\tNA\ns3\t3\t7\n",
        "\"\",\"a\",\"b\"\n\"s1\",1.5,1234.25\n\"s2\",-0.75,NA\n\"s3\",3,7\n",
        "\"\";\"a\";\"b\"\n\"s1\";1,5;1234,25\n\"s2\";-0,75;NA\n\"s3\";3;7\n",
        "sample, a , b\ns1, 15e-1, 1234.25\ns2, -.75, \ns3, +3, 7.0\n",
        "a,b,ID\n1.5,1234.25,s1\n-0.75,,s2\n3,7,s3\n",
        "id,a,b,\ns1,1.5,1234.25,\ns2,-0.75,,\ns3,3,7,\n,,,\n,,,\n",
        "id,a,b\ns1,1.5,1234.25,\ns2,-0.75,,\ns3,3,7,\n",
        "id,a,b\n\ns1,1.5,1234.25\n  \ns2,-0.75,\n,,\ns3,3,7\n\n\n",
        "Trial 4, second run\n\nid,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        "Trial,,\nExported,2024,\n,,\nid,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        "who,size,size\nsample,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        "who,what,else\nid,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        ",size,\nid,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        "# made today\n# by a script\nid,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        /* NOLINTNEXTLINE(readability-redundant-parentheses): they mark one text of two lines */
        ("!Title\t\"x\"\n\n!Who\t\"u\"\t\"v\"\n!begin\n\"ID_REF\"\t\"a\"\t\"b\"\n"
         "s1\t1.5\t1234.25\ns2\t-0.75\t\ns3\t3\t7\n!end\n"),
        "id,a,b\ns1,1.5,1234.25\n# checked\ns2,-0.75,\ns3,3,7\n\nSource: the lab\nDraft\n",
        "id,a,b\nWho,How tall?,How heavy?\n,cm,kg\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        ",size,size\n,a,b\nwho,,\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n",
        ",a,b,visit_id\n0,1.5,1234.25,s1\n1,-0.75,,s2\n2,3,7,s3\n",
        "#id,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n"};
    for (long i = 0; i < COF_COUNT(files); i++)
        ck_assert_msg(strcmp(read_text(files[i]), clean) == 0, "%s gave %s", files[i],
                      read_text(files[i]));
}
END_TEST

START_TEST(headers_and_ids_are_told_from_data)
{
    static const char *const cases[][2] = {
        {"1,2.5\n3,4\n", "id,1,2|1,1,2.5|2,3,4"},
        {",2.5\n3.5,4\n1.5,1\n", "id,1,2|1,,2.5|2,3.5,4|3,1.5,1"},
        {"1,,\n3,4,5\n6,7,8\n", "id,1,2,3|1,1,,|2,3,4,5|3,6,7,8"},
        {"u,1,2\nv,3,4\n", "id,1,2|u,1,2|v,3,4"},
        {"1.0e+00 2.0e+00\n3.0e+00 4.0e+00\n", "id,1,2|1,1,2|2,3,4"},
        {"# x y\n1 2\n3 4\n", "id,x,y|1,1,2|2,3,4"},
        {"0,1\n0.5,0.25\n1.5,0.75\n", "id,0,1|1,0.5,0.25|2,1.5,0.75"},
        {",0,1\n0,5,2\n1,7,3\n", "id,0,1|0,5,2|1,7,3"},
        {"site,1990,2000,2010\nu,.5,.2,.4\nv,.1,.7,.3\n",
         "id,1990,2000,2010|u,0.5,0.2,0.4|v,0.1,0.7,0.3"},
        {"id,1,2\n007,5,6\n7,8,9\n", "id,1,2|007,5,6|7,8,9"},
        {"id,a\nNA,1\nNaN,2\n", "id,a|NA,1|NaN,2"},
        {"id,a,,c\nu,1,2,3\nv,4,5,6\n", "id,a,2,c|u,1,2,3|v,4,5,6"},
        {"x,y\n1,2\n3,4\n", "id,x,y|1,1,2|2,3,4"},
        {"diet,y\nfish,1\nfish,2\nNA,3\n", "id,diet,y|1,fish,1|2,fish,2|3,,3"},
        {"\"x\"\n\"1\" 0.5\n\"2\" 0.7\n", "id,x|1,0.5|2,0.7"},
        {"\"kind\"\n\"u\"\t\"cat\"\n\"v\"\t\"dog\"\n", "id,kind|u,cat|v,dog"},
        {"t\n0,5\n1,25\n2\n", "id,t|1,0.5|2,1.25|3,2"},
        {"t\n1\nNA\n3\n", "id,t|1,1|2,|3,3"},
        {"cell type\nT cell\nB cell\n", "id,cell type|1,T cell|2,B cell"},
        {"group\nGroup 1\nGroup 2\n", "id,group|1,Group 1|2,Group 2"},
        {"cat\ndog\ncat\n", "id,1|1,cat|2,dog|3,cat"},
        {"id,kind\nu,cat\n\nv,dog\nw,cat\n", "id,kind|u,cat|v,dog|w,cat"},
        {"Pets\n\nid,kind\nu,cat\nv,dog\n", "id,kind|u,cat|v,dog"},
        {"id,n\nu,\"a, \"\"b\"\"\nc\"\nv,5\" disk\n", "id,n|u,\"a, \"\"b\"\"|c\"|v,\"5\"\" disk\""},
        {"a,SampleID\n.5,12\n.7,3\n", "id,a|12,0.5|3,0.7"},
        {"\"\",\"Subject No.\",\"a\"\n\"1\",12,5\n\"2\",3,7\n", "id,a|12,5|3,7"},
        {"a,code\n5,012\n7,103\n", "id,a|012,5|103,7"},
        {"lipid,ACID\n12,5\n3,7\n", "id,lipid,ACID|1,12,5|2,3,7"},
        {"subject,a\n1,5\n1,7\nNA,8\n", "id,subject,a|1,1,5|2,1,7|3,,8"},
        {"a,b\n,\n1,2\n,\n3,4\n,\n", "id,a,b|1,,|2,1,2|3,,|4,3,4"},
        {"a,b\n1,2\n#N/A,\n3,4\n", "id,a,b|1,1,2|2,,|3,3,4"},
        {"#N/A,2\n3,4\n5,6\n", "id,1,2|1,,2|2,3,4|3,5,6"},
        {"a\n1\n\"\"\n3\n", "id,a|1,1|2,|3,3"},
        {"sample,7157,956\nu,1,2\nv,3,4\n", "id,7157,956|u,1,2|v,3,4"},
        {"land,2019,2020\nu,1,2\nv,3,4\n", "id,2019,2020|u,1,2|v,3,4"},
        {"land,2020-01-22,2020-01-23\nu,1,2\nv,3,4\n", "id,2020-01-22,2020-01-23|u,1,2|v,3,4"},
        {"Trajectories\n100\n,Head,,Hand,\nFrame,X,Y,X,Y\n,mm,mm,mm,mm\n1,.1,.2,.3,.4\n2,.5,.6,.7,."
         "8\n3,1,2,3,4\n4,1,2,3,4\n",
         "id,Head.X,Head.Y,Hand.X,Hand.Y|1,0.1,0.2,0.3,0.4|2,0.5,0.6,0.7,0.8|3,1,2,3,4|4,1,2,3,4"},
        {"Frame#\tTime\tHead\t\n\t\tX1\tY1\n\n1\t0\t.1\t.2\n2\t.5\t.3\t.4\n",
         "id,Time,Head.X1,Head.Y1|1,0,0.1,0.2|2,0.5,0.3,0.4"},
        {"id,a\nu,1\n", "id,a|u,1"}};
    for (long i = 0; i < COF_COUNT(cases); i++)
        ck_assert_str_eq(read_text(cases[i][0]), cases[i][1]);
}
END_TEST

START_TEST(refusals_name_their_cause_and_place)
{
    static const char *const cases[][2] = {
        {"", "t.csv is empty"},
        {"\n \n", "t.csv is empty"},
        {"id,a,b\n", "a header but no rows"},
        {"id\nu\nv\n", "ids and nothing else"},
        {"id,a,b\nu,1,2\nv,3\nw,4,5\n", "t.csv:3: the row that starts with 'v' has 2 fields"},
        {"id,a,b\nu,1,2\nv,3,4,5\nw,4,5\n", "t.csv:3: the row that starts with 'v' has 4 fields"},
        {"id,a,b\nu,1\nv,3\nw,4\n", "t.csv:2: the row"},
        {"1,2,3\n4,5\n6,7,8\n", "t.csv:2: the row"},
        {"id,a\nu,1,5\nv,2,5\nw,3,5\n", "quotes around a field that holds a comma"},
        {"id,a,b\nu,1,5,2,5\nv,2,5,3,5\n", "quotes around a field that holds a comma"},
        {"x\n1,5\n2,7\n3,1\n", "could be an id and a value"},
        {"id,a\nu,\"1\nv,2\n", "t.csv:2: a quote is opened and never closed"},
        {"id,a\nu,1\n,2\n", "t.csv:3: the row has no id"},
        {"id,a\nu,1\nZo\xeb,2\n", "t.csv:3: the text is not UTF-8"},
        {"id,\xb5m\nu,1\n", "t.csv:1: the text is not UTF-8"},
        {"visit_id,site_id,a\n1,7,.5\n2,4,.3\n", "both 'visit_id' and 'site_id' could be"},
        {"id,a\nu,1\n\nnote\nv,2\n", "t.csv:4: the row that starts with 'note'"},
        {"\xff\xfei", "UTF-16"},
        {"PK\3\4", "save the sheet as"},
        {"id,a\nu,1\nv,2\nTotal,3\n", "t.csv:4: the row 'Total' adds up"}};
    for (long i = 0; i < COF_COUNT(cases); i++) ASSERT_HAS(read_text(cases[i][0]), cases[i][1]);
    ASSERT_HAS(read_word(save_bytes("nul.csv", "id,a\nu,1\0\n", 10)), "nul.csv:2: there is a NUL");
    save("l.csv", "a,note\n1,Zo\xeb\n2,\n");
    ck_assert_str_eq(read_word("l.csv:a"), "id,a|1,1|2,2");
    ASSERT_HAS(read_word("absent.csv:a"), "cannot read absent.csv: No such file");
}
END_TEST

START_TEST(dates_are_read_unless_they_are_unclear)
{
    static const char *const files[] = {
        "day\n2024-01-31\n2024-02-01\n",  "day\n31/01/2024\n01/02/2024\n",
        "day\n1/31/2024\n2/1/2024\n",     "day\n31.01.2024\n01.02.2024\n",
        "day\n31 Jan 2024\n1 Feb 2024\n", "day\n2024-01-31 00:00\n2024-02-01T01:00:00+01:00\n"};
    for (long i = 0; i < COF_COUNT(files); i++)
        ck_assert_str_eq(read_text(files[i]), "id,day|1,2024-01-31|2,2024-02-01");
    cof_table table;
    save("w.csv", "day,heat\n1970-01-02,5\n1970-01-03T12:00,6\n");
    ASSERT_OK(cof_table_read_word(&arena, "w.csv:day", NULL, &table));
    ck_assert_str_eq(table.ids[0], "1970-01-02");
    ck_assert(table.columns == 1 && table.values[0] == 1 && table.values[1] == 2.5);
    ASSERT_OK(
        cof_table_read_word(&arena, save("u.csv", "day\n01/02/2024\n03/02/2024\n"), NULL, &table));
    ck_assert(cof_table_is_text(&table, 0));
}
END_TEST

START_TEST(gzip_and_standard_input_are_read)
{
    static const char text[] = "id,a,b\ns1,1.5,1234.25\ns2,-0.75,\ns3,3,7\n";
    enter_folder();
    gzFile file = gzopen("t.csv.gz", "w");
    ck_assert(gzputs(file, text) > 0 && gzclose(file) == Z_OK);
    ck_assert_str_eq(read_word("t.csv.gz"), clean);
    ck_assert(freopen("t.csv.gz", "r", stdin));
    ck_assert_str_eq(read_word("-:b"), "id,b|s1,1234.25|s2,|s3,7");
    ck_assert_int_eq(truncate("t.csv.gz", 30), 0);
    ASSERT_HAS(read_word("t.csv.gz"), "cut short");
}
END_TEST

static const char *random_name(cof_random *random, long serial)
{
    static const char *const pieces[] = {",", ";",  "\"", "\n", "=", "'", "-",
                                         "@", "\t", "é",  "#",  "x", " "};
    const char *name = "";
    for (long i = cof_random_below(random, 4); i > 0; i--)
        name =
            cof_format(&arena, "%s%s", name, pieces[cof_random_below(random, COF_COUNT(pieces))]);
    return cof_format(&arena, "%sn%ld", name + strspn(name, " \t"), serial);
}

/* Large enough to cross the reader's buffers and blocks. */
START_TEST(what_is_written_reads_back_exactly)
{
    enter_folder();
    for (uint64_t seed = 0; seed < 20; seed++) {
        cof_random random = cof_random_seeded(seed, 0);
        const long N = seed == 0 ? 3000 : seed == 1 ? 3 : 1 + cof_random_below(&random, 20);
        const long D = seed == 1 ? 5000 : 1 + cof_random_below(&random, 6);
        cof_table table, back;
        ASSERT_OK(cof_table_new(&arena, "t", N, COF_NEW(&arena, const char *, N), D, &table));
        for (long n = 0; n < N; n++) table.ids[n] = random_name(&random, n);
        for (long c = 0; c < D; c++) table.column_names[c] = random_name(&random, c);
        for (long i = 0; i < N * D; i++)
            table.values[i] = cof_random_below(&random, 10) == 0
                                  ? NAN
                                  : cof_random_normal(&random) * pow(10, (double)(i % 40 - 20));
        ASSERT_OK(cof_table_write(&context, &table, "t.csv"));
        ASSERT_OK(cof_table_read_word(&arena, "t.csv", NULL, &back));
        ck_assert(back.rows == N && back.columns == D);
        long wrong = 0;
        for (long n = 0; n < N; n++) wrong += strcmp(back.ids[n], table.ids[n]) != 0;
        for (long c = 0; c < D; c++)
            wrong += strcmp(back.column_names[c], table.column_names[c]) != 0;
        for (long i = 0; i < N * D; i++)
            wrong +=
                isnan(table.values[i]) ? !isnan(back.values[i]) : back.values[i] != table.values[i];
        ck_assert_int_eq(wrong, 0);
    }
}
END_TEST

START_TEST(formulas_stay_text_in_output)
{
    ck_assert_str_eq(read_text("id,=1+1,@x\n+a,-1,-b\n-2,2,c\n"), "id,'=1+1,'@x|'+a,-1,'-b|-2,2,c");
}
END_TEST

TEST_MAIN(every_dialect_gives_the_clean_table, headers_and_ids_are_told_from_data,
          refusals_name_their_cause_and_place, dates_are_read_unless_they_are_unclear,
          gzip_and_standard_input_are_read, what_is_written_reads_back_exactly,
          formulas_stay_text_in_output)

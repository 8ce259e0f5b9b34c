/* Each model that choose.c picked is fitted, with gaps and without, and is asked every verb as a
 * user would ask it. Models that differ in one word must differ in their objective. */
#include "runtime/trainer/trainer.h"
#include "tests/matrix/matrix.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 24, NEW_ROWS = 3, COLUMNS = 4, MOST_ARGUMENTS = 24 };

static int faults;

static bool has(const matrix_row *row, int factor, const char *word)
{
    return strcmp(row->words[factor], word) == 0;
}

/* Small counts, or 0 and 1, that follow two smooth latents: every family can take one of those. */
static void write_table(const char *name, long rows, bool is_binary, bool has_gaps, int seed)
{
    FILE *file = fopen(cof_format(&arena, "%s%s.csv", name, has_gaps ? "_gaps" : ""), "w");
    ck_assert(file);
    cof_random random = cof_random_seeded((uint64_t)seed, 0);
    fprintf(file, "id,p,q,r,s\n");
    for (long n = 0; n < rows; n++) {
        fprintf(file, "r%ld", n);
        for (long d = 0; d < COLUMNS; d++) {
            const double f = sin(0.5 * (double)n + (double)(d + seed)) +
                             cos(0.2 * (double)(n * (d % 2 + 1))) * 0.5 +
                             0.5 * cof_random_normal(&random);
            if (has_gaps && (n + 3 * d + seed) % 11 == 0)
                fprintf(file, ",");
            else
                fprintf(file, ",%.0f", is_binary ? f > 0 : fmax(round(4 + 2 * f), 0));
        }
        fprintf(file, "\n");
    }
    ck_assert(fclose(file) == 0);
}

static void write_tables(const char *prefix, long rows)
{
    for (int gaps = 0; gaps < 2; gaps++) {
        write_table(cof_format(&arena, "%scounts", prefix), rows, false, gaps, 1);
        write_table(cof_format(&arena, "%sbinary", prefix), rows, true, gaps, 1);
        write_table(cof_format(&arena, "%sb", prefix), rows, false, gaps, 2);
    }
    FILE *file = fopen(cof_format(&arena, "%st.csv", prefix), "w");
    ck_assert(file);
    fprintf(file, "id,t\n");
    for (long n = 0; n < rows; n++) fprintf(file, "r%ld,%ld\n", n, n);
    ck_assert(fclose(file) == 0);
}

static const char *text_of(const char *path)
{
    enum { MOST_BYTES = 1 << 14 };
    static char text[MOST_BYTES];
    FILE *file = fopen(path, "r");
    text[file ? fread(text, 1, MOST_BYTES - 1, file) : 0] = 0;
    if (file) fclose(file);
    return text;
}

static void fault(const matrix_row *row, const char *what, const char *detail)
{
    faults++;
    fprintf(stderr, "FAULT in %s:", row->model->name);
    for (int f = 0; f < FACTORS; f++) fprintf(stderr, " %s |", row->words[f]);
    fprintf(stderr, "\n  %s: %s\n", what, detail);
}

/* Runs a command line, with its output in "said" and its messages in "errors". */
static int run(const matrix_row *row, const char *line)
{
    char *argv[MOST_ARGUMENTS] = {0};
    char *rest = cof_format(&arena, "trainer %s --threads 1 -q", line);
    int argc = 0;
    for (char *word = strtok(rest, " "); word; word = strtok(NULL, " ")) argv[argc++] = word;
    const int kept = dup(STDERR_FILENO), errors = creat("errors", 0600);
    ck_assert(kept >= 0 && errors >= 0 && freopen("said", "w", stdout));
    dup2(errors, STDERR_FILENO);
    const int status = cof_trainer_main(row->model, argc, argv);
    dup2(kept, STDERR_FILENO);
    close(kept);
    close(errors);
    return status;
}

/* What a model must say where it cannot answer, or NULL where it must answer. */
static const char *excuse(const matrix_row *row, const char *line, bool gaps)
{
    if (has(row, FAMILY, "topics")) return gaps ? "write 0 for a word that does not occur" : NULL;
    if (!has(row, FAMILY, "distances")) return NULL;
    if (strstr(line, "--target a") || strstr(line, "--for a")) return "write a ~ normal(...)";
    return strstr(line, "--target b") && has(row, POSTERIOR, "point") ? "give it an encoder" : NULL;
}

/* The verb must succeed, and leave in `result` rows of numbers with none missing. */
static bool answers(const matrix_row *row, bool gaps, const char *result, const char *line)
{
    const char *reason = excuse(row, line, gaps);
    remove(result);
    const int status = run(row, line);
    if (status != 0 || reason) {
        if (status == 0 || !reason || !strstr(text_of("errors"), reason))
            fault(row, line, text_of("errors"));
        return false;
    }
    const char *text = text_of(result);
    const bool is_table = strstr(result, ".csv");
    static const char *const holes[] = {",nan", ",-nan", ",inf", ",-inf", ",,", ",\n", ",NA"};
    bool is_whole = strpbrk(text, "0123456789") || !strcmp(result, "fit.h5");
    for (size_t i = 0; is_table && i < sizeof holes / sizeof *holes; i++)
        is_whole &= !strstr(text, holes[i]);
    if (!is_whole) fault(row, line, text);
    return is_whole;
}

/* A number in the JSON that the last verb printed, or NaN. */
static double printed(const char *key)
{
    json_t *all = json_load_file("said", 0, NULL), *value = json_object_get(all, key);
    if (json_is_object(value)) value = json_object_get(value, "value");
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    json_decref(all);
    return number;
}

#define ASK(result, ...) answers(row, gaps, result, cof_format(&arena, __VA_ARGS__))

/* The objective, or NaN if the model refuses these tables. */
static double fit_and_ask(const matrix_row *row, bool gaps)
{
    const bool is_binary = has(row, FAMILY, "bernoulli") || has(row, FAMILY, "categorical");
    const bool is_timed = has(row, PRIOR, "gp(t)");
    const char *kind = is_binary ? "binary" : "counts", *tail = gaps ? "_gaps.csv" : ".csv";
    if (!ASK("fit.h5", "fit a=%s%s b=b%s %s -o fit.h5 --iterations 8", kind, tail, tail,
             is_timed ? "t=t.csv" : ""))
        return NAN;
    ASK("said", "summary fit.h5 --json");
    const double objective = printed("objective");
    if (!isfinite(objective)) fault(row, "the objective", "it is not a number");

    const char *t = is_timed ? "t=new_t.csv" : "";
    const char *a = cof_format(&arena, "a=new_%s%s", kind, tail);
    const char *b = cof_format(&arena, "b=new_b%s %s", tail, t);
    ASK("sd.csv", "predict fit.h5 %s --target a -o out.csv --sd sd.csv --force", b);
    ASK("out.csv", "predict fit.h5 %s %s --target b -o out.csv", a, t);
    ASK("out.csv", "embed fit.h5 %s %s -o out.csv", a, b);
    ASK("out.csv", "score fit.h5 %s %s -o out.csv", a, b);
    ASK("filled/b.csv", "impute fit.h5 %s %s -o filled --force", a, b);
    ASK("drawn/b.csv", "sample fit.h5 %s -o drawn --force", is_timed ? t : "--rows 3");
    ASK("out.csv", "select fit.h5 --from b --for a -o out.csv");
    ASK("tables/latents.csv", "export fit.h5 -o tables --force");
    ASK("page.html", "report fit.h5 -o page.html");
    return objective;
}

static bool are_neighbours(const matrix_row *one, const matrix_row *other)
{
    int differences = 0;
    for (int f = 0; f < FACTORS; f++) differences += !has(one, f, other->words[f]);
    return differences == 1;
}

static bool are_alike(double a, double b) { return fabs(a - b) <= 1e-9 * fabs(a); }

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk)
{
    (void)facts, (void)type, (void)walk;
    return remove(path);
}

START_TEST(every_combination_fits_answers_and_heeds_each_word)
{
    char folder[] = "/tmp/cofactor-matrix-XXXXXX";
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    fprintf(stderr, "%ld models. After a crash, see %s/errors.\n", matrix_row_count, folder);
    write_tables("", ROWS);
    write_tables("new_", NEW_ROWS);
    double *objectives = cof_doubles(&arena, 2 * matrix_row_count);
    long neighbours = 0;
    for (long i = 0; i < matrix_row_count; i++) {
        const matrix_row *row = &matrix_rows[i];
        double *own = objectives + 2 * i;
        for (int gaps = 0; gaps < 2; gaps++) own[gaps] = fit_and_ask(row, gaps);
        if (are_alike(own[0], own[1])) fault(row, "the objective", "gaps change nothing");
        for (long j = 0; j < i; j++) {
            if (!are_neighbours(row, &matrix_rows[j])) continue;
            neighbours++;
            if (are_alike(own[0], objectives[2 * j]) || are_alike(own[1], objectives[2 * j + 1]))
                fault(row, "it has the objective of", matrix_rows[j].model->source);
        }
    }
    fprintf(stderr, "%ld pairs of neighbours\n", neighbours);
    ck_assert(chdir("/") == 0 && nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
    ck_assert_int_gt(neighbours, 0);
    ck_assert_int_eq(faults, 0);
}
END_TEST

TEST_MAIN(every_combination_fits_answers_and_heeds_each_word)

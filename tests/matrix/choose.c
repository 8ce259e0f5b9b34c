/* choose FOLDER: gives every combination of the parts to the compiler, and fails unless each that
 * is refused names an alternative. Of the rest it writes to FOLDER, as C, enough to hold, under
 * each solver, every pair of words that it accepts together, and two neighbours for every change of
 * one word. */
#include "compiler/compile.h"
#include "compiler/words.h"
#include "tests/matrix/matrix.h"

#include <stdlib.h>
#include <string.h>

enum { MOST = 16 }; /* words of a factor */

/* An option that is "" is not written. */
static const char *words[FACTORS][MOST + 1] = {
    [MAP] = {"", "linear(x", "gp(x, inducing = 4", "gp(x, inducing = all", "mlp(x, hidden = 3"},
    [LOADINGS] = {""},
    [NOISE] = {""},
    [PRIOR] = {"normal(correlated)", "normal(gp(z, inducing = 4))"},
    [POSTERIOR] = {"variational", "point", "variational(mlp(a, b, hidden = 3))",
                   "point(linear(a, b))", "point(kernel_map(a, b))"}};
static int sizes[FACTORS];

typedef struct {
    int at[FACTORS];
    solver_choice solver;
    bool fits, chosen;
} combination;

static bool paired[SOLVER_COUNT][FACTORS][MOST][FACTORS][MOST];
static bool contrasted[SOLVER_COUNT][FACTORS][MOST][MOST];

static void require(bool holds, const char *what, const char *detail)
{
    if (holds) return;
    fprintf(stderr, "%s\n%s\n", what, detail);
    exit(EXIT_FAILURE);
}

/* From the compiler's table, so that a new word is crossed with the others unasked. */
static void add_words(int factor, word_kind kind)
{
    for (const word *w = built_in_words; w < built_in_words + built_in_word_count; w++) {
        if (w->kind != kind || (kind == WORD_LOADINGS && w->value == LOADINGS_FREE)) continue;
        require(sizes[factor] < MOST, "too many words:", w->name);
        const bool is_process = kind == WORD_PRIOR && w->value == FAMILY_PROCESS;
        words[factor][sizes[factor]++] = is_process ? "gp(t)" : w->name;
    }
}

static const char *word_of(const combination *c, int factor)
{
    return words[factor][c->at[factor]];
}

/* View a has the crossed node. View b is something to predict from, and its pattern of zeros
 * identifies the correlation of the latents. */
static const char *source_of(pool *memory, const combination *c, long number)
{
    const char *plain = "b[1..2] ~ normal(linear(x[1]))\nb[3..4] ~ normal(linear(x[2]))";
    const char *family = word_of(c, FAMILY), *map = word_of(c, MAP), *prior = word_of(c, PRIOR);
    const char *loadings = word_of(c, LOADINGS), *noise = word_of(c, NOISE);
    const char *parent = strstr(prior, "gp(z") ? "latent z[1]\n" : "";
    return pool_format(
        memory,
        "model m%ld {\nview a, b\n%slatent x[2]\nx ~ %s\na ~ %s(%s%s%s%s%s%s)\n"
        "%s\ninfer x = %s\n}\n",
        number, strcmp(prior, "gp(t)") == 0 ? "input t\n" : parent, prior, family, *map ? map : "x",
        *loadings ? ", prior = " : "", loadings, *map ? ")" : "", *noise ? ", noise = " : "", noise,
        strcmp(family, "topics") == 0 ? "b ~ topics(x)" : plain, word_of(c, POSTERIOR));
}

static const graph_model *compiled(compiler *session, const char *text)
{
    model_list models;
    require(compiler_open_text(session, "matrix", text, strlen(text), &models), "no parse:", text);
    return compiler_check(session, models.items, (name_list){0});
}

static long occurrences(const char *text, const char *part)
{
    long count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part)) count++;
    return count;
}

static void try_out(combination *c)
{
    const word *family = find_word(WORD_FAMILY, word_of(c, FAMILY));
    if (word_has_option(family, "noise") && !*word_of(c, NOISE)) return; /* one of the others */
    pool memory = {0};
    char *said = NULL;
    size_t length = 0;
    FILE *messages = open_memstream(&said, &length);
    require(messages != NULL, "out of memory", "");
    compiler *session = compiler_new(NULL, messages);
    const graph_model *model = compiled(session, source_of(&memory, c, 0));
    fclose(messages);
    c->fits = model != NULL;
    if (model) c->solver = model->solver;
    const long errors = occurrences(said, ": error: ");
    require(model || (errors > 0 && occurrences(said, "= help: ") >= errors),
            "a refusal names no alternative:", said);
    free(said);
    compiler_free(session);
    pool_free(&memory);
}

/* How many pairs of its words no chosen combination of its solver has. */
static int new_pairs(const combination *c, bool mark)
{
    int count = 0;
    for (int f = 0; f < FACTORS; f++)
        for (int g = 0; g < f; g++) {
            bool *seen = &paired[c->solver][f][c->at[f]][g][c->at[g]];
            count += !*seen;
            *seen |= mark;
        }
    return count;
}

static void choose(combination *c)
{
    c->chosen = true;
    new_pairs(c, true);
}

static void cover_pairs(long count, combination *all)
{
    for (;;) {
        combination *best = NULL;
        int most = 0;
        for (combination *c = all; c < all + count; c++) {
            const int gain = c->fits ? new_pairs(c, false) : 0;
            if (gain <= most) continue;
            most = gain;
            best = c;
        }
        if (!best) return;
        choose(best);
    }
}

/* Takes the neighbours that show a new change of word, if `known` of the two are chosen already. */
static void cover_changes(long count, combination *all, int known)
{
    for (combination *c = all; c < all + count; c++) {
        long stride = 1;
        for (int f = 0; c->fits && f < FACTORS; stride *= sizes[f++])
            for (int to = c->at[f] + 1; to < sizes[f]; to++) {
                combination *other = c + (to - c->at[f]) * stride;
                bool *seen = &contrasted[c->solver][f][c->at[f]][to];
                if (*seen || !other->fits || other->solver != c->solver) continue;
                if (c->chosen + other->chosen < known) continue;
                *seen = true;
                choose(c);
                choose(other);
            }
    }
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write", path);
}

static void write_models(pool *memory, const char *folder, long count, const combination *all)
{
    compiler *session = compiler_new(NULL, NULL);
    buffer names = {.memory = memory}, rows = names;
    long written = 0;
    for (const combination *c = all; c < all + count; c++) {
        if (!c->chosen) continue;
        write_file(pool_format(memory, "%s/m%ld.c", folder, written),
                   compiler_emit(session, compiled(session, source_of(memory, c, written))));
        buffer_add(&names, "extern const struct cof_model cof_model_m%ld;\n", written);
        buffer_add(&rows, "{&cof_model_m%ld, {", written++);
        for (int f = 0; f < FACTORS; f++) buffer_add(&rows, "\"%s\", ", word_of(c, f));
        buffer_add(&rows, "}},\n");
    }
    write_file(pool_format(memory, "%s/rows.c", folder),
               pool_format(memory,
                           "#include \"tests/matrix/matrix.h\"\n%s"
                           "const matrix_row matrix_rows[] = {\n%s};\n"
                           "const long matrix_row_count = %ld;\n",
                           buffer_text(&names), buffer_text(&rows), written));
    compiler_free(session);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage:", "choose FOLDER");
    for (int f = 0; f < FACTORS; f++)
        while (words[f][sizes[f]]) sizes[f]++;
    add_words(FAMILY, WORD_FAMILY);
    add_words(LOADINGS, WORD_LOADINGS);
    add_words(NOISE, WORD_NOISE);
    add_words(PRIOR, WORD_PRIOR);
    long count = 1;
    for (int f = 0; f < FACTORS; f++) count *= sizes[f];

    pool memory = {0};
    combination *all = POOL_NEW(&memory, combination, count);
    for (long i = 0; i < count; i++) {
        long rest = i;
        for (int f = 0; f < FACTORS; rest /= sizes[f++]) all[i].at[f] = (int)(rest % sizes[f]);
        try_out(&all[i]);
    }
    cover_pairs(count, all);
    for (int known = 2; known >= 0; known--) cover_changes(count, all, known);
    write_models(&memory, argv[1], count, all);
    pool_free(&memory);
    return EXIT_SUCCESS;
}

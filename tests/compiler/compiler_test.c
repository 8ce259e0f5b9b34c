/* Properties of the compiler as a whole. */
#include "compiler/check/catalogue.h"
#include "compiler/compile.h"
#include "compiler/limits.h"
#include "compiler/syntax/parse.h"
#include "compiler/words.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static pool memory;
static compiler *session;

static const char *in_tree(const char *path)
{
    const char *top = getenv("top_srcdir");
    return pool_format(&memory, "%s/%s", top ? top : ".", path);
}

static const char *contents(const char *path)
{
    diagnostics diags = {.memory = &memory};
    const source *text = read_source(&diags, in_tree(path));
    ck_assert_msg(text != NULL, "cannot read %s", path);
    return text ? text->text : "";
}

static void begin(void) { session = compiler_new(in_tree("models"), NULL); }

static void end(void)
{
    compiler_free(session);
    pool_free(&memory);
}

/* The first model of a text, or NULL. */
static const graph_model *compiled(const char *text)
{
    model_list models;
    if (!compiler_open_text(session, "text", text, strlen(text), &models)) return NULL;
    return compiler_check(session, &models.items[0], (name_list){0});
}

static void assert_resolved_source_is_the_model(const graph_model *model)
{
    ck_assert_msg(model != NULL, "%s", compiler_take_error(session));
    if (!model) return;
    const graph_model *again = compiled(model->resolved);
    ck_assert_msg(again != NULL, "%s in %s", compiler_take_error(session), model->resolved);
    ck_assert_msg(strcmp(compiler_emit(session, model), compiler_emit(session, again)) == 0,
                  "other code comes from %s", model->resolved);
}

static const char *const good_files[] = {"tests/compiler/good/linear.cof",
                                         "tests/compiler/good/nonlinear.cof",
                                         "tests/compiler/good/words.cof"};

/* The views' names are those of the library's latents, parameters and loops. */
START_TEST(the_resolved_source_compiles_to_the_same_code)
{
    begin();
    const name_list library = compiler_library(session);
    const name_list views = {6, (const char *[]){"x", "k", "own", "v", "views", "normal"}};
    ck_assert_int_eq(library.count, 23);
    for (long i = 0; i < library.count + COUNT_OF(good_files); i++) {
        const char *name =
            i < library.count ? library.items[i] : in_tree(good_files[i - library.count]);
        model_list models;
        ck_assert_msg(compiler_open(session, name, &models), "%s", name);
        for (long m = 0; m < models.count; m++)
            assert_resolved_source_is_the_model(compiler_check(session, &models.items[m], views));
    }
    end();
}
END_TEST

START_TEST(the_parts_choose_the_solver_and_the_objective)
{
    static const struct {
        const char *statements;
        solver_choice solver;
        objective_kind objective;
    } cases[] = {{"a ~ normal(linear(x, t), noise = full)", SOLVER_MARGINAL, OBJECTIVE_LOGLIK},
                 {"a ~ normal(linear(x, prior = ard))", SOLVER_VARIATIONAL, OBJECTIVE_ELBO},
                 {"a ~ poisson(linear(x))", SOLVER_VARIATIONAL, OBJECTIVE_ELBO},
                 {"a ~ student(linear(x))", SOLVER_GRADIENT, OBJECTIVE_ELBO},
                 {"a ~ normal(linear(x, prior = sparse), noise = full)\nx ~ laplace",
                  SOLVER_GRADIENT, OBJECTIVE_ELBO},
                 {"a ~ normal(mlp(x))", SOLVER_GRADIENT, OBJECTIVE_ELBO},
                 {"a ~ normal(linear(x))\nx ~ gp(t)", SOLVER_GRADIENT, OBJECTIVE_ELBO},
                 {"a ~ normal(linear(x))\nx ~ laplace", SOLVER_GRADIENT, OBJECTIVE_ELBO},
                 {"a ~ normal(gp(t, inducing = all))", SOLVER_GRADIENT, OBJECTIVE_LOGLIK},
                 {"a ~ normal(gp(x))\ninfer x = point", SOLVER_GRADIENT, OBJECTIVE_LOGPOSTERIOR},
                 {"a ~ distances(x)\nx ~ flat", SOLVER_GRADIENT, OBJECTIVE_LOSS},
                 {"a ~ topics(x)\nx ~ dirichlet", SOLVER_TOPICS, OBJECTIVE_ELBO}};
    begin();
    for (long i = 0; i < COUNT_OF(cases); i++) {
        const graph_model *model = compiled(pool_format(
            &memory, "model m {\nview a\ninput t\nlatent x[2]\n%s\n}", cases[i].statements));
        ck_assert_msg(model && model->solver == cases[i].solver &&
                          model->objective == cases[i].objective,
                      "%s", cases[i].statements);
    }
    end();
}
END_TEST

/* `format` may use its count, from 0, twice. */
static const char *repeated(const char *format, long count)
{
    buffer text = {.memory = &memory};
    for (long i = 0; i < count; i++) buffer_add(&text, format, i, i);
    return buffer_text(&text);
}

static void assert_refused(const char *words, const char *format, const char *first,
                           const char *second)
{
    ck_assert_ptr_null(compiled(pool_format(&memory, format, first, second)));
    const char *error = compiler_take_error(session);
    ck_assert_msg(error && strstr(error, words), "expected '%s', not '%s'", words, error);
}

START_TEST(what_passes_a_limit_is_refused)
{
    begin();
    const char *body = "model m {\nview a\nlatent x[2]\n%s%s\n}";
    assert_refused("too long for a model", body, repeated("# %30ld %30ld\n", MAX_SOURCE_BYTES / 60),
                   "");
    assert_refused("name is too long", body, "view ", repeated("a", MAX_NAME_BYTES + 1));
    assert_refused("nested too deeply", body, "a ~ ", repeated("(", 100000));
    assert_refused("too large once unrolled", body, repeated("for v%ld in a, a, a {\n", 30),
                   repeated("}\n", 30));
    assert_refused("too many names", body, repeated("view v%ld\n", MAX_SLOTS), "");
    assert_refused("too many latent dimensions", body, "latent y[600], z[600]\n",
                   "a ~ normal(linear(x))");
    assert_refused("too many statements", body,
                   repeated("a[c%ld] ~ normal(linear(x))\n", MAX_VIEW_NODES + 1), "");
    assert_refused("too many models", "%s%s", repeated("model m%ld = fa\n", MAX_MODELS + 1), "");
    assert_refused("too many layers", "model m = autoencoder(hidden = [%s%s])",
                   repeated("4, ", MAX_LAYERS), "4");
    assert_refused("kernel is too long", "model m = gplvm(kernel = %s%s)",
                   repeated("(rbf + bias) * ", 5), "rbf");

    buffer doubling = {.memory = &memory};
    for (long i = 1; i < 60; i++) buffer_add(&doubling, ", p%ld = p%ld + p%ld", i, i - 1, i - 1);
    assert_refused("too large once unrolled", "model m(p0 = rbf%s) {%s}", buffer_text(&doubling),
                   "");
    end();
}
END_TEST

/* The tokens of a good file, of which a few are dropped or replaced by others. */
static const char *mutated(const parse_result *parsed, cof_random *random)
{
    buffer text = {.memory = &memory};
    for (long i = 0; i < parsed->token_count; i++) {
        const long choice = cof_random_below(random, 2 * parsed->token_count);
        const span token =
            parsed->tokens[choice == 0 ? cof_random_below(random, parsed->token_count) : i];
        if (choice != 1)
            buffer_add(&text, "%.*s%s", (int)(token.end - token.first),
                       token.source->text + token.first, choice % 3 ? " " : "\t ");
    }
    return buffer_text(&text);
}

static long count_of(const char *text, char character)
{
    long count = 0;
    for (; *text; text++) count += *text == character;
    return count;
}

/* Whatever parses can be formatted; format_source itself compares the trees. */
static void assert_formats(const char *text)
{
    diagnostics diags = {.memory = &memory};
    const source original = {"text", text, (long)strlen(text)};
    if (parse(&diags, &original, 0, PARSE_FILE).has_errors) return;
    const char *once = format_source(&diags, &original);
    ck_assert_msg(once != NULL, "%s", text);
    if (!once) return;
    const char *twice = format_source(&diags, &(source){"text", once, (long)strlen(once)});
    ck_assert_msg(twice && strcmp(once, twice) == 0, "%s", text);
    ck_assert_int_eq(count_of(once, '#'), count_of(text, '#'));
}

START_TEST(a_mutated_model_compiles_or_gets_an_error)
{
    cof_random random = cof_random_seeded(1, 0);
    long accepted = 0, refused = 0;
    for (long round = 0; round < 300; round++) {
        begin();
        diagnostics diags = {.memory = &memory};
        const source *good = read_source(&diags, in_tree(good_files[round % COUNT_OF(good_files)]));
        const parse_result parsed = parse(&diags, good, 0, PARSE_FILE);
        const char *text = mutated(&parsed, &random);
        assert_formats(text);
        const graph_model *model = compiled(text);
        if (model)
            assert_resolved_source_is_the_model(model);
        else
            ck_assert_msg(compiler_take_error(session) != NULL, "no error for %s", text);
        accepted += model != NULL;
        refused += model == NULL;
        end();
    }
    ck_assert(accepted > 50 && refused > 50);
}
END_TEST

static bool has_word(const char *text, const char *name)
{
    const char *letters = "abcdefghijklmnopqrstuvwxyz0123456789_";
    const size_t length = strlen(name);
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if (at > text && !strchr(letters, at[-1]) && !strchr(letters, at[length])) return true;
    return false;
}

START_TEST(the_manual_and_the_editors_know_every_word)
{
    begin();
    const char *manual = contents("docs/language.md");
    const char *texts[] = {manual, contents("editors/vim/syntax/cofactor.vim"),
                           contents("editors/cofactor.tmLanguage.json")};
    for (const word *entry = built_in_words; entry < built_in_words + built_in_word_count;
         entry++) {
        const char *usage = pool_format(&memory, "`%s`", entry->usage ? entry->usage : entry->name);
        ck_assert_msg(strstr(manual, usage) != NULL, "the manual lacks %s", usage);
        /* The editors know a family by the ~ before it. */
        for (long i = 0; i < (entry->kind == WORD_FAMILY ? 1 : COUNT_OF(texts)); i++)
            ck_assert_msg(has_word(texts[i], entry->name), "text %ld lacks %s", i, entry->name);
        for (const char *const *option = entry->options; *option; option++)
            ck_assert_msg(has_word(manual, *option), "the manual lacks %s", *option);
    }
    const name_list library = compiler_library(session);
    for (long i = 0; i < library.count; i++)
        ck_assert_msg(strstr(manual, pool_format(&memory, "| `%s` |", library.items[i])) != NULL,
                      "the manual lacks %s", library.items[i]);
    end();
}
END_TEST

TEST_MAIN(the_resolved_source_compiles_to_the_same_code,
          the_parts_choose_the_solver_and_the_objective, what_passes_a_limit_is_refused,
          a_mutated_model_compiles_or_gets_an_error, the_manual_and_the_editors_know_every_word)

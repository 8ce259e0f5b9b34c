/* Topics: each one's role and top words, their use by each class, and how well classes are told. */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

enum { TOP_WORDS = 8 };
enum { ROLE, CLASS, SHARE, WORDS };

/* Sets the words of every topic, for one node. */
static cof_status add_words(cof_findings *findings, long s, json_t *list, cof_table *table)
{
    const cof_fit *fit = findings->fit;
    const cof_node *node = &fit->nodes[s];
    const char *name = cof_node_title(findings->arena, node);
    const char **texts = COF_NEW(findings->arena, const char *, node->K);
    double *keys = cof_doubles(findings->arena, node->D);
    long *order = COF_NEW(findings->arena, long, node->D);
    const double *topics = NULL;
    COF_TRY(cof_arena_status(findings->arena));
    COF_TRY(cof_node_load(node, findings->arena, fit->archive, &COF_TOPIC_WORDS, &topics));
    table->column_names[WORDS + s] = name;
    table->levels[WORDS + s] = (cof_levels){node->K, texts};
    for (long k = 0; k < node->K; k++) {
        json_t *words = json_array();
        for (long d = 0; d < node->D; d++) keys[d] = -topics[d * node->K + k];
        cof_sort_order(node->D, keys, order);
        texts[k] = "";
        for (long i = 0; texts[k] && i < cof_min(TOP_WORDS, node->D); i++) {
            const char *word = node->layout->names[order[i]];
            texts[k] = cof_format(findings->arena, "%s%s%s", texts[k], i ? ", " : "", word);
            json_array_append_new(words, json_string(word));
        }
        table->values[k * table->columns + WORDS + s] = (double)k;
        json_object_set_new(json_object_get(json_array_get(list, (size_t)k), "words"), name, words);
    }
    return cof_arena_status(findings->arena);
}

/* `owner` [K] counts classes from 1; it and `classes` are NULL without `factorise`. */
static cof_status list_topics(cof_findings *findings, const cof_levels *classes,
                              const double *owner)
{
    const cof_fit *fit = findings->fit;
    const long K = fit->model->dimension_count, S = fit->model->node_count;
    cof_table table;
    double *share = cof_doubles(findings->arena, 2 * K);
    long *kept = COF_NEW(findings->arena, long, WORDS + S);
    COF_TRY(cof_panel_table(findings, "topic", (cof_names){K, findings->dimension_names}, WORDS + S,
                            NULL, &table));
    table.column_names[ROLE] = "role";
    table.column_names[CLASS] = "class";
    table.column_names[SHARE] = "share";
    table.levels[ROLE] = (cof_levels){COF_SHARED + 1, (const char **)cof_role_names};
    if (classes) table.levels[CLASS] = *classes;
    cof_fit_latent_moments(fit, share, share + K);
    json_t *list = json_array();
    json_object_set_new(findings->json, "topics", list);
    for (long k = 0; k < K; k++) {
        const cof_role role = findings->structure.role[k];
        const bool owned =
            classes && role == COF_PRIVATE && owner[k] >= 1 && owner[k] <= (double)classes->count;
        cof_copy(WORDS, (double[]){role, owned ? floor(owner[k]) - 1 : NAN, share[k]},
                 table.values + k * table.columns);
        json_array_append_new(list, json_pack("{s:s, s:s, s:s?, s:o, s:{}}", "topic", table.ids[k],
                                              "role", cof_role_names[role], "class",
                                              owned ? classes->names[(long)owner[k] - 1] : NULL,
                                              "share", cof_json_number(share[k]), "words"));
    }
    for (long s = 0; s < S; s++) COF_TRY(add_words(findings, s, list, &table));
    for (long c = 0; c <= S; c++) kept[c] = SHARE + c;
    if (!classes) COF_TRY(cof_table_keep_columns(findings->arena, &table, S + 1, kept));
    return cof_add_panel(findings,
                         (cof_panel){"Topics", "The mean share of a document, and the top words.",
                                     table, COF_IN_SUMMARY | COF_IN_REPORT, .file = "topics"});
}

static cof_status cross_classes(cof_findings *findings, const cof_levels *classes,
                                const cof_folder *folder)
{
    const long K = findings->fit->model->dimension_count, C = classes->count;
    const double *alpha = NULL, *confusion = NULL;
    cof_table table;
    COF_TRY(cof_load(folder, &COF_ALPHA, &alpha));
    COF_TRY(cof_load(folder, &COF_CONFUSION, &confusion));
    COF_TRY(cof_panel_table(findings, "topic", (cof_names){K, findings->dimension_names}, C,
                            classes->names, &table));
    for (long i = 0; i < K * C; i++)
        table.values[i] = alpha[i % C * K + i / C] / cof_sum(K, alpha + i % C * K);
    COF_TRY(
        cof_add_panel(findings, (cof_panel){"Topics against classes",
                                            "The share that each class expects of a topic.", table,
                                            COF_IN_REPORT, "classes", .style = COF_HEAT}));
    table.id_name = "class";
    table.rows = C;
    table.ids = classes->names;
    table.values = (double *)confusion;
    return cof_add_panel(
        findings, (cof_panel){"Confusion matrix",
                              "Training documents by their class (rows) and by the one predicted "
                              "from their words. For new documents, use compare.",
                              table, COF_IN_REPORT, "confusion", .style = COF_HEAT});
}

cof_status cof_describe_topics(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    if (!fit->model->nodes[0].map->classify) return COF_OK;
    const long by = fit->model->nodes[0].factorise;
    if (by == COF_NONE) return list_topics(findings, NULL, NULL);
    cof_folder folder = cof_latent_folder(fit->model->latents, fit->archive);
    folder.size[COF_BY_CLASS] = fit->coding.of[by].levels->count;
    const double *owner = NULL;
    COF_TRY(cof_load(&folder, &COF_OWNER, &owner));
    COF_TRY(list_topics(findings, fit->coding.of[by].levels, owner));
    return cross_classes(findings, fit->coding.of[by].levels, &folder);
}

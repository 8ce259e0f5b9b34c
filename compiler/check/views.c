/* `CHILD ~ DISTRIBUTION`: the distribution, its map, and the map's arguments. */
#include "compiler/check/checker.h"

#include <stdlib.h>

enum { USUAL_INDUCING = 50, MAX_FAMILY_CONSTANT = 1000000 };

typedef struct {
    checker *c;
    graph_node *node;
    bool taken[MAX_DIMENSIONS];
} argument_reader;

static bool take_dimensions(argument_reader *in, const graph_latent *latent, long first, long last,
                            span place)
{
    for (long q = latent->offset + first - 1; q < latent->offset + last; q++) {
        if (in->taken[q]) {
            diag_error(in->c->diags, place, "%s[%ld] is given twice", latent->name,
                       q - latent->offset + 1);
            return false;
        }
        in->taken[q] = true;
        *POOL_PUSH(in->c->memory, in->node->dimensions, in->node->dimension_count) = q;
    }
    return true;
}

static void read_slice(argument_reader *in, const graph_latent *latent, const syntax *slice)
{
    checker *c = in->c;
    if (latent->grows) {
        diag_error(c->diags, slice->span, "the data decide the size of '%s', so it has no slices",
                   latent->name);
        diag_help(c->diags, "use all of '%s', or give it a size", latent->name);
        return;
    }
    const char *what = pool_format(c->memory, "an index of '%s'", latent->name);
    for (long i = 0; i < slice->items.count; i++) {
        const syntax *item = slice->items.at[i];
        const bool is_range = item->kind == SYNTAX_RANGE;
        long first = 0, last = 0;
        if (!read_whole(c, is_range ? item->items.at[0] : item, what, 1, latent->size, &first) ||
            !read_whole(c, is_range ? item->items.at[1] : item, what, 1, latent->size, &last)) {
            diag_note(c->diags, latent->span, "its size is set here");
            return;
        }
        if (first > last) diag_error(c->diags, item->span, "this range runs backwards");
        if (!take_dimensions(in, latent, first, last, item->span)) return;
    }
}

static void read_latent(argument_reader *in, const graph_latent *latent, const syntax *argument)
{
    if (argument->kind == SYNTAX_INDEX)
        read_slice(in, latent, argument);
    else
        take_dimensions(in, latent, 1, latent->size, argument->span);
}

static void read_input(argument_reader *in, long slot, const syntax *argument)
{
    graph_node *node = in->node;
    if (argument->kind == SYNTAX_INDEX) {
        diag_error(in->c->diags, argument->span, "an input is used whole");
        diag_help(in->c->diags, "pick its columns with the data, as in %s=FILE:a,b",
                  argument->text);
    }
    for (long i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != slot) continue;
        diag_error(in->c->diags, argument->span, "'%s' is given twice", argument->text);
        return;
    }
    *POOL_PUSH(in->c->memory, node->inputs, node->input_count) = slot;
}

static void read_arguments(checker *c, graph_node *node, const syntax *call, int kinds)
{
    argument_reader in = {.c = c, .node = node};
    const char *wanted = pool_format(c->memory, "'%s' takes latents%s", call->text,
                                     kinds & NAMES_INPUT ? " and inputs" : "");
    const syntax_list arguments = positional_arguments(c, call);
    const long errors = c->diags->errors;
    bool all_known = true;
    for (long i = 0; i < arguments.count; i++) {
        const syntax *argument = arguments.at[i];
        const declared_name *name = expect_name(c, argument, kinds, wanted);
        all_known &= name != NULL;
        if (!name && node->form == MAP_NONE && argument->kind == SYNTAX_CALL)
            diag_help(c->diags, "it has no map: write %s(x), or put the map in normal(...)",
                      call->text);
        if (!name) continue;
        if (name->kind == NAMES_INPUT) {
            read_input(&in, name->index, argument);
            continue;
        }
        read_latent(&in, &c->model->latents[name->index], argument);
    }
    /* linear() is an intercept alone. */
    const bool may_be_empty = node->form == MAP_LINEAR && call->kind == SYNTAX_CALL;
    if (all_known && c->diags->errors == errors && !may_be_empty &&
        node->dimension_count + node->input_count == 0) {
        diag_error(c->diags, call->span, "'%s' needs at least one latent dimension%s", call->text,
                   kinds & NAMES_INPUT ? " or input" : "");
        if (arguments.count == 0) diag_help(c->diags, "name them in brackets: %s(x)", call->text);
    }
}

static long read_inducing(checker *c, const syntax *map)
{
    const syntax *value = option_value(map, "inducing");
    long count = USUAL_INDUCING;
    if (value && syntax_is_name(value, "all")) return ALL_ROWS;
    if (value && !read_whole(c, value, "'inducing'", 1, MAX_INDUCING, &count))
        diag_help(c->diags, "'inducing = all' is the exact GP");
    return count;
}

static void read_map(checker *c, graph_node *node, const word *family, const syntax *call)
{
    const syntax_list arguments = positional_arguments(c, call);
    if (arguments.count == 0) {
        diag_error(c->diags, call->span, "a view's '%s' needs a map", family->name);
        diag_help(c->diags, "write %s(linear(x)); the maps are %s", family->name,
                  words_of_kind(c->memory, WORD_MAP));
        return;
    }
    const syntax *map = arguments.at[0];
    const syntax *head = map->kind == SYNTAX_SUM ? map->items.at[0] : map;
    if (head->kind != SYNTAX_CALL && find_name(c, head->text, NAMES_LATENT | NAMES_INPUT)) {
        diag_error(c->diags, map->span, "'%s' takes a map, which says how the %s depends on '%s'",
                   family->name, node->view == NO_SLOT ? "latent" : "view", head->text);
        diag_help(c->diags, "write %s(linear(%s)), or use gp or mlp for a non-linear map",
                  family->name, head->text);
        return;
    }
    if (map->kind == SYNTAX_SUM) {
        diag_error(c->diags, map->span, "maps cannot be added");
        diag_help(c->diags, "give one map all the arguments, as in linear(x, z) or "
                            "gp(x, z, kernel = rbf + linear)");
        return;
    }
    refuse_arguments(c, family, call, 1);
    const word *entry = expect_word(c, WORD_MAP, map);
    if (!entry) return;
    node->form = (map_form)entry->value;
    node->map_span = map->span;
    read_arguments(c, node, map, NAMES_LATENT | NAMES_INPUT);
    if (node->form == MAP_LINEAR)
        node->loading_prior =
            (loading_prior)read_choice(c, map, "prior", WORD_LOADINGS, LOADINGS_FREE);
    if (node->form == MAP_LINEAR) node->map_by = read_grouping(c, map, "by");
    if (node->form == MAP_MLP) node->network = read_network(c, map);
    if (node->form == MAP_GP) {
        node->kernel = read_kernel(c, map);
        node->inducing = read_inducing(c, map);
        node->pooled_weights = read_choice(c, map, "weights", WORD_WEIGHTS, false);
    }
}

static void read_family_options(checker *c, graph_node *node, const syntax *call)
{
    const family_traits *traits = &node->distribution->family;
    if (word_has_option(node->distribution, "noise"))
        node->noise = (noise_form)read_choice(c, call, "noise", WORD_NOISE, (int)traits->noise);
    if (word_has_option(node->distribution, "by")) node->by = read_grouping(c, call, "by");
    const char *option = traits->constant.option;
    const syntax *value = option ? option_value(call, option) : NULL;
    node->constant = traits->constant.usual;
    if (!value) return;
    const double number = value->kind == SYNTAX_NUMBER ? strtod(value->text, NULL) : 0;
    if (number > traits->constant.above && number <= MAX_FAMILY_CONSTANT)
        node->constant = number;
    else
        diag_error(c->diags, value->span, "'%s' is a number above %g and up to %d, not '%.60s'",
                   option, traits->constant.above, MAX_FAMILY_CONSTANT,
                   syntax_text(c->memory, value));
}

static cut_content content_of(checker *c, const graph_slot *view, const graph_node *node)
{
    if (!node->distribution) return view->is_category ? CONTENT_LABELS : CONTENT_MEASUREMENTS;
    const cut_content content = node->distribution->family.content;
    if (!view->is_category || content == CONTENT_RATINGS) return content;
    if (node->family != FAMILY_GAUSSIAN && content != CONTENT_LABELS) {
        diag_error(c->diags, node->family_span, "'%s' cannot describe the categories of '%s'",
                   node->distribution->name, view->name);
        diag_help(c->diags, "use categorical(MAP), or leave out 'type = category'");
    }
    return CONTENT_LABELS;
}

void check_parents(checker *c, graph_node *node, const syntax *value)
{
    node->distribution = expect_word(c, WORD_FAMILY, value);
    node->family_span = value->text_span;
    read_map(c, node, node->distribution, value);
    read_family_options(c, node, value);
    const syntax *noise = option_value(value, "noise");
    if (!noise) node->noise = NOISE_DIAGONAL;
    if (node->form != MAP_LINEAR) return;
    if (!noise || node->noise == NOISE_DIAGONAL || node->noise == NOISE_FULL) return;
    diag_error(c->diags, noise->span, "under a linear map, a latent's residual variances are 1");
    diag_help(c->diags, "leave out 'noise', or free their correlations with 'noise = full'");
}

void check_correlate(checker *c, const syntax *statement)
{
    graph_node listed = {0};
    argument_reader in = {.c = c, .node = &listed};
    graph_correlate made = {.span = statement->span};
    const long errors = c->diags->errors;
    for (long i = 0; i < statement->items.count; i++) {
        const syntax *item = statement->items.at[i];
        const declared_name *name =
            expect_name(c, item, NAMES_VIEW | NAMES_LATENT, "only columns and latents correlate");
        if (!name) return;
        if (name->kind == NAMES_VIEW)
            *POOL_PUSH(c->memory, made.lists, made.list_count) =
                (column_list){name->index, read_columns(c, item)};
        else
            read_latent(&in, &c->model->latents[name->index], item);
    }
    made.dimension_count = listed.dimension_count;
    made.dimensions = listed.dimensions;
    if (c->diags->errors > errors) return;
    if (made.list_count > 0 && made.dimension_count > 0) {
        diag_error(c->diags, made.span, "a column's noise cannot correlate with a latent");
        diag_help(c->diags, "put the latent in that column's map");
    } else if (made.dimension_count == 1 ||
               (made.list_count == 1 && is_one_column(&made.lists->cut))) {
        diag_error(c->diags, made.span, "'correlate' needs two or more columns or latents");
        diag_help(c->diags,
                  "write 'correlate a[x1, x5]', 'correlate a[x1], b[y]' or 'correlate f, g'");
    }
    *POOL_PUSH(c->memory, c->model->correlates, c->model->correlate_count) = made;
}

void check_view_node(checker *c, long view, const syntax *subject, const syntax *value)
{
    graph_model *model = c->model;
    graph_node node = {.view = view,
                       .latent = NO_LATENT,
                       .by = NO_SLOT,
                       .map_by = NO_SLOT,
                       .factorise = NO_SLOT,
                       .span = subject->span,
                       .family_span = value->text_span,
                       .map_span = value->span};
    const word *family = expect_word(c, WORD_FAMILY, value);
    node.distribution = family;
    if (family) node.family = (family_kind)family->value;
    if (node.family == FAMILY_DISTANCES || node.family == FAMILY_TOPICS)
        read_arguments(c, &node, value, NAMES_LATENT);
    else if (family)
        read_map(c, &node, family, value);
    if (node.family == FAMILY_TOPICS) node.factorise = read_grouping(c, value, "factorise");
    if (family) read_family_options(c, &node, value);
    node.cut = add_cut(c, view, subject, content_of(c, &model->slots[view], &node));
    if (family) read_cut_options(c, family, value, &model->slots[view].cuts[node.cut]);
    *POOL_PUSH(c->memory, model->nodes, model->node_count) = node;
}

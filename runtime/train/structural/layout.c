#include "runtime/train/structural/layout.h"

#include "runtime/base/vector.h"
#include "runtime/data/layout.h"
#include "runtime/train/factors/kinds.h"

/* A step factorises the information of all parameters: about a second at this size. */
enum { MOST_PARAMETERS = 3000, MOST_VARIABLES = 1000 };

/* Whether some node takes the dimension with weights that the groups share. That ties its scale in
 * every group to the first's; and its mean too, unless the node has a mean for each level of `by`.
 */
static bool is_anchored(const cof_model *model, long dimension, long by)
{
    for (long s = 0; s < cof_node_total(model); s++) {
        const cof_node_spec *spec = cof_node_at(model, s);
        bool anchors = cof_node_takes(spec, dimension) && spec->map_by == COF_NONE;
        for (long i = 0; i < spec->input_count; i++) anchors &= spec->inputs[i] != by;
        if (anchors) return true;
    }
    return false;
}

bool cof_sem_is_unlinked(const cof_model *model, long dimension)
{
    const cof_node_spec *own = &cof_latent_of(model, dimension)->node;
    bool correlates = own->noise == COF_NOISE_FULL;
    for (long i = 0; i < model->correlate_count; i++)
        correlates |= cof_correlate_lists(&model->correlates[i], dimension);
    return !is_anchored(model, dimension, COF_NONE) && (!correlates || own->by != COF_NONE) &&
           (own->dimension_count + own->input_count == 0 || own->map_by != COF_NONE);
}

/* Sets listed [n] for the modelled columns among those of the list. */
static cof_status list_columns(const cof_ram *ram, cof_context *context,
                               const cof_column_list *list, bool *listed)
{
    COF_SCRATCH(scratch, context);
    const cof_slot *view = &ram->model->slots[list->view];
    const cof_slot_coding *coding = &ram->coding->of[list->view];
    cof_division modelled, named;
    COF_TRY(cof_divide_columns(&scratch, view, coding->columns, coding->column_names, &modelled));
    for (long r = 0; r < cof_max(list->range_count, 1); r++) {
        const cof_cut cut = {.range_count = list->range_count > 0,
                             .ranges = list->ranges ? list->ranges + r : NULL};
        const cof_slot alone = {.name = view->name, .cut_count = 1, .cuts = &cut};
        COF_TRY(
            cof_divide_columns(&scratch, &alone, coding->columns, coding->column_names, &named));
        for (long c = 0; list->ranges && c < coding->columns; c++)
            if (named.cut_of[c] == 0 && modelled.cut_of[c] < 0)
                return COF_FAIL(context,
                                "'correlate' lists column '%s' of view '%s', which no '~' models; "
                                "give it one, such as normal(linear())",
                                coding->column_names[c], view->name);
        for (long s = 0; s < ram->model->node_count; s++) {
            const cof_node node = cof_node_of(ram->model, ram->coding, s);
            for (long d = 0; node.spec->view == list->view && d < node.D; d++)
                listed[ram->first[s] + d] |= named.cut_of[node.layout->column[d]] == 0;
        }
    }
    return COF_OK;
}

/* Marks in tied [n,n] the pairs whose noises may correlate. */
static cof_status find_ties(const cof_ram *ram, cof_context *context, bool *tied)
{
    const cof_model *model = ram->model;
    const long n = ram->n;
    for (long i = 0; i < n; i++) {
        const cof_node_spec *owner = cof_ram_owner(ram, i);
        for (long j = 0; owner->noise == COF_NOISE_FULL && j < i; j++)
            tied[i * n + j] = cof_ram_owner(ram, j) == owner;
    }
    for (const cof_correlate *each = model->correlates;
         each != NULL && each < model->correlates + model->correlate_count; each++) {
        COF_SCRATCH(scratch, context);
        bool *listed = COF_NEW(&scratch, bool, n);
        COF_TRY(cof_arena_status(&scratch));
        for (long k = 0; k < each->dimension_count; k++) listed[each->dimensions[k]] = true;
        for (long i = 0; i < each->list_count; i++)
            COF_TRY(list_columns(ram, context, &each->lists[i], listed));
        for (long i = 0; i < n; i++)
            for (long j = 0; listed[i] && j < i; j++) tied[i * n + j] |= listed[j];
    }
    return COF_OK;
}

typedef struct {
    cof_sem_layout *layout;
    const bool *tied;
    long *parents; /* [K] */
    long *shared;  /* [n,K + n] the parameter that each cell last had */
    long group, count;
} builder;

/* Frees a cell. Unless it is the group's `own`, it shares the first group's parameter. With no
 * room for cells, only counts them. */
static void add_cell(builder *self, cof_free_cell cell, bool own)
{
    const cof_ram *ram = &self->layout->ram;
    long *shared = &self->shared[cell.to * (ram->K + ram->n) + cell.from + !cell.is_path * ram->K];
    if (cell.parameter == COF_NONE)
        cell.parameter = self->group == 0 || own ? self->layout->parameters++ : *shared;
    *shared = cell.parameter;
    if (self->layout->cells) self->layout->cells[self->count] = cell;
    self->count++;
}

static void add_variable(builder *self, long i)
{
    const cof_ram *ram = &self->layout->ram;
    const cof_node_spec *spec = cof_ram_owner(ram, i);
    const bool is_column = i >= ram->Q, later = self->group > 0;
    const bool own_map = spec->map_by != COF_NONE, own_noise = spec->by != COF_NONE;
    const long count = cof_ram_parents(ram, spec, self->parents);
    for (long k = 0; k < count; k++)
        add_cell(self, (cof_free_cell){COF_NONE, i, self->parents[k], true}, own_map);
    if (is_column || (later && own_map && is_anchored(ram->model, i, ram->by)))
        add_cell(self, (cof_free_cell){COF_NONE, i, ram->Q, true}, own_map);
    for (long j = 0; j < i; j++)
        if (self->tied[i * ram->n + j])
            add_cell(self, (cof_free_cell){COF_NONE, i, j, false},
                     own_noise || cof_ram_owner(ram, j)->by != COF_NONE);

    cof_free_cell variance = {COF_NONE, i, i, false};
    if (i > ram->Q && spec->noise == COF_NOISE_ISOTROPIC && cof_ram_owner(ram, i - 1) == spec)
        variance.parameter = self->shared[(i - 1) * (ram->K + ram->n) + ram->K + i - 1];
    if (is_column || (later && own_noise && is_anchored(ram->model, i, COF_NONE)))
        add_cell(self, variance, own_noise);
}

static void add_groups(builder *self)
{
    cof_sem_layout *layout = self->layout;
    layout->parameters = self->count = 0;
    for (self->group = 0; self->group < layout->ram.groups && layout->parameters <= MOST_PARAMETERS;
         self->group++) {
        for (long i = 0; i < layout->ram.n; i++) add_variable(self, i);
        layout->first[self->group + 1] = self->count;
    }
}

cof_status cof_sem_lay_out(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                           cof_sem_layout *layout)
{
    *layout = (cof_sem_layout){0};
    const cof_ram *ram = &layout->ram;
    COF_TRY(cof_ram_of(arena, model, coding, &layout->ram));
    COF_SCRATCH(scratch, arena->context);
    builder self = {.layout = layout};
    if (ram->n <= MOST_VARIABLES) {
        bool *tied = COF_NEW(&scratch, bool, ram->n * ram->n);
        self.tied = tied;
        self.parents = COF_NEW(&scratch, long, ram->K);
        self.shared = COF_NEW(&scratch, long, ram->n *(ram->K + ram->n));
        layout->first = COF_NEW(arena, long, ram->groups + 1);
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(cof_arena_status(arena));
        COF_TRY(find_ties(ram, arena->context, tied));
        add_groups(&self);
    }
    if (ram->n > MOST_VARIABLES || layout->parameters > MOST_PARAMETERS)
        return COF_FAIL(arena->context,
                        "with parents, 'correlate' or 'by', maximum likelihood takes at most %d "
                        "parameters and %d variables, and %ld columns in %ld group%s need more; "
                        "use fewer, or leave those words out",
                        MOST_PARAMETERS, MOST_VARIABLES, ram->D, ram->groups,
                        ram->groups == 1 ? "" : "s");
    layout->cells = COF_NEW(arena, cof_free_cell, self.count);
    COF_TRY(cof_arena_status(arena));
    add_groups(&self);
    return COF_OK;
}

void cof_sem_unpack(const cof_sem_layout *layout, const double *x, long group, double *A, double *S)
{
    const long n = layout->ram.n, K = layout->ram.K;
    cof_fill(n * K, 0, A);
    for (long i = 0; i < n * n; i++) S[i] = i % (n + 1) == 0;
    for (const cof_free_cell *cell = layout->cells + layout->first[group];
         cell < layout->cells + layout->first[group + 1]; cell++) {
        if (cell->is_path)
            A[cell->to * K + cell->from] = x[cell->parameter];
        else
            S[cell->to * n + cell->from] = S[cell->from * n + cell->to] = x[cell->parameter];
    }
}

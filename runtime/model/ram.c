#include "runtime/model/ram.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/groups.h"

#include <math.h>

static const cof_layout *input_layout(const cof_ram *ram, long slot)
{
    return &ram->coding->of[slot].layouts[0];
}

static void add_node(cof_ram *ram, const cof_node_spec *spec)
{
    for (long i = 0; i < spec->input_count; i++) {
        const long slot = spec->inputs[i];
        if (ram->input_at[slot] > 0) continue;
        ram->input_at[slot] = ram->P;
        ram->P += input_layout(ram, slot)->width;
    }
}

cof_status cof_ram_of(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                      cof_ram *ram)
{
    *ram = (cof_ram){.model = model,
                     .coding = coding,
                     .Q = model->dimension_count,
                     .P = 1,
                     .by = cof_grouping(model),
                     .input_at = COF_NEW(arena, long, model->slot_count),
                     .first = COF_NEW(arena, long, model->node_count + 1)};
    COF_TRY(cof_arena_status(arena));
    ram->first[0] = ram->Q;
    for (long s = 0; s < model->node_count; s++) {
        add_node(ram, &model->nodes[s]);
        ram->first[s + 1] = ram->first[s] + cof_node_of(model, coding, s).D;
    }
    for (long i = 0; i < model->latent_count; i++) add_node(ram, &model->latents[i].node);
    ram->n = ram->first[model->node_count];
    ram->D = ram->n - ram->Q;
    ram->K = ram->Q + ram->P;
    ram->groups = ram->by == COF_NONE ? 1 : coding->of[ram->by].levels[0].count;
    return COF_OK;
}

long cof_ram_parents(const cof_ram *ram, const cof_node_spec *spec, long *parents)
{
    long count = 0;
    for (; count < spec->dimension_count; count++) parents[count] = spec->dimensions[count];
    for (long i = 0; i < spec->input_count; i++)
        for (long j = 0; j < input_layout(ram, spec->inputs[i])->width; j++)
            parents[count++] = ram->Q + ram->input_at[spec->inputs[i]] + j;
    return count;
}

const cof_node_spec *cof_ram_owner(const cof_ram *ram, long i)
{
    if (i < ram->Q) return &cof_latent_of(ram->model, i)->node;
    long s = 0;
    while (i >= ram->first[s + 1]) s++;
    return &ram->model->nodes[s];
}

/* A column of y or of u: the `index`th of a layout. */
typedef struct {
    long slot, index;
    const cof_layout *layout;
} origin;

static origin variable_origin(const cof_ram *ram, long i)
{
    const cof_node_spec *spec = cof_ram_owner(ram, i);
    return (origin){spec->view, i - ram->first[spec - ram->model->nodes],
                    &ram->coding->of[spec->view].layouts[spec->cut]};
}

static origin parent_origin(const cof_ram *ram, long k)
{
    for (long slot = 0;; slot++) {
        const long index = k - ram->Q - ram->input_at[slot];
        if (ram->input_at[slot] > 0 && index >= 0 && index < input_layout(ram, slot)->width)
            return (origin){slot, index, input_layout(ram, slot)};
    }
}

static double unit_of(const cof_ram *ram, origin from)
{
    return ram->coding->of[from.slot].scale[from.layout->column[from.index]];
}

double cof_ram_variable_unit(const cof_ram *ram, long i)
{
    return i < ram->Q ? 1 : unit_of(ram, variable_origin(ram, i));
}

double cof_ram_parent_unit(const cof_ram *ram, long k)
{
    return k <= ram->Q ? 1 : unit_of(ram, parent_origin(ram, k));
}

static const char **names_of(const cof_ram *ram, cof_arena *arena, bool of_parents)
{
    const long count = of_parents ? ram->K : ram->n;
    const char **names = COF_NEW(arena, const char *, count);
    for (long i = 0; names && i < count; i++) {
        if (i < ram->Q || (of_parents && i == ram->Q)) {
            names[i] = i < ram->Q ? cof_dimension_name(ram->model, arena, i) : "intercept";
            continue;
        }
        const origin from = of_parents ? parent_origin(ram, i) : variable_origin(ram, i);
        names[i] = cof_format(arena, "%s.%s", ram->model->slots[from.slot].name,
                              from.layout->names[from.index]);
    }
    return arena->failed ? NULL : names;
}

const char **cof_ram_variable_names(const cof_ram *ram, cof_arena *arena)
{
    return names_of(ram, arena, false);
}

const char **cof_ram_parent_names(const cof_ram *ram, cof_arena *arena)
{
    return names_of(ram, arena, true);
}

void cof_ram_propagate(const cof_ram *ram, const double *A, long width, double *B)
{
    for (long i = 1; i < ram->n; i++)
        for (long q = 0; q < cof_min(i, ram->Q); q++)
            if (A[i * ram->K + q] != 0)
                cof_axpy(width, A[i * ram->K + q], B + q * width, B + i * width);
}

void cof_ram_moments(const cof_ram *ram, const double *A, const double *S, double *work, double *C,
                     double *M)
{
    const long n = ram->n;
    cof_copy(n * n, S, work);
    cof_ram_propagate(ram, A, n, work);
    cof_transpose(n, n, work, C);
    cof_ram_propagate(ram, A, n, C);
    for (long i = 0; i < n; i++) cof_copy(ram->P, A + i * ram->K + ram->Q, M + i * ram->P);
    cof_ram_propagate(ram, A, ram->P, M);
}

long cof_ram_group(const cof_ram *ram, const cof_data *data, long n)
{
    return ram->by == COF_NONE ? 0 : data->of[ram->by].group[n];
}

void cof_ram_inputs(const cof_ram *ram, const cof_data *data, long n, double *u)
{
    u[0] = 1;
    for (long slot = 0; slot < ram->model->slot_count; slot++) {
        if (ram->input_at[slot] == 0) continue;
        const long width = ram->coding->of[slot].layouts[0].width;
        const double *values = data->of[slot].blocks[0].values;
        for (long j = 0; j < width; j++)
            u[ram->input_at[slot] + j] = values ? values[n * width + j] : NAN;
    }
}

cof_folder cof_ram_folder(const cof_ram *ram, cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    root.size[COF_BY_CLASS] = ram->groups;
    root.size[COF_BY_OUTPUT] = ram->n;
    root.size[COF_BY_INPUT] = ram->K;
    root.size[COF_BY_DIMENSION] = ram->Q;
    return cof_subfolder(&root, "structure");
}

cof_field cof_ram_field(cof_ram_matrix matrix, bool standardised, bool errors)
{
#define FORMS(path)                                                                                \
    {                                                                                              \
        {path, path "_se"}, { "standardised_" path, "standardised_" path "_se" }                   \
    }
    static const char *const paths[COF_RAM_MATRICES][2][2] = {
        FORMS("paths"), FORMS("covariances"), FORMS("total_effects"), FORMS("indirect_effects")};
    return (cof_field){.path = paths[matrix][standardised][errors],
                       .axes = {COF_BY_CLASS, COF_BY_OUTPUT,
                                matrix == COF_RAM_COVARIANCES ? COF_BY_OUTPUT : COF_BY_INPUT},
                       .range = standardised || errors ? COF_MAY_BE_NAN : COF_FINITE,
                       .optional = errors};
}

bool cof_ram_is_held(cof_archive *fit)
{
    const cof_folder folder = cof_ram_folder(&(cof_ram){0}, fit);
    const cof_field paths = cof_ram_field(COF_RAM_PATHS, false, false);
    return cof_held(&folder, &paths);
}

cof_status cof_ram_load(const cof_ram *ram, cof_archive *fit, const double **A, const double **S)
{
    const cof_folder folder = cof_ram_folder(ram, fit);
    const cof_field paths = cof_ram_field(COF_RAM_PATHS, false, false);
    const cof_field covariances = cof_ram_field(COF_RAM_COVARIANCES, false, false);
    COF_TRY(cof_load(&folder, &paths, A));
    return cof_load(&folder, &covariances, S);
}

cof_status cof_ram_correlation(const cof_model *model, cof_archive *fit, double *correlation)
{
    const long Q = model->dimension_count;
    const cof_folder folder = cof_ram_folder(&(cof_ram){.Q = Q}, fit);
    const double *all = NULL;
    COF_TRY(cof_load(&folder, &COF_ALL_CORRELATIONS, &all));
    if (all) cof_copy(Q * Q, all, correlation);
    return COF_OK;
}

cof_status cof_ram_relevance(const cof_model *model, const cof_coding *coding, cof_archive *fit,
                             long view, double *relevance)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_field field = cof_ram_field(COF_RAM_TOTALS, true, false);
    cof_folder folder = cof_ram_folder(&(cof_ram){0}, fit);
    if (!cof_held(&folder, &field)) return COF_OK;
    cof_ram ram;
    const double *effects = NULL;
    COF_TRY(cof_ram_of(&scratch, model, coding, &ram));
    folder = cof_ram_folder(&ram, fit);
    COF_TRY(cof_load(&folder, &field, &effects));
    cof_fill(ram.Q, 0, relevance);
    double count = 0;
    for (long row = 0; row < ram.groups * ram.n; row++) {
        if (cof_ram_owner(&ram, row % ram.n)->view != view) continue;
        count++;
        for (long q = 0; q < ram.Q; q++)
            relevance[q] += (cof_square(effects[row * ram.K + q]) - relevance[q]) / count;
    }
    return COF_OK;
}

/* Binds a model to its data, and lays out the posterior. */
#include "runtime/base/ranks.h"
#include "runtime/model/groups.h"
#include "runtime/model/resize.h"
#include "runtime/train/variational/rows.h"

static long first_argument(const cof_variational *q, long slot)
{
    long first = q->Q;
    for (long earlier = 0; earlier < slot; earlier++) first += cof_vb_input_width(q, earlier);
    return first;
}

static cof_status bind_node(cof_arena *arena, cof_variational *q, long index,
                            const cof_variational *like)
{
    const cof_node node = cof_node_of(q->model, q->data->coding, index);
    const cof_node_spec *spec = node.spec;
    const cof_block *block = cof_node_block(&node, q->data);
    cof_vb_term *v = &q->terms[index];
    *v = (cof_vb_term){.node = node,
                       .loops = &q->program->loops[index],
                       .D = node.D,
                       .latents = spec->dimension_count,
                       .K = node.K,
                       .size = node.K + 1,
                       .at = COF_NEW(arena, long, node.K + 1),
                       .offset = q->width,
                       .y = block->values,
                       .normal = spec->family->is_gaussian,
                       .complete = block->complete,
                       .groups = spec->by == COF_NONE ? 0 : q->groups,
                       .prior = spec->loading_prior};
    COF_TRY(cof_arena_status(arena));
    v->likelihood = cof_likelihood_of(&node);
    v->dispersions = v->normal ? 0 : cof_dispersion_size(&node);
    v->full_noise = v->normal && spec->noise == COF_NOISE_FULL;
    long k = 0;
    for (; k < v->latents; k++) v->at[k] = spec->dimensions[k];
    for (long i = 0; i < spec->input_count; i++)
        for (long j = 0; j < cof_vb_input_width(q, spec->inputs[i]); j++)
            v->at[k++] = first_argument(q, spec->inputs[i]) + j;
    v->at[k] = q->E - 1;
    q->width += v->D;
    return cof_vb_survey(arena, q, v, like ? &like->terms[index] : NULL);
}

/* Hands out consecutive parts of an array. Without one, it only measures. */
typedef struct {
    double *base;
    long used;
} carver;

static double *carve(carver *from, long count)
{
    from->used += count;
    return from->base ? from->base + from->used - count : NULL;
}

static void lay_out_weights(carver *from, cof_vb_term *v)
{
    const long D = v->D, K = v->K, slab = v->prior == COF_LOADINGS_SPARSE ? K : 0;
    const long whole = v->by_cell && v->prior != COF_LOADINGS_FREE ? cof_packed(K) : 0;
    cof_vb_weights *w = &v->w;
    w->entries = v->size + 1 + whole + K + 3 * slab;
    w->all = w->mean = carve(from, v->size * D);
    w->log_det = carve(from, D);
    w->covariance = carve(from, whole * D);
    w->spread = carve(from, K * D);
    w->inclusion = carve(from, slab * D);
    w->slab_mean = carve(from, slab * D);
    w->slab_variance = carve(from, slab * D);
}

static void lay_out_state(carver *from, cof_variational *q)
{
    q->moments = carve(from, q->E * q->E);
    q->omega = carve(from, q->Q * q->Q);
    q->group_moments = carve(from, q->groups * q->E * q->E);
    q->group_precision = carve(from, q->groups * q->Q);
    q->last_group_precision = carve(from, q->groups * q->Q);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        const long D = v->D, K = v->K, large = v->full_noise ? D * D : 0;
        lay_out_weights(from, v);
        v->basis = carve(from, K * K);
        v->second = carve(from, K * K);
        v->alpha = carve(from, K);
        v->boost = carve(from, K);
        v->off = carve(from, K);
        v->tau = carve(from, D);
        v->likelihood.dispersion = v->dispersion = carve(from, v->dispersions);
        v->pool = carve(from, cof_vb_pools(v) * COF_VB_POOL);
        v->ratio = carve(from, v->groups * D);
        v->last_ratio = carve(from, v->groups * D);
        v->lambda = carve(from, large);
        v->axes = carve(from, large);
        v->step = carve(from, D);
        v->last_mean = carve(from, v->size * D);
        v->last_tau = carve(from, v->full_noise ? large : D);
    }
}

/* The sums of a pass: the moments, the log determinant, the groups' moments, and then each node's.
 */
static void lay_out_sums(carver *from, cof_variational *q)
{
    carve(from, q->E * q->E + 1);
    q->groups_at = from->used;
    carve(from, q->groups * q->E * q->E);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        v->sums_at = from->used;
        v->gram = carve(from, cof_packed(v->size) * cof_vb_grams(v));
        v->cross = carve(from, v->size * v->D);
        if (!v->normal) v->fit = carve(from, v->D);
        v->scores = carve(from, 2 * v->dispersions);
        if (v->full_noise && v->ragged) v->scatter = carve(from, v->D * v->D + 1);
        v->groups_at = from->used;
        carve(from, v->groups * cof_vb_group_size(v));
    }
}

static void allocate_scratch(cof_arena *arena, cof_vb_term *v)
{
    const long D = v->D, size = v->size;
    v->gain = cof_doubles(arena, size * D);
    v->information = cof_doubles(arena, cof_packed(size) * cof_vb_grams(v));
    v->work = cof_doubles(arena, size * D);
    v->old_weights = cof_doubles(arena, v->normal ? 0 : v->w.entries * D);
    v->old_dispersion = cof_doubles(arena, v->dispersions);
    v->prior_centre = cof_doubles(arena, v->dispersions);
    for (int i = 0; i < 3; i++) {
        v->column[i] = cof_doubles(arena, D);
        v->small[i] = cof_doubles(arena, (size + 2) * (size + 2) * COF_ABREAST);
    }
    for (int i = 0; i < 2 && v->full_noise; i++) v->large[i] = cof_doubles(arena, D * D);
}

static cof_status allocate(cof_arena *arena, cof_variational *q, bool keeps_rows)
{
    carver state = {0}, sums = {0};
    lay_out_state(&state, q);
    lay_out_sums(&sums, q);
    q->state_size = state.used;
    q->sums_size = sums.used;
    const long kept = keeps_rows ? cof_max(q->data->rows, q->capacity) * q->row_size : 0;
    const double doubles = 3 * (double)state.used + 2 * (double)kept +
                           (double)sums.used * (double)(1 + cof_thread_count());
    COF_TRY(cof_agree(q->context,
                      cof_memory_check(q->context, doubles * sizeof(double),
                                       "fitting %ld latent dimensions to %ld rows of %ld columns",
                                       q->Q, q->data->rows, q->width - (q->E - q->Q))));
    q->state = cof_doubles(arena, q->state_size);
    q->saved_state = cof_doubles(arena, q->state_size);
    q->sums = cof_doubles(arena, q->sums_size);
    if (keeps_rows) q->kept_rows = cof_doubles(arena, kept);
    if (keeps_rows) q->saved_rows = cof_doubles(arena, kept);
    lay_out_state(&(carver){.base = q->state}, q);
    lay_out_sums(&(carver){.base = q->sums}, q);
    for (int i = 0; i < 3; i++) q->small[i] = cof_doubles(arena, q->E * q->E);
    for (cof_vb_term *v = q->terms; v < q->end; v++) allocate_scratch(arena, v);
    return cof_reducer_init(&q->reducer, arena,
                            cof_max(q->sums_size, (q->E + COF_VB_SPARE) * q->width));
}

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         long capacity, const cof_variational *like, cof_variational **made)
{
    cof_variational *q = *made = COF_NEW(arena, cof_variational, 1);
    cof_vb_term *terms = COF_NEW(arena, cof_vb_term, model->node_count);
    COF_TRY(cof_arena_status(arena));
    const long Q = model->dimension_count;
    *q = (cof_variational){.context = arena->context,
                           .model = model,
                           .program = model->program,
                           .data = data,
                           .Q = Q,
                           .term_count = model->node_count,
                           .terms = terms,
                           .end = terms + model->node_count,
                           .N = (double)data->total_rows,
                           .by = cof_grouping(model),
                           .groups = cof_group_names(model, data->coding).count,
                           .capacity = capacity,
                           .row_size = Q + cof_packed(Q) + 2};
    q->E = first_argument(q, model->slot_count) + 1;
    q->condensed = capacity == 0 && q->groups == 0;
    bool all_normal = true;
    for (long i = 0; i < q->term_count; i++) {
        COF_TRY(bind_node(arena, q, i, like));
        all_normal &= terms[i].normal;
        q->condensed &= terms[i].normal && terms[i].complete;
    }
    q->width += q->E - Q;
    COF_TRY(allocate(arena, q, !all_normal));
    COF_TRY(cof_vb_blocks_create(arena, q));
    q->krylov.gram = like ? like->krylov.gram : NULL;
    COF_TRY(cof_vb_krylov_create(arena, q));
    return cof_vb_rotation_create(arena, q);
}

cof_status cof_vb_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         long capacity, cof_variational **made)
{
    return create(arena, model, data, capacity, NULL, made);
}

cof_status cof_vb_create_like(cof_arena *arena, const cof_variational *like, long Q,
                              cof_variational **made)
{
    const cof_model *model = NULL;
    COF_TRY(cof_model_resize(arena, like->model, Q, &model));
    return create(arena, model, like->data, like->capacity, like, made);
}

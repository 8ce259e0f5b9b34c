#include "runtime/train/dominance.h"

#include "runtime/base/moments.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/data/subset.h"

#include <math.h>

enum { SAMPLE_CELLS = 1 << 19, LEAST_SAMPLE_ROWS = 50, MOST_NAMED = 3 };

/* A few columns dominate if they hold more of the variance than all the others, and the sd of each
 * is this many times that of any other: a gap that like measurements seldom show. */
static const double SD_RATIO = 5;

static cof_status warn_of_node(const cof_node *node, const cof_data *data, cof_archive *fit)
{
    const long D = node->D;
    COF_SCRATCH(scratch, fit->context);
    const double *Y = cof_node_block(node, data)->values;
    long *order = COF_NEW(&scratch, long, D);
    cof_column_moments own;
    COF_TRY(cof_measure_columns(&scratch, Y ? data->rows : 0, D, Y, &own));
    double *variance = own.variance, held = 0;
    cof_sort_order(D, variance, order);
    const double total = cof_sum(D, variance);
    const char *names[MOST_NAMED];
    for (long count = 1; count <= MOST_NAMED && 2 * count <= D; count++) {
        const long d = order[D - count], next = order[D - count - 1];
        names[count - 1] = node->layout->names[d];
        held += variance[d];
        if (2 * held <= total || variance[d] <= cof_square(SD_RATIO) * variance[next]) continue;
        const char *list = cof_list_names(&scratch, count, names);
        COF_TRY(cof_arena_status(&scratch));
        COF_FIT_WARN(fit,
                     "column%s %s hold%s %.0f%% of the variance of view '%s', so the fit describes "
                     "little else; drop %s, or use scale = columns",
                     count == 1 ? "" : "s", list, count == 1 ? "s" : "", floor(100 * held / total),
                     node->view, count == 1 ? "it" : "them");
        break;
    }
    return COF_OK;
}

static bool is_isotropic(const cof_node_spec *spec)
{
    return spec->family->is_gaussian && spec->noise == COF_NOISE_ISOTROPIC;
}

cof_status cof_warn_of_dominance(const cof_model *model, const cof_data *data, cof_archive *fit)
{
    long width = 0;
    bool applies = false;
    for (long s = 0; s < model->node_count; s++) {
        width += cof_node_of(model, data->coding, s).D;
        applies |= is_isotropic(&model->nodes[s]);
    }
    if (!applies || width == 0) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    cof_data sample;
    const long *index = NULL;
    COF_TRY(cof_data_sample(&scratch, data, cof_max(SAMPLE_CELLS / width, LEAST_SAMPLE_ROWS),
                            &sample, &index));
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, data->coding, s);
        if (is_isotropic(node.spec)) COF_TRY(warn_of_node(&node, &sample, fit));
    }
    return COF_OK;
}

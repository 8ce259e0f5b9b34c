/* What every part of the solver asks of the posterior as a whole. */
#include "runtime/train/variational/state.h"

void cof_vb_reduce(const cof_variational *q, long size, long block, cof_row_job *job, void *closure,
                   double *sums)
{
    cof_reducer reducer = q->reducer;
    reducer.size = size;
    cof_reduce(&reducer, q->data->rows, block, job, closure, sums);
}

cof_status cof_vb_broke(const cof_variational *q, const cof_vb_term *v, const char *what)
{
#pragma omp critical(cof_vb_failure)
    cof_set_error(q->context, "the %s of view '%s' could not be updated", what, v->node.view);
    return COF_NUMERIC;
}

long cof_vb_input_width(const cof_variational *q, long slot)
{
    const cof_slot *of = &q->model->slots[slot];
    return of->is_input && of->cut_count > 0 ? q->data->coding->of[slot].layouts[0].width : 0;
}

void cof_vb_given(const cof_variational *q, long first, long count, double *given)
{
    for (long slot = 0; slot < q->model->slot_count; slot++) {
        const long width = cof_vb_input_width(q, slot);
        if (width == 0) continue;
        cof_transpose(count, width, q->data->of[slot].blocks[0].values + first * width, given);
        given += width * count;
    }
    cof_fill(count, 1, given);
}

cof_status cof_vb_sweep(cof_variational *q)
{
    q->sweeps++;
    COF_TRY(q->program->sweep(q));
    const double bound = q->program->bound(q);
    if (!isfinite(bound)) return COF_FAIL_NUMERIC(q->context, "the bound overflowed");
    q->gain = isfinite(q->bound) ? bound - q->bound : 0;
    q->bound = bound;
    return COF_OK;
}

void cof_vb_copy_state(const cof_variational *q, bool restoring)
{
    const long rows = q->kept_rows ? q->data->rows * q->row_size : 0;
    cof_copy(q->state_size, restoring ? q->saved_state : q->state,
             restoring ? q->state : q->saved_state);
    cof_copy(rows, restoring ? q->saved_rows : q->kept_rows,
             restoring ? q->kept_rows : q->saved_rows);
}

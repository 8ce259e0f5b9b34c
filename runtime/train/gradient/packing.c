#include "runtime/train/gradient/packing.h"

#include "runtime/base/vector.h"

#include <math.h>

static const double LARGEST_LOG = 60; /* products of a few such values stay normal numbers */

cof_status cof_packing_init(cof_packing *packing, const cof_parameters *parameters)
{
    long count = 0;
    for (const cof_parameter *p = parameters->first; p; p = p->next) count++;
    *packing = (cof_packing){.whole = COF_NEW(parameters->arena, cof_span, count)};
    COF_TRY(cof_arena_status(parameters->arena));
    for (int per_row = 1; per_row >= 0; per_row--) {
        for (cof_parameter *p = parameters->first; p; p = p->next) {
            if (p->spec.per_row != per_row || p->spec.learned) continue;
            packing->whole[packing->count++] = (cof_span){p, packing->n, 0, p->spec.count};
            packing->n += p->spec.count;
        }
        if (per_row) packing->local = packing->n;
    }
    return COF_OK;
}

void cof_span_pack(cof_span span, double *x)
{
    const cof_parameter *p = span.parameter;
    for (long i = span.first; i < span.first + span.count; i++)
        x[span.offset + i] = p->spec.positive
                                 ? fmax(log(fmax(p->value[i] - p->spec.floor, 0)), -LARGEST_LOG)
                                 : p->value[i];
}

bool cof_span_unpack(cof_span span, const double *x)
{
    cof_parameter *p = span.parameter;
    x += span.offset;
    if (!p->spec.positive) {
        cof_copy(span.count, x + span.first, p->value + span.first);
        return cof_all_finite(span.count, x + span.first);
    }
    bool fits = true;
    for (long i = span.first; i < span.first + span.count; i++) {
        fits = fits && x[i] < LARGEST_LOG;
        p->value[i] = p->spec.floor + exp(x[i] < -LARGEST_LOG ? -LARGEST_LOG : x[i]);
        if (p->spec.ceiling > 0) p->value[i] = fmin(p->value[i], p->spec.ceiling);
    }
    return fits;
}

void cof_span_gradient(cof_span span, double *gradient)
{
    const cof_parameter *p = span.parameter;
    for (long i = span.first; i < span.first + span.count; i++)
        gradient[span.offset + i] =
            -p->gradient[i] * (p->spec.positive ? p->value[i] - p->spec.floor : 1);
    for (long i = span.first; p->spec.ceiling > 0 && i < span.first + span.count; i++)
        if (p->value[i] == p->spec.ceiling) gradient[span.offset + i] = 0;
}

void cof_pack(const cof_packing *packing, double *x)
{
    for (long i = 0; i < packing->count; i++) cof_span_pack(packing->whole[i], x);
}

bool cof_unpack(const cof_packing *packing, const double *x)
{
    bool fits = true;
    for (long i = 0; i < packing->count; i++) fits = cof_span_unpack(packing->whole[i], x) && fits;
    return fits;
}

void cof_pack_gradient(const cof_packing *packing, double *gradient)
{
    for (long i = 0; i < packing->count; i++) cof_span_gradient(packing->whole[i], gradient);
}

void cof_pack_steps(const cof_packing *packing, bool warming, double *scale)
{
    for (const cof_span *span = packing->whole; span < packing->whole + packing->count; span++) {
        cof_copy(span->count, span->parameter->step, scale + span->offset);
        if (warming && span->parameter->spec.held) cof_fill(span->count, 0, scale + span->offset);
    }
}

void cof_packed_keep(const cof_packing *packing, const cof_checkpoint *checkpoint, long rows,
                     double *vector)
{
    for (long i = 0; i < packing->count && packing->whole[i].parameter->spec.per_row; i++) {
        const cof_checkpoint own = cof_checkpoint_within(checkpoint, "rows", i);
        const cof_span *span = &packing->whole[i];
        cof_keep_rows(&own, span->parameter->spec.name, rows, span->count / rows,
                      vector + span->offset);
    }
    cof_keep(checkpoint, "shared", packing->n - packing->local, vector + packing->local);
}

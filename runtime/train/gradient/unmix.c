#include "runtime/train/gradient/unmix.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/turn.h"

cof_status cof_unmix(const cof_model *model, const cof_coding *coding, const cof_latent *latent,
                     cof_archive *fit)
{
    const long k = latent->size, Q = model->dimension_count;
    const cof_folder folder = cof_latent_folder(latent, fit);
    const cof_folder unmixing = cof_subfolder(&folder, "unmixing");
    const cof_entry *shape = cof_held(&folder, &COF_SOURCE_SHAPE);
    const double *R = NULL;
    COF_TRY(cof_load(&folder, &COF_UNMIXING, &R));
    COF_SCRATCH(scratch, fit->context);
    double *mixing = cof_doubles(&scratch, Q * Q), *T = cof_doubles(&scratch, Q * Q);
    const double *shapes = shape ? cof_copy_doubles(&scratch, shape->numbers, k) : NULL;
    COF_TRY(cof_arena_status(&scratch));
    cof_identity(Q, mixing);
    for (long i = 0; i < k; i++)
        cof_copy(k, R + i * k, mixing + (latent->offset + i) * Q + latent->offset);
    cof_remove_folder(&unmixing);
    cof_transpose(Q, Q, mixing, T);
    if (!cof_invert(Q, T, NULL)) return COF_NUMERIC;
    COF_TRY(cof_fit_turn(model, coding, &(cof_change){T, mixing, NULL}, fit));
    if (shapes) cof_save(&folder, &COF_SOURCE_SHAPE, shapes); /* they were the sources' already */
    return COF_OK;
}

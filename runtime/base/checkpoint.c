#include "runtime/base/checkpoint.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

cof_checkpoint cof_checkpoint_within(const cof_checkpoint *parent, const char *name, long index)
{
    return (cof_checkpoint){cof_subfolder(&parent->folder, "%s_%ld", name, index + 1),
                            parent->restoring, parent->status};
}

void cof_keep(const cof_checkpoint *checkpoint, const char *name, long count, double *values)
{
    if (*checkpoint->status != COF_OK) return;
    cof_shape shape = COF_VECTOR(count);
    if (!checkpoint->restoring) {
        cof_put(&checkpoint->folder, name, shape, values);
        *checkpoint->status = cof_archive_status(checkpoint->folder.archive);
        return;
    }
    const double *saved = NULL;
    *checkpoint->status = cof_get(&checkpoint->folder, name, shape, &saved);
    if (*checkpoint->status == COF_OK) cof_copy(count, saved, values);
}

void cof_keep_rows(const cof_checkpoint *checkpoint, const char *name, long rows, long width,
                   double *values)
{
    cof_context *context = checkpoint->folder.archive->context;
    const cof_ranks *ranks = context->ranks;
    if (!ranks && checkpoint->restoring) cof_keep(checkpoint, name, rows * width, values);
    if (!ranks && !checkpoint->restoring && *checkpoint->status == COF_OK) {
        cof_lend(&checkpoint->folder, name, COF_VECTOR(rows * width), values);
        *checkpoint->status = cof_archive_status(checkpoint->folder.archive);
    }
    if (!ranks || *checkpoint->status != COF_OK) return;
    cof_shape shape = COF_VECTOR(ranks->total_rows * width);
    if (!checkpoint->restoring) {
        double *whole = ranks->rank == 0 ? cof_put_zeros(&checkpoint->folder, name, shape) : NULL;
        *checkpoint->status = cof_archive_status(checkpoint->folder.archive);
        if (*checkpoint->status == COF_OK)
            *checkpoint->status = cof_gather_rows(context, width, values, whole);
        return;
    }
    const double *saved = NULL;
    *checkpoint->status = cof_get(&checkpoint->folder, name, shape, &saved);
    for (long n = 0; n < rows && *checkpoint->status == COF_OK; n++)
        cof_copy(width, saved + ranks->row[n] * width, values + n * width);
}

/* Keeps whole numbers in 0 .. most; false if they are not there to be used. */
static bool keep_whole(const cof_checkpoint *checkpoint, const char *name, long most, long count,
                       double *values)
{
    cof_keep(checkpoint, name, count, values);
    for (long i = 0; i < count && *checkpoint->status == COF_OK; i++)
        if (!(values[i] >= 0 && values[i] <= (double)most))
            *checkpoint->status = COF_FAIL(checkpoint->folder.archive->context,
                                           "the checkpoint is damaged: /%s%s is out of range; fit "
                                           "again without --resume",
                                           checkpoint->folder.path, name);
    return *checkpoint->status == COF_OK;
}

void cof_keep_count(const cof_checkpoint *checkpoint, const char *name, long most, long *count)
{
    double value = (double)*count;
    if (keep_whole(checkpoint, name, most, 1, &value)) *count = (long)value;
}

void cof_keep_flag(const cof_checkpoint *checkpoint, const char *name, bool *flag)
{
    long value = *flag;
    cof_keep_count(checkpoint, name, 1, &value);
    *flag = value != 0;
}

void cof_keep_random(const cof_checkpoint *checkpoint, const char *name, cof_random *random)
{
    double halves[2] = {(double)(random->state >> 32), (double)(random->state & UINT32_MAX)};
    if (keep_whole(checkpoint, name, UINT32_MAX, 2, halves))
        random->state = (uint64_t)halves[0] << 32 | (uint64_t)halves[1];
}

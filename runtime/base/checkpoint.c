#include "runtime/base/checkpoint.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

cof_keeper cof_subkeeper(const cof_keeper *parent, const char *name, long index)
{
    return (cof_keeper){cof_subfolder(&parent->folder, "%s_%ld", name, index + 1),
                        parent->restoring, parent->status};
}

void cof_keep(const cof_keeper *keeper, const char *name, long count, double *values)
{
    if (*keeper->status != COF_OK) return;
    cof_shape shape = COF_VECTOR(count);
    if (!keeper->restoring) {
        cof_put(&keeper->folder, name, shape, values);
        *keeper->status = cof_archive_status(keeper->folder.archive);
        return;
    }
    const double *saved = NULL;
    *keeper->status = cof_get_sized(&keeper->folder, name, &shape, &saved);
    if (*keeper->status == COF_OK) cof_copy(count, saved, values);
}

void cof_keep_rows(const cof_keeper *keeper, const char *name, long rows, long width,
                   double *values)
{
    cof_context *context = keeper->folder.archive->context;
    const cof_ranks *ranks = context->ranks;
    if (!ranks && keeper->restoring) cof_keep(keeper, name, rows * width, values);
    if (!ranks && !keeper->restoring && *keeper->status == COF_OK) {
        cof_lend(&keeper->folder, name, COF_VECTOR(rows * width), values);
        *keeper->status = cof_archive_status(keeper->folder.archive);
    }
    if (!ranks || *keeper->status != COF_OK) return;
    cof_shape shape = COF_VECTOR(ranks->total_rows * width);
    if (!keeper->restoring) {
        double *whole = ranks->rank == 0 ? cof_put_zeros(&keeper->folder, name, shape) : NULL;
        *keeper->status = cof_archive_status(keeper->folder.archive);
        if (*keeper->status == COF_OK)
            *keeper->status = cof_gather_rows(context, width, values, whole);
        return;
    }
    const double *saved = NULL;
    *keeper->status = cof_get_sized(&keeper->folder, name, &shape, &saved);
    for (long n = 0; n < rows && *keeper->status == COF_OK; n++)
        cof_copy(width, saved + ranks->row[n] * width, values + n * width);
}

/* Keeps whole numbers in 0 .. most; false if they are not there to be used. */
static bool keep_whole(const cof_keeper *keeper, const char *name, long most, long count,
                       double *values)
{
    cof_keep(keeper, name, count, values);
    for (long i = 0; i < count && *keeper->status == COF_OK; i++)
        if (!(values[i] >= 0 && values[i] <= (double)most))
            *keeper->status = COF_FAIL(keeper->folder.archive->context,
                                       "the checkpoint is damaged: /%s%s is out of range; fit "
                                       "again without --resume",
                                       keeper->folder.path, name);
    return *keeper->status == COF_OK;
}

void cof_keep_count(const cof_keeper *keeper, const char *name, long most, long *count)
{
    double value = (double)*count;
    if (keep_whole(keeper, name, most, 1, &value)) *count = (long)value;
}

void cof_keep_flag(const cof_keeper *keeper, const char *name, bool *flag)
{
    long value = *flag;
    cof_keep_count(keeper, name, 1, &value);
    *flag = value != 0;
}

void cof_keep_random(const cof_keeper *keeper, const char *name, cof_random *random)
{
    double halves[2] = {(double)(random->state >> 32), (double)(random->state & UINT32_MAX)};
    if (keep_whole(keeper, name, UINT32_MAX, 2, halves))
        random->state = (uint64_t)halves[0] << 32 | (uint64_t)halves[1];
}

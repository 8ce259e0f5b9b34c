#include "runtime/base/ranks.h"

#include "runtime/base/vector.h"

enum { GATHERED_AT_ONCE = 1 << 16 }; /* numbers */

bool cof_is_first_rank(const cof_context *context)
{
    return !context->ranks || context->ranks->rank == 0;
}

void cof_sum_ranks(const cof_context *context, long n, double *values)
{
    if (context->ranks && n > 0) context->ranks->sum(context->ranks, n, values);
}

void cof_share_first_rank(const cof_context *context, long n, double *values)
{
    if (!cof_is_first_rank(context)) cof_fill(n, 0, values);
    cof_sum_ranks(context, n, values);
}

bool cof_any_rank(const cof_context *context, bool flag)
{
    double count = flag;
    cof_sum_ranks(context, 1, &count);
    return count > 0;
}

static long value_of_rank(const cof_context *context, int rank, long value)
{
    double its = rank == context->ranks->rank ? (double)value : 0;
    cof_sum_ranks(context, 1, &its);
    return (long)its;
}

long cof_most_of_ranks(const cof_context *context, long value)
{
    long most = value;
    for (int rank = 0; context->ranks && rank < context->ranks->count; rank++)
        most = cof_max(most, value_of_rank(context, rank, value));
    return most;
}

long cof_before_rank(const cof_context *context, long value, long *total)
{
    long before = 0;
    *total = context->ranks ? 0 : value;
    for (int rank = 0; context->ranks && rank < context->ranks->count; rank++) {
        if (rank == context->ranks->rank) before = *total;
        *total += value_of_rank(context, rank, value);
    }
    return before;
}

cof_status cof_agree(cof_context *context, cof_status status)
{
    if (!context->ranks || !cof_any_rank(context, status != COF_OK)) return status;
    int speaker = 0;
    while (!cof_any_rank(context, status != COF_OK && context->ranks->rank == speaker)) speaker++;
    double said[1 + COF_MESSAGE_SIZE] = {0};
    for (long i = 0; context->ranks->rank == speaker && i <= COF_MESSAGE_SIZE; i++)
        said[i] = i == 0 ? (double)status : (double)(unsigned char)context->error[i - 1];
    cof_sum_ranks(context, COF_COUNT(said), said);
    for (long i = 0; i < COF_MESSAGE_SIZE; i++)
        context->error[i] = (char)(unsigned char)said[1 + i];
    return (cof_status)said[0];
}

cof_status cof_gather_rows(cof_context *context, long width, const double *own, double *whole)
{
    const cof_ranks *ranks = context->ranks;
    const long step = GATHERED_AT_ONCE / cof_max(width, 1) + 1;
    COF_SCRATCH(scratch, context);
    double *piece = cof_doubles(&scratch, step * width);
    COF_TRY(cof_arena_status(&scratch));
    for (long first = 0, n = 0; first < ranks->total_rows; first += step) {
        const long count = cof_min(step, ranks->total_rows - first);
        cof_fill(count * width, 0, piece);
        for (; n < ranks->rows && ranks->row[n] < first + count; n++)
            cof_copy(width, own + n * width, piece + (ranks->row[n] - first) * width);
        cof_sum_ranks(context, count * width, piece);
        if (ranks->rank == 0) cof_copy(count * width, piece, whole + first * width);
    }
    return COF_OK;
}

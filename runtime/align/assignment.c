#include "runtime/align/assignment.h"

#include <math.h>

typedef struct {
    long B;
    const double *cost;
    long *column, *row; /* [A], [B] the assignment so far */
    double *price;      /* [B] the columns' dual variables */
    double *distance;   /* [B] from the new row, in reduced costs */
    long *before;       /* [B] the row from which a column is reached */
    long *open;         /* [B] the columns not yet settled, and behind them those that are */
} problem;

/* Dijkstra's search from row `start` to a free column, along which the assignment then moves. */
static void augment(const problem *self, long start)
{
    const long B = self->B;
    for (long j = 0; j < B; j++) {
        self->distance[j] = INFINITY;
        self->open[j] = j;
    }
    long count = B, last = COF_NONE;
    double offset = 0; /* the distance to row i, less its dual variable */
    for (long i = start; i != COF_NONE;) {
        const double *cost = self->cost + i * B;
        double least = INFINITY;
        long nearest = 0;
        for (long k = 0; k < count; k++) {
            const long j = self->open[k];
            const double through = offset + cost[j] - self->price[j];
            if (through < self->distance[j]) {
                self->distance[j] = through;
                self->before[j] = i;
            }
            if (self->distance[j] > least) continue;
            if (self->distance[j] == least && self->row[j] != COF_NONE) continue;
            least = self->distance[j];
            nearest = k;
        }
        last = self->open[nearest];
        self->open[nearest] = self->open[--count];
        self->open[count] = last;
        i = self->row[last];
        if (i != COF_NONE) offset = least - self->cost[i * B + last] + self->price[last];
    }
    for (long k = count; k < B; k++)
        self->price[self->open[k]] += self->distance[self->open[k]] - self->distance[last];
    while (last != COF_NONE) {
        const long i = self->row[last] = self->before[last], freed = self->column[i];
        self->column[i] = last;
        last = freed;
    }
}

cof_status cof_assign(cof_context *context, long A, long B, const double *cost, const bool *wanted,
                      long *column)
{
    COF_SCRATCH(scratch, context);
    const problem self = {B,
                          cost,
                          column,
                          COF_NEW(&scratch, long, B),
                          cof_doubles(&scratch, B),
                          cof_doubles(&scratch, B),
                          COF_NEW(&scratch, long, B),
                          COF_NEW(&scratch, long, B)};
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < A; i++) column[i] = COF_NONE;
    for (long j = 0; j < B; j++) self.row[j] = COF_NONE;
    for (long i = 0; i < A; i++)
        if (wanted[i]) augment(&self, i);
    return COF_OK;
}

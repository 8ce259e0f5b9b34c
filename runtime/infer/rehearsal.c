#include "runtime/infer/rehearsal.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/hmm.h"
#include "runtime/infer/persistence.h"
#include "runtime/model/latent/sequences.h"

#include <math.h>

static const double LARGEST_ERROR = 6; /* in standard deviations; an outlier does not persist */
static const double PRIOR_ERRORS = 4;  /* the model's own variance counts as this many errors */

/* A normal column of the data. Its arrays start at its first cell, and have rows `stride` apart. */
typedef struct {
    long node, d, stride;
    const double *y;
    double *kept; /* y as the rehearsal has it */
} column;

/* Some of the columns, in the T rows of one sequence. */
typedef struct {
    long T, count;
    const long *row;
    const double *time;
    const column **columns;
} piece;

static bool is_gap(const column *own, long n) { return isnan(own->y[n * own->stride]); }

/* Gives `hidden` its own copy of each of the columns. */
static cof_status list_columns(cof_arena *arena, const cof_fit *fit, cof_data *hidden, long *count,
                               column **columns)
{
    long most = 0;
    for (long s = 0; s < fit->model->node_count; s++)
        most += fit->maps[s] ? fit->maps[s]->node.D : 0;
    *columns = COF_NEW(arena, column, most);
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || map->likelihood.family->support != COF_NUMBERS) continue;
        cof_block *block = (cof_block *)cof_node_block(&map->node, hidden); /* the batch's own */
        const long D = map->node.D;
        if (!block->values || cof_all_finite(hidden->rows * D, block->values)) continue;
        double *kept = cof_copy_doubles(arena, block->values, hidden->rows * D);
        COF_TRY(cof_arena_status(arena));
        for (long d = 0; d < D; d++)
            (*columns)[(*count)++] = (column){s, d, D, block->values + d, kept + d};
        *block = (cof_block){.values = kept, .offsets = block->offsets};
    }
    return cof_arena_status(arena);
}

/* Leaves out the rows without cells, which the time kernel answers, and takes the columns that have
 * both cells and gaps in the others. */
static cof_status cut_piece(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                            const cof_sequences *sequences, long s, long count,
                            const column *columns, piece *made)
{
    const long first = sequences->first[s], length = sequences->first[s + 1] - first;
    long *row = COF_NEW(arena, long, length);
    double *time = cof_doubles(arena, length);
    *made = (piece){.row = row, .time = time, .columns = COF_NEW(arena, const column *, count)};
    COF_TRY(cof_arena_status(arena));
    for (long i = first; i < first + length; i++) {
        if (!cof_row_is_observed(fit, data, sequences->row[i])) continue;
        time[made->T] = sequences->time[i];
        row[made->T++] = sequences->row[i];
    }
    for (long c = 0; c < count; c++) {
        long gaps = 0;
        for (long t = 0; t < made->T; t++) gaps += is_gap(&columns[c], row[t]);
        if (gaps > 0 && gaps < made->T) made->columns[made->count++] = &columns[c];
    }
    return COF_OK;
}

static bool has_gaps(const piece *self, long t)
{
    for (long c = 0; c < self->count; c++)
        if (is_gap(self->columns[c], self->row[t])) return true;
    return false;
}

/* Each row also loses the columns that the nearest other row with gaps lacks. */
static void hide_cells(const piece *self)
{
    for (long t = 0, before = -1, after = 0; t < self->T; t++) {
        if (t > 0 && has_gaps(self, t - 1)) before = t - 1;
        while (after < self->T && (after <= t || !has_gaps(self, after))) after++;
        const long nearest =
            before >= 0 && (after == self->T || t - before <= after - t) ? before : after;
        for (long c = 0; nearest < self->T && c < self->count; c++) {
            const column *own = self->columns[c];
            if (is_gap(own, self->row[nearest])) own->kept[self->row[t] * own->stride] = NAN;
        }
    }
}

/* error [T], NaN where the cell was not hidden, or where that left its row without cells. */
static void measure_errors(const cof_fit *fit, const piece *self, const column *own,
                           const cof_data *hidden, const cof_answer *rehearsed, double *error)
{
    const cof_outcome *guess = &rehearsed->of[own->node];
    for (long t = 0; t < self->T; t++) {
        const long at = self->row[t] * own->stride;
        error[t] = NAN;
        if (isnan(own->y[at]) || !isnan(own->kept[at]) ||
            !cof_row_is_observed(fit, hidden, self->row[t]))
            continue;
        const double most = LARGEST_ERROR * sqrt(guess->variance[at + own->d]);
        error[t] = fmax(-most, fmin(own->y[at] - guess->mean[at + own->d], most));
    }
}

static cof_status correct_piece(const cof_fit *fit, const piece *self, const cof_data *hidden,
                                const cof_answer *rehearsed, cof_answer *answer)
{
    COF_SCRATCH(scratch, fit->context);
    const long T = self->T;
    cof_error_series *series = COF_NEW(&scratch, cof_error_series, self->count);
    double *memory = cof_doubles(&scratch, 3 * T * self->count);
    COF_TRY(cof_arena_status(&scratch));
    for (long c = 0; c < self->count; c++, memory += 3 * T) {
        measure_errors(fit, self, self->columns[c], hidden, rehearsed, memory);
        series[c] =
            (cof_error_series){.error = memory, .shift = memory + T, .share = memory + 2 * T};
    }
    COF_TRY(cof_errors_smooth(fit->context, T, self->time, self->count, series));
    for (long c = 0; c < self->count; c++) {
        const column *own = self->columns[c];
        const cof_outcome *outcome = &answer->of[own->node];
        for (long t = 0; t < T; t++) {
            if (!is_gap(own, self->row[t])) continue;
            const long at = self->row[t] * own->stride + own->d;
            outcome->mean[at] += series[c].shift[t];
            outcome->variance[at] = series[c].share[t] *
                                    (PRIOR_ERRORS * outcome->variance[at] + series[c].squares) /
                                    (PRIOR_ERRORS + (double)series[c].count);
        }
    }
    return COF_OK;
}

cof_status cof_correct_by_rehearsal(const cof_fit *fit, const cof_data *data, cof_answer *answer)
{
    const cof_latent *latent = cof_hmm_latent(fit);
    if (!latent) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    cof_data hidden;
    cof_sequences sequences;
    column *columns = NULL;
    long count = 0, used = 0;
    COF_TRY(cof_batch_of(&scratch, data, 0, data->rows, COF_NONE, &hidden));
    COF_TRY(list_columns(&scratch, fit, &hidden, &count, &columns));
    if (count == 0) return COF_OK;
    COF_TRY(cof_sequences_find(&scratch, latent, data, &sequences));
    piece *pieces = COF_NEW(&scratch, piece, sequences.count);
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < sequences.count; s++) {
        COF_TRY(cut_piece(&scratch, fit, data, &sequences, s, count, columns, &pieces[used]));
        if (pieces[used].count > 0) hide_cells(&pieces[used++]);
    }
    if (used == 0) return COF_OK;
    cof_answer rehearsed = {.view = COF_EVERY_VIEW, .with_variance = true};
    COF_TRY(cof_answer_rows(&scratch, fit, &hidden, &rehearsed));
    for (long i = 0; i < used; i++)
        COF_TRY(correct_piece(fit, &pieces[i], &hidden, &rehearsed, answer));
    return COF_OK;
}

#include "runtime/infer/exemplars/tuning.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <stddef.h>

static const struct {
    const char *path;
    size_t offset;
    double otherwise;
} settings[] = {{"tempering", offsetof(cof_tuning, bandwidths[0].tempering), 0.25},
                {"gain", offsetof(cof_tuning, bandwidths[0].gain), 1},
                {"tempering_2", offsetof(cof_tuning, bandwidths[1].tempering), 0},
                {"gain_2", offsetof(cof_tuning, bandwidths[1].gain), 0},
                {"tempering_3", offsetof(cof_tuning, bandwidths[2].tempering), 0},
                {"gain_3", offsetof(cof_tuning, bandwidths[2].gain), 0},
                {"mode_tempering", offsetof(cof_tuning, of_modes.tempering), 0},
                {"mode_gain", offsetof(cof_tuning, of_modes.gain), 0},
                {"inflation", offsetof(cof_tuning, inflation), 1},
                {"straying", offsetof(cof_tuning, straying), 0.5},
                {"averaging", offsetof(cof_tuning, averaging), 0}};

static cof_field field_of(long setting)
{
    return (cof_field){settings[setting].path, .range = COF_AT_LEAST_0, .optional = true};
}

static cof_folder folder_of(const cof_fit *fit, long target)
{
    const cof_folder prediction = cof_prediction_folder(fit);
    if (target == COF_EVERY_VIEW) return cof_subfolder(&prediction, "gaps");
    return cof_subfolder(&prediction, "views/%s", fit->model->slots[target].name);
}

cof_status cof_tuning_get(const cof_fit *fit, long target, cof_tuning *tuning)
{
    const cof_folder folder = folder_of(fit, target);
    for (long i = 0; i < COF_COUNT(settings); i++) {
        double *value = (double *)((char *)tuning + settings[i].offset);
        *value = settings[i].otherwise;
        const cof_field field = field_of(i);
        COF_TRY(cof_load_number(&folder, &field, value));
    }
    if (tuning->of_modes.tempering == 0) tuning->of_modes = tuning->bandwidths[0];
    return COF_OK;
}

void cof_tuning_put(const cof_fit *fit, long target, const cof_tuning *tuning)
{
    const cof_folder folder = folder_of(fit, target);
    for (long i = 0; i < COF_COUNT(settings); i++) {
        const cof_field field = field_of(i);
        cof_save(&folder, &field, (const double *)((const char *)tuning + settings[i].offset));
    }
}

cof_tuning cof_tuning_for_modes(const cof_tuning *tuning)
{
    return (cof_tuning){.bandwidths = {tuning->of_modes}, .straying = tuning->straying};
}

long cof_bandwidth_count(const cof_tuning *tuning)
{
    long count = 1;
    while (count < COF_MOST_BANDWIDTHS && tuning->bandwidths[count].tempering > 0) count++;
    return count;
}

double cof_temper(double tempering, long A, double *deviance)
{
    double least = INFINITY;
    for (long a = 0; a < A; a++) least = deviance[a] < least ? deviance[a] : least;
    const double temperature = 1 + tempering * least, rate = 0.5 / temperature;
    for (long a = 0; a < A; a++) deviance[a] = rate * (least - deviance[a]);
    return temperature;
}

void cof_exponentiate(long A, double *weight)
{
    for (long a = 0; a < A; a++) weight[a] = weight[a] > -16 ? exp(weight[a]) : 0;
}

/* Chooses the settings of prediction by predicting training rows from the other training rows. */
#ifndef COF_INFER_EXEMPLARS_CALIBRATION_H
#define COF_INFER_EXEMPLARS_CALIBRATION_H

#include "runtime/model/fit.h"

/* Writes a tuning for each view and one for scattered gaps. Only curved fits need them. */
cof_status cof_calibrate(const cof_fit *fit, const cof_data *training);

#endif

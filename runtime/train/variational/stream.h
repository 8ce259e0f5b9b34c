/* Stochastic variational Bayes (Hoffman, Blei, Wang and Paisley 2013), for rows that come in
 * minibatches. */
#ifndef COF_TRAIN_VARIATIONAL_STREAM_H
#define COF_TRAIN_VARIATIONAL_STREAM_H

#include "runtime/train/solver.h"

extern const cof_solver cof_stream_solver;

#endif

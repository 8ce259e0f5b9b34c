/* The topics solver. */
#ifndef COF_TRAIN_TOPICS_SOLVER_H
#define COF_TRAIN_TOPICS_SOLVER_H

#include "runtime/model/map/topics/words.h"
#include "runtime/train/solver.h"

extern const cof_solver cof_topics_solver;

#endif

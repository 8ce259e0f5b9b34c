/* A linear view as a term of the gradient engine, under any likelihood and loading prior. */
#ifndef COF_TERMS_LINEAR_TERM_H
#define COF_TERMS_LINEAR_TERM_H

#include "runtime/terms/term.h"

extern const cof_term_kind cof_linear_term;

#endif

/* Where the command finds the rest of Cofactor. */
#ifndef DRIVER_HOME_H
#define DRIVER_HOME_H

#include "runtime/base/memory.h"

typedef struct {
    const char *library; /* libcofactor.a */
    const char *headers; /* the folder that holds runtime/ */
    const char *models;  /* the folder of the library's .cof files */
} home;

/* The build tree, if the command stands in it; otherwise its installation, which may have moved. */
cof_status home_find(cof_arena *arena, home *found);

#endif

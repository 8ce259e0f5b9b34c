/* Compiled models, kept by content.
 *
 * An entry is a folder, named by a hash of its recipe: a text that holds all that the product
 * depends on. It is made under another name and renamed when whole, so that processes can share
 * the cache without locks. */
#ifndef DRIVER_CACHE_H
#define DRIVER_CACHE_H

#include "runtime/base/memory.h"

/* Fills an empty folder, whose path is absolute. */
typedef cof_status cache_maker(cof_arena *arena, const char *folder, const void *maker_data);

/* Gives the absolute path of the recipe's entry, calling `make` first if there is none. The entry
 * lasts for some minutes at least, whatever other processes add. */
cof_status cache_fetch(cof_arena *arena, const char *recipe, cache_maker *make,
                       const void *maker_data, const char **folder);

#endif

/* What `configure` and `make` knew, for compiling trainers as the runtime was compiled.
 * configured.sh writes the definitions. Every list of words ends with NULL. */
#ifndef DRIVER_CONFIGURED_H
#define DRIVER_CONFIGURED_H

extern const char *const configured_version[];
extern const char *const configured_cc[];
extern const char *const configured_cflags[];
extern const char *const configured_native_cflags[]; /* tune for the processor at hand */
extern const char *const configured_ldflags[];
extern const char *const configured_library[]; /* the runtime's archive; none in a wheel */
extern const char *const configured_libs[];
extern const char *const configured_static_libs[]; /* none if configure could not link statically */
extern const char *const configured_mpi_libs[];    /* none if Cofactor was built without MPI */

/* A digest of the runtime's headers. */
extern const char *const configured_headers[];

/* The folders of the runtime library, its headers and the library of models: in the build tree,
 * relative to the installed command, and as installed. */
extern const char *const configured_build_folders[];
extern const char *const configured_relative_folders[];
extern const char *const configured_installed_folders[];

#endif

/* The limits that a container, a scheduler or `ulimit` sets. Each is INFINITY if there is none. */
#ifndef COF_BASE_MACHINE_H
#define COF_BASE_MACHINE_H

/* The least over this process's control groups, of version 1 or 2, and their ancestors. `root` is
 * put before /proc and /sys, and is "" except in tests. */
double cof_cgroup_cores(const char *root);
double cof_cgroup_memory(const char *root); /* bytes */

/* Bytes that may be mapped, whether used or not: `ulimit -v` or `ulimit -d`. */
double cof_address_limit(void);

/* Bytes that this process has in memory. */
double cof_resident_bytes(void);

/* Bytes that are mapped but not in memory, which count against that limit alone. */
double cof_address_overhead(void);

/* Seconds from an arbitrary moment. */
double cof_clock(void);

#endif

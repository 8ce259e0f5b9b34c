#include "runtime/base/machine.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* A number of the file's first line, by position; INFINITY for "max", -1 or no such file. */
static double read_number(const char *folder, const char *name, int position)
{
    char path[PATH_MAX + 32], line[128] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return INFINITY;
    char *at = fgets(line, sizeof line, file);
    fclose(file);
    double number = 0;
    for (int i = 0; at && i <= position; i++) number = strtod(at, &at);
    return number > 0 ? number : INFINITY;
}

static double cores_of(const char *group)
{
    const double v2 = read_number(group, "cpu.max", 0),
                 v1 = read_number(group, "cpu.cfs_quota_us", 0);
    if (isfinite(v2)) return v2 / read_number(group, "cpu.max", 1);
    return isfinite(v1) ? v1 / read_number(group, "cpu.cfs_period_us", 0) : INFINITY;
}

static double memory_of(const char *group)
{
    return fmin(read_number(group, "memory.max", 0),
                read_number(group, "memory.limit_in_bytes", 0));
}

static bool lists(const char *list, const char *name)
{
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == strlen(name) && strncmp(list, name, strlen(name)) == 0)
            return true;
    return false;
}

/* Lines are "ID:CONTROLLERS:PATH", with no controllers in version 2. A container may see its own
 * group mounted as the top, where the walk ends. */
static double least_limit(const char *root, const char *controller, double (*limit)(const char *))
{
    char line[PATH_MAX / 2], group[PATH_MAX];
    snprintf(group, sizeof group, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(group, "re");
    if (!groups) return INFINITY;
    double least = INFINITY;
    while (fgets(line, sizeof line, groups)) {
        char *path = line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !lists(controllers, controller))) continue;
        for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root,
                     *controllers ? controller : ".", path);
            least = fmin(least, limit(group));
        }
    }
    fclose(groups);
    return least;
}

double cof_cgroup_cores(const char *root) { return least_limit(root, "cpu", cores_of); }
double cof_cgroup_memory(const char *root) { return least_limit(root, "memory", memory_of); }

double cof_address_limit(void)
{
    double limit = INFINITY;
    const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (int i = 0; i < 2; i++) {
        struct rlimit cap;
        if (getrlimit(resources[i], &cap) == 0 && cap.rlim_cur != RLIM_INFINITY)
            limit = fmin(limit, (double)cap.rlim_cur);
    }
    return limit;
}

static double statm_bytes(int position)
{
    const double pages = read_number("/proc/self", "statm", position);
    return isfinite(pages) ? pages * (double)sysconf(_SC_PAGESIZE) : 0;
}

double cof_resident_bytes(void) { return statm_bytes(1); }
double cof_address_overhead(void) { return statm_bytes(0) - statm_bytes(1); }

double cof_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

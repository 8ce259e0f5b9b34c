#include "runtime/trainer/threads.h"

#include "runtime/base/machine.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* OpenBLAS maps a buffer for each of its threads and for each caller, and keeps it for later calls.
 * When a mapping fails, it tries again for ever. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);
__attribute__((weak)) int blas_thread_shutdown_(void); /* frees its threads' buffers */

enum {
    MEGABYTE = 1 << 20,
    BLAS_BUFFER = 129 * MEGABYTE, /* the largest, that of x86-64 */
    THREAD_SPACE = 2 * BLAS_BUFFER + 8 * MEGABYTE,
    LEAST_ROOM = BLAS_BUFFER + 8 * MEGABYTE,
    MOST_THREADS = 1024
};

/* Turns of a thread's wait before it sleeps. gcc's 300,000 last for a whole time slice, which on
 * busy cores is taken from the thread that is waited for. These last some tens of
 * microseconds, and bridge the serial parts of a small pass. At 300 the digits took 15% longer on
 * idle cores, and at 3,000 oil took 10% longer on busy ones. */
#define SPIN_COUNT "1000"

/* Threads may take half of the address space. */
static int threads_with_room(void)
{
    return (int)fmin(fmax(cof_address_limit() / 2 / THREAD_SPACE, 1), MOST_THREADS);
}

static bool set(const char *name, const char *value)
{
    const char *old = getenv(name);
    return (!old || strcmp(old, value) != 0) && setenv(name, value, true) == 0;
}

static bool set_thread_count(void)
{
    const char *given = getenv("OMP_NUM_THREADS");
    long wanted = given ? strtol(given, NULL, 10) : 0;
    double most = threads_with_room();
    if (wanted < 1) {
        cpu_set_t cores;
        wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MOST_THREADS;
        most = fmin(most, fmax(round(cof_cgroup_cores("")), 1));
    }
    char text[16];
    snprintf(text, sizeof text, "%d", (int)most);
    return most < (double)wanted && set("OMP_NUM_THREADS", text);
}

static void require_room(const char *program)
{
    if (!isfinite(cof_address_limit())) return;
    void *room = mmap(NULL, LEAST_ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room != MAP_FAILED && munmap(room, LEAST_ROOM) == 0) return;
    dprintf(STDERR_FILENO,
            "%s: error: memory is limited to %.0f MB, which leaves too little for OpenBLAS; raise "
            "the limit (ulimit -v, or ulimit -d) to 300 MB or more\n",
            basename(program), cof_address_limit() / 1e6);
    _exit(1);
}

void cof_prepare_process(int argc, char **argv, char **environment)
{
    environ = environment; /* the C library has not started either */
    require_room(argc > 0 ? argv[0] : "cofactor");
    bool changed = set_thread_count();
    changed |= set("OPENBLAS_NUM_THREADS", "1"); /* no pool of its own; on OpenMP it has none */
    if (!getenv("OMP_WAIT_POLICY")) {
        if (!getenv("GOMP_SPINCOUNT")) changed |= set("GOMP_SPINCOUNT", SPIN_COUNT);
        if (!getenv("KMP_BLOCKTIME")) changed |= set("KMP_BLOCKTIME", "0"); /* clang's */
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (changed) execv((const char *)getauxval(AT_EXECFN), argv);
}

/* Maps all the buffers while there is room, so that what runs out later is an arena. */
static void reserve_blas_buffers(int threads)
{
    void *buffers[2 * MOST_THREADS];
    const int count = threads == 1 ? 1 : 2 * threads;
    if (blas_thread_shutdown_) blas_thread_shutdown_();
    for (int i = 0; i < count; i++) buffers[i] = blas_memory_alloc(0);
    for (int i = 0; i < count; i++) blas_memory_free(buffers[i]);
}

void cof_use_threads(cof_context *context, int threads)
{
    const int most = threads_with_room();
    if (threads < 1) threads = omp_get_max_threads();
    if (threads > most) {
        cof_warn(context, "the limit on memory leaves room for only %d of the %d threads", most,
                 threads);
        threads = most;
    }
    omp_set_num_threads(threads);
    if (isfinite(cof_address_limit())) reserve_blas_buffers(threads);
}

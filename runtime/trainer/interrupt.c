/* The request is recorded in the signal's own disposition: the handler sets it to "ignore". That
 * needs no global, works whichever thread is signalled (a BLAS may start threads before main), and
 * keeps a repeated signal, as `timeout` sends, from ending the save. */
#include "runtime/trainer/interrupt.h"

#include <stddef.h>

static const int stop_signals[COF_STOP_SIGNALS] = {SIGINT, SIGTERM, SIGUSR1};

static void record_request(int number) { signal(number, SIG_IGN); }

void cof_interrupts_catch(cof_interrupts *interrupts)
{
    const struct sigaction action = {.sa_handler = record_request, .sa_flags = SA_RESTART};
    for (int i = 0; i < COF_STOP_SIGNALS; i++)
        sigaction(stop_signals[i], &action, &interrupts->before[i]);
}

bool cof_interrupted(void)
{
    for (int i = 0; i < COF_STOP_SIGNALS; i++) {
        struct sigaction now;
        if (sigaction(stop_signals[i], NULL, &now) == 0 && now.sa_handler == SIG_IGN) return true;
    }
    return false;
}

void cof_interrupts_release(const cof_interrupts *interrupts)
{
    for (int i = 0; i < COF_STOP_SIGNALS; i++)
        sigaction(stop_signals[i], &interrupts->before[i], NULL);
}

/* Turns Ctrl-C, SIGTERM and SIGUSR1 into a request that training polls for. */
#ifndef COF_TRAINER_INTERRUPT_H
#define COF_TRAINER_INTERRUPT_H

#include <signal.h>
#include <stdbool.h>

enum { COF_STOP_SIGNALS = 3 };

typedef struct {
    struct sigaction before[COF_STOP_SIGNALS];
} cof_interrupts;

void cof_interrupts_catch(cof_interrupts *interrupts);
bool cof_interrupted(void);
void cof_interrupts_release(const cof_interrupts *interrupts);

#endif

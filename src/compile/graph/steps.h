/* The list of all that one compile ran or reused, variants of actions included. */
#ifndef CUDAENV_COMPILE_GRAPH_STEPS_H
#define CUDAENV_COMPILE_GRAPH_STEPS_H

#include "action.h"

#include <pthread.h>

struct ce_step {
    /* This is a copy, taken as the step ended. A reused action has the duration that it saved. */
    struct ce_action action;
    int64_t started; /* These two are times of ce_os_ticks, and take in any waiting. */
    int64_t ended;
};

struct ce_steps {
    CE_VECTOR(struct ce_step); /* They are in the order in which they ended. */
    pthread_mutex_t mutex;
};

#endif

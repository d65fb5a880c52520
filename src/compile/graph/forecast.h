/* What an action is likely to cost: what it did the last time, or else what similar ones did, or
 * else a guess from the size of its input. A wrong forecast costs only time. */
#ifndef CUDAENV_COMPILE_GRAPH_FORECAST_H
#define CUDAENV_COMPILE_GRAPH_FORECAST_H

#include "action.h"

struct ce_forecast {
    uint64_t memory;
    int64_t duration;
};

struct ce_forecast ce_forecast_of(const struct ce_job *job, const struct ce_action *action);
/* A member that is 0 was not measured, and stays as it was. */
void ce_forecast_learn(const struct ce_job *job, const struct ce_action *action,
                       struct ce_forecast measured);

#endif

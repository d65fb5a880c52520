/* The variables that name a cluster and say how to use it. */
#ifndef CUDAENV_COMPILE_CLUSTER_SETTINGS_H
#define CUDAENV_COMPILE_CLUSTER_SETTINGS_H

#include "cudaenv/net/grpc.h"

struct ce_cluster {
    const char *address; /* It is NULL when there is no cluster. Messages may show it. */
    struct ce_grpc_server server;
    const char *instance;
    struct ce_strings properties; /* Each reads "name=value". They are in the API's order. */
    bool takes_all;               /* Steps go there even if they are short or there is room here. */
    int64_t stall;                /* Every limit of time is a multiple of this. */
};

/* Only reads variables. A wrong one is CE_USAGE, with a message that does not quote it. */
bool ce_cluster_read_settings(struct ce_arena *arena, struct ce_cluster *cluster,
                              struct ce_error *err);

#endif

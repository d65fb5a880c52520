/* The check of the cluster that runs nvcc's steps. */
#ifndef CUDAENV_DOCTOR_CLUSTER_H
#define CUDAENV_DOCTOR_CLUSTER_H

#include "cudaenv/doctor/doctor.h"

/* Adds one finding, on the cores and memory that compiles share. */
void ce_examine_budget(const struct ce_context *context, struct ce_findings *findings);
/* Adds no finding where no cluster is named, or the toolkit has no compiler. */
void ce_examine_cluster(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_findings *findings);

#endif

/* Names what on the disk is no longer as an earlier compile found it. */
#ifndef CUDAENV_COMPILE_REPORT_CHANGES_H
#define CUDAENV_COMPILE_REPORT_CHANGES_H

#include "compile/inputs/state.h"

struct ce_disk {
    const struct ce_job *job;
    struct ce_view view;
    struct ce_map digests;
};

/* The files among `known` are taken to hold what that says, and are not read again. */
struct ce_disk ce_disk_open(const struct ce_job *job, const struct ce_inputs *known);
void ce_disk_close(struct ce_disk *disk);
/* Returns a clause for each change: first the tools, then the project's files, then the others. */
struct ce_strings ce_disk_changes(struct ce_disk *disk, const struct ce_inputs *earlier);
/* Checks the rest of what ce_inputs_match does. The inputs must have been decoded with the job's
 * roots. */
bool ce_disk_has_layout(struct ce_disk *disk, const struct ce_inputs *earlier);

#endif

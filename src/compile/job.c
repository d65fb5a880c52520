#include "job.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"

const char *ce_job_variable(const struct ce_job *job, const char *name)
{
    const char *value = ce_variables_get(&job->environment, name);
    return value ? value : "";
}

/* Compilers write the working folder as PWD spells it. */
void ce_put_bound_paths(const struct ce_job *job, ce_binding binding, struct ce_buf *fields)
{
    const char *source = job->call.source;
    ce_put_number(fields, binding);
    CE_EACH (root, &job->roots)
        if (binding & ce_root_binding(&job->roots, root))
            ce_put_text(fields, root->path);
    if (binding & CE_BOUND_TO_FOLDER) {
        ce_put_text(fields, job->folder);
        ce_put_text(fields, ce_job_variable(job, "PWD"));
    }
    if (binding & CE_BOUND_TO_SOURCE) {
        source = ce_os_is_absolute(source) ? source : ce_path_join(job->arena, job->folder, source);
        ce_put_text(fields, source);
        ce_put_text(fields, ce_resolve_path(job->arena, source));
    }
    if (binding & CE_BOUND_TO_OUTPUT)
        ce_put_text(fields, job->output);
}

#include "changes.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct ce_disk ce_disk_open(const struct ce_job *job, const struct ce_inputs *known)
{
    struct ce_disk disk = {.job = job, .view = {job->arena, job->folder, INT64_MAX, {0}}};
    CE_EACH (input, known)
        if (input->is_read)
            ce_map_add(&disk.digests, input->path, &input->digest);
    return disk;
}

void ce_disk_close(struct ce_disk *disk)
{
    ce_view_free(&disk->view);
    ce_map_free(&disk->digests);
}

static bool has_same_contents(struct ce_disk *disk, const struct ce_input *input)
{
    struct ce_digest *digest = ce_map_get(&disk->digests, input->path);
    struct ce_error ignored;
    if (!digest) {
        digest = CE_NEW(disk->job->arena, struct ce_digest, 1);
        if (!ce_input_digest(disk->job, input->path, digest, &ignored))
            return false;
        ce_map_add(&disk->digests, input->path, digest);
    }
    return ce_digest_equal(digest, &input->digest);
}

static const char *short_path(const struct ce_job *job, const char *path)
{
    path = ce_path_clean(job->arena, path);
    const char *inside = ce_path_inside(path, job->folder);
    return inside && *inside ? inside : path;
}

/* Returns NULL for an input that is as it was. */
static const char *change_of(struct ce_disk *disk, const struct ce_inputs *earlier,
                             const struct ce_input *input)
{
    const struct ce_job *job = disk->job;
    if (*input->program) {
        const char *name = ce_path_name(input->program);
        const char *found = ce_input_find_program(job, earlier->program_folders, input->program);
        if (!found)
            return ce_format(job->arena, "the tool %s is gone", name);
        if (!ce_is_same_file(found, input->path))
            return ce_format(job->arena, "the tool %s is now %s", name,
                             ce_resolve_path(job->arena, found));
        return has_same_contents(disk, input) ? NULL
                                              : ce_format(job->arena, "the tool %s changed", name);
    }
    enum ce_file_type type = ce_view_find(&disk->view, input->path)->stat.type;
    if (type == input->type && (!input->is_read || has_same_contents(disk, input)))
        return NULL;
    const char *change = input->type == CE_ABSENT ? "is new" : "changed";
    return ce_format(job->arena, "%s %s", short_path(job, input->path),
                     type == CE_ABSENT ? "is gone" : change);
}

enum rank {
    TOOL,
    PROJECTS_FILE,
    OTHER_FILE,
};

static enum rank rank_of(const struct ce_job *job, const struct ce_input *input)
{
    if (*input->program)
        return TOOL;
    return input->is_system_header || ce_roots_in_toolkit(&job->roots, input->path) ? OTHER_FILE
                                                                                    : PROJECTS_FILE;
}

struct ce_strings ce_disk_changes(struct ce_disk *disk, const struct ce_inputs *earlier)
{
    const struct ce_job *job = disk->job;
    struct ce_strings clauses = {0};
    struct ce_map seen = {0};
    for (enum rank rank = TOOL; rank <= OTHER_FILE; rank++) {
        CE_EACH (input, earlier) {
            const char *clause =
                rank_of(job, input) == rank ? change_of(disk, earlier, input) : NULL;
            if (clause && !ce_map_add(&seen, clause, ""))
                CE_PUSH(job->arena, &clauses, clause);
        }
    }
    ce_map_free(&seen);
    return clauses;
}

bool ce_disk_has_layout(struct ce_disk *disk, const struct ce_inputs *earlier)
{
    const struct ce_digest layout = ce_inputs_layout(disk->job, &disk->view, earlier);
    return ce_digest_equal(&layout, &earlier->layout);
}

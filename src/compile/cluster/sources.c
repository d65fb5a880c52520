#include "sources.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

#define PTX_LIMIT CE_GIB
#define FILE_DIRECTIVE "\n\t.file\t"
#define END_OF_HEADER "\n.address_size 64"

bool ce_ptx_has_escaped_source(const char *ptx)
{
    for (const char *at = ptx; (at = strstr(at, FILE_DIRECTIVE)); at++)
        if (memchr(at, '\\', strcspn(at + 1, "\n")))
            return true;
    return false;
}

static bool assemble(const struct ce_action *probe, struct ce_digest *made, struct ce_error *err)
{
    struct ce_buf said = {0}, errors = {0};
    const struct ce_process process = {.arguments = &probe->words,
                                       .environment = probe->environment,
                                       .folder = probe->folder,
                                       .output = &said,
                                       .errors = &errors};
    int status;
    bool ok = ce_os_run(&process, &status, err);
    ce_buf_free(&said);
    ce_buf_free(&errors);
    return ok && (!status || ce_fail(err, CE_FAILED, "ptxas fails on an empty kernel")) &&
           ce_sha256_of_file(probe->outputs.items[0], made, err);
}

/* The ptxas of CUDA 13.2 looks at sources, and that of 13.5 does not. So this one assembles an
 * empty kernel, with the action's target and options, before and after its source exists. */
static bool looks_at_sources(struct ce_arena *arena, const struct ce_action *action,
                             const char *tool, const char *ptx, bool *looks, struct ce_error *err)
{
    const char *end = strstr(ptx, END_OF_HEADER);
    if (!end)
        return ce_fail(err, CE_FAILED, "the PTX has no header");
    const char *folder = ce_resolve_path(arena, ce_path_parent(arena, action->outputs.items[0]));
    const char *name = ce_copy(arena, ce_random_name().text);
    const char *source = ce_path_join(arena, folder, name);
    const char *input = ce_format(arena, "%s.ptx", source);
    const char *text = ce_format(arena,
                                 "%.*s" END_OF_HEADER "\n.visible .entry probe()\n"
                                 "{\n\t.loc\t1 1 0\n\tret;\n}" FILE_DIRECTIVE "1 \"%s\"\n",
                                 (int)(end - ptx), ptx, name);
    struct ce_action probe = ce_action_with(arena, action, action->inputs.items[0], input);
    probe = ce_action_with(arena, &probe, action->outputs.items[0],
                           ce_format(arena, "%s.cubin", source));
    probe.words.items[0] = ce_resolve_path(arena, tool);
    probe.folder = folder;
    struct ce_digest before, after;
    if (!ce_os_output(input, false, text, strlen(text), err) || !assemble(&probe, &before, err) ||
        !ce_os_output(source, false, "\n", 1, err) || !assemble(&probe, &after, err))
        return false;
    *looks = !ce_digest_equal(&before, &after);
    return true;
}

static bool write_described(struct ce_arena *arena, const char *ptx, const char *path,
                            struct ce_error *err)
{
    struct ce_buf copy = {0};
    const char *rest = ptx;
    for (const char *line; (line = strstr(rest, FILE_DIRECTIVE));) {
        const char *end = line + 1 + strcspn(line + 1, "\n");
        const char *quote = memchr(line, '"', (size_t)(end - line));
        ce_buf_add_bytes(&copy, rest, (size_t)(end - rest));
        rest = end;
        struct ce_stat stat;
        if (quote && quote < end - 1 && end[-1] == '"' &&
            ce_os_stat_target(ce_copy_bytes(arena, quote + 1, (size_t)(end - quote - 2)), &stat,
                              err) &&
            stat.type != CE_ABSENT)
            ce_buf_format(&copy, ", %" PRId64 ", %" PRIu64, stat.modified / CE_SECOND, stat.size);
    }
    ce_buf_add(&copy, rest);
    bool ok = ce_os_output(path, false, copy.data, copy.size, err);
    ce_buf_free(&copy);
    return ok;
}

bool ce_ptx_describe_sources(struct ce_arena *arena, const struct ce_action *action,
                             const char *tool, const char **path, struct ce_error *err)
{
    struct ce_arena brief = {0};
    const char *ptx;
    bool looks = false;
    bool ok = ce_read_text(&brief, *path, PTX_LIMIT, &ptx, err) &&
              looks_at_sources(&brief, action, tool, ptx, &looks, err);
    if (ok && looks) {
        *path = ce_format(arena, "%s.described", *path);
        ok = write_described(&brief, ptx, *path, err);
    }
    ce_arena_free(&brief);
    return ok;
}

#include "dependency_file.h"

#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

void ce_dependencies_add(struct ce_arena *arena, const struct ce_nvcc_call *call,
                         const struct ce_preprocessed *source, struct ce_strings *listed)
{
    struct ce_map seen = {0};
    ce_map_add(&seen, call->source, "");
    CE_EACH (path, listed)
        ce_map_add(&seen, *path, "");
    CE_EACH (header, &source->headers)
        if ((call->dependencies.system_headers || !header->is_system) &&
            !ce_map_add(&seen, header->path, ""))
            CE_PUSH(arena, listed, header->path);
    ce_map_free(&seen);
}

/* nvcc escapes spaces, and neither "$" nor "#". */
static void add_path(struct ce_buf *text, const char *path)
{
    for (const char *space; (space = strchr(path, ' ')); path = space + 1) {
        ce_buf_add_bytes(text, path, (size_t)(space - path));
        ce_buf_add(text, "\\ ");
    }
    ce_buf_add(text, path);
}

const char *ce_dependency_text(struct ce_arena *arena, const struct ce_nvcc_call *call,
                               const struct ce_strings *headers)
{
    struct ce_buf text = {0};
    ce_buf_format(&text, "%s : ", call->dependencies.target);
    add_path(&text, call->source);
    CE_EACH (header, headers) {
        ce_buf_add(&text, " \\\n    ");
        add_path(&text, *header);
    }
    ce_buf_add_char(&text, '\n');
    for (size_t i = 0; call->dependencies.phony_targets && i < headers->count; i++) {
        ce_buf_add_char(&text, '\n');
        add_path(&text, headers->items[i]);
        ce_buf_add(&text, ":\n");
    }
    return ce_buf_finish(&text, arena);
}

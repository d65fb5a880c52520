#include "cudaenv/base/embedded.h"

#include "cudaenv/core/text.h"

static const char *manifest_text(const char *name)
{
    for (const struct ce_embedded_file *file = ce_embedded_files; file->path; file++) {
        const char *rest = ce_after(file->path, "manifests/");
        if (rest && ce_equal(rest, name))
            return (const char *)file->text;
    }
    return "";
}

struct ce_table ce_embedded_table(struct ce_arena *arena, const char *name)
{
    struct ce_table table = {0};
    struct ce_strings lines = ce_words(arena, manifest_text(name), "\r\n");
    CE_EACH (line, &lines) {
        if (**line == '#')
            continue;
        struct ce_strings row = ce_split(arena, *line, '\t');
        CE_EACH (field, &row)
            if (ce_equal(*field, "-"))
                *field = "";
        CE_PUSH(arena, &table, row);
    }
    return table;
}

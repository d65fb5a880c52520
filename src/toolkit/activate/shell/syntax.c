#include "syntax.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

void ce_add_quoted(struct ce_buf *script, const char *text, const char *special, const char *before,
                   const char *after)
{
    ce_buf_add_char(script, '\'');
    for (; *text; text++) {
        bool escaped = strchr(special, *text);
        ce_buf_format(script, "%s%c%s", escaped ? before : "", *text, escaped ? after : "");
    }
    ce_buf_add_char(script, '\'');
}

const char *ce_unix_value(struct ce_arena *arena, const struct ce_change *change)
{
    if (!ce_os_traits.windows_names || !ce_equal(change->name, "PATH"))
        return change->value;
    struct ce_strings folders = ce_words(arena, ce_replace(arena, change->value, "\"", ""), ";");
    CE_EACH (folder, &folders) {
        const char *path = ce_os_plain_path(arena, *folder);
        *folder =
            path[1] == ':' ? ce_format(arena, "/%c%s", *ce_lower(arena, path), path + 2) : path;
    }
    return ce_join(arena, &folders, ":");
}

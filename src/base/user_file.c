#include "cudaenv/base/user_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

bool ce_user_file_read(struct ce_arena *arena, const char *path, uint64_t limit,
                       struct ce_strings *lines, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path, limit, &bytes, err);
    size_t size = bytes.size;
    const char *text = ce_buf_finish(&bytes, arena);
    if (!ok)
        return false;
    if (strlen(text) != size) {
        ce_error_set(err, CE_FAILED, "%s is in UTF-16, or is not text", path);
        return ce_hint(err, "save it as UTF-8; Windows PowerShell's '>' writes UTF-16");
    }
    if (ce_after(text, "\xEF\xBB\xBF"))
        text += 3;
    *lines =
        ce_split(arena, ce_replace(arena, ce_replace(arena, text, "\r\n", "\n"), "\r", "\n"), '\n');
    for (size_t i = 0; i < lines->count; i++) {
        if (ce_after(lines->items[i], "<<<<<<<") || ce_after(lines->items[i], ">>>>>>>")) {
            ce_error_set(err, CE_FAILED, "%s has a merge conflict at line %zu", path, i + 1);
            return ce_hint(err, "resolve the conflict");
        }
    }
    return true;
}

const char *ce_user_line_content(struct ce_arena *arena, const char *line)
{
    return ce_trim(arena, ce_copy_bytes(arena, line, strcspn(line, "#")));
}

#include "cudaenv/os/caller.h"

#include "cudaenv/core/text.h"
#include "posix.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

bool ce_os_command_of(struct ce_arena *arena, uint32_t process, struct ce_strings *words,
                      struct ce_error *err)
{
    const char *path = ce_format(arena, "/proc/%" PRIu32 "/cmdline", process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return ce_posix_fail(err, "read", path);
    struct ce_buf line = {0};
    char block[16 * CE_KIB];
    ssize_t got;
    while ((got = read(file, block, sizeof block)) > 0)
        ce_buf_add_bytes(&line, block, (size_t)got);
    bool ok = !got || ce_posix_fail(err, "read", path);
    close(file);
    size_t size = line.size;
    const char *text = ce_buf_finish(&line, arena);
    *words = (struct ce_strings){0};
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        CE_PUSH(arena, words, word);
    return ok;
}

void ce_os_hide_files_from_build(bool hides)
{
    (void)hides;
}

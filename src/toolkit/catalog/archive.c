#include "cudaenv/toolkit/archive.h"

#include "cudaenv/core/text.h"

bool ce_is_adopted(const struct ce_release_contents *contents)
{
    return ce_equal(contents->source, CE_ADOPTED);
}

bool ce_archive_is_in_installer(const struct ce_archive *archive)
{
    return archive->variant && !archive->size;
}

bool ce_archives_need_installer(const struct ce_archives *archives)
{
    CE_EACH (archive, archives)
        if (ce_archive_is_in_installer(archive))
            return true;
    return false;
}

struct ce_strings ce_archives_components(struct ce_arena *arena, const struct ce_archives *archives)
{
    struct ce_strings names = {0};
    CE_EACH (archive, archives)
        ce_strings_add_once(arena, &names, archive->component);
    return names;
}

uint64_t ce_archives_size(const struct ce_archives *archives)
{
    uint64_t size = 0;
    CE_EACH (archive, archives)
        size += archive->size;
    return size;
}

const char *ce_archives_show_size(struct ce_arena *arena, const struct ce_archives *archives)
{
    uint64_t size = ce_archives_size(archives);
    if (!ce_archives_need_installer(archives))
        return ce_format_size(arena, size);
    return ce_format(arena, "an installer of some GB%s%s", size ? " and " : "",
                     size ? ce_format_size(arena, size) : "");
}

struct ce_archives ce_archives_from(struct ce_arena *arena, const struct ce_archives *archives,
                                    const char *source)
{
    struct ce_archives chosen = {0};
    CE_EACH (archive, archives)
        if (ce_equal(archive->source, source))
            CE_PUSH(arena, &chosen, *archive);
    return chosen;
}

/* ".." is allowed: NVIDIA uses it to reach a shared pool, and the digest vouches for the file. */
bool ce_is_relative_address(struct ce_arena *arena, const char *text)
{
    struct ce_strings names = ce_split(arena, text, '/');
    CE_EACH (name, &names)
        if (!ce_is_plain_word(*name) &&
            !(ce_equal(*name, "..") && name != names.items + names.count - 1))
            return false;
    return strlen(text) <= 1000;
}

bool ce_is_plain_word(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
    size_t size = strlen(text);
    return size && size <= 100 && !strchr(".-", text[0]) && strspn(text, allowed) == size;
}

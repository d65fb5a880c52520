#include "cudaenv/toolkit/source.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

const struct ce_source *ce_source_named(const char *name)
{
    static const struct ce_source *const sources[] = {
        &ce_source_nvidia, &ce_source_conda, &ce_source_installer, &ce_source_adopted, NULL};
    const struct ce_source *const *source = sources;
    while (*source && !ce_equal((*source)->name, name))
        source++;
    return *source;
}

bool ce_sources_choose(struct ce_arena *arena, const char *names, struct ce_sources *sources,
                       struct ce_error *err)
{
    const char *setting = names ? "--source" : "CUDAENV_SOURCES";
    if (!names)
        names = ce_os_variable(setting);
    struct ce_strings words =
        ce_words(arena, ce_lower(arena, names ? names : "nvidia,conda"), ", \t\r\n");
    *sources = (struct ce_sources){0};
    CE_EACH (word, &words)
        if (ce_source_named(*word) && ce_source_named(*word)->releases)
            CE_PUSH(arena, sources, ce_source_named(*word));
    if (words.count && sources->count == words.count)
        return true;
    ce_error_set(err, CE_USAGE, "%s names an unknown source: '%s'", setting, names);
    return ce_hint(err, "the sources are nvidia and conda");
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
    if (!ce_archives_from(arena, archives, &ce_source_installer).count)
        return ce_format_size(arena, size);
    return ce_format(arena, "an installer of some GB%s%s", size ? " and " : "",
                     size ? ce_format_size(arena, size) : "");
}

struct ce_archives ce_archives_from(struct ce_arena *arena, const struct ce_archives *archives,
                                    const struct ce_source *source)
{
    struct ce_archives chosen = {0};
    CE_EACH (archive, archives)
        if (archive->source == source)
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

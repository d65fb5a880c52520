#include "cudaenv/source.h"

#include "cudaenv/os.h"
#include "cudaenv/text.h"

const struct ce_source *ce_source_named(const char *name)
{
    static const struct ce_source *const sources[] = {&ce_source_nvidia, &ce_source_conda, NULL};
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
        if (ce_source_named(*word))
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

bool ce_is_plain_word(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
    size_t size = strlen(text);
    return size && size <= 100 && text[0] != '.' && strspn(text, allowed) == size;
}

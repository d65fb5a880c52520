#include "cudaenv/toolkit/source.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

const struct ce_source *ce_source_named(const char *name)
{
    for (size_t i = 0; ce_source_at(i); i++)
        if (ce_equal(ce_source_at(i)->name, name))
            return ce_source_at(i);
    return NULL;
}

bool ce_source_archive_is_needed(const struct ce_archive *archive)
{
    const struct ce_source *source = ce_source_named(archive->source);
    return !source || !source->is_needed || source->is_needed(archive);
}

bool ce_source_carries(const struct ce_source *source, const char *companion)
{
    struct ce_arena arena = {0};
    struct ce_strings names = ce_words(&arena, source->companions ? source->companions : "", " ");
    bool carries = ce_strings_has(&names, companion);
    ce_arena_free(&arena);
    return carries;
}

struct ce_sources ce_sources_all(struct ce_arena *arena)
{
    struct ce_sources sources = {0};
    for (size_t i = 0; ce_source_at(i); i++)
        if (ce_source_at(i)->releases)
            CE_PUSH(arena, &sources, ce_source_at(i));
    return sources;
}

struct ce_sources ce_sources_preferring(struct ce_arena *arena, const char *name,
                                        const struct ce_sources *others)
{
    const struct ce_source *first = ce_source_named(name);
    struct ce_sources sources = {0};
    if (first && first->releases)
        CE_PUSH(arena, &sources, first);
    CE_EACH (source, others)
        if (*source != first)
            CE_PUSH(arena, &sources, *source);
    return sources;
}

/* Returns "a, b and c". */
static const char *show_names(struct ce_arena *arena, const struct ce_sources *sources)
{
    struct ce_strings names = {0};
    for (size_t i = 0; i + 1 < sources->count; i++)
        CE_PUSH(arena, &names, sources->items[i]->name);
    return ce_format(arena, "%s and %s", ce_join(arena, &names, ", "),
                     sources->items[sources->count - 1]->name);
}

bool ce_sources_choose(struct ce_arena *arena, const char *names, struct ce_sources *sources,
                       struct ce_error *err)
{
    const char *setting = names ? "--source" : "CUDAENV_SOURCES";
    struct ce_sources all = ce_sources_all(arena);
    if (!names)
        names = ce_os_variable(setting);
    if (!names) {
        *sources = all;
        return true;
    }
    struct ce_strings words = ce_words(arena, ce_lower(arena, names), ", \t\r\n");
    *sources = (struct ce_sources){0};
    CE_EACH (word, &words)
        CE_EACH (source, &all)
            if (ce_equal((*source)->name, *word))
                CE_PUSH(arena, sources, *source);
    if (words.count && sources->count == words.count)
        return true;
    ce_error_set(err, CE_USAGE, "%s names an unknown source: '%s'", setting, names);
    return ce_hint(err, "the sources are %s", show_names(arena, &all));
}

struct ce_versions ce_sources_releases(struct ce_arena *arena, const struct ce_sources *sources,
                                       const struct ce_platform *platform)
{
    struct ce_versions all = {0};
    CE_EACH (source, sources) {
        struct ce_versions releases = (*source)->releases(arena, platform);
        CE_EACH (release, &releases)
            ce_versions_add(arena, &all, *release);
    }
    return all;
}

struct ce_versions ce_known_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_sources all = ce_sources_all(arena);
    return ce_sources_releases(arena, &all, platform);
}

const struct ce_source *ce_source_with_release(struct ce_arena *arena, struct ce_version wanted,
                                               const struct ce_platform *platform)
{
    struct ce_sources all = ce_sources_all(arena);
    CE_EACH (source, &all) {
        struct ce_versions releases = (*source)->releases(arena, platform);
        struct ce_version match;
        if (ce_versions_newest(&releases, wanted, &match))
            return *source;
    }
    return NULL;
}

#include "source.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/catalog/version.h"

/* The order is the default of CUDAENV_SOURCES. */
static const struct ce_source *const table[] = {
    &ce_source_installer,
    &ce_source_nvidia,
    &ce_source_conda,
    &ce_source_pypi,
};

const struct ce_source *ce_source_at(size_t index)
{
    return index < CE_COUNT(table) ? table[index] : NULL;
}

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

bool ce_companion_matches(const char *wanted, const char *version)
{
    const char *rest = ce_after(version, wanted);
    return rest && (!*wanted || !*rest || *rest == '.');
}

/* cuDNN 9.11 dropped Maxwell, Pascal and Volta, for which CUDA 12 still builds. */
static bool drops_gpus(const char *component, const char *version, struct ce_version release)
{
    return ce_equal(component, "cudnn") && release.part[0] <= 12 &&
           !ce_version_before(ce_version_prefix(version), 9, 11);
}

/* The version of compat is the newest release that it runs. The oldest that is new enough comes
 * first, since each one drops some of the old drivers. An older one of the same major release runs
 * the release's machine code, as a driver of that age would. */
static struct ce_strings rank_compat(struct ce_arena *arena, struct ce_version release,
                                     const struct ce_strings *versions)
{
    struct ce_version minor = ce_version_minor(release);
    struct ce_strings ranked = {0};
    CE_EACH (version, versions)
        if (ce_version_compare(ce_version_prefix(*version), minor) >= 0)
            CE_PUSH(arena, &ranked, *version);
    for (size_t i = versions->count; i--;)
        if (ce_version_prefix(versions->items[i]).part[0] == release.part[0])
            ce_strings_add_once(arena, &ranked, versions->items[i]);
    return ranked;
}

struct ce_strings ce_companion_rank(struct ce_arena *arena, const char *component,
                                    struct ce_version release, const struct ce_strings *versions)
{
    if (ce_equal(component, "compat"))
        return rank_compat(arena, release, versions);
    struct ce_strings ranked = {0};
    for (size_t i = versions->count; i--;)
        if (!drops_gpus(component, versions->items[i], release))
            CE_PUSH(arena, &ranked, versions->items[i]);
    for (size_t i = versions->count; i--;)
        ce_strings_add_once(arena, &ranked, versions->items[i]);
    return ranked;
}

bool ce_companion_fail_missing(struct ce_arena *arena, const char *component, const char *version,
                               const struct ce_release_contents *contents,
                               const struct ce_strings *others, struct ce_error *err)
{
    struct ce_version release = contents->release;
    release.count = ce_equal(component, "compat") ? 2 : 1;
    return ce_fail(err, CE_NOT_FOUND, "no %s%s%s for CUDA %s on %s%s%s", component,
                   *version ? " " : "", version, ce_version_show(release).text,
                   contents->platform->name, others->count ? "; there is " : "",
                   ce_join(arena, others, ", "));
}

struct ce_download ce_archive_download(const struct ce_archive *archive)
{
    return (struct ce_download){
        .url = archive->address,
        .name = ce_archive_is_in_installer(archive) ? "the installer" : ce_path_name(archive->file),
        .sha256 = archive->sha256,
        .size = archive->size,
    };
}

bool ce_archive_check_file(const struct ce_archive *archive, const char *path, struct ce_error *err)
{
    struct ce_download expected = ce_archive_download(archive);
    struct ce_digest digest;
    struct ce_stat stat;
    return ce_os_stat_target(path, &stat, err) &&
           (stat.type == CE_ABSENT || !archive->size ||
            ce_download_check_size(&expected, stat.size, err)) &&
           ce_sha256_of_file(path, &digest, err) &&
           ce_download_check_digest(&expected, &digest, err);
}

bool ce_archive_fetch(const struct ce_context *context, const struct ce_archive *archive,
                      const char **path, struct ce_error *err)
{
    *path = archive->address;
    if (!ce_address_is_remote(archive->address))
        return ce_archive_check_file(archive, archive->address, err);
    struct ce_download download = ce_archive_download(archive);
    bool ok = ce_download_verified(context, &download, err);
    *path = download.path;
    return ok;
}

#include "catalog.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"
#include "version.h"

#include <assert.h>

static const char *table_text(const char *name)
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
    struct ce_strings lines = ce_words(arena, table_text(name), "\r\n");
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

static struct ce_version version_in(const char *field)
{
    struct ce_version version = {0};
    struct ce_error ignored;
    return ce_version_parse(field, &version, &ignored) ? version : (struct ce_version){0};
}

struct ce_versions ce_catalog_releases(struct ce_arena *arena)
{
    struct ce_versions releases = {0};
    struct ce_table table = ce_embedded_table(arena, "releases.tsv");
    CE_EACH (row, &table)
        ce_versions_add(arena, &releases, version_in(row->items[0]));
    return releases;
}

bool ce_catalog_manifest_digest(struct ce_arena *arena, struct ce_version release,
                                struct ce_digest *digest)
{
    struct ce_table table = ce_embedded_table(arena, "releases.tsv");
    CE_EACH (row, &table)
        if (ce_equal(row->items[0], ce_version_show(release).text))
            return ce_digest_parse(row->items[1], digest);
    return false;
}

const char *ce_catalog_driver(struct ce_arena *arena, struct ce_version release,
                              const struct ce_platform *platform)
{
    struct ce_table table = ce_embedded_table(arena, "drivers.tsv");
    CE_EACH (row, &table)
        if (ce_version_matches(version_in(row->items[0]), release))
            return row->items[platform->windows ? 2 : 1];
    return NULL;
}

static bool caveat_applies(const char *const *field, const struct ce_release_contents *contents,
                           const struct ce_archive *archive)
{
    enum {
        COMPONENT,
        SOURCE,
        PLATFORM,
        MAJOR,
        FROM,
        BELOW
    };
    struct ce_version version = ce_version_prefix(archive->version);
    return ce_equal(field[COMPONENT], archive->component) &&
           (!*field[SOURCE] || ce_equal(field[SOURCE], archive->source)) &&
           ce_after(contents->platform->name, field[PLATFORM]) &&
           ce_version_matches(ce_version_prefix(field[MAJOR]), contents->release) &&
           ce_version_compare(version, ce_version_prefix(field[FROM])) >= 0 &&
           (!*field[BELOW] || ce_version_compare(version, ce_version_prefix(field[BELOW])) < 0);
}

struct ce_strings ce_catalog_caveats(struct ce_arena *arena,
                                     const struct ce_release_contents *contents)
{
    struct ce_strings caveats = {0};
    struct ce_table table = ce_embedded_table(arena, "caveats.tsv");
    CE_EACH (row, &table)
        CE_EACH (archive, &contents->archives)
            if (caveat_applies(row->items, contents, archive))
                ce_strings_add_once(arena, &caveats, row->items[row->count - 1]);
    CE_EACH (archive, &contents->archives) {
        struct ce_version reach = ce_version_minor(ce_version_prefix(archive->version));
        if (ce_equal(archive->component, "compat") && reach.part[0] == contents->release.part[0] &&
            reach.part[1] < contents->release.part[1])
            CE_PUSH(arena, &caveats,
                    ce_format(arena,
                              "the compat libraries are those of CUDA %s, which run this release's "
                              "machine code but not its PTX; build with 'cudaenv arch --native'",
                              ce_version_show(reach).text));
    }
    return caveats;
}

static const char *const profile_names[] = {"compiler", "default", "full",
                                            "request",  "never",   "runtime"};

const char *ce_profile_name(enum ce_profile profile)
{
    return profile_names[profile];
}

/* Returns CE_PROFILE_NEVER for text that names no profile. */
static enum ce_profile profile_named(const char *text)
{
    for (size_t i = 0; i < CE_COUNT(profile_names); i++)
        if (ce_equal(text, profile_names[i]))
            return (enum ce_profile)i;
    return CE_PROFILE_NEVER;
}

bool ce_profile_parse(const char *text, enum ce_profile *profile, struct ce_error *err)
{
    *profile = profile_named(text);
    if (*profile <= CE_PROFILE_FULL || *profile == CE_PROFILE_RUNTIME)
        return true;
    ce_error_set(err, CE_USAGE, "there is no profile '%s'", text);
    return ce_hint(err, "choose runtime, compiler, default or full");
}

struct ce_components ce_components_load(struct ce_arena *arena)
{
    struct ce_components components = {0};
    struct ce_table table = ce_embedded_table(arena, "components.tsv");
    CE_EACH (row, &table) {
        const char **field = row->items;
        struct ce_strings traits = ce_words(arena, field[3], ",");
        assert(row->count == 6);
        struct ce_component component = {
            .name = field[0],
            .profile = profile_named(field[2]),
            .math = ce_strings_has(&traits, "math"),
            .companion = ce_strings_has(&traits, "companion"),
            .split = ce_strings_has(&traits, "split"),
            .runtime = ce_strings_has(&traits, "runtime"),
            .tool = ce_strings_has(&traits, "tool"),
            .developer = ce_strings_has(&traits, "developer"),
            .needs = ce_words(arena, field[4], ","),
            .aliases =
                ce_words(arena, ce_format(arena, "%s,%s,%s", field[0], field[1], field[5]), ","),
        };
        CE_PUSH(arena, &components, component);
    }
    return components;
}

/* Drops the "cuda_" or "lib" and the "_dev" that package managers and installers add. */
static const char *bare(struct ce_arena *arena, const char *name)
{
    const char *rest = ce_after(name, "cuda_");
    if (!rest)
        rest = ce_after(name, "lib");
    if (!rest)
        rest = name;
    return ce_copy_bytes(arena, rest, strlen(rest) - (ce_ends_with(rest, "_dev") ? 4 : 0));
}

struct ce_component ce_component_named(struct ce_arena *arena, const struct ce_components *known,
                                       const char *name)
{
    const char *spelled = ce_replace(
        arena, ce_lower(arena, ce_copy_bytes(arena, name, strcspn(name, "@"))), "-", "_");
    const char *short_name = bare(arena, spelled);
    CE_EACH (component, known)
        if (ce_strings_has(&component->aliases, spelled) ||
            ce_strings_has(&component->aliases, short_name))
            return *component;
    return (struct ce_component){.name = spelled, .profile = CE_PROFILE_REQUEST};
}

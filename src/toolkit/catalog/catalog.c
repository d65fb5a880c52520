#include "cudaenv/toolkit/catalog.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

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
    return caveats;
}

struct ce_architectures ce_catalog_architectures(struct ce_arena *arena)
{
    struct ce_architectures architectures = {0};
    struct ce_table table = ce_embedded_table(arena, "architectures.tsv");
    CE_EACH (row, &table) {
        unsigned sm = (unsigned)strtoul(row->items[0], NULL, 10);
        CE_PUSH(arena, &architectures,
                (struct ce_architecture){sm, version_in(row->items[1]), version_in(row->items[2])});
    }
    return architectures;
}

bool ce_architecture_is_in(const struct ce_architecture *architecture, struct ce_version release)
{
    return ce_version_compare(release, architecture->first) >= 0 &&
           (ce_version_matches(architecture->last, release) ||
            ce_version_compare(release, architecture->last) < 0);
}

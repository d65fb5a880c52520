#include "pins.h"

#include "companion_version.h"
#include "cudaenv/core/text.h"

#include <assert.h>

enum {
    RELEASE,
    COMPONENT,
    VERSION,
    FILE_NAME,
    SIZE,
    SHA256,
    COLUMNS
};

struct ce_pins ce_pins_load(struct ce_arena *arena, const char *source,
                            const struct ce_platform *platform)
{
    const char *name = ce_format(arena, "%s-%s.tsv", source, platform->name);
    return (struct ce_pins){source, ce_embedded_table(arena, name)};
}

struct ce_versions ce_pins_releases(struct ce_arena *arena, const struct ce_pins *pins)
{
    struct ce_versions releases = {0};
    struct ce_version release;
    CE_EACH (row, &pins->rows)
        if (ce_equal(row->items[COMPONENT], "nvcc") &&
            ce_release_parse(row->items[RELEASE], &release))
            ce_versions_add(arena, &releases, release);
    return releases;
}

static struct ce_archive archive_in(const struct ce_pins *pins, const struct ce_strings *row)
{
    assert(row->count == COLUMNS);
    struct ce_archive archive = {.source = pins->source,
                                 .component = row->items[COMPONENT],
                                 .version = row->items[VERSION],
                                 .file = row->items[FILE_NAME]};
    /* The tables are built in, and a unit test reads every row. */
    bool parsed = ce_parse_u64(row->items[SIZE], &archive.size) &&
                  ce_digest_parse(row->items[SHA256], &archive.sha256);
    assert(parsed);
    (void)parsed;
    return archive;
}

bool ce_pins_find_release(struct ce_arena *arena, const struct ce_pins *pins,
                          struct ce_version wanted, struct ce_release_contents *contents,
                          struct ce_error *err)
{
    struct ce_versions releases = ce_pins_releases(arena, pins);
    if (!releases.count)
        return ce_fail(err, CE_NOT_FOUND, "no packages for %s", contents->platform->name);
    if (!ce_versions_newest(&releases, wanted, &contents->release))
        return ce_fail(err, CE_NOT_FOUND, "no such release");
    struct ce_version_text release = ce_version_show(contents->release);
    CE_EACH (row, &pins->rows)
        if (ce_equal(row->items[RELEASE], release.text))
            CE_PUSH(arena, &contents->archives, archive_in(pins, row));
    return true;
}

bool ce_pins_find_companion(struct ce_arena *arena, const struct ce_pins *pins,
                            const char *component, const char *version,
                            struct ce_release_contents *contents, struct ce_error *err)
{
    const char *major = ce_format(arena, "%u", contents->release.part[0]);
    struct ce_strings versions = {0}, matching = {0};
    struct ce_table rows = {0};
    CE_EACH (row, &pins->rows) {
        if (!ce_equal(row->items[RELEASE], major) || !ce_equal(row->items[COMPONENT], component))
            continue;
        CE_PUSH(arena, &rows, *row);
        ce_strings_add_once(arena, &versions, row->items[VERSION]);
        if (ce_companion_matches(version, row->items[VERSION]))
            ce_strings_add_once(arena, &matching, row->items[VERSION]);
    }
    struct ce_strings ranked = ce_companion_rank(arena, component, contents->release, &matching);
    if (!ranked.count)
        return ce_companion_fail_missing(arena, component, version, contents, &versions, err);
    CE_EACH (row, &rows)
        if (ce_equal(row->items[VERSION], ranked.items[0]))
            CE_PUSH(arena, &contents->archives, archive_in(pins, row));
    return true;
}

struct ce_archives ce_pins_in_force(struct ce_arena *arena, const struct ce_pins *pins,
                                    struct ce_version release)
{
    struct ce_archives archives = {0};
    const char *last = "";
    CE_EACH (row, &pins->rows)
        if (ce_version_compare(ce_version_prefix(row->items[RELEASE]), release) <= 0)
            last = row->items[RELEASE];
    CE_EACH (row, &pins->rows)
        if (ce_equal(row->items[RELEASE], last))
            CE_PUSH(arena, &archives, archive_in(pins, row));
    return archives;
}

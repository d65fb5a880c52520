#include "packages.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "source.h"
#include "toolkit/catalog/version.h"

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

void ce_pins_find_offers(struct ce_arena *arena, const struct ce_pins *pins,
                         struct ce_offers *offers)
{
    CE_EACH (row, &pins->rows) {
        struct ce_version release = ce_version_prefix(row->items[RELEASE]);
        if (release.count == 3)
            CE_PUSH(arena, offers, (struct ce_offer){release, archive_in(pins, row)});
    }
}

struct ce_version ce_pins_release_of(const struct ce_pins *pins, const char *file)
{
    CE_EACH (row, &pins->rows)
        if (ce_equal(row->items[FILE_NAME], file))
            return ce_version_prefix(row->items[RELEASE]);
    return (struct ce_version){0};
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

/* Returns the end of the client's output on one line, with no credentials in its addresses. */
static const char *output_tail(struct ce_arena *arena, const char *output)
{
    struct ce_strings words = ce_words(arena, output, " \t\r\n'\""), last = {0};
    for (size_t i = words.count > 60 ? words.count - 60 : 0; i < words.count; i++) {
        const char *url = strstr(words.items[i], "http");
        CE_PUSH(arena, &last,
                url && ce_address_is_remote(url) ? ce_address_show(arena, url) : words.items[i]);
    }
    return ce_join(arena, &last, " ");
}

bool ce_client_begin(const struct ce_context *context, const char *client, const char *registry,
                     struct ce_error *err)
{
    if (context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "--offline forbids downloading the packages");
        return ce_hint(err, "run the command once without --offline");
    }
    ce_log(context, CE_STATUS, "Downloading from %s with %s", registry, ce_path_name(client));
    return true;
}

bool ce_client_run(const struct ce_context *context, const struct ce_strings *arguments,
                   const struct ce_strings *environment, const char *registry, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *name = ce_path_name(arguments->items[0]);
    ce_log(context, CE_DETAIL, "%s", ce_join(arena, arguments, " "));
    struct ce_process process = {.arguments = arguments, .environment = environment};
    const char *printed;
    int status;
    bool ok = ce_run_for_text(arena, process, &printed, &status, err);
    if (!ok || status == 0)
        return ok;
    ce_error_set(err, CE_UNREACHABLE, "%s failed with status %d: %s", name, status,
                 output_tail(arena, printed));
    return ce_hint(err, "check that it reaches %s and that the disk has room", registry);
}

struct search {
    struct ce_arena *arena;
    struct ce_archives *archives;
};

/* Clients differ in how deep below their folder they keep a download. */
static bool note_download(void *user, const char *path, const char *relative,
                          const struct ce_stat *stat, struct ce_error *err)
{
    (void)err;
    const struct search *search = user;
    CE_EACH (archive, search->archives)
        if (stat->type == CE_REGULAR &&
            ce_equal(ce_path_name(relative), ce_path_name(archive->file)))
            archive->address = ce_copy(search->arena, path);
    return true;
}

bool ce_client_find_downloads(struct ce_arena *arena, const char *folder, const char *variable,
                              struct ce_archives *archives, struct ce_error *err)
{
    if (!ce_walk(folder, note_download, &(struct search){arena, archives}, err))
        return false;
    CE_EACH (archive, archives) {
        if (!archive->address) {
            ce_error_set(err, CE_NOT_FOUND, "the client did not download %s", archive->file);
            return ce_hint(err, "set %s, so that cudaenv downloads the packages itself", variable);
        }
    }
    return true;
}

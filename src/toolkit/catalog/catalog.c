#include "catalog.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"
#include "version.h"

#include <assert.h>
#include <stdlib.h>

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

bool ce_is_jetson_architecture(struct ce_arena *arena, unsigned sm)
{
    struct ce_table table = ce_embedded_table(arena, "architectures.tsv");
    CE_EACH (row, &table)
        if (ce_equal(row->items[0], ce_format(arena, "%u", sm)))
            return ce_equal(row->items[3], "jetson");
    return false;
}

struct ce_targets ce_targets_of(struct ce_arena *arena, struct ce_version release,
                                const struct ce_platform *platform)
{
    /* From CUDA 13 on, a Jetson uses the same toolkit as an Arm server. */
    bool jetson = ce_equal(platform->name, "linux-aarch64") ||
                  (ce_equal(platform->name, "linux-sbsa") && release.part[0] >= 13);
    struct ce_architectures all = ce_catalog_architectures(arena);
    struct ce_targets targets = {0};
    CE_EACH (each, &all)
        if (ce_architecture_is_in(each, release) &&
            (jetson || !ce_is_jetson_architecture(arena, each->sm)))
            CE_PUSH(arena, &targets, (struct ce_target){each->sm, "", false});
    return targets;
}

static bool parse(struct ce_arena *arena, const char *text, struct ce_target *target)
{
    static const char *const noise[] = {"sm_", "compute_", "."};
    char *number = ce_lower(arena, text);
    bool ptx = ce_ends_with(number, "+ptx");
    if (ptx)
        number[strlen(number) - strlen("+ptx")] = '\0';
    for (size_t i = 0; i < CE_COUNT(noise); i++)
        number = ce_replace(arena, number, noise[i], "");
    size_t digits = strspn(number, "0123456789");
    uint64_t sm = 0;
    bool ok = digits <= 3 && ce_parse_u64(ce_copy_bytes(arena, number, digits), &sm);
    *target = (struct ce_target){(unsigned)sm, number + digits, ptx};
    return ok && (!*target->suffix || (ce_equal(target->suffix, "a") && sm >= 90) ||
                  (ce_equal(target->suffix, "f") && sm >= 100));
}

static int in_order(const void *a, const void *b)
{
    const struct ce_target *left = a, *right = b;
    return left->sm != right->sm ? (left->sm > right->sm) - (left->sm < right->sm)
                                 : strcmp(left->suffix, right->suffix);
}

static bool check(struct ce_architecture known, const struct ce_target *target,
                  struct ce_version release, struct ce_error *err)
{
    struct ce_version suffix_since = {{12, ce_equal(target->suffix, "f") ? 9 : 0}, 2},
                      minor = ce_version_minor(release);
    if (*target->suffix && ce_version_compare(known.first, suffix_since) < 0)
        known.first = suffix_since;
    if (ce_architecture_is_in(&known, release))
        return true;
    bool too_old = ce_version_compare(release, known.first) < 0;
    struct ce_version_text better = ce_version_show(too_old ? known.first : known.last);
    ce_error_set(err, CE_FAILED, "CUDA %s cannot build for sm_%u%s, which needs CUDA %s or %s",
                 ce_version_show(minor).text, target->sm, target->suffix, better.text,
                 too_old ? "newer" : "older");
    return ce_hint(err, "run 'cudaenv install %s', or leave it out", better.text);
}

bool ce_targets_add(struct ce_arena *arena, struct ce_version release, const char *text,
                    struct ce_targets *targets, struct ce_error *err)
{
    struct ce_architectures all = ce_catalog_architectures(arena);
    const struct ce_architecture *known = NULL;
    struct ce_target target;
    bool parsed = parse(arena, text, &target);
    CE_EACH (each, &all)
        known = parsed && each->sm == target.sm ? each : known;
    if (!known)
        return ce_fail(err, CE_FAILED, "'%s' is no architecture that cudaenv knows", text) ||
               ce_hint(err, "'cudaenv arch %s --format tcnn' lists them",
                       ce_version_show(release).text);
    if (!check(*known, &target, release, err))
        return false;
    CE_EACH (other, targets) {
        if (in_order(other, &target) == 0) {
            other->ptx |= target.ptx;
            return true;
        }
    }
    CE_PUSH(arena, targets, target);
    CE_SORT(targets, in_order);
    return true;
}

static const char *show_one(struct ce_arena *arena, const struct ce_target *target,
                            const char *format, bool with_ptx)
{
    const char *name = ce_format(arena, "%u%s", target->sm, target->suffix);
    if (ce_equal(format, "cmake"))
        return ce_format(arena, "%s%s", name, with_ptx ? "" : "-real");
    if (ce_equal(format, "torch"))
        return ce_format(arena, "%u.%u%s%s", target->sm / 10, target->sm % 10, target->suffix,
                         with_ptx ? "+PTX" : "");
    if (ce_equal(format, "tcnn"))
        return ce_format(arena, "%u", target->sm);
    const char *ptx =
        with_ptx ? ce_format(arena, " -gencode=arch=compute_%s,code=compute_%s", name, name) : "";
    return ce_format(arena, "-gencode=arch=compute_%s,code=sm_%s%s", name, name, ptx);
}

bool ce_targets_show(struct ce_arena *arena, const struct ce_targets *targets, const char *format,
                     const char **text, struct ce_error *err)
{
    struct ce_strings formats = ce_words(arena, "gencode cmake torch tcnn", " "), parts = {0};
    const struct ce_target *newest = NULL;
    if (!ce_strings_has(&formats, format))
        return ce_fail(err, CE_USAGE, "there is no format '%s'", format) ||
               ce_hint(err, "choose from %s", ce_join(arena, &formats, ", "));
    bool ptx_chosen = false;
    CE_EACH (target, targets) {
        newest = *target->suffix ? newest : target;
        ptx_chosen |= target->ptx;
    }
    CE_EACH (target, targets)
        ce_strings_add_once(
            arena, &parts,
            show_one(arena, target, format, ptx_chosen ? target->ptx : target == newest));
    *text = ce_join(arena, &parts, ce_equal(format, "gencode") ? " " : ";");
    return true;
}

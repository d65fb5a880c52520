#include "cudaenv/toolkit/catalog/architecture.h"

#include "catalog.h"
#include "cudaenv/core/text.h"
#include "version.h"

#include <stdlib.h>

enum column {
    SM,
    FIRST,
    LAST,
    ONLY_IN,
    PYTORCH,
};

struct ce_architectures ce_catalog_architectures(struct ce_arena *arena)
{
    struct ce_architectures architectures = {0};
    struct ce_table table = ce_embedded_table(arena, "architectures.tsv");
    CE_EACH (row, &table) {
        unsigned sm = (unsigned)strtoul(row->items[SM], NULL, 10);
        CE_PUSH(arena, &architectures,
                (struct ce_architecture){sm, ce_version_prefix(row->items[FIRST]),
                                         ce_version_prefix(row->items[LAST])});
    }
    return architectures;
}

bool ce_architecture_is_in(const struct ce_architecture *architecture, struct ce_version release)
{
    return ce_version_compare(release, architecture->first) >= 0 &&
           (ce_version_matches(architecture->last, release) ||
            ce_version_compare(release, architecture->last) < 0);
}

/* Returns NULL for an architecture that the catalog lacks. */
static const char *stated(struct ce_arena *arena, unsigned sm, enum column column)
{
    struct ce_table table = ce_embedded_table(arena, "architectures.tsv");
    CE_EACH (row, &table)
        if (strtoul(row->items[SM], NULL, 10) == sm)
            return row->items[column];
    return NULL;
}

bool ce_is_jetson_architecture(struct ce_arena *arena, unsigned sm)
{
    const char *only_in = stated(arena, sm, ONLY_IN);
    return only_in && ce_equal(only_in, "jetson");
}

static int ascending(const void *a, const void *b)
{
    unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;
    return (left > right) - (left < right);
}

struct ce_gpu_codes ce_gpu_codes_of(struct ce_arena *arena, struct ce_version release,
                                    const char *listed)
{
    struct ce_gpu_codes codes = {.release = release};
    struct ce_strings words = ce_words(arena, listed, " \r\n");
    uint64_t sm;
    CE_EACH (word, &words)
        if (ce_after(*word, "sm_") && ce_parse_u64(*word + strlen("sm_"), &sm))
            CE_PUSH(arena, &codes, (unsigned)sm);
    CE_SORT(&codes, ascending);
    if (codes.count)
        return codes;
    struct ce_architectures all = ce_catalog_architectures(arena);
    CE_EACH (each, &all)
        if (ce_architecture_is_in(each, release))
            CE_PUSH(arena, &codes, each->sm);
    return codes;
}

struct ce_targets ce_targets_of(struct ce_arena *arena, const struct ce_gpu_codes *codes,
                                const struct ce_platform *platform)
{
    /* From CUDA 13 on, a Jetson uses the same toolkit as an Arm server. */
    bool jetson = ce_equal(platform->name, "linux-aarch64") ||
                  (ce_equal(platform->name, "linux-sbsa") && codes->release.part[0] >= 13);
    struct ce_targets targets = {0};
    CE_EACH (sm, codes)
        if (jetson || !ce_is_jetson_architecture(arena, *sm))
            CE_PUSH(arena, &targets, (struct ce_target){*sm, "", false});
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

static bool fail_unknown(struct ce_version release, const char *text, struct ce_error *err)
{
    return ce_fail(err, CE_FAILED, "'%s' is no architecture that cudaenv knows", text) ||
           ce_hint(err, "'cudaenv arch %s --format tcnn' lists them",
                   ce_version_show(release).text);
}

static bool check(struct ce_arena *arena, const struct ce_gpu_codes *codes, const char *text,
                  const struct ce_target *target, struct ce_error *err)
{
    struct ce_version release = codes->release, since = {0};
    if (*target->suffix)
        since = (struct ce_version){{12, ce_equal(target->suffix, "f") ? 9 : 0}, 2};
    CE_EACH (sm, codes)
        if (*sm == target->sm && ce_version_compare(release, since) >= 0)
            return true;
    const char *stated_first = stated(arena, target->sm, FIRST);
    if (!stated_first)
        return fail_unknown(release, text, err);
    struct ce_version first = ce_version_prefix(stated_first),
                      last = ce_version_prefix(stated(arena, target->sm, LAST));
    if (ce_version_compare(first, since) < 0)
        first = since;
    bool too_old = ce_version_compare(release, first) < 0;
    struct ce_version_text minor = ce_version_show(ce_version_minor(release)),
                           better = ce_version_show(too_old || !last.count ? first : last);
    if (too_old || last.count)
        ce_error_set(err, CE_FAILED, "CUDA %s cannot build for sm_%u%s, which needs CUDA %s or %s",
                     minor.text, target->sm, target->suffix, better.text,
                     too_old ? "newer" : "older");
    else
        ce_error_set(err, CE_FAILED, "the nvcc of CUDA %s does not list sm_%u", minor.text,
                     target->sm);
    return ce_hint(err, "run 'cudaenv install %s', or leave it out", better.text);
}

static bool add_one(struct ce_arena *arena, const struct ce_gpu_codes *codes, const char *text,
                    struct ce_targets *targets, struct ce_error *err)
{
    struct ce_target target;
    if (!parse(arena, text, &target))
        return fail_unknown(codes->release, text, err);
    if (!check(arena, codes, text, &target, err))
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

bool ce_targets_add(struct ce_arena *arena, const struct ce_gpu_codes *codes, const char *text,
                    struct ce_targets *targets, struct ce_error *err)
{
    struct ce_table names = ce_embedded_table(arena, "architecture-names.tsv");
    const char *lower = ce_lower(arena, text);
    CE_EACH (row, &names) {
        const char *rest = ce_after(lower, ce_lower(arena, row->items[0]));
        if (!rest || (*rest && !ce_equal(rest, "+ptx")))
            continue;
        /* The newest that the release has gets the PTX, where the name has any. */
        bool ptx = *rest || strchr(row->items[1], '+'), added = false;
        struct ce_strings meant =
            ce_words(arena, ce_replace(arena, row->items[1], "+PTX", ""), ";");
        for (size_t i = meant.count; i--;)
            added |= add_one(arena, codes,
                             ce_format(arena, "%s%s", meant.items[i], ptx && !added ? "+PTX" : ""),
                             targets, err);
        return added || ce_wrap(err, "%s", row->items[0]);
    }
    return add_one(arena, codes, text, targets, err);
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

bool ce_torch_takes(struct ce_arena *arena, const struct ce_strings *taken, bool any,
                    const struct ce_target *target)
{
    if (taken->count)
        return ce_strings_has(taken, show_one(arena, target, "torch", false));
    const char *takers = stated(arena, target->sm, PYTORCH);
    if (ce_equal(target->suffix, "f"))
        return false;
    return any ? !takers || *takers : takers && ce_equal(takers, "all");
}

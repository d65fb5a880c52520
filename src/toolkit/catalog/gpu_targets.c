#include "cudaenv/toolkit/gpu_targets.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog.h"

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
                      minor = {{release.part[0], release.part[1]}, 2};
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

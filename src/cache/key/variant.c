#include "variant.h"

#include "attributes.h"
#include "cache/tree/inputs.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "scope.h"

static const char *other_tools(struct ce_arena *arena, const struct ce_key *key,
                               const struct ce_entry *entry, const struct ce_key_parts *recorded)
{
    CE_EACH (now, &key->parts)
        CE_EACH (then, recorded)
            if (ce_part_kind(now) == CE_PART_TOOL &&
                ce_equal(now->placeholder, then->placeholder) && !ce_equal(now->value, then->value))
                return ce_format(arena, "it was built when {%s} was %s", then->placeholder,
                                 then->value);
    return ce_entry_has_other_toolkit(entry, key) ? "it was built with other toolkit components"
                                                  : NULL;
}

static struct ce_mismatch compare_tools(struct ce_arena *arena, const struct ce_run_facts *run,
                                        const struct ce_entry *entry,
                                        const struct ce_key_parts *recorded)
{
    if (ce_entry_has_other_command(entry, run->command))
        return (struct ce_mismatch){CE_OTHER_COMMAND, "it was built by another command"};
    const char *cause = run->key ? other_tools(arena, run->key, entry, recorded) : NULL;
    return (struct ce_mismatch){cause ? CE_OTHER_TOOLKIT : NULL, cause};
}

struct ce_mismatch ce_mismatch_as_start(struct ce_arena *arena, const struct ce_run_facts *run,
                                        const struct ce_entry *entry)
{
    struct ce_key_parts recorded = ce_entry_key_parts(arena, entry);
    struct ce_location then = ce_location_of_entry(entry);
    const char *moved = ce_location_difference(arena, &then, &run->here);
    return moved ? (struct ce_mismatch){CE_MOVED, moved}
                 : compare_tools(arena, run, entry, &recorded);
}

/* An entry of 0.2.0 has the absolute names of files outside the working directory. */
static const char *differing_file(const struct ce_key_part *now, const struct ce_key_part *then)
{
    for (size_t i = 0; i < now->files.count; i++) {
        const struct ce_hashed_file *file = &now->files.items[i];
        if (i == then->files.count)
            return file->name;
        const struct ce_hashed_file *twin = &then->files.items[i];
        if ((!ce_equal(file->name, twin->name) && !ce_equal(file->path, twin->name)) ||
            memcmp(&file->digest, &twin->digest, CE_RECORDED_DIGEST_SIZE) != 0)
            return file->name;
    }
    return then->files.count > now->files.count ? then->files.items[now->files.count].name : NULL;
}

/* One key may have equal values from several placeholders, so they are paired in order. */
static const char *other_file(const struct ce_key *key, const struct ce_key_parts *recorded)
{
    size_t next = 0;
    CE_EACH (now, &key->parts) {
        for (size_t i = next; ce_part_kind(now) == CE_PART_HASH && i < recorded->count; i++) {
            const struct ce_key_part *then = &recorded->items[i];
            if (ce_part_kind(then) != CE_PART_HASH || !ce_equal(now->value, then->value))
                continue;
            const char *name = differing_file(now, then);
            if (name)
                return name;
            next = i + 1;
            break;
        }
    }
    return NULL;
}

static bool has_other_inputs(const struct ce_run_facts *run, const struct ce_entry *entry)
{
    if (!run->inputs || !run->inputs->count || !entry->inputs.count)
        return false;
    struct ce_digest now = ce_inputs_digest(run->inputs), then = ce_inputs_digest(&entry->inputs);
    return !ce_digest_equal(&now, &then);
}

struct ce_mismatch ce_mismatch_as_result(struct ce_arena *arena, const struct ce_run_facts *run,
                                         const struct ce_entry *entry)
{
    struct ce_key_parts recorded = ce_entry_key_parts(arena, entry);
    struct ce_mismatch mismatch = compare_tools(arena, run, entry, &recorded);
    struct ce_location then = ce_location_of_entry(entry);
    if (mismatch.reason)
        return mismatch;
    if (ce_location_is_in_use(arena, &then, &run->here))
        return (struct ce_mismatch){CE_MOVED, ce_location_difference(arena, &then, &run->here)};
    const char *name = run->key ? other_file(run->key, &recorded) : NULL;
    if (name)
        return (struct ce_mismatch){
            CE_OTHER_FILES, ce_format(arena, "it was built from other files, as at %s", name)};
    if (run->key && ce_entry_has_other_paths(entry, run->key))
        return (struct ce_mismatch){CE_OTHER_PATHS, "it was saved with other paths"};
    if (run->key && run->command->count && ce_entry_has_other_traits(arena, entry, run->key))
        return (struct ce_mismatch){
            CE_OTHER_FILES,
            "it was built with other files executable, or in another folder of the repository"};
    if (has_other_inputs(run, entry))
        return (struct ce_mismatch){CE_OTHER_INPUTS, "it was built from other inputs"};
    return mismatch;
}

const char *ce_variant_key(struct ce_arena *arena, const struct ce_run_facts *run,
                           const char *stored, unsigned slot)
{
    struct ce_buf facts = {0};
    if (!slot)
        return stored;
    ce_put_text(&facts, stored);
    CE_EACH (word, run->command)
        ce_put_text(&facts, *word);
    if (run->key) {
        struct ce_digest files = ce_key_files_digest(run->key);
        ce_put_digest(&facts, &files);
        ce_put_text(&facts, run->key->toolkit ? run->key->toolkit : "");
    }
    if (run->key && run->key->paths) {
        ce_put_text(&facts, run->key->paths);
        ce_put_text(&facts, ce_key_traits(arena, run->key));
    }
    if (run->inputs && run->inputs->count) {
        struct ce_digest inputs = ce_inputs_digest(run->inputs);
        ce_put_digest(&facts, &inputs);
    }
    for (size_t i = 0; slot > 1 && i < CE_LOCATION_KINDS; i++)
        ce_put_text(&facts, run->here.paths[i] ? run->here.paths[i] : "");
    struct ce_digest digest = ce_sha256_of(facts.data, facts.size);
    ce_buf_free(&facts);
    return ce_format(arena, "%s%.*s", ce_variants_prefix(arena, stored), CE_VARIANT_DIGITS,
                     ce_digest_hex(&digest).text);
}

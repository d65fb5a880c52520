/* "key" is the key as the user gave it, and "command" is the SHA-256 of the command's words, each
 * with its NUL. "key-parts" has for each placeholder its text, its value, and a list of its files,
 * each a name and the start of its digest. "components" is the digest of the toolkit behind {cuda}.
 * A run with a command also has "paths", their scope, and "traits", from traits_of.
 * A later form of one of these takes a new name. */
#include "variant.h"

#include "cache/tree/scan.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "key.h"

#define KEY "key"
#define KEY_PARTS "key-parts"
#define COMMAND "command"
#define COMPONENTS "components"
#define PATHS "paths"
#define TRAITS "traits"

struct ce_digest ce_key_files_digest(const struct ce_key *key)
{
    struct ce_buf bytes = {0};
    CE_EACH (part, &key->parts) {
        if (ce_part_kind(part) == CE_PART_GIT)
            ce_put_text(&bytes, part->value);
        CE_EACH (file, &part->files) {
            ce_put_text(&bytes, file->name);
            ce_put_digest(&bytes, &file->digest);
        }
    }
    return ce_digest_finish(&bytes);
}

/* Returns a digest, in hex, of which hashed files are executable and of the place of each
 * {git:DIR}. */
static const char *traits_of(struct ce_arena *arena, const struct ce_key *key)
{
    struct ce_buf bytes = {0};
    CE_EACH (part, &key->parts) {
        if (part->place)
            ce_put_text(&bytes, part->place);
        CE_EACH (file, &part->files)
            if (file->executable)
                ce_put_text(&bytes, file->name);
    }
    struct ce_digest digest = ce_digest_finish(&bytes);
    return ce_copy(arena, ce_digest_hex(&digest).text);
}

struct ce_digest ce_parts_flags_digest(const struct ce_key_parts *parts, bool with_inputs)
{
    struct ce_buf bytes = {0};
    bool flags =
        !with_inputs || ce_parts_have(parts, CE_PART_HASH) || ce_parts_have(parts, CE_PART_GIT);
    CE_EACH (part, parts)
        if (flags && ce_part_kind(part) == CE_PART_VARIABLE)
            ce_put_text(&bytes, part->value);
    return ce_digest_finish(&bytes);
}

const char *ce_key_setting_text(struct ce_arena *arena, const char *text,
                                const struct ce_key_parts *parts)
{
    const char *rest = NULL;
    CE_EACH (part, parts)
        if ((ce_part_kind(part) == CE_PART_HASH || ce_part_kind(part) == CE_PART_GIT) &&
            *part->value)
            rest = ce_replace(arena, rest ? rest : text, part->value, "");
    return rest;
}

struct ce_digest ce_command_digest(const struct ce_strings *command)
{
    struct ce_sha256 *hash = ce_sha256_new();
    CE_EACH (word, command)
        ce_sha256_add(hash, *word, strlen(*word) + 1);
    struct ce_digest digest = ce_sha256_finish(hash);
    ce_sha256_free(hash);
    return digest;
}

static void put_part(struct ce_buf *bytes, const struct ce_key_part *part)
{
    ce_put_text(bytes, part->placeholder);
    ce_put_text(bytes, part->value);
    ce_put_number(bytes, part->files.count);
    CE_EACH (file, &part->files) {
        ce_put_text(bytes, file->name);
        ce_buf_add_bytes(bytes, file->digest.bytes, CE_RECORDED_DIGEST_SIZE);
    }
}

static void add(struct ce_arena *arena, struct ce_attributes *attributes, const char *name,
                struct ce_buf *value)
{
    size_t size = value->size;
    if (size)
        CE_PUSH(arena, attributes, (struct ce_attribute){name, ce_buf_finish(value, arena), size});
}

struct ce_attributes ce_key_attributes(struct ce_arena *arena, const struct ce_key *key,
                                       const struct ce_strings *command)
{
    struct ce_attributes attributes = {0};
    struct ce_buf value = {0};
    CE_PUSH(arena, &attributes, (struct ce_attribute){KEY, key->text, strlen(key->text)});
    CE_EACH (part, &key->parts)
        put_part(&value, part);
    add(arena, &attributes, KEY_PARTS, &value);
    if (command->count) {
        struct ce_digest digest = ce_command_digest(command);
        ce_put_digest(&value, &digest);
    }
    add(arena, &attributes, COMMAND, &value);
    ce_buf_add(&value, key->toolkit ? key->toolkit : "");
    add(arena, &attributes, COMPONENTS, &value);
    ce_buf_add(&value, key->paths ? key->paths : "");
    add(arena, &attributes, PATHS, &value);
    ce_buf_add(&value, command->count ? traits_of(arena, key) : "");
    add(arena, &attributes, TRAITS, &value);
    ce_buf_free(&value);
    return attributes;
}

/* The recorded key is printed as an output, so it counts only when it gives the stored one. */
const char *ce_entry_user_key(struct ce_arena *arena, const struct ce_entry *entry)
{
    const char *stored = entry->info.key, *unscoped = ce_after_scope(stored);
    const struct ce_attribute *recorded = ce_attribute_find(&entry->attributes, KEY);
    const char *scope = ce_copy_bytes(arena, stored, unscoped ? (size_t)(unscoped - stored) : 0);
    if (recorded && !strpbrk(recorded->value, "\r\n")) {
        const char *own = ce_scoped_key(arena, scope, recorded->value);
        if (ce_equal(own, stored) || ce_is_variant_of(arena, stored, own))
            return recorded->value;
    }
    return unscoped ? unscoped : stored;
}

static bool differs(const struct ce_entry *entry, const char *name, const char *value)
{
    const struct ce_attribute *recorded = ce_attribute_find(&entry->attributes, name);
    return recorded && value && !ce_equal(recorded->value, value);
}

bool ce_entry_has_other_toolkit(const struct ce_entry *entry, const struct ce_key *key)
{
    return differs(entry, COMPONENTS, key->toolkit);
}

struct ce_key_parts ce_entry_key_parts(struct ce_arena *arena, const struct ce_entry *entry)
{
    const struct ce_attribute *recorded = ce_attribute_find(&entry->attributes, KEY_PARTS);
    struct ce_key_parts parts = {0};
    if (!recorded)
        return parts;
    struct ce_cursor cursor = ce_cursor_over(recorded->value, recorded->size);
    while (!cursor.bad && ce_cursor_left(&cursor) && parts.count < CE_LONG_KEY_LIMIT) {
        struct ce_key_part part = {.placeholder = ce_take_text(&cursor, arena, SIZE_MAX)};
        part.value = ce_take_text(&cursor, arena, CE_LONG_KEY_LIMIT);
        for (uint64_t count = ce_take_number(&cursor, CE_NODE_LIMIT); count && !cursor.bad;
             count--) {
            struct ce_hashed_file file = {.name = ce_take_text(&cursor, arena, CE_PATH_LIMIT)};
            const void *digest = ce_take_bytes(&cursor, CE_RECORDED_DIGEST_SIZE);
            if (digest)
                memcpy(file.digest.bytes, digest, CE_RECORDED_DIGEST_SIZE);
            CE_PUSH(arena, &part.files, file);
        }
        CE_PUSH(arena, &parts, part);
    }
    return cursor.bad ? (struct ce_key_parts){0} : parts;
}

bool ce_entry_has_other_command(const struct ce_entry *entry, const struct ce_strings *command)
{
    const struct ce_attribute *recorded = ce_attribute_find(&entry->attributes, COMMAND);
    if (!recorded || recorded->size != sizeof(struct ce_digest) || !command->count)
        return false;
    struct ce_digest digest = ce_command_digest(command);
    return memcmp(recorded->value, &digest, sizeof digest) != 0;
}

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
    if (run->key && differs(entry, PATHS, run->key->paths))
        return (struct ce_mismatch){CE_OTHER_PATHS, "it was saved with other paths"};
    if (run->key && run->command->count && differs(entry, TRAITS, traits_of(arena, run->key)))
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
        ce_put_text(&facts, traits_of(arena, run->key));
    }
    if (run->inputs && run->inputs->count) {
        struct ce_digest inputs = ce_inputs_digest(run->inputs);
        ce_put_digest(&facts, &inputs);
    }
    for (size_t i = 0; slot > 1 && i < CE_LOCATION_KINDS; i++)
        ce_put_text(&facts, run->here.paths[i] ? run->here.paths[i] : "");
    struct ce_digest digest = ce_digest_finish(&facts);
    return ce_format(arena, "%s%.*s", ce_variants_prefix(arena, stored), CE_VARIANT_DIGITS,
                     ce_digest_hex(&digest).text);
}

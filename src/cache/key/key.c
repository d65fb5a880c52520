#include "key.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "placeholders.h"

#define SCOPE_DIGITS 12
/* This much of a long key is kept, which leaves room for the scope and the digest. */
#define KEPT_BYTES 460

static bool look_up(const struct ce_reading *reading, const struct ce_key_facts *facts,
                    struct ce_key_part *part, struct ce_error *err)
{
    const struct ce_context *context = reading->context;
    const char *name = part->placeholder, *argument;
    if (ce_equal(name, "os") || ce_equal(name, "arch")) {
        const char *platform = ce_replace(context->arena, ce_os_platform(), "sbsa", "aarch64");
        part->value = ce_split(context->arena, platform, '-').items[ce_equal(name, "arch")];
        return true;
    }
    if (ce_part_kind(part) == CE_PART_TOOL && facts->look_up)
        return facts->look_up(facts->user, name, &part->value, err);
    if ((argument = ce_after(name, "env:")) && *argument) {
        part->value = ce_os_variable(argument);
        return part->value || ce_fail(err, CE_FAILED, "%s is not set", argument);
    }
    if ((argument = ce_after(name, "git:")) && *argument)
        return ce_placeholder_git(reading, argument, part, err);
    if ((argument = ce_after(name, "hash:")) && *argument)
        return ce_placeholder_hash(reading, argument, part, err);
    ce_error_set(err, CE_USAGE, "no such placeholder");
    return ce_hint(err, "there are {os}, {arch}, {cuda}, {cc}, {gpu}, {env:NAME}, {git:DIR} and "
                        "{hash:GLOB}; {{ and }} are braces");
}

static bool expand(const struct ce_reading *reading, const char *at,
                   const struct ce_key_facts *facts, struct ce_buf *text,
                   struct ce_key_parts *parts, struct ce_error *err)
{
    const struct ce_context *context = reading->context;
    while (*at) {
        bool doubled_brace = strchr("{}", *at) && at[1] == *at;
        if (*at != '{' || doubled_brace) {
            ce_buf_add_char(text, *at);
            at += doubled_brace ? 2 : 1;
            continue;
        }
        const char *end = strchr(at, '}');
        if (!end)
            return ce_fail(err, CE_USAGE, "the key has a '{' without a '}'");
        struct ce_key_part part = {
            .placeholder = ce_copy_bytes(context->arena, at + 1, (size_t)(end - at - 1)),
            .offset = text->size};
        if (!look_up(reading, facts, &part, err))
            return ce_wrap(err, "{%s}", part.placeholder);
        ce_buf_add(text, part.value);
        CE_PUSH(context->arena, parts, part);
        at = end + 1;
    }
    return true;
}

static bool has_control_character(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            return true;
    return false;
}

static bool start_reading(const struct ce_context *context, const struct ce_cache_paths *where,
                          struct ce_reading *reading, struct ce_error *err)
{
    *reading = (struct ce_reading){.context = context};
    return !where || !where->paths.count ||
           ce_patterns_parse_for(context->arena, where, &where->paths, &reading->outputs, err);
}

bool ce_key_expand(const struct ce_context *context, const char *template,
                   const struct ce_key_facts *facts, size_t limit, struct ce_key *key,
                   struct ce_error *err)
{
    struct ce_buf text = {0};
    struct ce_reading reading;
    *key = (struct ce_key){.template = template, .expanded_at = ce_os_now()};
    bool ok = start_reading(context, facts->where, &reading, err) &&
              expand(&reading, template, facts, &text, &key->parts, err);
    key->text = ce_buf_finish(&text, context->arena);
    if (ok && (!*key->text || strlen(key->text) > limit || has_control_character(key->text)))
        return ce_fail(err, CE_USAGE, "a key must have 1 to %zu bytes, and no control characters",
                       limit);
    return ok;
}

bool ce_key_template_has(const char *template, const char *placeholder)
{
    for (const char *at = template; (at = strchr(at, '{')); at += at[1] == '{' ? 2 : 1) {
        const char *rest = ce_after(at + 1, placeholder);
        if (rest && *rest == '}')
            return true;
    }
    return false;
}

static const char *changed_file(const struct ce_reading *reading, const struct ce_key_part *then,
                                const struct ce_key_part *now)
{
    struct ce_map old = {0}, new = {0};
    const char *name = NULL;
    CE_EACH (file, &then->files)
        ce_map_add(&old, file->path, file);
    CE_EACH (file, &now->files) {
        const struct ce_hashed_file *twin = ce_map_get(&old, file->path);
        ce_map_add(&new, file->path, file);
        if (twin ? !ce_digest_equal(&twin->digest, &file->digest)
                 : !ce_reading_is_output(reading, file->path))
            name = file->name;
    }
    CE_EACH (file, &then->files)
        if (!ce_map_get(&new, file->path))
            name = file->name;
    ce_map_free(&old);
    ce_map_free(&new);
    return name;
}

const char *ce_key_outdated(const struct ce_context *context, const struct ce_key *key,
                            const struct ce_cache_paths *where)
{
    struct ce_arena *arena = context->arena;
    struct ce_reading reading;
    struct ce_error err;
    if (!start_reading(context, where, &reading, &err))
        return ce_copy(arena, err.message);
    reading.earlier_at = key->expanded_at;
    CE_EACH (then, &key->parts) {
        struct ce_key_part now = {.placeholder = then->placeholder};
        if (ce_part_kind(then) != CE_PART_HASH && ce_part_kind(then) != CE_PART_GIT)
            continue;
        reading.earlier = then;
        if (!look_up(&reading, &(struct ce_key_facts){0}, &now, &err))
            return ce_format(arena, "{%s} can no longer be read: %s", now.placeholder, err.message);
        const char *name = changed_file(&reading, then, &now);
        if (name)
            return ce_format(arena, "%s changed during the build", name);
        if (now.folder && strncmp(now.value, then->value, strcspn(now.value, "-")) != 0)
            return ce_format(arena, "{%s} changed during the build", now.placeholder);
    }
    return NULL;
}

static void add_with_parents(struct ce_arena *arena, const char *folder, struct ce_map *seen,
                             struct ce_strings *folders)
{
    for (; !ce_map_add(seen, folder, folder); folder = ce_path_parent(arena, folder))
        CE_PUSH(arena, folders, folder);
}

struct ce_strings ce_key_checkouts(struct ce_arena *arena, const struct ce_key *key)
{
    struct ce_strings folders = {0};
    struct ce_map seen = {0};
    struct ce_error ignored;
    const char *current;
    if (ce_os_current_folder(arena, &current, &ignored))
        add_with_parents(arena, current, &seen, &folders);
    CE_EACH (part, &key->parts) {
        if (part->folder)
            add_with_parents(arena, part->folder, &seen, &folders);
        CE_EACH (file, &part->files)
            add_with_parents(arena, ce_path_parent(arena, file->path), &seen, &folders);
    }
    ce_map_free(&seen);
    return folders;
}

const char *ce_scope_of(struct ce_arena *arena, const struct ce_patterns *patterns)
{
    struct ce_strings texts = {0};
    bool order_counts = false;
    CE_EACH (pattern, patterns) {
        CE_PUSH(arena, &texts, pattern->text);
        order_counts |= pattern->excludes;
    }
    if (!order_counts)
        ce_strings_sort(&texts);
    return ce_format(arena, CE_SCOPE_START "%s.",
                     ce_text_digest(arena, ce_join(arena, &texts, "\n"), SCOPE_DIGITS));
}

bool ce_scope_fits(struct ce_arena *arena, const char *scope, const struct ce_cache_paths *where,
                   const struct ce_entry *entry)
{
    struct ce_patterns saved;
    struct ce_error ignored;
    return ce_patterns_parse_for(arena, where, &entry->patterns, &saved, &ignored) &&
           ce_equal(ce_scope_of(arena, &saved), scope);
}

/* The cut does not split a UTF-8 character. */
const char *ce_scoped_prefix(struct ce_arena *arena, const char *scope, const char *prefix)
{
    size_t size = CE_MIN(strlen(prefix), KEPT_BYTES);
    while (size && (prefix[size] & 0xC0) == 0x80)
        size--;
    return ce_format(arena, "%s%.*s", scope, (int)size, prefix);
}

const char *ce_scoped_key(struct ce_arena *arena, const char *scope, const char *key)
{
    if (strlen(scope) + strlen(key) <= CE_KEY_LIMIT)
        return ce_format(arena, "%s%s", scope, key);
    return ce_format(arena, "%s.%s", ce_scoped_prefix(arena, scope, key),
                     ce_text_digest(arena, key, 32));
}

const char *ce_variants_prefix(struct ce_arena *arena, const char *stored)
{
    if (strlen(stored) + 1 + CE_VARIANT_DIGITS <= CE_KEY_LIMIT)
        return ce_format(arena, "%s~", stored);
    const char *rest = ce_after_scope(stored) ? ce_after_scope(stored) : stored;
    const char *scope = ce_copy_bytes(arena, stored, (size_t)(rest - stored));
    return ce_format(arena, "%s.%s~", ce_scoped_prefix(arena, scope, rest),
                     ce_text_digest(arena, stored, 12));
}

bool ce_is_variant_of(struct ce_arena *arena, const char *variant, const char *stored)
{
    const char *digits = ce_after(variant, ce_variants_prefix(arena, stored));
    return digits && strspn(digits, "0123456789abcdef") == CE_VARIANT_DIGITS &&
           !digits[CE_VARIANT_DIGITS];
}

const char *ce_after_scope(const char *stored)
{
    const char *digits = ce_after(stored, CE_SCOPE_START);
    if (!digits || strspn(digits, "0123456789abcdef") != SCOPE_DIGITS)
        return NULL;
    return ce_after(digits + SCOPE_DIGITS, ".");
}

bool ce_key_for_paths(struct ce_arena *arena, const struct ce_cache_paths *where, const char *key,
                      const char **stored, struct ce_error *err)
{
    struct ce_patterns patterns;
    *stored = key;
    if (!where->match_paths)
        return true;
    if (!ce_patterns_parse_for(arena, where, &where->paths, &patterns, err))
        return false;
    *stored = ce_scoped_key(arena, ce_scope_of(arena, &patterns), key);
    return true;
}

bool ce_key_set_paths(struct ce_arena *arena, const struct ce_cache_paths *where,
                      struct ce_key *key, struct ce_error *err)
{
    struct ce_patterns patterns;
    if (!ce_patterns_parse_for(arena, where, &where->paths, &patterns, err))
        return false;
    key->paths = ce_scope_of(arena, &patterns);
    return true;
}

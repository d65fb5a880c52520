#include "cudaenv/cache/key.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "placeholders.h"

static bool look_up(const struct ce_context *context, const struct ce_key_facts *facts,
                    struct ce_key_part *part, struct ce_error *err)
{
    const char *name = part->placeholder, *argument;
    if (ce_equal(name, "os") || ce_equal(name, "arch")) {
        const char *platform = ce_replace(context->arena, ce_os_platform(), "sbsa", "aarch64");
        part->value = ce_split(context->arena, platform, '-').items[ce_equal(name, "arch")];
        return true;
    }
    if (ce_equal(name, "cuda") || ce_equal(name, "cc") || ce_equal(name, "gpu"))
        return facts->look_up(facts->user, name, &part->value, err);
    if ((argument = ce_after(name, "env:")) && *argument) {
        part->value = ce_os_variable(argument);
        return part->value || ce_fail(err, CE_FAILED, "%s is not set", argument);
    }
    if ((argument = ce_after(name, "git:")) && *argument)
        return ce_placeholder_git(context, argument, part, err);
    if ((argument = ce_after(name, "hash:")) && *argument)
        return ce_placeholder_hash(context, argument, part, err);
    ce_error_set(err, CE_USAGE, "no such placeholder");
    return ce_hint(err, "there are {os}, {arch}, {cuda}, {cc}, {gpu}, {env:NAME}, {git:DIR} and "
                        "{hash:GLOB}; {{ and }} are braces");
}

static bool expand(const struct ce_context *context, const char *at,
                   const struct ce_key_facts *facts, struct ce_buf *text,
                   struct ce_key_parts *parts, struct ce_error *err)
{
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
        if (!look_up(context, facts, &part, err))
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

bool ce_key_expand(const struct ce_context *context, const char *template,
                   const struct ce_key_facts *facts, size_t limit, struct ce_key *key,
                   struct ce_error *err)
{
    struct ce_buf text = {0};
    *key = (struct ce_key){0};
    bool ok = expand(context, template, facts, &text, &key->parts, err);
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

const char *ce_key_changed_file(const struct ce_key *key, int64_t since)
{
    /* A file's times may lag the clock by a tick, which is up to two seconds. */
    const int64_t tick = 2 * CE_SECOND;
    struct ce_error ignored;
    CE_EACH (part, &key->parts) {
        CE_EACH (file, &part->files) {
            struct ce_stat stat;
            struct ce_digest digest;
            if (ce_os_stat_target(file->name, &stat, &ignored) && stat.type == CE_REGULAR &&
                stat.changed < since - tick)
                continue;
            if (!ce_sha256_of_file(file->name, &digest, &ignored) ||
                !ce_digest_equal(&digest, &file->digest))
                return file->name;
        }
    }
    return NULL;
}

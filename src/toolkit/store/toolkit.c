/* Questions about the archives that a toolkit consists of. */
#include "cudaenv/toolkit/toolkit.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"

struct ce_toolkit_parts ce_toolkit_parts(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_toolkit_parts parts = {0};
    CE_PUSH(arena, &parts, toolkit->contents);
    CE_EACH (addition, &toolkit->additions)
        CE_PUSH(arena, &parts, *addition);
    return parts;
}

struct ce_archives ce_toolkit_archives(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_toolkit_parts parts = ce_toolkit_parts(arena, toolkit);
    struct ce_archives archives = {0};
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            CE_PUSH(arena, &archives, *archive);
    return archives;
}

const struct ce_release_contents *ce_toolkit_addition(const struct ce_toolkit *toolkit,
                                                      const struct ce_platform *platform)
{
    CE_EACH (addition, &toolkit->additions)
        if (addition->platform == platform)
            return addition;
    return NULL;
}

bool ce_toolkit_has_target(const struct ce_toolkit *toolkit, const struct ce_platform *platform)
{
    return platform != toolkit->contents.platform && ce_toolkit_addition(toolkit, platform);
}

bool ce_toolkit_is_runtime(const struct ce_toolkit *toolkit)
{
    CE_EACH (archive, &toolkit->contents.archives)
        if (archive->subset == CE_SUBSET_RUNTIME)
            return true;
    return false;
}

/* Trees on users' disks are named by this digest, so the text that it covers must not change. */
struct ce_digest ce_toolkit_digest(const struct ce_toolkit *toolkit)
{
    struct ce_arena arena = {0};
    struct ce_toolkit_parts parts = ce_toolkit_parts(&arena, toolkit);
    struct ce_strings lines = {0};
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            CE_PUSH(&arena, &lines,
                    ce_format(&arena, "%s %s %s %s\n", ce_version_show(part->release).text,
                              part->platform->name, archive->component,
                              ce_store_key(&arena, archive)));
    ce_strings_sort(&lines);
    const char *text = ce_join(&arena, &lines, "");
    struct ce_digest digest = ce_sha256_of(text, strlen(text));
    ce_arena_free(&arena);
    return digest;
}

bool ce_toolkit_same_archives(const struct ce_toolkit *a, const struct ce_toolkit *b)
{
    struct ce_digest first = ce_toolkit_digest(a), second = ce_toolkit_digest(b);
    return ce_digest_equal(&first, &second);
}

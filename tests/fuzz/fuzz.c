/* libFuzzer targets for the parsers. FUZZ_TARGET names one; FUZZ_SEEDS, a folder, gets its seeds.
 */
#include <stdlib.h>
#include <zstd.h>

#include "cache/format/bundle.h"
#include "cache/format/encoding.h"
#include "cache/format/entry.h"
#include "cache/tree/glob.h"
#include "cache/tree/patterns.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/cache/key.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/lock_file.h"
#include "toolkit/source/installer/installer.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static struct ce_error err;

/* Random bytes never pass a seal, so the input is the body of an entry that is otherwise right. */
static void fuzz_entry(struct ce_arena *arena, const char *data, size_t size)
{
    static const char fields[] = "\1k\0\0\0", digests[32];
    struct ce_buf bytes = {0}, again = {0};
    struct ce_entry entry, copy;
    ce_entry_decode(arena, &(struct ce_buf){(char *)data, size, size}, &entry, &err);
    ce_buf_format(&bytes, "cudaenvE\1%c", (int)sizeof fields);
    ce_buf_add_bytes(&bytes, fields, sizeof fields);
    ce_put_checksum(&bytes);
    ce_put_number(&bytes, sizeof digests);
    ce_buf_add_bytes(&bytes, digests, sizeof digests);
    ce_put_number(&bytes, size);
    size_t start = bytes.size, room = ZSTD_compressBound(size);
    ce_buf_truncate(&bytes,
                    start + ZSTD_compress(ce_buf_extend(&bytes, room), room, data, size, 1));
    ce_put_checksum(&bytes);
    if (ce_entry_decode(arena, &bytes, &entry, &err)) {
        CE_EACH (node, &entry.tree)
            REQUIRE(node->parent == CE_NO_NODE ||
                    (ce_path_is_plain(node->name) && !strchr(node->name, '/')));
        ce_entry_encode(arena, &entry, &again);
        REQUIRE(ce_entry_decode(arena, &again, &copy, &err) && copy.tree.count == entry.tree.count);
    }
    ce_buf_free(&bytes);
    ce_buf_free(&again);
}

static void fuzz_pack(struct ce_arena *arena, const char *data, size_t size)
{
    struct ce_pack pack = {.size = size + 8 + 4 + 9};
    if (ce_pack_parse_table(arena, data, size, &pack, &err))
        CE_EACH (frame, &pack.frames)
            REQUIRE(frame->offset + frame->size < pack.size && frame->raw_size <= CE_FRAME_LIMIT);
}

static void fuzz_bundle(struct ce_arena *arena, const char *data, size_t size)
{
    struct ce_buf bytes = {0};
    struct ce_objects members;
    uint64_t start;
    ce_buf_add_bytes(&bytes, data, size);
    ce_put_checksum(&bytes);
    REQUIRE(!ce_bundle_decode_head(arena, &bytes, &members, &start, &err) || start <= bytes.size);
    ce_buf_free(&bytes);
}

static void fuzz_version(struct ce_arena *arena, const char *text, size_t size)
{
    (void)arena, (void)size;
    struct ce_version first, second;
    if (ce_version_parse(text, &first, &err))
        REQUIRE(ce_version_parse(ce_version_show(first).text, &second, &err) &&
                ce_version_compare(first, second) == 0);
}

static bool any_fact(const struct ce_context *context, const char *name, const char **value,
                     struct ce_error *unused)
{
    (void)context, (void)unused;
    *value = name;
    return true;
}

static void ignore_message(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

/* It runs in an empty folder, which no template may leave, and starts no git. */
static void fuzz_key(struct ce_arena *arena, const char *text, size_t size)
{
    (void)size;
    struct ce_context context = {.arena = arena, .jobs = 1, .events.message = ignore_message};
    const char *key;
    if (!strpbrk(text, "/~.") && !strstr(text, "git:") &&
        ce_key_expand(&context, text, any_fact, &key, &err))
        REQUIRE(ce_key_is_valid(key));
}

/* The first line is a path, and the rest are patterns. */
static void fuzz_glob(struct ce_arena *arena, const char *text, size_t size)
{
    (void)size;
    const char *path = ce_copy_bytes(arena, text, strcspn(text, "\n"));
    struct ce_strings lines = ce_words(arena, text + strlen(path), "");
    struct ce_patterns patterns;
    REQUIRE(ce_glob_matches(ce_glob_escape(arena, ce_valid_utf8(arena, path)),
                            ce_valid_utf8(arena, path)));
    if (ce_patterns_parse(arena, "/work", &lines, &patterns, &err)) {
        struct ce_match match =
            ce_patterns_match(&patterns, ce_path_join(arena, "/work", path), false);
        REQUIRE(match.covered || !match.selected);
    }
}

static void fuzz_installer(struct ce_arena *arena, const char *data, size_t size)
{
    (void)arena;
    struct ce_payload payload;
    REQUIRE(!ce_payload_find((const unsigned char *)data, size, &payload) || payload.offset < size);
}

static void fuzz_lock(struct ce_arena *arena, const char *data, size_t size)
{
    struct ce_lock_file lock, copy;
    REQUIRE(ce_os_output("lock", false, data, size, &err));
    if (ce_lock_file_read(arena, "lock", &lock, &err))
        REQUIRE(ce_lock_file_write("lock", &lock, &err) &&
                ce_lock_file_read(arena, "lock", &copy, &err) && copy.count == lock.count);
}

static void fuzz_xml(struct ce_arena *arena, const char *text, size_t size)
{
    REQUIRE(strlen(ce_xml_text(arena, text, "Key")) <= size);
}

#define D32 "0123456789abcdef0123456789abcdef"
#define TARGET(name, seed)                                                                         \
    {                                                                                              \
#name, fuzz_##name, seed, sizeof(seed) - 1                                                 \
    }

static const struct target {
    const char *name;
    void (*run)(struct ce_arena *arena, const char *data, size_t size);
    const char *seed;
    size_t seed_size;
} targets[] = {
    TARGET(entry, "\0\1\1.\1" D32 "\x7f\1\0\10\11\5" D32
                  "\4\0\0\1.\0\0\2\1\1a\0\0\2\12\1\0\21\4\2\1b\0\0\1\3\3\1c\0\0\1a\0"),
    TARGET(pack, "\1" D32 "\11" D32 "\1\5" D32),
    TARGET(bundle, "cudaenvB\1\1\7packs/a\11"),
    TARGET(version, "cu122"),
    TARGET(key, "a{{-{os}-{cuda}-{env:HOME}-{hash:*,!b}"),
    TARGET(glob, "build/a.o\nbuild/**/[a-c]?o\n!**/x\\*/\n~/y"),
    TARGET(installer, "#!/bin/sh\nexit\n\x1f\x8b\10 MZ7z\xbc\xaf\x27\x1c" D32),
    TARGET(lock,
           "format 1\nrelease 12.2.2\nplatform linux-x86_64 nvidia 1\narchive nvcc 1 conda - 5 " D32
               D32 " a/b\n"),
    TARGET(xml, "<a:Key x='1'>b&amp;&#x41;</a:Key><Key/>"),
};

static const struct target *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    const char *name = ce_os_variable("FUZZ_TARGET"), *seeds = ce_os_variable("FUZZ_SEEDS");
    struct ce_arena arena = {0};
    for (size_t i = 0; i < CE_COUNT(targets); i++)
        chosen = name && ce_equal(name, targets[i].name) ? &targets[i] : chosen;
    REQUIRE(chosen && seeds &&
            ce_os_output(ce_path_join(&arena, seeds, "seed"), false, chosen->seed,
                         chosen->seed_size, &err));
    ce_arena_free(&arena);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ce_arena arena = {0};
    chosen->run(&arena, memcpy(ce_alloc(&arena, size + 1, 1), data, size), size);
    ce_arena_free(&arena);
    return 0;
}

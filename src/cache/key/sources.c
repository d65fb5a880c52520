#include "sources.h"

#include "cache/repo/repo.h"
#include "cache/tree/stat_cache.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "variant.h"

static uint64_t content_of(const struct ce_digest *digest)
{
    uint64_t content;
    _Static_assert(sizeof content <= CE_RECORDED_DIGEST_SIZE, "an entry has all of these bytes");
    memcpy(&content, digest->bytes, sizeof content);
    return content;
}

void ce_sources_index(struct ce_sources *sources)
{
    ce_map_free(&sources->by_path);
    CE_EACH (source, sources)
        ce_map_add(&sources->by_path, source->path, source);
}

struct ce_source *ce_sources_find(const struct ce_sources *sources, const char *path)
{
    return ce_map_get(&sources->by_path, path);
}

void ce_sources_free(struct ce_sources *sources)
{
    ce_map_free(&sources->by_path);
    *sources = (struct ce_sources){0};
}

static struct ce_source *find_or_add(struct ce_sources *sources, const char *path,
                                     const struct ce_digest *digest)
{
    struct ce_source *next = &sources->items[sources->count];
    struct ce_source *known = ce_map_add(&sources->by_path, path, next);
    if (known)
        return known;
    *next = (struct ce_source){.path = path, .content = content_of(digest)};
    sources->count++;
    return next;
}

static struct ce_sources join(struct ce_arena *arena, const struct ce_key_parts *parts,
                              const struct ce_tree *inputs)
{
    struct ce_sources sources = {0};
    size_t most = inputs->count;
    CE_EACH (part, parts)
        most += part->files.count;
    /* The map points at the items, so they are given their room at once. */
    sources.items = CE_NEW(arena, struct ce_source, most);
    CE_EACH (part, parts)
        if (ce_part_kind(part) == CE_PART_HASH)
            CE_EACH (file, &part->files)
                find_or_add(&sources, file->path, &file->digest)->hashed = true;
    CE_EACH (node, inputs)
        if (node->kind == CE_NODE_FILE && node->extent_count)
            find_or_add(&sources, node->path, &node->extents->digest)->input = node;
    return sources;
}

struct ce_sources ce_sources_of_run(struct ce_arena *arena, const struct ce_key *key,
                                    const struct ce_tree *inputs)
{
    return join(arena, key ? &key->parts : &(struct ce_key_parts){0}, inputs);
}

bool ce_sources_of_entry(struct ce_arena *arena, const struct ce_patterns *here,
                         struct ce_entry *entry, bool hashed, struct ce_sources *sources,
                         struct ce_error *err)
{
    struct ce_key_parts parts =
        hashed ? ce_entry_key_parts(arena, entry) : (struct ce_key_parts){0};
    CE_EACH (part, &parts)
        CE_EACH (file, &part->files)
            if (!ce_patterns_locate(arena, here, file->name, &file->path, err))
                return false;
    if (!ce_patterns_locate_tree(arena, here, &entry->inputs, err))
        return false;
    *sources = join(arena, &parts, &entry->inputs);
    return true;
}

struct ce_strings ce_sources_removed(struct ce_arena *arena, const struct ce_sources *then,
                                     const struct ce_sources *now)
{
    struct ce_strings paths = {0};
    CE_EACH (source, then)
        if (!ce_sources_find(now, source->path) && ce_type_of(source->path) == CE_ABSENT)
            CE_PUSH(arena, &paths, source->path);
    return paths;
}

/* This is the note, as it is in memory. */
struct restored {
    struct ce_digest files;
    int64_t time;
};

/* Returns NULL for a key that stands for no files. */
static const char *note_name(struct ce_arena *arena, const struct ce_key *key)
{
    struct ce_error ignored;
    const char *folder;
    if (!(ce_parts_have(&key->parts, CE_PART_HASH) || ce_parts_have(&key->parts, CE_PART_GIT)) ||
        !ce_os_current_folder(arena, &folder, &ignored))
        return NULL;
    return ce_format(arena, "restored\n%s\n%s", folder, key->template);
}

static bool load_note(struct ce_index *index, const char *name, struct restored *note)
{
    struct ce_buf bytes = {0};
    ce_index_load(index, name, &bytes);
    bool found = bytes.size == sizeof *note;
    if (found)
        memcpy(note, bytes.data, sizeof *note);
    ce_buf_free(&bytes);
    return found;
}

void ce_sources_note_restore(struct ce_cache *cache, const struct ce_key *key)
{
    struct ce_index *index = ce_cache_notes(cache);
    const char *name = note_name(cache->arena, key);
    if (!name)
        return;
    /* A file's time may lag the clock by a tick. */
    struct restored old, note = {ce_key_files_digest(key), key->expanded_at - CE_SECOND / 50};
    struct ce_buf bytes = {0};
    if (load_note(index, name, &old) && ce_digest_equal(&old.files, &note.files))
        return;
    ce_buf_add_bytes(&bytes, &note, sizeof note);
    ce_index_store(index, name, &bytes);
    ce_buf_free(&bytes);
}

const char *ce_sources_unbuilt_edit(struct ce_cache *cache, const struct ce_key *key,
                                    const struct ce_tree *outputs)
{
    const char *name = note_name(cache->arena, key);
    struct restored note;
    if (!name || !load_note(ce_cache_notes(cache), name, &note))
        return NULL;
    struct ce_digest files = ce_key_files_digest(key);
    if (ce_digest_equal(&files, &note.files))
        return NULL;
    int64_t built = note.time;
    CE_EACH (node, outputs)
        built = CE_MAX(built, node->state.changed);
    CE_EACH (part, &key->parts)
        CE_EACH (file, &part->files)
            if (file->changed > built)
                return file->name;
    return NULL;
}

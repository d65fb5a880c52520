#include "unpack.h"

#include "cudaenv/core/text.h"

#include <assert.h>

#define UNPACKED_LIMIT (64 * CE_GIB)

bool ce_member_refuse(struct ce_unpacker *unpacker, const char *member, const char *reason,
                      struct ce_error *err)
{
    return ce_fail(err, CE_INTEGRITY, "its member '%.200s' %s",
                   ce_percent_encode(&unpacker->arena, member, "/ +"), reason);
}

bool ce_member_check(struct ce_unpacker *unpacker, const char *name, struct ce_error *err)
{
    if (++unpacker->members > CE_MEMBER_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it has more than %d members", CE_MEMBER_LIMIT);
    if (ce_member_name_escapes(name))
        return ce_member_refuse(unpacker, name, "leaves its folder", err);
    return true;
}

bool ce_member_count_bytes(struct ce_unpacker *unpacker, uint64_t size, struct ce_error *err)
{
    if (size > UNPACKED_LIMIT - unpacker->bytes)
        return ce_fail(err, CE_INTEGRITY, "it unpacks to more than 64 GiB");
    unpacker->bytes += size;
    return true;
}

/* cudaenv writes its own version file. Of two members with one place, the first wins. */
static bool is_wanted(const struct ce_unpacker *unpacker, const char *path)
{
    return !ce_equal(path, CE_VERSION_FILE) && ce_store_keeps(unpacker->archive, path) &&
           !ce_map_get(&unpacker->placed, path);
}

bool ce_member_place(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                     const char *member, bool is_link, struct ce_listed **file,
                     struct ce_error *err)
{
    const char *path = rules->place(unpacker, member, is_link);
    *file = NULL;
    if (!path || !is_wanted(unpacker, path))
        return true;
    if (!ce_listing_accepts(path) || (unpacker->platform->windows && strchr(path, ':')))
        return ce_member_refuse(unpacker, member, "has a name that a toolkit cannot hold", err);
    *file = CE_NEW(&unpacker->arena, struct ce_listed, 1);
    (*file)->path = path;
    return true;
}

void ce_member_list(struct ce_unpacker *unpacker, const struct ce_listed *file)
{
    assert(!ce_map_get(&unpacker->placed, file->path));
    ce_map_add(&unpacker->placed, file->path, file);
    CE_PUSH(&unpacker->arena, &unpacker->listing, *file);
}

bool ce_member_make_parents(struct ce_unpacker *unpacker, const char *path, const char **full,
                            struct ce_error *err)
{
    *full = ce_path_join(&unpacker->arena, unpacker->folder, path);
    const char *parent = ce_path_parent(&unpacker->arena, *full), *last = unpacker->last_parent;
    unpacker->last_parent = parent;
    return (last && ce_equal(parent, last)) || ce_make_folders(parent, err);
}

ce_text_editor *ce_member_editor(const struct ce_unpack_rules *rules, const char *path)
{
    ce_text_editor *edit = rules->editor_for ? rules->editor_for(path) : NULL;
    return edit ? edit : ce_layout_editor_for(path);
}

bool ce_member_write_edited(struct ce_arena *arena, ce_text_editor *edit, const char *text,
                            const struct ce_file *output, struct ce_listed *file,
                            struct ce_error *err)
{
    const char *edited = edit(arena, text);
    file->size = strlen(edited);
    file->sha256 = ce_sha256_of(edited, file->size);
    return ce_os_write(output, 0, edited, file->size, err);
}

/* Files keep the archive's time, so that a build which was cached against one copy of the toolkit
 * finds no header newer on the next machine. */
bool ce_member_close(struct ce_file *output, const struct ce_listed *file, struct ce_error *err)
{
    return ce_os_file_set_mode_and_time(output, file->executable ? 0755 : 0644,
                                        file->modified * CE_SECOND, err) &&
           ce_os_close(output, err);
}

/* Returns the place of a member that a link refers to, or NULL when it is outside the toolkit. */
static const char *place_of_target(struct ce_unpacker *unpacker,
                                   const struct ce_unpack_rules *rules, const char *member)
{
    member = ce_path_clean(&unpacker->arena, member);
    const char *place = ce_listing_accepts(member) ? rules->place(unpacker, member, false) : NULL;
    return place && ce_listing_accepts(place) ? place : NULL;
}

/* Sets the target of `file`, or leaves it NULL for a link that is to be left out.
 *
 * The target is rewritten as the way from the link's place to the target's place. So it has ".."
 * only at its start, where it climbs the link's own folders, which are real ones. */
static bool member_symlink(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                           const char *member, const char *target, struct ce_listed *file,
                           struct ce_error *err)
{
    struct ce_arena *arena = &unpacker->arena;
    const char *place = NULL;
    if (target && *target != '/')
        place = place_of_target(unpacker, rules,
                                ce_path_join(arena, ce_path_parent(arena, member), target));
    if (!place)
        return rules->route ||
               ce_member_refuse(unpacker, member, "links to outside its folder", err);
    /* Where the layout merges two folders, a link from one to the other would lead to itself. */
    if (!ce_equal(place, file->path))
        file->target = ce_path_relative(arena, ce_path_parent(arena, file->path), place);
    return true;
}

/* Writes `file` as another name of the earlier member `target`. */
static bool member_hard_link(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                             const char *member, const char *target, struct ce_listed *file,
                             struct ce_error *err)
{
    const char *path = file->path, *place = place_of_target(unpacker, rules, target), *full;
    const struct ce_listed *original = place ? ce_map_get(&unpacker->placed, place) : NULL;
    if (!original || original->target)
        return ce_member_refuse(unpacker, member, "is a hard link to no file of the archive", err);
    *file = *original;
    file->path = path;
    return ce_member_make_parents(unpacker, path, &full, err) &&
           ce_link_or_copy(ce_path_join(&unpacker->arena, unpacker->folder, place), full, err);
}

bool ce_unpacker_complete_digests(struct ce_unpacker *unpacker, struct ce_error *err)
{
    static const struct ce_digest none;
    CE_EACH (file, &unpacker->listing) {
        if (file->target || !ce_digest_equal(&file->sha256, &none))
            continue;
        const struct ce_listed *stated = ce_map_get(&unpacker->placed, file->path);
        file->sha256 = stated->sha256;
        if (ce_digest_equal(&file->sha256, &none) &&
            !ce_sha256_of_file(ce_path_join(&unpacker->arena, unpacker->folder, file->path),
                               &file->sha256, err))
            return false;
    }
    return true;
}

void ce_unpacker_free(struct ce_unpacker *unpacker)
{
    ce_sha256_free(unpacker->hash);
    ce_buf_free(&unpacker->index);
    ce_map_free(&unpacker->placed);
    ce_arena_free(&unpacker->arena);
}

/* The formats that libarchive reads from start to end, as their bytes arrive. */

struct reader {
    struct ce_unpacker *unpacker;
    const struct ce_unpack_rules *rules;
    struct ce_archive_reader archive;
};

/* Reads the current member, as the `read` of a struct ce_stream. */
static bool read_member(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct reader *reader = user;
    uint64_t offset;
    return ce_archive_reader_block(&reader->archive, bytes, size, &offset, err) &&
           ce_member_count_bytes(reader->unpacker, *size, err);
}

static bool copy_content(struct reader *reader, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    if (!reader->unpacker->hash)
        reader->unpacker->hash = ce_sha256_new();
    struct ce_sha256 *hash = reader->rules->index ? NULL : reader->unpacker->hash;
    const void *bytes;
    for (size_t size = 1; size; file->size += size) {
        if (!read_member(reader, &bytes, &size, err) ||
            !ce_os_write(output, file->size, bytes, size, err))
            return false;
        if (hash)
            ce_sha256_add(hash, bytes, size);
    }
    if (hash)
        file->sha256 = ce_sha256_finish(hash);
    return true;
}

static bool read_text(struct reader *reader, const char *name, struct ce_buf *text,
                      struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size; ce_buf_add_bytes(text, bytes, size)) {
        if (!read_member(reader, &bytes, &size, err))
            return false;
        if (text->size + size > CE_TEXT_MEMBER_LIMIT)
            return ce_fail(err, CE_INTEGRITY, "%s is larger than 16 MiB", name);
    }
    return true;
}

static bool edit_content(struct reader *reader, ce_text_editor *edit, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = read_text(reader, file->path, &text, err) &&
              ce_member_write_edited(&reader->unpacker->arena, edit, ce_buf_text(&text), output,
                                     file, err);
    ce_buf_free(&text);
    return ok;
}

static bool write_file(struct reader *reader, const struct ce_member *member,
                       struct ce_listed *file, struct ce_error *err)
{
    ce_text_editor *edit = ce_member_editor(reader->rules, file->path);
    file->executable = member->mode & 0100;
    file->modified = CE_MAX(CE_MIN(member->modified / CE_SECOND, INT32_MAX), 1);

    struct ce_file output = {0};
    const char *full;
    bool ok = ce_member_make_parents(reader->unpacker, file->path, &full, err) &&
              ce_os_open(full, CE_OPEN_NEW, &output, err) &&
              (edit ? edit_content(reader, edit, &output, file, err)
                    : copy_content(reader, &output, file, err)) &&
              ce_member_close(&output, file, err);
    ce_os_close_quietly(&output);
    return ok;
}

static bool place_member(struct reader *reader, const struct ce_member *member, const char *name,
                         struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    bool is_link = member->type == CE_SYMLINK, ok;
    struct ce_listed *file;
    if (!ce_member_place(unpacker, reader->rules, name, is_link, &file, err))
        return false;
    if (!file)
        return true;
    if (is_link)
        ok = member_symlink(unpacker, reader->rules, name, member->target, file, err);
    else if (member->original)
        ok = member_hard_link(unpacker, reader->rules, name, member->original, file, err);
    else if (member->type == CE_REGULAR && !member->is_sparse)
        ok = write_file(reader, member, file, err);
    else
        ok = ce_member_refuse(unpacker, name, "is not a plain file, folder or link", err);
    if (ok && (!is_link || file->target))
        ce_member_list(unpacker, file);
    return ok;
}

static bool take_member(struct reader *reader, const struct ce_member *member, struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const struct ce_unpack_rules *rules = reader->rules;
    if (!ce_member_check(unpacker, member->name, err))
        return false;
    if (member->type == CE_FOLDER)
        return true;
    const char *name = ce_path_clean(&unpacker->arena, member->name);
    if (rules->index && ce_equal(name, rules->index))
        return read_text(reader, name, &unpacker->index, err);
    if (rules->route) {
        struct ce_unpacker *chosen = rules->route(rules->user, name);
        reader->unpacker = chosen ? chosen : unpacker;
        /* The name is copied, since each unpacker's listing may outlive the others. */
        bool ok = !chosen || place_member(reader, member, ce_copy(&chosen->arena, name), err);
        reader->unpacker = unpacker;
        return ok;
    }
    if (!rules->rules_inside)
        return place_member(reader, member, name, err);
    const struct ce_unpack_rules *inner = rules->rules_inside(name);
    return !inner ||
           ce_unpack_stream(unpacker, &(struct ce_stream){read_member, reader, NULL}, inner, err);
}

bool ce_unpack_stream(struct ce_unpacker *unpacker, const struct ce_stream *stream,
                      const struct ce_unpack_rules *rules, struct ce_error *err)
{
    struct reader reader = {.unpacker = unpacker, .rules = rules};
    struct ce_member member;
    bool ok = ce_archive_reader_open(&reader.archive, stream, false, err);
    while (ok && (ok = ce_archive_reader_next(&reader.archive, &member, err)) && member.name)
        ok = take_member(&reader, &member, err);
    ce_archive_reader_close(&reader.archive);
    return ok;
}

#include "member.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"

#include <assert.h>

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
    if (size > CE_UNPACKED_LIMIT - unpacker->bytes)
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

/* The target is rewritten as the way from the link's place to the target's place. So it has ".."
 * only at its start, where it climbs the link's own folders, which are real ones. */
bool ce_member_symlink(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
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

bool ce_member_hard_link(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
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

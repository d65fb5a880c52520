#include "gcc.h"

#include "conda.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "toolkit/source/fetch.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/pins.h"
#include "toolkit/source/unpack.h"

#define TEXT_LIMIT (16 * CE_MIB)

struct ce_archives ce_conda_gcc_packages(struct ce_arena *arena, const struct ce_platform *platform,
                                         struct ce_version release)
{
    struct ce_pins pins = ce_pins_load(arena, "gcc", platform);
    pins.source = ce_source_conda.name;
    return ce_pins_in_force(arena, &pins, release);
}

static const char *place_as_it_is(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)unpacker, (void)is_link;
    return ce_path_inside(member, "info") ? NULL : member;
}

static const struct ce_unpack_rules files = {.place = place_as_it_is, .index = "info/paths.json"};

static const struct ce_unpack_rules *rules_inside(const char *member)
{
    return ce_ends_with(member, ".tar.zst") ? &files : NULL;
}

/* A package marks the text files that name the folder it was built for, such as gcc's specs. Its
 * programs find their files relative to themselves. */
static bool relocate(struct ce_unpacker *unpacker, json_t *stated, struct ce_error *err)
{
    struct ce_arena *arena = &unpacker->arena;
    const char *member, *mode, *placeholder, *text;
    if (json_unpack(stated, "{ss ss ss}", "_path", &member, "file_mode", &mode,
                    "prefix_placeholder", &placeholder) != 0 ||
        !ce_equal(mode, "text"))
        return true;
    const struct ce_listed *file = ce_map_get(&unpacker->placed, member);
    if (!file || file->target)
        return true;
    const char *path = ce_path_join(arena, unpacker->folder, member);
    if (!ce_read_text(arena, path, TEXT_LIMIT, &text, err))
        return false;
    text = ce_replace(arena, text, placeholder, unpacker->folder);
    return ce_os_remove_file(path, err) && ce_write_new_file(path, text, strlen(text), err) &&
           ce_os_set_mode(path, file->executable ? 0755 : 0644, err);
}

static bool unpack_package(struct ce_unpacker *unpacker, const char *path, struct ce_error *err)
{
    static const struct ce_unpack_rules container = {.rules_inside = rules_inside};
    struct ce_file_stream package;
    const struct ce_unpack_rules *rules =
        ce_ends_with(unpacker->archive->file, ".conda") ? &container : &files;
    json_t *index = NULL, *stated;
    size_t i;
    ce_buf_truncate(&unpacker->index, 0);
    bool ok = ce_file_stream_open(&unpacker->arena, path, 0, &package, err) &&
              ce_unpack_stream(unpacker, &package.stream, rules, err) &&
              ce_json_parse(ce_buf_text(&unpacker->index), unpacker->index.size, "its paths.json",
                            &index, err);
    json_array_foreach (json_object_get(index, "paths"), i, stated)
        ok = ok && relocate(unpacker, stated, err);
    json_decref(index);
    ce_os_close_quietly(&package.file);
    return ok || ce_wrap(err, "cannot unpack %s", ce_path_name(unpacker->archive->file));
}

static bool add_package(const struct ce_context *context, struct ce_unpacker *unpacker,
                        struct ce_error *err)
{
    const char *path;
    if (!ce_archive_fetch(context, unpacker->archive, &path, err) ||
        !unpack_package(unpacker, path, err))
        return false;
    if (ce_address_is_remote(unpacker->archive->address))
        ce_remove_tree_quietly(path);
    return true;
}

/* Links come after all files, so nothing is ever written through one. */
static bool make_links(struct ce_unpacker *unpacker, struct ce_error *err)
{
    CE_EACH (file, &unpacker->listing)
        if (file->target &&
            !ce_make_parents(ce_path_join(&unpacker->arena, unpacker->folder, file->path), err))
            return false;
    CE_EACH (file, &unpacker->listing)
        if (file->target &&
            !ce_os_symlink(file->target,
                           ce_path_join(&unpacker->arena, unpacker->folder, file->path), false,
                           err))
            return false;
    return true;
}

bool ce_conda_gcc_from_mirror(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release, const char *prefix, bool *mirrored,
                              struct ce_error *err)
{
    struct ce_archives packages = ce_conda_gcc_packages(context->arena, platform, release);
    const char *root;
    if (!ce_mirror_find(context, &root, err))
        return false;
    *mirrored = root && packages.count;
    if (!*mirrored)
        return true;
    struct ce_unpacker unpacker = {.platform = platform, .folder = prefix};
    bool ok = ce_mirror_locate(context->arena, root, &packages, true, err);
    for (size_t i = 0; ok && i < packages.count; i++) {
        unpacker.archive = &packages.items[i];
        ok = add_package(context, &unpacker, err);
    }
    ok = ok && make_links(&unpacker, err);
    ce_unpacker_free(&unpacker);
    if (!ok && err->kind == CE_NOT_FOUND)
        ce_error_set_hint(err, "add it with 'cudaenv mirror DIR %s --host-compiler install'",
                          ce_version_show(release).text);
    return ok;
}

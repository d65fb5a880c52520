#include "wheel.h"

#include "cudaenv/core/text.h"

#include <openssl/evp.h>

#define DIGEST_TEXT_SIZE 43 /* SHA-256 in base64 without its padding */

bool ce_wheel_name_parse(struct ce_arena *arena, const char *file, struct ce_wheel_name *name,
                         struct ce_error *err)
{
    struct ce_strings parts = ce_split(arena, ce_path_name(file), '-');
    if (parts.count < 5 || !ce_ends_with(file, ".whl"))
        return ce_fail(err, CE_INTEGRITY, "%s is not the name of a wheel", file);
    const char *tags = parts.items[parts.count - 1];
    *name = (struct ce_wheel_name){
        .project = ce_replace(arena, ce_lower(arena, parts.items[0]), "_", "-"),
        .version = parts.items[1],
        .platform = ce_copy_bytes(arena, tags, strcspn(tags, ".")),
        .dist_info = ce_format(arena, "%s-%s.dist-info", parts.items[0], parts.items[1]),
    };
    return true;
}

static bool suits(const char *tag, const struct ce_platform *platform)
{
    if (platform->windows)
        return ce_equal(tag, ce_ends_with(platform->name, "x86_64") ? "win_amd64" : "win_arm64");
    return strstr(tag, "linux") &&
           ce_ends_with(tag, ce_ends_with(platform->name, "x86_64") ? "x86_64" : "aarch64");
}

/* Returns where NVIDIA's own archive has what the wheel has at `path`. */
static const char *path_in_archive(struct ce_arena *arena, const char *component, const char *path)
{
    const char *dll = ce_after(path, "bin/x86_64/"), *library = ce_after(path, "lib/");
    if (dll)
        path = ce_path_join(arena, "bin/x64", dll);
    if (!ce_equal(component, "nvvm") || ce_path_inside(path, "nvvm"))
        return path;
    return library && !strchr(library, '/') ? ce_path_join(arena, "nvvm/lib64", library)
                                            : ce_path_join(arena, "nvvm", path);
}

static const char *place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    struct ce_arena *arena = &unpacker->arena;
    const char *component = unpacker->archive->component, *name = ce_path_name(member);
    const char *package = ce_after(member, "nvidia/");
    const char *slash = package ? strchr(package, '/') : NULL;
    if (slash ? ce_equal(name, "LICENSE") : ce_after(ce_lower(arena, name), "license") != NULL)
        return ce_layout_licence(arena, component, "LICENSE");
    if (ce_equal(name, "__init__.py") || strstr(member, ".dist-info/") ||
        strstr(member, "/.metadata/"))
        return NULL;
    if (!slash)
        return member;
    return ce_layout_place(arena, unpacker->platform, component,
                           path_in_archive(arena, component, slash + 1));
}

/* Later wheels make nvcc look in include and lib alone, where a cross build finds the wrong ones.
 */
static const char *restore_profile(struct ce_arena *arena, const char *text)
{
    if (!strstr(text, "LD_LIBRARY_PATH"))
        return text; /* this is Windows, which has no target folders */
    text = ce_replace(arena, text, "$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include");
    return ce_replace(arena, text, "-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib");
}

static ce_text_editor *editor_for(const char *path)
{
    return ce_equal(path, "bin/nvcc.profile") ? restore_profile : NULL;
}

/* Takes a line of RECORD: "PATH,sha256=DIGEST,SIZE", with the digest in URL-safe base64. */
static void note_stated_digest(struct ce_unpacker *unpacker, const char *line)
{
    struct ce_arena *arena = &unpacker->arena;
    struct ce_strings fields = ce_split(arena, line, ',');
    const char *text = fields.count == 3 ? ce_after(fields.items[1], "sha256=") : NULL;
    const char *path = text ? place(unpacker, fields.items[0], false) : NULL;
    struct ce_listed *file = path ? ce_map_get(&unpacker->placed, path) : NULL;
    uint64_t size;
    if (!file || strlen(text) != DIGEST_TEXT_SIZE || !ce_parse_u64(fields.items[2], &size) ||
        size != file->size || ce_path_inside(path, CE_LICENCE_FOLDER))
        return;
    text = ce_replace(arena, ce_replace(arena, ce_format(arena, "%s=", text), "-", "+"), "_", "/");
    unsigned char bytes[sizeof file->sha256.bytes + 1];
    if (EVP_DecodeBlock(bytes, (const unsigned char *)text, DIGEST_TEXT_SIZE + 1) == sizeof bytes)
        memcpy(file->sha256.bytes, bytes, sizeof file->sha256.bytes);
}

/* The wheel's own digest covers RECORD, so the files need not be hashed again. */
bool ce_wheel_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    struct ce_arena *arena = &unpacker->arena;
    struct ce_wheel_name name;
    if (!ce_wheel_name_parse(arena, unpacker->archive->file, &name, err))
        return false;
    if (!suits(name.platform, unpacker->platform))
        return ce_fail(err, CE_INTEGRITY, "it is a wheel for %s, not for %s", name.platform,
                       unpacker->platform->name);
    struct ce_unpack_rules rules = {.place = place,
                                    .editor_for = editor_for,
                                    .index = ce_path_join(arena, name.dist_info, "RECORD")};
    if (!ce_unpack_zip(unpacker, &rules, err))
        return false;
    struct ce_strings lines = ce_words(arena, ce_buf_text(&unpacker->index), "\r\n");
    CE_EACH (line, &lines)
        note_stated_digest(unpacker, *line);
    return ce_unpacker_complete_digests(unpacker, err);
}

/* These folders of the standard layout may hold anything. */
static const char *const open_folders[] = {"include",           "lib/cmake",   "nvvm",
                                           "compute-sanitizer", "bin/x64/x86", CE_LICENCE_FOLDER};
/* These hold files, but no folders. */
static const char *const flat_folders[] = {"bin",       "bin/crt", "bin/x64",  "lib",
                                           "lib/stubs", "lib/x64", "lib/Win32"};

static bool is_standard(struct ce_arena *arena, const struct ce_platform *platform,
                        const char *path)
{
    const char *in_target = ce_path_inside(path, platform->target);
    if (in_target)
        path = in_target;
    for (size_t i = 0; i < CE_COUNT(open_folders); i++)
        if (ce_path_inside(path, open_folders[i]))
            return true;
    const char *folder = ce_path_parent(arena, path);
    for (size_t i = 0; i < CE_COUNT(flat_folders); i++)
        if (ce_equal(folder, flat_folders[i]))
            return true;
    return false;
}

static bool is_named_after(struct ce_arena *arena, const char *folder, const char *component)
{
    return ce_equal(folder, component) ||
           ce_equal(folder, ce_format(arena, "cuda_%s", component)) ||
           ce_equal(folder, ce_format(arena, "lib%s", component));
}

bool ce_wheel_arrange(struct ce_arena *arena, const struct ce_platform *platform,
                      const char *component, const char **path)
{
    if (is_standard(arena, platform, *path))
        return true;
    /* These are the notes of NVIDIA's build, and the scripts behind pip's commands. */
    if (strstr(*path, "/.metadata/") || ce_path_inside(*path, "cuda_entrypoints")) {
        *path = NULL;
        return true;
    }
    const char *slash = strchr(*path, '/');
    if (!slash ||
        !is_named_after(arena, ce_copy_bytes(arena, *path, (size_t)(slash - *path)), component))
        return false;
    const char *lifted =
        ce_layout_place(arena, platform, component, path_in_archive(arena, component, slash + 1));
    if (!is_standard(arena, platform, lifted))
        return false;
    *path = lifted;
    return true;
}

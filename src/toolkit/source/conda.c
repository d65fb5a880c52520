#include "conda.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "mirror_index.h"
#include "packages.h"
#include "source.h"
#include "toolkit/catalog/version.h"
#include "unpack.h"

#define NAME "conda"

/* A client set up as a shell function is not on PATH, but exports where it is. */
static const char *find_client(struct ce_arena *arena, const struct ce_strings *environment)
{
    const char *names[] = {"micromamba", "mamba", ce_os_variable("MAMBA_EXE"), "conda",
                           ce_os_variable("CONDA_EXE")};
    const char *found = NULL;
    for (size_t i = 0; i < CE_COUNT(names) && !found; i++)
        found = names[i] ? ce_find_program(arena, environment, names[i]) : NULL;
    return found;
}

bool ce_conda_create(const struct ce_context *context, const char *prefix, const char *packages,
                     const struct ce_strings *more, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    const char *client = find_client(arena, &environment);
    if (!client && !context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "there is no micromamba, mamba or conda on PATH");
        return ce_hint(
            err, "install one of them, or set CUDAENV_CONDA_CHANNEL to a copy of conda-forge");
    }
    ce_variables_set(arena, &environment, "CONDA_PKGS_DIRS", packages);
    const char *fixed[] = {client,      "create",     "--yes",
                           "--prefix",  prefix,       "--override-channels",
                           "--channel", "conda-forge"};
    struct ce_strings arguments = {0};
    for (size_t i = 0; i < CE_COUNT(fixed); i++)
        CE_PUSH(arena, &arguments, fixed[i]);
    CE_EACH (argument, more)
        CE_PUSH(arena, &arguments, *argument);
    return ce_client_begin(context, client, "conda-forge", err) &&
           ce_client_run(context, &arguments, &environment, "conda-forge", err);
}

/* "linux-64/cuda-cudart-12.2.140-h0_0.conda" becomes "cuda-cudart==12.2.140=h0_0". */
static const char *specification(struct ce_arena *arena, const char *file)
{
    struct ce_strings parts =
        ce_split(arena, ce_replace(arena, ce_path_name(file), ".conda", ""), '-');
    if (parts.count < 3)
        return file;
    parts.count -= 2;
    return ce_format(arena, "%s==%s=%s", ce_join(arena, &parts, "-"), parts.items[parts.count],
                     parts.items[parts.count + 1]);
}

/* The packages of a host compiler all have its major version alone, and belong together. */
static bool stands_in(struct ce_arena *arena, const struct ce_archive *archive)
{
    return strchr(archive->version, '.') &&
           !strstr(archive->file, ce_format(arena, "-%s-", archive->version));
}

static bool download(const struct ce_context *context, const struct ce_strings *files,
                     const char *scratch, const char *packages, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings more = ce_words(arena, "--download-only --no-deps", " ");
    const char *prefix = ce_path_join(arena, scratch, "prefix");
    CE_EACH (file, files)
        CE_PUSH(arena, &more, specification(arena, *file));
    return ce_remove_tree(prefix, err) && ce_conda_create(context, prefix, packages, &more, err);
}

/* Returns the minor release that the catalog first lists the package for, or NULL for one that goes
 * with any, as a companion does. */
static const char *minor_of(struct ce_arena *arena, const struct ce_pins *pins,
                            const struct ce_archive *archive)
{
    struct ce_version release = ce_pins_release_of(pins, archive->file);
    return release.count == 3 ? ce_copy(arena, ce_version_show(ce_version_minor(release)).text)
                              : NULL;
}

/* Has the machine's conda client download the archives into `scratch`, and sets their addresses.
 *
 * A client solves even with --no-deps, and packages of two minor releases conflict. So each of
 * those releases has a batch, as has each package that stands in for one of another version. */
static bool conda_client_download(const struct ce_context *context, struct ce_archives *archives,
                                  const char *scratch, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *packages = ce_path_join(arena, scratch, "packages");
    struct ce_pins pins = ce_pins_load(arena, NAME, ce_platform_at(0));
    struct ce_strings names = {0}, batches = {0};
    CE_EACH (archive, archives) {
        const char *name =
            stands_in(arena, archive) ? archive->file : minor_of(arena, &pins, archive);
        if (!name)
            name = names.count ? names.items[0] : "";
        CE_PUSH(arena, &names, name);
        ce_strings_add_once(arena, &batches, name);
    }
    if (!ce_make_folders(packages, err))
        return false;
    CE_EACH (batch, &batches) {
        struct ce_strings files = {0};
        for (size_t i = 0; i < archives->count; i++)
            if (ce_equal(names.items[i], *batch))
                CE_PUSH(arena, &files, archives->items[i].file);
        if (!download(context, &files, scratch, packages, err))
            return false;
    }
    return ce_client_find_downloads(arena, packages, "CUDAENV_CONDA_CHANNEL", archives, err);
}

/* Undoes conda-forge's packaging. A .conda file is a zip of two tars, "pkg-" and "info-";
 * the licence may be in either. */

static const char *place_file(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    const char *licence = ce_path_inside(member, "info/licenses");
    if (licence && *licence && !is_link)
        return ce_layout_licence(&unpacker->arena, unpacker->archive->component, licence);
    const char *rest = ce_path_inside(member, unpacker->platform->target);
    /* conda adds links to nvcc and nvvm in the target folder, which NVIDIA's layout lacks. */
    if (is_link && rest && !ce_path_inside(rest, "lib"))
        return NULL;
    if (rest)
        member = rest;
    else if ((rest = ce_path_inside(member, "lib/pkgconfig")))
        member = ce_path_join(&unpacker->arena, "pkg-config", rest);
    else if ((rest = ce_path_inside(member, "cuda-compat")))
        member = ce_path_join(&unpacker->arena, "compat", rest);
    else if (ce_path_inside(member, "info") || ce_path_inside(member, "etc/conda"))
        return NULL;
    else if (ce_after(member, "nsight-compute") || ce_path_inside(member, "bin"))
        return member;
    return ce_layout_place(&unpacker->arena, unpacker->platform, unpacker->archive->component,
                           member);
}

/* conda moves nvcc's TOP into the target folder. CMake takes TOP for the toolkit's root, so it goes
 * back to where NVIDIA has it. */
static const char *restore_profile(struct ce_arena *arena, const char *text)
{
    if (!strstr(text, "$(_HERE_)/../$(_TARGET_DIR_)"))
        return text;
    text = ce_replace(arena, text, "$(_HERE_)/../$(_TARGET_DIR_)", "$(_HERE_)/..");
    text = ce_replace(arena, text, "$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include");
    text = ce_replace(arena, text, "-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib");
    struct ce_strings lines = ce_split(arena, text, '\n');
    CE_EACH (line, &lines)
        if (ce_after(*line, "PATH "))
            *line = "PATH            += $(TOP)/nvvm/bin:$(_HERE_):";
    return ce_join(arena, &lines, "\n");
}

static ce_text_editor *editor_for(const char *path)
{
    return ce_equal(path, "bin/nvcc.profile") ? restore_profile : NULL;
}

static const struct ce_unpack_rules *rules_inside(const char *member)
{
    static const struct ce_unpack_rules files = {
        .place = place_file, .editor_for = editor_for, .index = "info/paths.json"};
    return ce_ends_with(member, ".tar.zst") ? &files : NULL;
}

static void note_stated_digest(struct ce_unpacker *unpacker, const json_t *stated)
{
    const char *member = json_string_value(json_object_get(stated, "_path")),
               *digest = json_string_value(json_object_get(stated, "sha256"));
    const char *place = member && digest ? place_file(unpacker, member, false) : NULL;
    struct ce_listed *file = place ? ce_map_get(&unpacker->placed, place) : NULL;
    const char *type = json_string_value(json_object_get(stated, "path_type"));
    if (file && type && ce_equal(type, "hardlink") &&
        file->size == (uint64_t)json_integer_value(json_object_get(stated, "size_in_bytes")))
        ce_digest_parse(digest, &file->sha256);
}

/* The package's own digest covers the digests that it states for its files. Taking those in place
 * of hashing the files saves a tenth of an install's work. */
static bool fill_in_digests(struct ce_unpacker *unpacker, struct ce_error *err)
{
    json_t *index, *stated;
    size_t i;
    if (!ce_json_parse(ce_buf_text(&unpacker->index), unpacker->index.size, "its paths.json",
                       &index, err))
        return false;
    json_array_foreach (json_object_get(index, "paths"), i, stated)
        note_stated_digest(unpacker, stated);
    json_decref(index);
    return ce_unpacker_complete_digests(unpacker, err);
}

static bool conda_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    static const struct ce_unpack_rules container = {.rules_inside = rules_inside};
    return ce_unpack_stream(unpacker, &unpacker->input, &container, err) &&
           fill_in_digests(unpacker, err);
}

/* Choosing packages from the pins in manifests/, and finding out where to download them. */

static struct ce_versions conda_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_pins pins = ce_pins_load(arena, NAME, platform);
    return ce_pins_releases(arena, &pins);
}

static bool conda_find_release(const struct ce_context *context, struct ce_version wanted,
                               struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return (ce_os_variable("CUDAENV_CONDA_CHANNEL") ||
            ce_mirror_narrow(context, contents, &wanted, err)) &&
           ce_pins_find_release(context->arena, &pins, wanted, contents, err);
}

static bool conda_find_companion(const struct ce_context *context, const char *component,
                                 const char *version, struct ce_release_contents *contents,
                                 struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return ce_pins_find_companion(context->arena, &pins, component, version, contents, err);
}

static bool conda_find_offers(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release, struct ce_offers *offers,
                              struct ce_error *err)
{
    (void)release, (void)err;
    struct ce_pins pins = ce_pins_load(context->arena, NAME, platform);
    ce_pins_find_offers(context->arena, &pins, offers);
    return true;
}

/* Tells whether a package is the "-dev" or "-static" part of a library. */
static bool is_part(const struct ce_archive *archive, const char *suffix)
{
    const char *found = strstr(archive->file, suffix);
    return found && (found[strlen(suffix)] == '-' || found[strlen(suffix)] == '_');
}

/* Tells whether conda-forge packs the library's headers apart from the library itself. */
static bool has_dev_package(const struct ce_archive *archive)
{
    return strstr(archive->file, "/lib") || ce_equal(archive->component, "nvrtc");
}

static bool conda_is_needed(const struct ce_archive *archive)
{
    if (is_part(archive, "-static"))
        return archive->subset == CE_SUBSET_ALL && !archive->without_static;
    if (is_part(archive, "-dev"))
        return archive->subset != CE_SUBSET_RUNTIME;
    return archive->subset != CE_SUBSET_HEADERS || !has_dev_package(archive);
}

static bool conda_locate(const struct ce_context *context, struct ce_archives *archives,
                         const char *scratch, struct ce_error *err)
{
    const char *channel = ce_os_variable("CUDAENV_CONDA_CHANNEL"), *mirror = NULL;
    if (!channel && !ce_mirror_find(context, &mirror, err))
        return false;
    if (mirror)
        return ce_mirror_locate(context->arena, mirror, archives, scratch, err);
    if (!channel)
        return !scratch || conda_client_download(context, archives, scratch, err);
    if (!ce_address_parse(context->arena, "CUDAENV_CONDA_CHANNEL", channel, &channel, err))
        return false;
    CE_EACH (archive, archives)
        archive->address = ce_address_join(context->arena, channel, archive->file);
    return true;
}

const struct ce_source ce_source_conda = {
    .name = NAME,
    .companions = "cudnn cutensor cusparselt nccl compat",
    .mirror_folder = "conda-forge",
    .releases = conda_releases,
    .find_companion = conda_find_companion,
    .find_release = conda_find_release,
    .is_needed = conda_is_needed,
    .find_offers = conda_find_offers,
    .locate = conda_locate,
    .unpack = conda_unpack,
};

/* NVIDIA's manifests have compat for a Jetson, and for other Linux systems from 13.1 to 13.3. */
struct ce_version ce_compat_reach(struct ce_arena *arena, const struct ce_release_contents *toolkit)
{
    struct ce_version release = toolkit->release, none = {0};
    struct ce_release_contents found = {.platform = toolkit->platform, .release = release};
    struct ce_pins pins = ce_pins_load(arena, NAME, toolkit->platform);
    struct ce_error ignored;
    if (ce_pins_find_companion(arena, &pins, "compat", "", &found, &ignored))
        return ce_version_minor(ce_version_prefix(found.archives.items->version));
    bool in_manifest = ce_equal(toolkit->platform->name, "linux-aarch64") ||
                       (!ce_version_before(release, 13, 1) && ce_version_before(release, 13, 4));
    return in_manifest && !toolkit->platform->windows ? ce_version_minor(release) : none;
}

/* conda-forge's gcc, from a mirror or a channel. */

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

static const struct ce_unpack_rules gcc_files = {.place = place_as_it_is,
                                                 .index = "info/paths.json"};

static const struct ce_unpack_rules *gcc_rules_inside(const char *member)
{
    return ce_ends_with(member, ".tar.zst") ? &gcc_files : NULL;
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
    static const struct ce_unpack_rules container = {.rules_inside = gcc_rules_inside};
    struct ce_file_stream package;
    const struct ce_unpack_rules *rules =
        ce_ends_with(unpacker->archive->file, ".conda") ? &container : &gcc_files;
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
    struct ce_strings environment = ce_os_environment(context->arena);
    const char *root, *channel = ce_os_variable("CUDAENV_CONDA_CHANNEL");
    if (!ce_mirror_find(context, &root, err))
        return false;
    /* A site's channel may hold only the toolkit's packages, so here a client comes first. */
    *mirrored = packages.count && (root || (channel && !find_client(context->arena, &environment)));
    if (!*mirrored)
        return true;
    struct ce_unpacker unpacker = {.platform = platform, .folder = prefix};
    bool ok = root ? ce_mirror_locate(context->arena, root, &packages, true, err)
                   : conda_locate(context, &packages, NULL, err);
    for (size_t i = 0; ok && i < packages.count; i++) {
        unpacker.archive = &packages.items[i];
        ok = add_package(context, &unpacker, err);
    }
    ok = ok && make_links(&unpacker, err);
    ce_unpacker_free(&unpacker);
    if (!ok && root && err->kind == CE_NOT_FOUND)
        ce_error_set_hint(err, "add it with 'cudaenv mirror DIR %s --host-compiler install'",
                          ce_version_show(release).text);
    return ok;
}

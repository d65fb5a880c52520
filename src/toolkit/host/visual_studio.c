#include "cudaenv/toolkit/host/visual_studio.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/home.h"

/* Finding Visual Studio. */

/* From 2019 on there is a folder for each toolset, such as v170, older ones included. */
static struct ce_studio describe(struct ce_arena *arena, const char *root, const char *name)
{
    struct ce_studio studio = {.root = root, .name = name};
    const char *modern = ce_path_join(arena, root, "MSBuild/Microsoft/VC"),
               *of_2017 = ce_path_join(arena, root, "Common7/IDE/VC/VCTargets");
    struct ce_strings toolsets = {0};
    struct ce_error ignored;
    uint64_t number;
    ce_list_folder(arena, modern, &toolsets, &ignored);
    CE_EACH (toolset, &toolsets)
        if (**toolset == 'v' && ce_parse_u64(*toolset + 1, &number))
            CE_PUSH(arena, &studio.customizations,
                    ce_format(arena, "%s/%s/BuildCustomizations", modern, *toolset));
    if (ce_type_of(of_2017) == CE_FOLDER)
        CE_PUSH(arena, &studio.customizations, ce_path_join(arena, of_2017, "BuildCustomizations"));
    return studio;
}

static const char *find_vswhere(struct ce_arena *arena)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *programs = ce_os_variable("ProgramFiles(x86)");
    const char *usual =
        programs
            ? ce_os_executable(arena, ce_path_join(arena, programs,
                                                   "Microsoft Visual Studio/Installer/vswhere.exe"))
            : NULL;
    return usual ? usual : ce_find_program(arena, &environment, "vswhere");
}

/* Without "-products *", vswhere leaves out the Build Tools. */
static bool ask_vswhere(struct ce_arena *arena, struct ce_studios *studios, struct ce_error *err)
{
    struct ce_strings arguments =
        ce_words(arena, "vswhere -all -prerelease -products * -format json -utf8", " ");
    struct ce_process process = {.arguments = &arguments, .timeout_seconds = 60};
    const char *text;
    int status;
    if (!(arguments.items[0] = find_vswhere(arena)))
        return true;
    if (!ce_run_for_text(arena, process, &text, &status, err))
        return false;
    const char *start = strchr(text, '[');
    json_t *found = !status && start ? json_loads(start, 0, NULL) : NULL;
    if (!found)
        return ce_fail(err, CE_FAILED, "vswhere says: %.300s", ce_trim(arena, text)) ||
               ce_hint(err, "name Visual Studio's folder with --vs-root");
    for (size_t i = 0; i < json_array_size(found); i++) {
        const char *root = NULL, *name = "Visual Studio";
        if (json_unpack(json_array_get(found, i), "{ss s?s}", "installationPath", &root,
                        "displayName", &name) == 0)
            CE_PUSH(arena, studios,
                    describe(arena, ce_path_clean(arena, ce_os_plain_path(arena, root)),
                             ce_copy(arena, name)));
    }
    json_decref(found);
    return true;
}

bool ce_studios_find(struct ce_arena *arena, const struct ce_strings *roots,
                     struct ce_studios *studios, struct ce_error *err)
{
    *studios = (struct ce_studios){0};
    CE_EACH (each, roots) {
        const char *root;
        if (!ce_typed_path(arena, *each, &root, err))
            return false;
        CE_PUSH(arena, studios, describe(arena, root, "Visual Studio"));
        if (!studios->items[studios->count - 1].customizations.count) {
            ce_error_set(err, CE_FAILED, "%s is not a Visual Studio with C++", root);
            return ce_hint(
                err,
                "give the folder that holds MSBuild and Common7, such as ...\\2022\\Community");
        }
    }
    return roots->count || ask_vswhere(arena, studios, err);
}

/* The files that cudaenv put into Visual Studio. Each is recorded before it is written, and a file
 * that it replaces is moved aside first, so a run that is killed at any step can still be undone.
 */

#define RECORD "visual-studio.json"
#define FORMAT 1
#define FILE_LIMIT (64 * CE_MIB)

static bool parse_file(struct ce_arena *arena, json_t *value, struct ce_registry *registry)
{
    const char *path, *release, *sha256,
        *backup = json_string_value(json_object_get(value, "backup"));
    struct ce_registered_file file = {.backup = backup ? ce_copy(arena, backup) : NULL};
    if (json_unpack(value, "{ss ss ss}", "path", &path, "version", &release, "sha256", &sha256) !=
            0 ||
        !ce_release_parse(release, &file.release) || !ce_digest_parse(sha256, &file.sha256))
        return false;
    file.path = ce_copy(arena, path);
    CE_PUSH(arena, registry, file);
    return true;
}

bool ce_registry_read(const struct ce_context *context, struct ce_registry *registry,
                      struct ce_error *err)
{
    const char *path = ce_home_path(context, RECORD);
    json_t *record;
    *registry = (struct ce_registry){0};
    if (!ce_json_read_record(path, FORMAT, &record, err))
        return err->kind == CE_NOT_FOUND;
    json_t *files = json_object_get(record, "files");
    bool ok = json_is_array(files);
    for (size_t i = 0; ok && i < json_array_size(files); i++)
        ok = parse_file(context->arena, json_array_get(files, i), registry);
    json_decref(record);
    return ok || ce_fail(err, CE_INTEGRITY, "%s is damaged", path);
}

/* A file whose path is NULL has been removed, and is left out. */
static bool write_registry(const struct ce_context *context, const struct ce_registry *registry,
                           struct ce_error *err)
{
    json_t *files = json_array();
    CE_EACH (file, registry)
        if (file->path)
            json_array_append_new(files,
                                  json_pack("{so ss ss so}", "path", ce_json_text(file->path),
                                            "version", ce_version_show(file->release).text,
                                            "sha256", ce_digest_hex(&file->sha256).text, "backup",
                                            ce_json_text(file->backup)));
    const char *text =
        ce_json_finish(context->arena, json_pack("{si so}", "format", FORMAT, "files", files));
    return ce_replace_file(ce_home_path(context, RECORD), text, strlen(text), err);
}

static struct ce_registered_file *record_of(struct ce_arena *arena, struct ce_registry *registry,
                                            const char *path)
{
    CE_EACH (file, registry)
        if (file->path &&
            ce_equal(ce_os_fold_name(arena, file->path), ce_os_fold_name(arena, path)))
            return file;
    CE_PUSH(arena, registry, (struct ce_registered_file){.path = path});
    return &registry->items[registry->count - 1];
}

/* Sets `digest` when the file exists. A missing file is no error. */
static bool hash_if_present(const char *path, bool *present, struct ce_digest *digest,
                            struct ce_error *err)
{
    *present = ce_sha256_of_file(path, digest, err);
    return *present || err->kind == CE_NOT_FOUND;
}

static bool place_file(const struct ce_context *context, struct ce_registry *registry,
                       struct ce_version release, const struct ce_buf *bytes, const char *path,
                       struct ce_error *err)
{
    const char *draft = ce_format(context->arena, "%s.cudaenv-draft", path);
    struct ce_digest there, wanted = ce_sha256_of(bytes->data, bytes->size);
    bool present;
    if (!hash_if_present(path, &present, &there, err) || !ce_make_parents(path, err) ||
        !ce_remove_tree(draft, err) || !ce_write_new_file(draft, bytes->data, bytes->size, err))
        return false;
    struct ce_registered_file *file = record_of(context->arena, registry, path);
    bool ours = present && ce_digest_equal(&there, &file->sha256) &&
                (!file->backup || ce_type_of(file->backup) != CE_ABSENT);
    if (present && !ours) {
        file->backup =
            ce_format(context->arena, "%s.before-cudaenv-%.8s", path, ce_digest_hex(&there).text);
        ce_log(context, CE_NOTICE, "keeping the file that was there as %s", file->backup);
    }
    file->release = release;
    file->sha256 = wanted;
    bool ok = (!ours || ce_os_remove_file(path, err)) && write_registry(context, registry, err) &&
              (!present || ours || ce_os_rename(path, file->backup, err)) &&
              ce_os_rename(draft, path, err);
    ce_remove_tree_quietly(draft);
    return ok;
}

static bool copy_extensions(const struct ce_context *context, const struct ce_studios *studios,
                            const struct ce_toolkit *toolkit, size_t *files, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *folder = ce_path_join(arena, toolkit->root, CE_MSBUILD_FOLDER);
    struct ce_registry registry;
    struct ce_strings names, targets = {0};
    CE_EACH (studio, studios)
        CE_EACH (target, &studio->customizations)
            CE_PUSH(arena, &targets, *target);
    if (!ce_registry_read(context, &registry, err) || !ce_list_folder(arena, folder, &names, err))
        return false;
    if (!names.count)
        return ce_fail(err, CE_FAILED, "%s has no files", folder);
    if (!targets.count)
        return ce_fail(err, CE_DENIED, "there is no Visual Studio with C++, from 2017 on");
    bool ok = true;
    CE_EACH (name, &names) {
        struct ce_buf bytes = {0};
        ok = ok && ce_read_file(ce_path_join(arena, folder, *name), FILE_LIMIT, &bytes, err);
        CE_EACH (target, &targets)
            ok = ok && place_file(context, &registry, toolkit->contents.release, &bytes,
                                  ce_path_join(arena, *target, *name), err);
        ce_buf_free(&bytes);
    }
    *files = names.count * targets.count;
    return ok;
}

bool ce_studios_register(const struct ce_context *context, const struct ce_studios *studios,
                         const struct ce_toolkit *toolkit, size_t *files, struct ce_error *err)
{
    struct ce_home_session session;
    bool ok = ce_home_begin(context, &session, err) &&
              copy_extensions(context, studios, toolkit, files, err);
    ce_home_end(&session);
    if (!ok && err->kind == CE_DENIED)
        ce_error_set_hint(
            err, "%s, or leave Visual Studio as it is and configure with: cmake -T \"cuda=%s\"",
            studios->count ? "run it as an administrator" : "name its folder with --vs-root",
            toolkit->root);
    return ok;
}

/* While a backup is recorded and not there, the file in place is still the original. */
static bool unregister_file(const struct ce_context *context, const struct ce_registered_file *file,
                            size_t *taken, struct ce_error *err)
{
    struct ce_digest there;
    bool present, kept = file->backup && ce_type_of(file->backup) != CE_ABSENT;
    if (!hash_if_present(file->path, &present, &there, err))
        return false;
    if (present && !ce_digest_equal(&there, &file->sha256)) {
        ce_log(context, CE_NOTICE, "leaving %s, which someone else has changed%s%s", file->path,
               kept ? "; the file that it replaced is " : "", kept ? file->backup : "");
        return true;
    }
    *taken += present;
    return kept ? ce_os_rename(file->backup, file->path, err)
                : !present || file->backup || ce_os_remove_file(file->path, err);
}

static bool is_below_any(struct ce_arena *arena, const char *path, const struct ce_strings *roots)
{
    struct ce_error ignored;
    const char *root;
    CE_EACH (each, roots)
        if (ce_typed_path(arena, *each, &root, &ignored) &&
            ce_path_inside(ce_os_fold_name(arena, path), ce_os_fold_name(arena, root)))
            return true;
    return !roots->count;
}

bool ce_studios_unregister(const struct ce_context *context, const struct ce_strings *roots,
                           struct ce_version wanted, size_t *files, struct ce_error *err)
{
    struct ce_home_session session;
    struct ce_registry registry = {0};
    bool ok = ce_home_begin(context, &session, err) && ce_registry_read(context, &registry, err);
    *files = 0;
    CE_EACH (file, &registry) {
        if (!ok || !ce_version_matches(wanted, file->release) ||
            !is_below_any(context->arena, file->path, roots) ||
            !(ok = unregister_file(context, file, files, err)))
            continue;
        file->path = NULL;
        ok = write_registry(context, &registry, err);
    }
    ce_home_end(&session);
    return ok || (err->kind == CE_DENIED &&
                  ce_hint(err, "run 'cudaenv vs uninstall %s' as an administrator",
                          ce_version_show(wanted).text));
}

/* Recognises a toolkit that something else installed, and writes a record for it. */
#include "cudaenv/base/environment.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/install.h"
#include "toolkit/activate/choice.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/catalog/catalog.h"
#include "toolkit/home/toolkit.h"

/* Each row has a component, and a header that shows that a toolkit has it. */
static const char *const evidence[][2] = {
    {"nvcc", "crt/host_config.h"},
    {"cudart", "cuda_runtime.h"},
    {"cccl", "thrust"},
    {"cccl", "cccl"},
    {"cublas", "cublas_v2.h"},
    {"cufft", "cufft.h"},
    {"curand", "curand.h"},
    {"cusolver", "cusolverDn.h"},
    {"cusparse", "cusparse.h"},
    {"npp", "npp.h"},
    {"nvjpeg", "nvjpeg.h"},
    {"nvrtc", "nvrtc.h"},
    {"cudnn", "cudnn.h"},
};

/* An HPC SDK has its toolkits in folders such as Linux_x86_64/24.1/cuda/12.3, and has links to
 * those on each level. */
static void find_roots(struct ce_arena *arena, const char *folder, unsigned levels,
                       struct ce_strings *roots)
{
    struct ce_strings names = {0};
    struct ce_error ignored;
    if (ce_os_executable(arena, ce_path_join(arena, folder, "bin/nvcc")) &&
        !ce_equal(ce_path_name(folder), "compilers")) {
        ce_strings_add_once(
            arena, roots,
            ce_path_parent(arena, ce_resolve_path(arena, ce_path_join(arena, folder, "bin"))));
        if (!ce_equal(ce_path_name(folder), "cuda") ||
            ce_type_of(ce_path_join(arena, folder, "../math_libs")) != CE_FOLDER)
            return;
    }
    ce_list_folder(arena, folder, &names, &ignored);
    CE_EACH (name, &names)
        if (levels && (ce_equal(*name, "cuda") || ce_after(*name, "Linux_") ||
                       (**name >= '0' && **name <= '9')))
            find_roots(arena, ce_path_join(arena, folder, *name), levels - 1, roots);
}

static bool release_in_file(struct ce_arena *arena, const char *root, struct ce_version *release)
{
    const char *text, *version = NULL;
    struct ce_error ignored;
    json_t *stated = NULL;
    if (ce_read_text(arena, ce_path_join(arena, root, CE_VERSION_FILE), CE_MIB, &text, &ignored) &&
        ce_json_parse(text, strlen(text), "", &stated, &ignored))
        json_unpack(stated, "{s{ss}}", "cuda", "version", &version);
    /* Some toolkits state a build number or a date in the place of the patch. */
    bool found = version && ce_release_parse(version, release) && release->part[2] < 20;
    json_decref(stated);
    return found;
}

/* nvcc tells only the minor release and its own build number. For the builds that the catalog of
 * conda packages has, that gives the patch number too. */
static bool release_by_nvcc(struct ce_arena *arena, const char *root, struct ce_version *release,
                            struct ce_error *err)
{
    struct ce_strings arguments = ce_words(arena, "nvcc --version", " ");
    struct ce_table pins = ce_embedded_table(arena, "conda-linux-x86_64.tsv");
    struct ce_process process = {.arguments = &arguments, .timeout_seconds = 60};
    const char *said;
    int status;
    arguments.items[0] = ce_os_executable(arena, ce_path_join(arena, root, "bin/nvcc"));
    if (!ce_run_for_text(arena, process, &said, &status, err))
        return false;
    said = strstr(said, "release ");
    struct ce_strings words = ce_words(arena, said ? said : "", " ,V\r\n");
    if (words.count < 3 || !ce_release_parse(ce_format(arena, "%s.0", words.items[1]), release))
        return ce_fail(err, CE_FAILED, "%s does not tell its release", arguments.items[0]) ||
               ce_hint(err, "name it with --as, as in --as 12.2.2");
    CE_EACH (row, &pins)
        if (ce_equal(row->items[1], "nvcc") && ce_equal(row->items[2], words.items[2]) &&
            ce_release_parse(row->items[0], release))
            break;
    return true;
}

/* The release that the user named may always choose the patch number, but the major and minor
 * numbers only if the toolkit does not tell them. */
static bool find_release(struct ce_arena *arena, const char *root, struct ce_version named,
                         struct ce_version *release, struct ce_error *err)
{
    bool told = release_in_file(arena, root, release) || release_by_nvcc(arena, root, release, err);
    if (!named.count)
        return told;
    if (told && (release->part[0] != named.part[0] || release->part[1] != named.part[1]))
        return ce_fail(err, CE_USAGE,
                       "%s holds CUDA %u.%u, so --as can choose only the patch number", root,
                       release->part[0], release->part[1]);
    *release = named;
    return true;
}

static bool has_header(struct ce_arena *arena, const char *root, const char *name)
{
    return root && ce_type_of(ce_format(arena, "%s/include/%s", root, name)) != CE_ABSENT;
}

static bool describe(struct ce_arena *arena, const char *root, struct ce_version release,
                     struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *math =
        ce_path_clean(arena, ce_format(arena, "%s/../../math_libs/%s", root, ce_path_name(root)));
    struct ce_strings names = ce_words(arena, "nvcc", "");
    if (!has_header(arena, root, "cuda_runtime.h") &&
        ce_type_of(ce_path_join(arena, root, "targets")) != CE_FOLDER)
        return ce_fail(err, CE_FAILED, "%s has an nvcc, but no include/cuda_runtime.h", root) ||
               ce_hint(err, "give the toolkit's own folder, such as /usr/local/cuda");
    if (!find_release(arena, root, release, &release, err))
        return false;
    *toolkit = (struct ce_toolkit){
        .contents = {.source = CE_ADOPTED, .platform = ce_platform_native(), .release = release},
        .root = root,
        .math_root = ce_type_of(math) == CE_FOLDER ? math : NULL};
    for (size_t i = 0; i < CE_COUNT(evidence); i++)
        if (has_header(arena, root, evidence[i][1]) ||
            has_header(arena, toolkit->math_root, evidence[i][1]))
            ce_strings_add_once(arena, &names, evidence[i][0]);
    CE_EACH (name, &names)
        CE_PUSH(arena, &toolkit->contents.archives,
                (struct ce_archive){
                    .source = CE_ADOPTED, .component = *name, .version = "unknown", .file = ""});
    return true;
}

static bool write_record(const struct ce_context *context, struct ce_home_session *session,
                         const struct ce_toolkit *toolkit, struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    const char *staged = ce_home_stage(context, session),
               *place = ce_toolkit_folder(context, contents->platform, contents->release);
    struct ce_version_text release = ce_version_show(contents->release);
    struct ce_toolkit old;
    if (ce_type_of(place) != CE_ABSENT &&
        !(ce_toolkit_open(context, contents->platform, contents->release, &old, err) &&
          ce_is_adopted(&old.contents) &&
          (ce_equal(old.root, toolkit->root) || !ce_toolkit_is_there(context->arena, &old, err)))) {
        ce_error_set(err, CE_EXISTS, "CUDA %s is installed already", release.text);
        return ce_hint(
            err,
            "run 'cudaenv uninstall %s' first, or give this one another patch number with --as",
            release.text);
    }
    return ce_make_folders(ce_path_join(context->arena, staged, CE_RECORD_FOLDER), err) &&
           ce_record_write(context->arena, toolkit, staged, err) &&
           ce_flush_before_publishing(staged, err) &&
           ce_home_publish(context, session, staged, place, err) &&
           ce_default_set_if_none(context, contents->release, err);
}

bool ce_adopt(const struct ce_context *context, const char *folder, struct ce_version release,
              struct ce_toolkits *adopted, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings roots = {0};
    struct ce_home_session session;
    *adopted = (struct ce_toolkits){0};
    if (!ce_typed_path(arena, folder, &folder, err))
        return false;
    find_roots(arena, folder, 4, &roots);
    if (!roots.count)
        return ce_fail(err, CE_FAILED, "there is no toolkit in %s", folder) ||
               ce_hint(err, "give the folder that holds bin/nvcc, or an HPC SDK");
    if (roots.count > 1 && release.count)
        return ce_fail(err, CE_USAGE, "--as names one toolkit, and %s holds %s", folder,
                       ce_join(arena, &roots, ", "));
    if (ce_path_inside(roots.items[0], ce_resolve_path(arena, context->home)))
        return ce_fail(err, CE_FAILED, "%s is inside cudaenv's own home", folder);
    bool ok = ce_home_begin(context, &session, err);
    CE_EACH (root, &roots) {
        struct ce_toolkit toolkit;
        if ((ok = ok && describe(arena, *root, release, &toolkit, err) &&
                  write_record(context, &session, &toolkit, err)))
            CE_PUSH(arena, adopted, toolkit);
    }
    ce_home_end(&session);
    return ok;
}

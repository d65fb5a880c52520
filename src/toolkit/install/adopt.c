/* Recognises a toolkit that something else installed, and writes a record for it. */
#include "cudaenv/base/environment.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/activation.h"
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

static bool describe(const struct ce_context *context, const char *root, struct ce_version release,
                     struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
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
        .home = context->home,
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

/* Each of these, in nvcc's output, means that the toolkit's own files are missing or do not match.
 */
static const char *const symptoms[] = {
    "cannot find -lcud",      "unable to find library -lcud", "cicc: not found",
    "cicc: No such file",     "Unsupported .version",         "cuda_runtime.h: No such file",
    "config.h: No such file", "nv/target: No such file",      "headers are incompatible",
};

static bool build_probe(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_strings *environment, const char **said, struct ce_error *err)
{
    static const char probe[] = "#include <cuda_fp16.h>\n"
                                "__global__ void kernel() {}\n"
                                "int main() { kernel<<<1, 1>>>(); }\n";
    struct ce_arena *arena = context->arena;
    const char *folder;
    if (!ce_absolute_path(arena, ce_os_temporary_folder(), &folder, err) ||
        !ce_os_make_unique_folder(arena, ce_path_join(arena, folder, "cudaenv-adopt-"), &folder,
                                  err))
        return false;
    const char *source = ce_path_join(arena, folder, "probe.cu");
    const char *words[] = {ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/nvcc")),
                           "-o", ce_path_join(arena, folder, "probe"), source, "-lcudart"};
    /* On Windows, the shared runtime cannot be linked beside the static one. */
    struct ce_strings arguments = {.items = words,
                                   .count = CE_COUNT(words) - toolkit->contents.platform->windows};
    struct ce_process process = {
        .arguments = &arguments, .environment = environment, .timeout_seconds = 300};
    int status = 0;
    ce_variables_set(arena, environment, "LC_ALL", "C");
    bool ok = ce_write_new_file(source, probe, strlen(probe), err) &&
              ce_run_for_text(arena, process, said, &status, err);
    if (status == 0)
        *said = "";
    ce_remove_tree_quietly(folder);
    return ok;
}

static bool is_from_wheels(const struct ce_toolkit *toolkit)
{
    return strstr(toolkit->root, "/nvidia/cu1") != NULL;
}

bool ce_adopted_can_build(const struct ce_context *context, const struct ce_toolkit *toolkit,
                          bool *built, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_activation activation;
    const char *said = "";
    *built = ce_activate(context, toolkit, &(struct ce_activation_options){0}, &environment,
                         &activation, err) &&
             !activation.compiler.problem &&
             build_probe(context, toolkit, &activation.environment, &said, err);
    struct ce_strings lines = ce_words(arena, said, "\r\n");
    *built &= !lines.count;
    CE_EACH (line, &lines) {
        for (size_t i = 0; i < CE_COUNT(symptoms); i++) {
            if (!strstr(*line, symptoms[i]))
                continue;
            ce_error_set(err, CE_FAILED, "the toolkit in %s cannot build a program: %.300s",
                         toolkit->root, ce_trim(arena, *line));
            return ce_hint(err, "%s 'cudaenv install %s%s' gives a whole one",
                           is_from_wheels(toolkit)
                               ? "pip's wheels lack a toolkit's layout and links;"
                               : "complete it with what installed it, or",
                           ce_version_show(ce_version_minor(toolkit->contents.release)).text,
                           is_from_wheels(toolkit) ? " --source pypi" : "");
        }
    }
    return ce_os_check_interrupt(err);
}

/* A build takes seconds, so it judges only a tree that departs from the standard layout. */
static bool looks_whole(struct ce_arena *arena, const char *root)
{
    struct ce_strings files =
        ce_words(arena,
                 "nvvm/bin/cicc bin/ptxas include/cuda_runtime.h include/crt/host_config.h "
                 "lib64/libcudart.so lib64/libcudart_static.a lib64/libcudadevrt.a",
                 " ");
    CE_EACH (file, &files)
        if (ce_type_of(ce_path_join(arena, root, *file)) != CE_REGULAR)
            return false;
    return has_header(arena, root, "thrust") || has_header(arena, root, "cccl");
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
        bool built;
        if ((ok = ok && describe(context, *root, release, &toolkit, err) &&
                  (looks_whole(arena, *root) ||
                   ce_adopted_can_build(context, &toolkit, &built, err)) &&
                  write_record(context, &session, &toolkit, err)))
            CE_PUSH(arena, adopted, toolkit);
    }
    ce_home_end(&session);
    return ok;
}

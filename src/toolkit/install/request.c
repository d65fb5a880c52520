#include "cudaenv/toolkit/install/request.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"

void ce_plan_add_names(struct ce_arena *arena, const struct ce_archives *archives,
                       struct ce_strings *names)
{
    struct ce_components known = ce_components_load(arena);
    CE_EACH (archive, archives) {
        struct ce_strings numbers = ce_split(arena, archive->version, '.');
        numbers.count = CE_MIN(numbers.count, 3);
        struct ce_component component = ce_component_named(arena, &known, archive->component);
        const char *name = archive->component;
        if (component.companion && !component.tool && !ce_equal(archive->source, CE_ADOPTED))
            name = ce_format(arena, "%s@%s", name, ce_join(arena, &numbers, "."));
        ce_strings_add_once(arena, names, name);
    }
}

void ce_plan_ask_for_the_same(struct ce_arena *arena, const struct ce_toolkit *model,
                              struct ce_install_request *request)
{
    request->profile = CE_PROFILE_COMPILER;
    request->profile_given = request->takes_what_there_is = true;
    request->without = ce_words(arena, model->without_static ? "static" : "", "");
    ce_plan_add_names(arena, &model->contents.archives, &request->with);
    CE_EACH (addition, &model->additions) {
        if (addition->platform == model->contents.platform)
            ce_plan_add_names(arena, &addition->archives, &request->headers);
        else
            CE_PUSH(arena, &request->targets, addition->platform);
    }
    if (!ce_toolkit_is_runtime(model))
        return;
    struct ce_components known = ce_components_load(arena);
    struct ce_strings present = ce_archives_components(arena, &model->contents.archives);
    request->profile = CE_PROFILE_RUNTIME;
    CE_EACH (component, &known)
        if (component->runtime && !ce_strings_has(&present, component->name))
            CE_PUSH(arena, &request->without, component->name);
}

bool ce_request_selects(const struct ce_install_request *request)
{
    return request->profile_given || request->with.count || request->without.count ||
           request->headers.count || request->targets.count;
}

bool ce_request_is_for_tools(struct ce_arena *arena, const struct ce_install_request *request)
{
    struct ce_components known = ce_components_load(arena);
    const struct ce_strings *lists[] = {&request->with, &request->without};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        CE_EACH (name, lists[i])
            if (!ce_component_named(arena, &known, *name).developer)
                return false;
    return ce_request_selects(request) && !request->profile_given && !request->headers.count &&
           !request->targets.count;
}

/* This prints the path of torch/__init__.py after a mark, since an environment's start-up files may
 * print too. The working directory is no part of the environment, so it is not searched. */
#define MARK "\ntorch:"
static const char find_torch[] =
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util, os; "
    "spec = importlib.util.find_spec('torch'); "
    "sys.stdout.buffer.write(b'\\ntorch:' + os.fsencode(spec and spec.origin or '') + b'\\n')";

static const char *find_python(struct ce_arena *arena, const char *given)
{
    struct ce_strings environment = ce_os_environment(arena), names = {0};
    if (!given) {
        names = ce_words(arena, "python python3", " ");
    } else if (ce_type_of(given) == CE_FOLDER) {
        names = ce_words(arena, "bin/python Scripts/python python", " ");
        CE_EACH (name, &names)
            *name = ce_path_join(arena, given, *name);
    } else {
        CE_PUSH(arena, &names, given);
    }
    const char *found = NULL;
    CE_EACH (name, &names)
        if (!found)
            found = ce_find_program(arena, &environment, *name);
    return found;
}

static bool find_package(struct ce_arena *arena, const char *python, const char **folder,
                         struct ce_error *err)
{
    const char *words[] = {python, "-c", find_torch}, *said;
    struct ce_strings arguments = {.items = words, .count = CE_COUNT(words)};
    struct ce_process process = {.arguments = &arguments, .timeout_seconds = 60};
    int status;
    if (!ce_run_for_text(arena, process, &said, &status, err))
        return false;
    const char *answer = strstr(said, MARK);
    if (status != 0 || !answer)
        return ce_fail(err, CE_FAILED, "%s is no working Python 3%s%.300s", python,
                       *said ? ": " : "", ce_trim(arena, said));
    answer += strlen(MARK);
    const char *file = ce_copy_bytes(arena, answer, strcspn(answer, "\n"));
    *folder = ce_path_parent(arena, ce_os_plain_path(arena, file));
    if (*file)
        return true;
    ce_error_set(err, CE_FAILED, "%s has no torch", python);
    return ce_hint(err, "install PyTorch first, or name its Python, as in --for-torch "
                        ".venv/bin/python");
}

/* Returns the string in a line such as "cuda: Optional[str] = '12.8'", or NULL for None. */
static const char *string_named(struct ce_arena *arena, const struct ce_strings *lines,
                                const char *name)
{
    CE_EACH (line, lines) {
        const char *rest = ce_after(*line, name), *equals = strchr(*line, '=');
        if (!rest || !equals || !strchr(" :=", *rest))
            continue;
        const char *quote = strpbrk(equals, "'\"");
        return quote ? ce_copy_bytes(arena, quote + 1, strcspn(quote + 1, "'\"")) : NULL;
    }
    return NULL;
}

bool ce_torch_find(const struct ce_context *context, const char *python, struct ce_torch *torch,
                   struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *program = find_python(arena, python), *folder;
    struct ce_strings lines;
    if (!program) {
        ce_error_set(err, CE_USAGE, "--for-torch: there is no Python %s%s",
                     python ? "at " : "on PATH", python ? python : "");
        return ce_hint(err, "name an interpreter or an environment's folder, and no version: "
                            "PyTorch decides that");
    }
    if (!find_package(arena, program, &folder, err) ||
        !ce_user_file_read(arena, ce_path_join(arena, folder, "version.py"), CE_MIB, &lines, err))
        return false;
    const char *version = string_named(arena, &lines, "__version__"),
               *cuda = string_named(arena, &lines, "cuda");
    torch->folder = folder;
    torch->version = version ? version : "of unknown version";
    if (!cuda) {
        ce_error_set(err, CE_FAILED, "PyTorch %s in %s was built %s", torch->version, folder,
                     string_named(arena, &lines, "hip") ? "for ROCm" : "without CUDA");
        return ce_hint(err, "install one of PyTorch's CUDA builds");
    }
    if (!ce_version_parse(cuda, &torch->cuda, err) || torch->cuda.count < 2)
        return ce_fail(err, CE_FAILED, "%s/version.py states no CUDA version, but '%.40s'", folder,
                       cuda);
    torch->cuda = ce_version_minor(torch->cuda);
    return true;
}

struct ce_strings ce_torch_architectures(struct ce_arena *arena, const struct ce_torch *torch)
{
    static const char start[] = "supported_arches = [";
    const char *path = ce_path_join(arena, torch->folder, "utils/cpp_extension.py"), *text;
    struct ce_error ignored;
    const char *list =
        ce_read_text(arena, path, 16 * CE_MIB, &text, &ignored) ? strstr(text, start) : NULL;
    if (!list)
        return (struct ce_strings){0};
    list += strlen(start);
    return ce_words(arena, ce_copy_bytes(arena, list, strcspn(list, "]")), " ,'\"\r\n");
}

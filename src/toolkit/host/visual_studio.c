/* Finding Visual Studio. */
#include "cudaenv/toolkit/visual_studio.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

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
    struct ce_buf output = {0};
    int status = 0;
    if (!(arguments.items[0] = find_vswhere(arena)))
        return true;
    bool ran = ce_os_run(
        &(struct ce_process){.arguments = &arguments, .output = &output, .timeout_seconds = 60},
        &status, err);
    const char *text = ce_buf_finish(&output, arena), *start = strchr(text, '[');
    json_t *found = ran && !status && start ? json_loads(start, 0, NULL) : NULL;
    if (!found)
        return ran && (ce_fail(err, CE_FAILED, "vswhere says: %.300s", ce_trim(arena, text)) ||
                       ce_hint(err, "name Visual Studio's folder with --vs-root"));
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

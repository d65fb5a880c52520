/* PyTorch and JAX bring CUDA's libraries as wheels, and find them by RUNPATH. LD_LIBRARY_PATH comes
 * before that, so an active toolkit replaces them, and a missing symbol then stops the import. */
#include "checks.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/in_use.h"

/* Returns FOLDER/NAME/`ending` for each NAME in each of `folders` that starts with `prefix`. */
static struct ce_strings below(struct ce_arena *arena, const struct ce_strings *folders,
                               const char *prefix, const char *ending)
{
    struct ce_strings paths = {0}, names;
    struct ce_error ignored;
    CE_EACH (folder, folders) {
        if (!ce_list_folder(arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names)
            if (ce_after(*name, prefix))
                CE_PUSH(arena, &paths, ce_format(arena, "%s/%s/%s", *folder, *name, ending));
    }
    return paths;
}

static struct ce_strings wheel_library_folders(const struct ce_examination *exam)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    struct ce_strings prefixes = {0};
    for (size_t i = 0; !prefixes.count && i < CE_COUNT(variables); i++) {
        const char *prefix = ce_variables_get(exam->environment, variables[i]);
        if (prefix && *prefix)
            CE_PUSH(exam->arena, &prefixes, ce_path_join(exam->arena, prefix, "lib"));
    }
    struct ce_strings packages = below(exam->arena, &prefixes, "python", "site-packages/nvidia");
    return below(exam->arena, &packages, "", "lib");
}

/* Tells whether the loader would take the toolkit's library of this name. */
static bool is_replaced(const struct ce_examination *exam, const struct ce_strings *search_path,
                        const char *name)
{
    CE_EACH (entry, search_path) {
        const char *path = ce_path_join(exam->arena, *entry, name);
        if (strstr(name, ".so") && ce_type_of(path) == CE_REGULAR)
            return ce_toolkit_holds(exam->arena, exam->toolkit, path);
    }
    return false;
}

void ce_check_wheels(const struct ce_examination *exam)
{
    struct ce_arena *arena = exam->arena;
    const char *value = ce_variables_get(exam->environment, "LD_LIBRARY_PATH"), *example = NULL;
    struct ce_strings search_path = ce_words(arena, value ? value : "", ":");
    struct ce_strings folders = wheel_library_folders(exam), affected = {0}, names;
    struct ce_error ignored;
    CE_EACH (folder, &folders) {
        if (!ce_list_folder(arena, *folder, &names, &ignored))
            continue;
        CE_EACH (name, &names) {
            if (!is_replaced(exam, &search_path, *name))
                continue;
            example = ce_path_join(arena, *folder, *name);
            ce_strings_add_once(arena, &affected, *folder);
        }
    }
    if (!example)
        return;
    CE_PUSH(arena, &affected, value);
    ce_add_finding(exam, "python", CE_HEALTH_WARNING,
                   ce_format(arena,
                             "through LD_LIBRARY_PATH, this toolkit's libraries replace those of "
                             "Python's wheels, such as %s",
                             example),
                   ce_hint_to_set(exam, "LD_LIBRARY_PATH", ce_join(arena, &affected, ":")));
}

#include "cudaenv/base/variables.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <strings.h>

static const char *value_of(const char *variable, const char *name)
{
    size_t size = strlen(name);
    bool same = (ce_os_traits.windows_names ? strncasecmp : strncmp)(variable, name, size) == 0;
    return same && variable[size] == '=' ? variable + size + 1 : NULL;
}

const char *ce_variables_get(const struct ce_strings *variables, const char *name)
{
    CE_EACH (variable, variables)
        if (value_of(*variable, name))
            return value_of(*variable, name);
    return NULL;
}

void ce_variables_set(struct ce_arena *arena, struct ce_strings *variables, const char *name,
                      const char *value)
{
    size_t kept = 0;
    CE_EACH (variable, variables)
        if (!value_of(*variable, name))
            variables->items[kept++] = *variable;
    variables->count = kept;
    if (value)
        CE_PUSH(arena, variables, ce_format(arena, "%s=%s", name, value));
}

struct ce_strings ce_variables_copy(struct ce_arena *arena, const struct ce_strings *variables)
{
    struct ce_strings copy = {0};
    CE_EACH (variable, variables)
        CE_PUSH(arena, &copy, *variable);
    return copy;
}

struct ce_strings ce_variables_path(struct ce_arena *arena, const struct ce_strings *variables)
{
    const char *path = ce_variables_get(variables, "PATH");
    struct ce_strings folders = {0};
    if (path)
        folders = ce_split(arena, path, ce_os_list_separator);
    CE_EACH (folder, &folders)
        *folder = !**folder ? "."
                  : ce_os_traits.windows_names
                      ? ce_os_plain_path(arena, ce_replace(arena, *folder, "\"", ""))
                      : *folder;
    return folders;
}

const char *ce_find_program(struct ce_arena *arena, const struct ce_strings *variables,
                            const char *name)
{
    name = ce_os_plain_path(arena, name);
    if (strchr(name, '/'))
        return ce_os_executable(arena, name);
    struct ce_strings folders = ce_variables_path(arena, variables);
    CE_EACH (folder, &folders) {
        const char *path = ce_os_executable(arena, ce_path_join(arena, *folder, name));
        if (path)
            return path;
    }
    return NULL;
}

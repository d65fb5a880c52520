#include "cudaenv/toolkit/environment.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/host_compiler.h"
#include "edits.h"
#include "variables.h"

void ce_deactivate(struct ce_arena *arena, struct ce_strings *environment)
{
    ce_edits_undo(arena, environment);
}

const char *ce_activated_value(struct ce_arena *arena, const struct ce_strings *environment,
                               const char *name)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    CE_EACH (edit, &edits)
        if (ce_equal(edit->name, name))
            return edit->value;
    return NULL;
}

bool ce_compat_is_active(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_edits edits = ce_edits_in(arena, environment);
    CE_EACH (edit, &edits)
        if (ce_equal(edit->name, "LD_LIBRARY_PATH") &&
            ce_ends_with(edit->value, "/" CE_COMPAT_FOLDER))
            return true;
    return false;
}

static bool check_root(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_error *err)
{
    if (!strchr(toolkit->root, ce_os_list_separator))
        return ce_toolkit_is_there(arena, toolkit, err);
    ce_error_set(err, CE_FAILED, "%s cannot go on PATH, where '%c' separates folders",
                 toolkit->root, ce_os_list_separator);
    return ce_hint(err, "set CUDAENV_HOME to a link to that folder, with a name that has no '%c'",
                   ce_os_list_separator);
}

/* Unlike a native build, a cross build without its compiler would succeed with the wrong result, so
 * here a problem is a failure. */
static bool add_cross_compiler(const struct ce_context *context, const struct ce_toolkit *toolkit,
                               const struct ce_platform *target, struct ce_activation *activation,
                               struct ce_error *err)
{
    struct ce_host_compiler *compiler = &activation->compiler;
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    if (!ce_toolkit_has_target(toolkit, target)) {
        ce_error_set(err, CE_FAILED, "CUDA %s has no headers and libraries for %s", release.text,
                     target->name);
        return ce_hint(err, "run 'cudaenv install %s --target %s'", release.text, target->name);
    }
    *compiler = ce_cross_compiler_choose(context, toolkit, &activation->environment);
    ce_add_compiler_edits(context->arena, toolkit, compiler, false, &activation->edits);
    if (compiler->problem)
        return ce_fail(err, CE_FAILED, "%s", compiler->problem) ||
               ce_hint(err, "%s", compiler->hint);
    ce_add_target_edits(context->arena, toolkit, target, compiler->path, &activation->edits);
    return true;
}

bool ce_activate(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_activation_options *options, const struct ce_strings *environment,
                 struct ce_activation *activation, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_edits *edits = &activation->edits;
    const char *release = ce_copy(arena, ce_version_show(toolkit->contents.release).text);
    *activation = (struct ce_activation){.environment = ce_variables_copy(arena, environment)};
    ce_deactivate(arena, &activation->environment);
    if (!check_root(arena, toolkit, err) ||
        !ce_add_toolkit_edits(context, toolkit, options, edits, err))
        return false;
    if (options->target) {
        if (!add_cross_compiler(context, toolkit, options->target, activation, err))
            return false;
    } else if (!options->without_compiler && !ce_toolkit_is_runtime(toolkit)) {
        activation->compiler = ce_host_compiler_choose(context, toolkit, &activation->environment);
        bool has_gcc = ce_find_program(arena, &activation->environment, "gcc");
        ce_add_compiler_edits(arena, toolkit, &activation->compiler, has_gcc, edits);
    }
    CE_PUSH(arena, edits, (struct ce_edit){CE_ACTIVE_VARIABLE, "", release, NULL});
    if (options->named)
        CE_PUSH(arena, edits, (struct ce_edit){"CUDAENV_VERSION", "", release, NULL});
    ce_edits_apply(arena, edits, &activation->environment);
    return true;
}

void ce_activation_add(struct ce_arena *arena, struct ce_activation *activation,
                       struct ce_edit edit)
{
    ce_edits_undo(arena, &activation->environment);
    CE_PUSH(arena, &activation->edits, edit);
    ce_edits_apply(arena, &activation->edits, &activation->environment);
}

struct ce_changes ce_environment_changes(struct ce_arena *arena, const struct ce_strings *before,
                                         const struct ce_strings *after)
{
    struct ce_edits lists[] = {ce_edits_in(arena, after), ce_edits_in(arena, before)};
    struct ce_strings names = {0};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        CE_EACH (each, &lists[i])
            ce_strings_add_once(arena, &names, each->name);
    const char *old_path = ce_variables_get(before, "PATH"),
               *path = ce_variables_get(after, "PATH");
    if (old_path && path && !ce_equal(old_path, path))
        ce_strings_add_once(arena, &names, "PATH");
    if (lists[0].count || ce_variables_get(before, CE_STATE_VARIABLE))
        CE_PUSH(arena, &names, CE_STATE_VARIABLE);
    struct ce_changes changes = {0};
    CE_EACH (name, &names)
        CE_PUSH(arena, &changes, (struct ce_change){*name, ce_variables_get(after, *name)});
    return changes;
}

#include "cudaenv/toolkit/home.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

bool ce_home_find(struct ce_arena *arena, const char **home, struct ce_error *err)
{
    const char *chosen = ce_os_variable("CUDAENV_HOME"), *data = ce_os_data_folder(arena);
    if (chosen || data)
        return ce_absolute_path(arena, chosen ? chosen : ce_path_join(arena, data, "cudaenv"), home,
                                err);
    ce_error_set(err, CE_FAILED, "there is no home folder to keep toolkits in");
    return ce_hint(err, "set CUDAENV_HOME");
}

const char *ce_home_path(const struct ce_context *context, const char *name)
{
    return ce_path_join(context->arena, context->home, name);
}

/* Where a tree waits while it is replaced, on file systems that cannot swap two names. */
static const char *waiting_place(const struct ce_context *context, const char *target)
{
    const char *name = ce_percent_encode(context->arena, ce_path_inside(target, context->home), "");
    return ce_format(context->arena, "%s/replacing/%s", context->home, name);
}

static bool settle_replacements(const struct ce_context *context, struct ce_home_session *session,
                                struct ce_error *err)
{
    struct ce_strings names;
    if (!ce_list_folder(context->arena, ce_home_path(context, "replacing"), &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *relative = ce_percent_decode(context->arena, *name),
                   *target = ce_home_path(context, relative);
        if (!ce_path_is_plain(relative))
            continue;
        const char *old = waiting_place(context, target);
        if (!(ce_type_of(target) == CE_ABSENT ? ce_os_rename(old, target, err)
                                              : ce_home_retire(context, session, old, err)))
            return false;
    }
    return true;
}

bool ce_home_begin(const struct ce_context *context, struct ce_home_session *session,
                   struct ce_error *err)
{
    const char *staging = ce_home_path(context, "staging"), *made;
    *session = (struct ce_home_session){0};
    if (!ce_lock_take(context, ce_home_path(context, "lock"), false, "another cudaenv to finish",
                      &session->lock, err))
        return err->kind == CE_DENIED &&
               ce_hint(err, "set CUDAENV_HOME to a folder that you may write to");
    /* Without a lock, what is in there may belong to a process that still runs. */
    if (session->lock.held)
        ce_remove_tree_quietly(staging);
    if (!ce_make_folders(staging, err) ||
        !ce_os_make_unique_folder(context->arena, ce_path_join(context->arena, staging, "run-"),
                                  &made, err))
        return false;
    session->staging = made;
    return settle_replacements(context, session, err);
}

void ce_home_end(struct ce_home_session *session)
{
    ce_remove_tree_quietly(session->staging);
    ce_lock_release(&session->lock);
    *session = (struct ce_home_session){0};
}

const char *ce_home_stage(const struct ce_context *context, struct ce_home_session *session)
{
    return ce_format(context->arena, "%s/%u", session->staging, session->names_used++);
}

bool ce_home_retire(const struct ce_context *context, struct ce_home_session *session,
                    const char *path, struct ce_error *err)
{
    return ce_os_rename(path, ce_home_stage(context, session), err) || err->kind == CE_NOT_FOUND ||
           ce_wrap(err, "cannot remove %s", path);
}

bool ce_home_publish(const struct ce_context *context, struct ce_home_session *session,
                     const char *staged, const char *target, struct ce_error *err)
{
    if (ce_type_of(target) == CE_ABSENT)
        return ce_make_parents(target, err) && ce_os_rename(staged, target, err);
    if (ce_os_exchange(staged, target, err))
        return true;
    const char *old = waiting_place(context, target);
    if (err->kind != CE_UNSUPPORTED || !ce_make_parents(old, err) ||
        !ce_os_rename(target, old, err))
        return false;
    bool ok = ce_os_rename(staged, target, err);
    struct ce_error left_for_the_next_session;
    settle_replacements(context, session, &left_for_the_next_session);
    return ok;
}

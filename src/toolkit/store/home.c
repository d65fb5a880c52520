#include "cudaenv/toolkit/home.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/listing.h"
#include "cudaenv/toolkit/platform.h"
#include "ownership.h"

#include <assert.h>

bool ce_home_find(struct ce_arena *arena, const char **home, struct ce_error *err)
{
    const char *chosen = ce_os_variable("CUDAENV_HOME"), *data = ce_os_data_folder(arena);
    if (chosen)
        return ce_typed_path(arena, chosen, home, err) || ce_wrap(err, "CUDAENV_HOME");
    if (data)
        return ce_absolute_path(arena, ce_path_join(arena, data, "cudaenv"), home, err);
    ce_error_set(err, CE_FAILED, "there is no home folder to keep toolkits in");
    return ce_hint(err, "set CUDAENV_HOME");
}

const char *ce_home_path(const struct ce_context *context, const char *name)
{
    return ce_path_join(context->arena, context->home, name);
}

struct ce_strings ce_homes(const struct ce_context *context)
{
    const char *value = ce_os_variable("CUDAENV_SHARED_HOMES"), *home;
    const char separator[] = {ce_os_list_separator, '\0'};
    struct ce_strings homes = {0}, typed = ce_words(context->arena, value ? value : "", separator);
    struct ce_error ignored;
    CE_PUSH(context->arena, &homes, context->home);
    CE_EACH (path, &typed)
        if (ce_typed_path(context->arena, *path, &home, &ignored) ||
            ce_absolute_path(context->arena, *path, &home, &ignored))
            ce_strings_add_once(context->arena, &homes, home);
    return homes;
}

bool ce_shared_homes_check(const struct ce_context *context, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context), names = {0};
    for (size_t i = 1; i < homes.count; i++) {
        if (ce_os_list(context->arena, ce_path_join(context->arena, homes.items[i], "toolkits"),
                       &names, err))
            continue;
        const char *problem = err->kind != CE_NOT_FOUND                 ? "cannot be read"
                              : ce_type_of(homes.items[i]) == CE_ABSENT ? "is not there"
                                                                        : "holds no toolkits";
        ce_error_set(err, CE_NOT_FOUND, "the shared home %s %s", homes.items[i], problem);
        return ce_hint(err, "check CUDAENV_SHARED_HOMES, and that the folder is mounted");
    }
    return true;
}

/* Where two folders cannot be swapped in one step, the old one waits here while the new one is
 * moved in. The name tells the next session where it belongs. */
static const char *waiting_place(const struct ce_context *context, const char *target)
{
    const char *relative = ce_path_inside(target, context->home);
    assert(relative);
    return ce_format(context->arena, "%s/replacing/%s", context->home,
                     ce_percent_encode(context->arena, relative, ""));
}

/* Puts each waiting folder back if its replacement never arrived, and otherwise removes it. */
static bool finish_replacements(const struct ce_context *context, struct ce_home_session *session,
                                struct ce_error *err)
{
    struct ce_strings names;
    if (!ce_list_folder(context->arena, ce_home_path(context, "replacing"), &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *relative = ce_percent_decode(context->arena, *name),
                   *target = ce_home_path(context, relative);
        if (!ce_path_is_plain(relative) || !ce_home_gives_name(relative))
            continue;
        const char *old = waiting_place(context, target);
        if (!ce_equal(ce_path_name(old), *name))
            continue;
        if (!(ce_type_of(target) == CE_ABSENT ? ce_move(old, target, err)
                                              : ce_home_retire(context, session, old, err)))
            return false;
    }
    return true;
}

static bool make_staging(const struct ce_context *context, struct ce_home_session *session,
                         struct ce_error *err)
{
    const char *staging = ce_home_path(context, "staging"), *made;
    struct ce_strings left = {0};
    /* Without a lock, what is in there may belong to a process that still runs. */
    if (session->lock.held && !ce_home_list_own(context, "staging", &left, err))
        return false;
    CE_EACH (path, &left)
        ce_remove_tree_quietly(*path);
    if (!ce_make_folders(staging, err) ||
        !ce_os_make_unique_folder(
            context->arena, ce_path_join(context->arena, staging, CE_SESSION_PREFIX), &made, err))
        return false;
    session->staging = made;
    return true;
}

static bool begin(const struct ce_context *context, struct ce_home_session *session,
                  bool needs_space, struct ce_error *err)
{
    *session = (struct ce_home_session){0};
    if (ce_lock_take(context, ce_home_path(context, "lock"), CE_LOCK_EXCLUSIVE,
                     "another cudaenv to finish", &session->lock, err) &&
        (make_staging(context, session, err) || (err->kind == CE_NO_SPACE && !needs_space)))
        return finish_replacements(context, session, err);
    if (err->kind != CE_DENIED)
        return false;
    return ce_hint(err, "set CUDAENV_HOME to a folder that you may write to; with "
                        "CUDAENV_SHARED_HOMES naming this one, its toolkits stay in use");
}

bool ce_home_begin(const struct ce_context *context, struct ce_home_session *session,
                   struct ce_error *err)
{
    return begin(context, session, true, err);
}

bool ce_home_begin_removal(const struct ce_context *context, struct ce_home_session *session,
                           struct ce_error *err)
{
    return begin(context, session, false, err);
}

void ce_home_end(struct ce_home_session *session)
{
    struct ce_error only_costs_a_check;
    ce_remove_tree_quietly(session->staging);
    CE_EACH (stamp, &session->stamps)
        ce_os_set_time(*stamp, ce_os_now(), &only_costs_a_check);
    ce_lock_release(&session->lock);
    *session = (struct ce_home_session){0};
}

const char *ce_home_stage(const struct ce_context *context, struct ce_home_session *session)
{
    assert(session->staging);
    return ce_format(context->arena, "%s/%u", session->staging, session->names_used++);
}

/* A toolkit that is deleted in place loses its record first, so that a kill cannot leave half of
 * one that looks whole. The record's folder goes last, and shows whose the rest is. The store needs
 * no such care, since its files are checked before use. */
bool ce_home_retire(const struct ce_context *context, struct ce_home_session *session,
                    const char *path, struct ce_error *err)
{
    bool ok = session->staging
                  ? ce_retire(path, CE_RECORD_FILE, ce_home_stage(context, session), err)
                  : ce_remove_tree(ce_path_join(context->arena, path, CE_RECORD_FILE), err) &&
                        ce_remove_tree(path, err);
    return ok || ce_wrap(err, "cannot remove %s", path);
}

bool ce_home_publish(const struct ce_context *context, struct ce_home_session *session,
                     const char *staged, const char *target, struct ce_error *err)
{
    if (ce_type_of(target) == CE_ABSENT)
        return ce_make_parents(target, err) && ce_move(staged, target, err);
    if (!ce_home_may_replace(context, target, err))
        return false;
    if (ce_os_exchange(staged, target, err))
        return true;
    const char *old = waiting_place(context, target);
    if (err->kind != CE_UNSUPPORTED || !ce_make_parents(old, err) ||
        !ce_retire(target, CE_RECORD_FILE, old, err))
        return false;
    bool ok = ce_move(staged, target, err);
    struct ce_error left_for_the_next_session;
    finish_replacements(context, session, &left_for_the_next_session);
    return ok;
}

/* A rename onto a folder that is not empty always fails, so it is a harmless way to ask. Linux
 * reports a refusal to move the folder before it looks at the destination. Windows has no such
 * layers, and would take the failure for a virus scanner and wait. */
bool ce_home_can_swap(const struct ce_context *context, struct ce_home_session *session,
                      const char *folder)
{
    const char *occupied = ce_home_stage(context, session);
    struct ce_error err;
    if (ce_platform_native()->windows ||
        !ce_make_folders(ce_path_join(context->arena, occupied, "probe"), &err))
        return true;
    if (ce_os_rename(folder, occupied, &err))
        return ce_os_rename(occupied, folder, &err);
    return err.kind != CE_UNSUPPORTED;
}

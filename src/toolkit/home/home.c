#include "home.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/version.h"

#include <assert.h>

/* A session's folder in staging/ has a name that starts like this. */
#define SESSION_PREFIX "cudaenv-session-"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Each of these returns the text after what it expects, or NULL, and passes NULL on. */

static const char *after(const char *text, const char *word)
{
    return text ? ce_after(text, word) : NULL;
}

/* A count of 0 stands for one or more. */
static const char *after_run(const char *text, const char *characters, size_t count)
{
    size_t found = text ? strspn(text, characters) : 0;
    return found && (!count || found == count) ? text + found : NULL;
}

static const char *after_platform(const char *text)
{
    const char *rest = NULL;
    for (size_t i = 0; !rest && ce_platform_at(i); i++)
        rest = after(text, ce_platform_at(i)->name);
    return rest;
}

static const char *after_hex(const char *text, size_t count)
{
    return after_run(text, DIGITS "abcdef", count);
}

static bool is(const char *rest, const char *ending)
{
    return rest && ce_equal(rest, ending);
}

static bool is_store_key(const char *name)
{
    const char *rest = after_hex(name, 64);
    return is(rest, "") || (after(rest, "-") && !strchr(rest, '/'));
}

static bool is_tree_name(const char *name)
{
    const char *rest = after_run(name, DIGITS, 0);
    for (int i = 0; i < 2; i++)
        rest = after_run(after(rest, "."), DIGITS, 0);
    return is(rest, "") || is(after_hex(after(rest, CE_LOCKED_MARK), 16), "");
}

static bool is_compiler_name(const char *name)
{
    const char *rest = after_run(after(after_platform(name), "-gcc-"), DIGITS, 0);
    return is(after_run(after(rest, "-glibc-2."), DIGITS, 0), "");
}

/* cudaenv 0.1.0 and 0.2.0 gave a session's folder a name that a user might give too. */
static bool is_old_session(const char *relative)
{
    return is(after_run(after(relative, "staging/run-"), DIGITS LETTERS, 6), "");
}

/* Tells whether this path, relative to a home, has one of the forms that cudaenv gives. */
static bool home_gives_name(const char *path)
{
    return is_tree_name(after(after_platform(after(path, "toolkits/")), "/")) ||
           is_store_key(after(path, "store/")) || is_store_key(after(path, CE_STAMPS_FOLDER "/")) ||
           is_compiler_name(after(path, "compilers/")) ||
           is(after_hex(after(path, "downloads/"), 64), ".part") ||
           is(after_platform(after(after_hex(after(path, "projects/"), 32), "-")), ".json") ||
           after(path, "staging/" SESSION_PREFIX) || is_old_session(path);
}

static bool holds_only(struct ce_arena *arena, const char *folder, const char *allowed)
{
    struct ce_strings names, known = ce_words(arena, allowed, " ");
    struct ce_error ignored;
    bool ok = ce_list_folder(arena, folder, &names, &ignored);
    CE_EACH (name, &names)
        ok = ok && ce_strings_has(&known, *name);
    return ok;
}

static bool is_folder(void *user, const char *path, const char *relative,
                      const struct ce_stat *stat, struct ce_error *err)
{
    (void)user, (void)relative;
    return stat->type == CE_FOLDER || ce_fail(err, CE_EXISTS, "%s is a file", path);
}

/* A tree's record folder is made first, and is removed after its last file. */
static bool is_tree(struct ce_arena *arena, const char *folder)
{
    return ce_type_of(ce_path_join(arena, folder, CE_RECORD_FOLDER)) == CE_FOLDER;
}

static bool has_no_files(const char *folder)
{
    struct ce_error ignored;
    return ce_type_of(folder) == CE_ABSENT ||
           (ce_type_of(folder) == CE_FOLDER && ce_walk(folder, is_folder, NULL, &ignored));
}

/* A session has numbered folders, for trees, stored archives and a package manager's downloads. */
static bool is_session(struct ce_arena *arena, const char *folder)
{
    struct ce_strings names;
    struct ce_error ignored;
    bool numbered = ce_list_folder(arena, folder, &names, &ignored), known = false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, folder, *name);
        numbered = numbered && is(after_run(*name, DIGITS, 0), "");
        known =
            known || (numbered && (holds_only(arena, path, CE_STORE_FILES " " CE_STORE_LISTING) ||
                                   is_tree(arena, path) || has_no_files(path)));
    }
    return numbered && known;
}

bool ce_home_owns(struct ce_arena *arena, const char *home, const char *relative)
{
    const char *path = ce_path_join(arena, home, relative);
    if (!home_gives_name(relative))
        return false;
    if (after(relative, "toolkits/"))
        return is_tree(arena, path);
    if (after(relative, "store/"))
        return ce_type_of(path) == CE_FOLDER &&
               holds_only(arena, path, CE_STORE_FILES " " CE_STORE_LISTING);
    if (is_old_session(relative))
        return is_session(arena, path);
    bool names_folder = after(relative, "compilers/") || after(relative, "staging/");
    return ce_type_of(path) == (names_folder ? CE_FOLDER : CE_REGULAR);
}

bool ce_home_list_own(const struct ce_context *context, const char *folder,
                      struct ce_strings *paths, struct ce_error *err)
{
    const char *parent = ce_path_join(context->arena, context->home, folder);
    struct ce_strings names = {0};
    *paths = (struct ce_strings){0};
    if (ce_type_of(parent) == CE_FOLDER && !ce_list_folder(context->arena, parent, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *relative = ce_path_join(context->arena, folder, *name);
        if (ce_home_owns(context->arena, context->home, relative))
            CE_PUSH(context->arena, paths, ce_path_join(context->arena, parent, *name));
    }
    return true;
}

bool ce_home_may_replace(const struct ce_context *context, const char *path, struct ce_error *err)
{
    if (ce_home_owns(context->arena, context->home, ce_path_inside(path, context->home)) ||
        has_no_files(path))
        return true;
    ce_error_set(err, CE_FAILED, "%s is in the way, and cudaenv did not make it", path);
    return ce_hint(err, "move it elsewhere, or set CUDAENV_HOME to another folder");
}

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
        if (!ce_path_is_plain(relative) || !home_gives_name(relative))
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
            context->arena, ce_path_join(context->arena, staging, SESSION_PREFIX), &made, err))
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

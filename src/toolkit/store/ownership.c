#include "ownership.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/platform.h"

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

bool ce_home_gives_name(const char *path)
{
    return is_tree_name(after(after_platform(after(path, "toolkits/")), "/")) ||
           is_store_key(after(path, "store/")) || is_store_key(after(path, CE_STAMPS_FOLDER "/")) ||
           is_compiler_name(after(path, "compilers/")) ||
           is(after_hex(after(path, "downloads/"), 64), ".part") ||
           is(after_platform(after(after_hex(after(path, "projects/"), 32), "-")), ".json") ||
           after(path, "staging/" CE_SESSION_PREFIX) || is_old_session(path);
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
    if (!ce_home_gives_name(relative))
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

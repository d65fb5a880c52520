#include "choice.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "toolkit/home/projects.h"
#include "toolkit/home/toolkit.h"

#include <assert.h>

#define DEFAULT_FILE "default"

#define VERSION_FILE_LIMIT (64 * CE_KIB)
#define FORM_HINT "it should have one line, such as 12.2"

/* Sets `at` to the index of the line that holds the version, and fails if several do. A file that
 * has none gains an empty line for it. */
static bool read_lines(struct ce_arena *arena, const char *path, struct ce_strings *lines,
                       size_t *at, struct ce_error *err)
{
    size_t found = 0;
    if (!ce_user_file_read(arena, path, VERSION_FILE_LIMIT, lines, err))
        return false;
    for (size_t i = 0; i < lines->count; i++) {
        if (*ce_user_line_content(arena, lines->items[i])) {
            *at = i;
            found++;
        }
    }
    if (!found) {
        *at = lines->count - !*lines->items[lines->count - 1];
        while (lines->count < *at + 2)
            CE_PUSH(arena, lines, "");
    }
    return found < 2 || ce_fail(err, CE_FAILED, "%s holds more than one version", path) ||
           ce_hint(err, FORM_HINT);
}

/* A version file is data: one version, with any blank lines and "#" comments around it. */
static bool version_file_read(struct ce_arena *arena, const char *path, struct ce_version *version,
                              struct ce_error *err)
{
    struct ce_strings lines;
    size_t at = 0;
    if (!read_lines(arena, path, &lines, &at, err))
        return false;
    const char *content = ce_user_line_content(arena, lines.items[at]);
    if (!*content)
        return ce_fail(err, CE_FAILED, "%s holds no version", path) || ce_hint(err, FORM_HINT);
    if (ce_version_parse(content, version, err))
        return true;
    err->kind = CE_FAILED;
    return ce_wrap(err, "%s, line %zu", path, at + 1);
}

bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err)
{
    struct ce_strings lines = ce_split(arena, "\n", '\n');
    size_t at = 0;
    if (ce_type_of(path) != CE_ABSENT && !read_lines(arena, path, &lines, &at, err))
        return ce_hint(err, "correct the file or delete it, and run the command again");
    const char *comment = strchr(lines.items[at], '#');
    lines.items[at] = ce_format(arena, "%s%s%s", ce_version_show(version).text, comment ? " " : "",
                                comment ? comment : "");
    const char *text = ce_join(arena, &lines, "\n");
    return ce_replace_file(path, text, strlen(text), err);
}

/* Returns the version file that holds the user's default. */
static const char *default_path(const struct ce_context *context)
{
    return ce_home_path(context, DEFAULT_FILE);
}

/* A power cut can leave the file empty. */
static bool has_default(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return !ce_os_stat_target(path, &stat, &ignored) || stat.type == CE_FOLDER || stat.size;
}

bool ce_default_set(const struct ce_context *context, struct ce_version version,
                    struct ce_error *err)
{
    const char *path = default_path(context);
    struct ce_version old;
    if (has_default(path) && !version_file_read(context->arena, path, &old, err))
        return ce_hint(err, "cudaenv keeps its default under that name; move the file elsewhere");
    return ce_make_parents(path, err) && ce_version_file_write(context->arena, path, version, err);
}

bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err)
{
    return has_default(default_path(context)) || ce_default_set(context, release, err);
}

bool ce_default_drop_if_stale(const struct ce_context *context, struct ce_error *err)
{
    const char *path = default_path(context);
    struct ce_version version, release;
    if (!version_file_read(context->arena, path, &version, err) ||
        ce_toolkit_match(context, ce_platform_native(), version, &release, err))
        return true;
    ce_log(context, CE_STATUS, "That was the default; 'cudaenv default VERSION' sets another");
    return ce_os_remove_file(path, err);
}

static bool choose_by_lock(struct ce_arena *arena, struct ce_choice *choice, struct ce_error *err)
{
    struct ce_lock_file lock;
    choice->by = CE_BY_LOCK;
    choice->setting = choice->lock;
    if (!ce_lock_file_read(arena, choice->lock, &lock, err))
        return false;
    if (!lock.count)
        return ce_fail(err, CE_FAILED, "%s holds no toolkit", choice->lock);
    choice->version = lock.items[0].contents.release;
    return true;
}

static bool choose_by_default(const struct ce_context *context, struct ce_choice *choice,
                              struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    choice->by = CE_BY_DEFAULT;
    CE_EACH (home, &homes) {
        choice->setting = ce_path_join(context->arena, *home, DEFAULT_FILE);
        if (ce_type_of(choice->setting) != CE_ABSENT)
            return version_file_read(context->arena, choice->setting, &choice->version, err);
    }
    ce_error_set(err, CE_NOT_FOUND, "no CUDA version is chosen");
    return ce_hint(err, "name one, as in 'cudaenv install 12.2'; 'cudaenv pin' and 'cudaenv "
                        "default' choose one for good");
}

bool ce_choose_unchecked(const struct ce_context *context, const char *argument,
                         const struct ce_strings *environment, struct ce_choice *choice,
                         struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *variable = ce_variables_get(environment, "CUDAENV_VERSION"), *pin;
    *choice = (struct ce_choice){.by = CE_BY_ARGUMENT};
    /* A version that is named works even in a folder that has been deleted. */
    if (!ce_find_upwards(arena, CE_LOCK_FILE, &choice->lock, err))
        choice->lock = NULL;
    if (argument)
        return ce_version_parse(argument, &choice->version, err);
    if (variable && *variable) {
        choice->by = CE_BY_VARIABLE;
        choice->setting = "CUDAENV_VERSION";
        const char *named = ce_activated_value(arena, environment, "CUDAENV_VERSION");
        if (named && ce_equal(named, variable))
            choice->active_root = ce_activated_value(arena, environment, "CUDA_HOME");
        /* A modulefile or an image sets the variables, but keeps no state. */
        const char *active = ce_variables_get(environment, CE_ACTIVE_VARIABLE);
        if (active && ce_equal(active, variable) &&
            !ce_activated_value(arena, environment, CE_ACTIVE_VARIABLE))
            choice->active_root = ce_variables_get(environment, "CUDA_HOME");
        return ce_version_parse(variable, &choice->version, err) || ce_wrap(err, "CUDAENV_VERSION");
    }
    if (!ce_find_upwards(arena, CE_PIN_FILE, &pin, err))
        return false;
    if (pin && (!choice->lock || ce_path_inside(pin, ce_path_parent(arena, choice->lock)))) {
        choice->by = CE_BY_PIN;
        choice->setting = pin;
        return version_file_read(arena, pin, &choice->version, err);
    }
    return choice->lock ? choose_by_lock(arena, choice, err)
                        : choose_by_default(context, choice, err);
}

/* A pin in a folder below the lock's is another project's choice. */
static bool lock_governs(struct ce_arena *arena, const struct ce_choice *choice)
{
    return choice->by == CE_BY_LOCK ||
           (choice->by == CE_BY_PIN && choice->lock &&
            ce_equal(ce_path_parent(arena, choice->setting), ce_path_parent(arena, choice->lock)));
}

bool ce_choose(const struct ce_context *context, const char *argument,
               const struct ce_strings *environment, struct ce_choice *choice, struct ce_error *err)
{
    struct ce_lock_file lock;
    if (!ce_choose_unchecked(context, argument, environment, choice, err))
        return false;
    if (choice->by != CE_BY_PIN || !lock_governs(context->arena, choice))
        return true;
    if (!ce_lock_file_read(context->arena, choice->lock, &lock, err))
        return false;
    struct ce_version locked = lock.items->contents.release;
    if (ce_version_matches(choice->version, locked)) {
        choice->version = locked;
        return true;
    }
    ce_error_set(err, CE_FAILED, CE_LOCK_FILE " has CUDA %s, and %s asks for %s",
                 ce_version_show(locked).text, choice->setting,
                 ce_version_show(choice->version).text);
    return ce_hint(err, "run 'cudaenv lock %s' or 'cudaenv pin %s'",
                   ce_version_show(choice->version).text, ce_version_show(locked).text);
}

static bool some_lock_has(const struct ce_context *context, const struct ce_platform *platform,
                          struct ce_version version)
{
    struct ce_strings homes = ce_homes(context);
    struct ce_toolkit_trees trees;
    struct ce_error ignored;
    CE_EACH (home, &homes) {
        ce_toolkit_trees(context, *home, platform, &trees, &ignored);
        CE_EACH (tree, &trees)
            if (tree->locked && ce_version_matches(version, tree->release))
                return true;
    }
    return false;
}

/* Gives what the lock says for this platform if its release is the chosen one, and otherwise NULL.
 * A damaged lock stops the command only if it might have led to another tree. */
static bool match_lock(const struct ce_context *context, const struct ce_choice *choice,
                       const struct ce_platform *platform, const struct ce_toolkit **locked,
                       struct ce_error *err)
{
    struct ce_lock_file lock;
    bool wants_latest = !choice->version.count;
    *locked = NULL;
    if (!choice->lock || wants_latest)
        return true;
    if (!ce_lock_file_read(context->arena, choice->lock, &lock, err)) {
        if (some_lock_has(context, platform, choice->version))
            return false;
        ce_log(context, CE_NOTICE, "going on without the lock: %s", err->message);
        return true;
    }
    struct ce_version release = lock.items->contents.release;
    if (ce_version_matches(choice->version, release))
        *locked = ce_lock_file_find(&lock, platform);
    else if (choice->by == CE_BY_PIN)
        ce_log(context, CE_NOTICE, "%s takes this folder out of %s, which has CUDA %s",
               choice->setting, choice->lock, ce_version_show(release).text);
    return true;
}

/* Without the lock's own tree, the release's tree serves if it has the same archives, or if the
 * user has named the release. Each use is noted, since a checkout may have been moved or copied. */
static bool open_for_lock(const struct ce_context *context, const struct ce_choice *choice,
                          const struct ce_toolkit *locked, struct ce_toolkit *toolkit,
                          struct ce_error *err)
{
    const struct ce_release_contents *contents = &locked->contents;
    struct ce_error home_is_read_only;
    assert(choice->lock);
    if (ce_toolkit_open_locked(context, locked, toolkit, err)) {
        ce_project_note_use(context, choice->lock, toolkit, &home_is_read_only);
        return true;
    }
    if (err->kind != CE_NOT_FOUND)
        return false;
    if (!ce_toolkit_open(context, contents->platform, contents->release, toolkit, err) &&
        !ce_toolkit_open(context, contents->platform, choice->version, toolkit, err))
        return err->kind == CE_NOT_FOUND && ce_hint(err, "run 'cudaenv install --locked'");
    if (ce_toolkit_same_archives(toolkit, locked))
        return true;
    ce_error_set(err, CE_NOT_FOUND, "this CUDA %s is not the one that %s describes",
                 ce_version_show(toolkit->contents.release).text, choice->lock);
    if (choice->by >= CE_BY_PIN)
        return ce_hint(err, "run 'cudaenv install --locked'");
    ce_log(context, CE_NOTICE, "%s; run 'cudaenv install --locked'", err->message);
    return true;
}

/* The active toolkit may be a lock's tree, a plain copy or another home's, which its version alone
 * would not find. */
static bool open_by_version(const struct ce_context *context, const struct ce_choice *choice,
                            const struct ce_platform *platform, struct ce_toolkit *toolkit,
                            struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    const char *root =
        ce_os_plain_path(context->arena, choice->active_root ? choice->active_root : "");
    if (ce_os_is_absolute(root) && ce_toolkit_open_at(context, root, toolkit, err) &&
        toolkit->contents.platform == platform &&
        ce_version_matches(choice->version, toolkit->contents.release) &&
        (toolkit->locked || !toolkit->home || !ce_strings_has(&homes, toolkit->home)))
        return true;
    return ce_toolkit_open(context, platform, choice->version, toolkit, err);
}

bool ce_choice_open(const struct ce_context *context, const struct ce_choice *choice,
                    const struct ce_platform *platform, struct ce_toolkit *toolkit,
                    struct ce_error *err)
{
    const struct ce_toolkit *locked;
    if (!match_lock(context, choice, platform, &locked, err))
        return false;
    bool ok = locked ? open_for_lock(context, choice, locked, toolkit, err)
                     : open_by_version(context, choice, platform, toolkit, err);
    return ok || (choice->setting && ce_wrap(err, "%s", choice->setting));
}

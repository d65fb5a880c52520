#include "change.h"

#include "cudaenv/core/text.h"
#include "plan.h"
#include "toolkit/home/toolkit.h"

/* A volume that is mounted as the prefix can come with a lost+found. */
static bool list_contents(struct ce_arena *arena, const char *prefix, struct ce_strings *contents,
                          struct ce_error *err)
{
    struct ce_strings names;
    *contents = (struct ce_strings){0};
    if (!ce_list_folder(arena, prefix, &names, err))
        return false;
    CE_EACH (name, &names)
        if (!ce_equal(*name, "lost+found"))
            CE_PUSH(arena, contents, *name);
    return true;
}

/* The record folder is the first thing that a prefix gets. Its name alone proves too little, as
 * people also give that name to their home. */
static bool has_record_folder(struct ce_arena *arena, const char *prefix)
{
    const char *folder = ce_path_join(arena, prefix, CE_RECORD_FOLDER);
    struct ce_strings names;
    struct ce_error ignored;
    if (ce_type_of(folder) != CE_FOLDER || !ce_list_folder(arena, folder, &names, &ignored))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, CE_RECORD_FOLDER, *name);
        if (!ce_equal(path, CE_RECORD_FILE) && !ce_equal(path, CE_RECORD_STAGING) &&
            !ce_ends_with(path, ".listing"))
            return false;
    }
    return true;
}

/* Fails unless the folder is new or empty, or an earlier --prefix has begun to fill it. */
static bool prefix_check(const struct ce_context *context, const char *prefix, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings contents, homes = ce_homes(context);
    CE_EACH (home, &homes)
        if (ce_path_inside(ce_resolve_path(arena, prefix), ce_resolve_path(arena, *home)))
            return ce_fail(err, CE_USAGE, "the prefix %s is inside cudaenv's home", prefix);
    if (ce_type_of(prefix) != CE_ABSENT && ce_type_of(prefix) != CE_FOLDER)
        return ce_fail(err, CE_FAILED, "the prefix %s is not a folder", prefix);
    if (!list_contents(arena, prefix, &contents, err)) {
        /* CE_DENIED would send the install on to the next source. */
        err->kind = CE_FAILED;
        return false;
    }
    if (!contents.count || has_record_folder(arena, prefix))
        return true;
    ce_error_set(err, CE_FAILED, "the prefix %s holds other files, such as %s", prefix,
                 contents.items[0]);
    return ce_hint(err, "name a new or empty folder");
}

enum ce_prefix_state ce_prefix_state(struct ce_arena *arena, const char *prefix)
{
    struct ce_strings contents;
    struct ce_error ignored;
    if (ce_type_of(prefix) == CE_ABSENT)
        return CE_PREFIX_ABSENT;
    bool empty = list_contents(arena, prefix, &contents, &ignored) && !contents.count;
    return empty ? CE_PREFIX_EMPTY : CE_PREFIX_IN_USE;
}

void ce_prefix_restore(struct ce_arena *arena, const char *prefix, enum ce_prefix_state state)
{
    struct ce_strings contents;
    struct ce_error ignored;
    if (state == CE_PREFIX_IN_USE || !has_record_folder(arena, prefix) ||
        !list_contents(arena, prefix, &contents, &ignored))
        contents.count = 0;
    /* The record folder sorts first and goes last, so a kill here leaves the prefix ours. */
    for (size_t i = contents.count; i--;)
        ce_remove_tree_quietly(ce_path_join(arena, prefix, contents.items[i]));
    if (state == CE_PREFIX_ABSENT)
        ce_os_remove_folder(prefix, &ignored);
}

/* A toolkit whose record is damaged counts as absent, so that installing it again mends it. */
static bool is_absent(const struct ce_error *err)
{
    return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
}

static bool find_release_tree(const struct ce_context *context,
                              const struct ce_release_contents *available,
                              const struct ce_toolkit **found, struct ce_error *err)
{
    struct ce_toolkit *toolkit = CE_NEW(context->arena, struct ce_toolkit, 1);
    bool opened = ce_toolkit_open(context, available->platform, available->release, toolkit, err);
    *found = opened ? toolkit : NULL;
    return opened || is_absent(err);
}

static bool find_locked_tree(const struct ce_context *context, const struct ce_toolkit *locked,
                             const struct ce_toolkit **found, struct ce_error *err)
{
    struct ce_toolkit *toolkit = CE_NEW(context->arena, struct ce_toolkit, 1);
    bool opened = ce_toolkit_open_locked(context, locked, toolkit, err);
    *found = opened ? toolkit : NULL;
    return opened || is_absent(err);
}

static bool find_prefix_copy(const struct ce_context *context, const char *prefix,
                             const struct ce_release_contents *available,
                             const struct ce_toolkit **found, struct ce_error *err)
{
    struct ce_toolkit *toolkit = CE_NEW(context->arena, struct ce_toolkit, 1);
    *found = NULL;
    if (!prefix_check(context, prefix, err))
        return false;
    if (!ce_toolkit_open_at(context, prefix, toolkit, err))
        return is_absent(err);
    *found = toolkit;
    if (toolkit->contents.platform == available->platform &&
        ce_version_compare(toolkit->contents.release, available->release) == 0)
        return true;
    ce_error_set(err, CE_FAILED, "the prefix %s holds CUDA %s for %s", prefix,
                 ce_version_show(toolkit->contents.release).text, toolkit->contents.platform->name);
    return ce_hint(err, "remove that folder first, or name another");
}

static bool has_extras_of(const struct ce_toolkit *toolkit, const struct ce_toolkit *other)
{
    CE_EACH (wanted, &other->contents.archives) {
        bool found = !wanted->extra;
        CE_EACH (archive, &toolkit->contents.archives)
            found |= ce_digest_equal(&archive->sha256, &wanted->sha256);
        if (!found)
            return false;
    }
    return true;
}

static bool same_toolkit(const struct ce_toolkit *a, const struct ce_toolkit *b)
{
    bool same_compiler = a->host_compiler && b->host_compiler
                             ? ce_equal(a->host_compiler, b->host_compiler)
                             : a->host_compiler == b->host_compiler;
    return same_compiler && a->without_static == b->without_static && has_extras_of(a, b) &&
           has_extras_of(b, a) && ce_toolkit_same_archives(a, b);
}

/* Tells whether the toolkit's own archives are all that the request needs. */
static bool needs_no_source(const struct ce_context *context,
                            const struct ce_install_request *request,
                            const struct ce_toolkit *installed)
{
    const struct ce_release_contents *headers =
        ce_toolkit_addition(installed, installed->contents.platform);
    struct ce_release_contents own = installed->contents;
    struct ce_install_request alone = *request;
    struct ce_toolkit planned;
    struct ce_error ignored;
    alone.outages = NULL;
    own.archives = (struct ce_archives){0};
    CE_EACH (archive, &installed->contents.archives)
        CE_PUSH(context->arena, &own.archives, *archive);
    if (headers)
        CE_EACH (archive, &headers->archives)
            CE_PUSH(context->arena, &own.archives, *archive);
    return !request->profile_given &&
           ce_plan(context, &alone, &own, installed, &planned, &ignored) &&
           same_toolkit(&planned, installed);
}

static bool refuse_adopted(const struct ce_context *context, const struct ce_toolkit *adopted,
                           struct ce_error *err)
{
    ce_error_set(err, CE_FAILED, "the adopted toolkit in %s has that version, and is never changed",
                 adopted->root);
    if (ce_toolkit_is_shared(context, adopted))
        return ce_hint(err, "add --source to install one of your own in its place");
    return ce_hint(err,
                   "'cudaenv uninstall %s' forgets it, which makes room for one of cudaenv's own",
                   ce_version_show(adopted->contents.release).text);
}

/* Sources differ in their static libraries, so only the user moves a toolkit to another. */
static bool plan_from(const struct ce_context *context, const struct ce_install_request *request,
                      const struct ce_release_contents *available, const struct ce_toolkit *base,
                      struct ce_toolkit *planned, struct ce_error *err)
{
    if (!base || request->locked || request->sources_given ||
        ce_equal(base->contents.source, available->source))
        return ce_plan(context, request, available, base, planned, err);
    if (!request->afresh && needs_no_source(context, request, base)) {
        *planned = *base;
        return true;
    }
    if (ce_is_adopted(&base->contents))
        return refuse_adopted(context, base, err);
    ce_error_set(
        err, CE_NOT_FOUND, "%s has the source '%s', and --source %s would replace all of it",
        ce_version_show(base->contents.release).text, base->contents.source, available->source);
    return ce_hint(err, "add '--source %s' if you want that", available->source);
}

/* Sets `previous`, and `base` to the toolkit that the plan adds to. */
static bool find_installed(const struct ce_context *context,
                           const struct ce_install_request *request,
                           const struct ce_release_contents *available,
                           const struct ce_toolkit **previous, const struct ce_toolkit **base,
                           struct ce_error *err)
{
    const struct ce_toolkit *release;
    if (!find_release_tree(context, available, &release, err))
        return false;
    bool adopted = release && ce_is_adopted(&release->contents);
    *previous = release;
    if (request->prefix) {
        /* Without a profile, a new prefix is a copy of the toolkit that is installed. */
        if (adopted || request->profile_given)
            release = NULL;
        if (!find_prefix_copy(context, request->prefix, available, previous, err))
            return false;
    } else if (request->locked) {
        if (adopted)
            release = NULL;
        if (!find_locked_tree(context, request->locked, previous, err))
            return false;
    }
    *base = *previous ? *previous : release;
    return true;
}

static void set_place(const struct ce_context *context, const struct ce_install_request *request,
                      struct ce_toolkit *planned)
{
    planned->home = request->prefix ? NULL : context->home;
    planned->locked = request->locked && !request->prefix;
    if (request->prefix)
        planned->root = request->prefix;
    else if (request->locked)
        planned->root = ce_toolkit_locked_folder(context, planned);
    else
        planned->root =
            ce_toolkit_folder(context, planned->contents.platform, planned->contents.release);
}

bool ce_plan_change(const struct ce_context *context, const struct ce_install_request *request,
                    const struct ce_release_contents *available, struct ce_toolkit_change *change,
                    struct ce_error *err)
{
    const struct ce_toolkit *base = request->afresh ? request->basis : NULL;
    *change = (struct ce_toolkit_change){0};
    if (!request->afresh &&
        !find_installed(context, request, available, &change->previous, &base, err))
        return false;
    if (!plan_from(context, request, available, base, &change->planned, err))
        return false;
    set_place(context, request, &change->planned);
    const struct ce_toolkit *in_use = request->prefix ? change->previous : base;
    if (in_use && !request->afresh && same_toolkit(&change->planned, in_use))
        change->satisfied_by = in_use;
    return true;
}

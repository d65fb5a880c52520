#include "toolkit_change.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/plan.h"
#include "prefix.h"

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
    if (!ce_prefix_check(context, prefix, err))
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

static bool same_toolkit(const struct ce_toolkit *a, const struct ce_toolkit *b)
{
    bool same_compiler = a->host_compiler && b->host_compiler
                             ? ce_equal(a->host_compiler, b->host_compiler)
                             : a->host_compiler == b->host_compiler;
    return same_compiler && a->without_static == b->without_static &&
           ce_toolkit_same_archives(a, b);
}

/* Tells whether the toolkit's own archives are all that the request needs. */
static bool needs_no_source(const struct ce_context *context,
                            const struct ce_install_request *request,
                            const struct ce_toolkit *installed)
{
    const struct ce_release_contents *headers =
        ce_toolkit_addition(installed, installed->contents.platform);
    struct ce_release_contents own = installed->contents;
    struct ce_toolkit planned;
    struct ce_error ignored;
    own.archives = (struct ce_archives){0};
    CE_EACH (archive, &installed->contents.archives)
        CE_PUSH(context->arena, &own.archives, *archive);
    if (headers)
        CE_EACH (archive, &headers->archives)
            CE_PUSH(context->arena, &own.archives, *archive);
    return !request->profile_given &&
           ce_plan(context, request, &own, installed, &planned, &ignored) &&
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

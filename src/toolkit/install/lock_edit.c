/* Changes one platform of a lock, and keeps all that was not asked to change. */
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/install.h"

#include <assert.h>

struct edit {
    struct ce_arena *arena;
    struct ce_components known;
    struct ce_install_request request;
};

static bool names_component(const struct edit *edit, const struct ce_strings *typed,
                            const char *name)
{
    CE_EACH (word, typed)
        if (ce_equal(ce_component_named(edit->arena, &edit->known, *word).name, name))
            return true;
    return false;
}

/* A companion has a build for each major release and each kind of toolkit, so it is asked for again
 * by its version. Returns the archives of all other components. */
static struct ce_archives ask_for_companions(const struct edit *edit,
                                             const struct ce_archives *archives,
                                             struct ce_strings *names)
{
    struct ce_archives companions = {0}, others = {0};
    struct ce_strings asked = {0};
    CE_EACH (archive, archives) {
        if (!ce_component_named(edit->arena, &edit->known, archive->component).companion)
            CE_PUSH(edit->arena, &others, *archive);
        else if (!names_component(edit, names, archive->component) &&
                 !names_component(edit, &edit->request.without, archive->component))
            CE_PUSH(edit->arena, &companions, *archive);
    }
    CE_EACH (name, names)
        CE_PUSH(edit->arena, &asked, *name);
    ce_plan_add_names(edit->arena, &companions, &asked);
    *names = asked;
    return others;
}

/* Returns what the plan is to add to. */
static struct ce_toolkit make_basis(struct edit *edit, const struct ce_toolkit *old,
                                    bool same_contents)
{
    struct ce_install_request *request = &edit->request;
    struct ce_toolkit basis = *old;
    if (same_contents && !request->profile_given)
        return basis;
    basis.contents.archives = ask_for_companions(edit, &old->contents.archives, &request->with);
    basis.additions = (struct ce_toolkit_parts){0};
    if (request->profile_given && request->profile == CE_PROFILE_RUNTIME) {
        /* One archive of that subset is what makes a toolkit a runtime. */
        basis.contents.archives = (struct ce_archives){0};
        CE_PUSH(edit->arena, &basis.contents.archives,
                (struct ce_archive){.component = "cudart", .subset = CE_SUBSET_RUNTIME});
        return basis;
    }
    if (request->profile_given)
        basis.contents.archives = (struct ce_archives){0};
    CE_EACH (addition, &old->additions) {
        struct ce_release_contents part = *addition;
        if (part.platform == old->contents.platform)
            part.archives = ask_for_companions(edit, &addition->archives, &request->headers);
        CE_PUSH(edit->arena, &basis.additions, part);
    }
    return basis;
}

static struct ce_archives archives_of(struct ce_arena *arena, const struct ce_archives *all,
                                      const char *component)
{
    struct ce_archives found = {0};
    CE_EACH (archive, all)
        if (ce_equal(archive->component, component))
            CE_PUSH(arena, &found, *archive);
    return found;
}

/* A lock may name a build that the source does not list, or no longer does. A component that is one
 * archive keeps it even if other files of it are wanted now. */
static void keep_archives(const struct edit *edit, const struct ce_release_contents *old,
                          struct ce_release_contents *part)
{
    struct ce_strings names = ce_archives_components(edit->arena, &part->archives);
    struct ce_archives planned = part->archives;
    part->archives = (struct ce_archives){0};
    CE_EACH (name, &names) {
        struct ce_archives fresh = archives_of(edit->arena, &planned, *name),
                           was = archives_of(edit->arena, &old->archives, *name);
        assert(fresh.items);
        bool is_named_companion = ce_component_named(edit->arena, &edit->known, *name).companion &&
                                  (names_component(edit, &edit->request.with, *name) ||
                                   names_component(edit, &edit->request.headers, *name));
        bool keeps = was.count && !is_named_companion &&
                     ((was.count == 1 && fresh.count == 1) ||
                      (was.items->subset == fresh.items->subset &&
                       was.items->without_static == fresh.items->without_static));
        const struct ce_archives *chosen = keeps ? &was : &fresh;
        CE_EACH (archive, chosen) {
            struct ce_archive taken = *archive;
            taken.subset = fresh.items->subset;
            taken.without_static = fresh.items->without_static;
            CE_PUSH(edit->arena, &part->archives, taken);
        }
    }
}

bool ce_plan_lock_edit(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *old, struct ce_toolkit *edited,
                       struct ce_error *err)
{
    struct edit edit = {context->arena, ce_components_load(context->arena), *request};
    struct ce_installation plan;
    bool same_contents = ce_version_compare(request->version, old->contents.release) == 0 &&
                         (!request->sources_given ||
                          ce_equal(request->sources.items[0]->name, old->contents.source));
    *edited = *old;
    if (same_contents && !ce_request_selects(request))
        return true;
    struct ce_toolkit basis = make_basis(&edit, old, same_contents);
    edit.request.afresh = true;
    edit.request.basis = &basis;
    edit.request.platform = old->contents.platform;
    if (!request->sources_given)
        edit.request.sources =
            ce_sources_preferring(context->arena, old->contents.source, &request->sources);
    if (!ce_install_plan(context, &edit.request, &plan, err))
        return false;
    *edited = plan.toolkit;
    if (!same_contents)
        return true;
    edit.request = *request;
    keep_archives(&edit, &old->contents, &edited->contents);
    CE_EACH (addition, &edited->additions)
        if (ce_toolkit_addition(old, addition->platform))
            keep_archives(&edit, ce_toolkit_addition(old, addition->platform), addition);
    return true;
}

#include "borrow.h"

#include "cudaenv/core/text.h"
#include "selection.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/source.h"

#include <limits.h>

#define UNSUITED UINT_MAX

struct borrower {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_install_request *request;
    struct ce_release_contents *contents;
    struct ce_components known;
    struct ce_strings required; /* The request names these, and cannot do without them. */
    struct ce_strings without;
    struct ce_strings asked; /* `offers` has those of the sources with these names. */
    struct ce_offers offers;
};

static struct ce_component describe(const struct borrower *borrower, const char *name)
{
    return ce_component_named(borrower->arena, &borrower->known, name);
}

/* The archives are copied, since the caller's list may be a toolkit's own. */
static struct borrower new_borrower(const struct ce_context *context,
                                    const struct ce_install_request *request,
                                    struct ce_release_contents *contents)
{
    struct ce_arena *arena = context->arena;
    struct borrower borrower = {.context = context,
                                .arena = arena,
                                .request = request,
                                .contents = contents,
                                .known = ce_components_load(arena)};
    struct ce_archives own = contents->archives;
    contents->archives = (struct ce_archives){0};
    CE_EACH (archive, &own)
        CE_PUSH(arena, &contents->archives, *archive);
    CE_EACH (name, &request->with)
        if (!request->takes_what_there_is)
            CE_PUSH(arena, &borrower.required, describe(&borrower, *name).name);
    CE_EACH (name, &request->without)
        CE_PUSH(arena, &borrower.without, describe(&borrower, *name).name);
    return borrower;
}

static bool has(const struct ce_archives *archives, const char *component)
{
    CE_EACH (archive, archives)
        if (ce_equal(archive->component, component))
            return true;
    return false;
}

const char *ce_outage_of(const struct ce_outages *outages, const char *source)
{
    CE_EACH (outage, outages)
        if (ce_equal(outage->source, source))
            return outage->cause;
    return NULL;
}

bool ce_outage_add(struct ce_arena *arena, struct ce_outages *outages, const char *source,
                   const char *cause)
{
    if (ce_outage_of(outages, source))
        return false;
    CE_PUSH(arena, outages, (struct ce_outage){source, ce_copy(arena, cause)});
    return true;
}

/* What the sources have. */

static void ask(struct borrower *borrower, const struct ce_source *source)
{
    struct ce_error failure;
    if (ce_strings_has(&borrower->asked, source->name))
        return;
    CE_PUSH(borrower->arena, &borrower->asked, source->name);
    if (!source->find_offers(borrower->context, borrower->contents->platform,
                             borrower->contents->release, &borrower->offers, &failure))
        ce_outage_add(borrower->arena, borrower->request->outages, source->name, failure.message);
}

static bool is_of(const struct ce_offer *offer, const char *source, const char *component)
{
    return ce_equal(offer->archive.source, source) && ce_equal(offer->archive.component, component);
}

/* Returns 0 for the same release, and more for one that is further away. */
static unsigned distance(struct ce_version release, struct ce_version offered, bool is_developers)
{
    if (ce_version_compare(offered, release) == 0)
        return 0;
    if (!is_developers || offered.part[0] != release.part[0] || offered.part[1] < release.part[1])
        return UNSUITED;
    /* Of one minor release, the last patch is the best. */
    return (offered.part[1] - release.part[1] + 1) * 1000 - offered.part[2];
}

/* Replaces `best` with this source's offer of the component, if that is nearer. */
static void improve(struct borrower *borrower, const struct ce_source *source, const char *name,
                    struct ce_offer *best, unsigned *nearest)
{
    bool is_developers = describe(borrower, name).developer;
    ask(borrower, source);
    CE_EACH (offer, &borrower->offers) {
        unsigned away = distance(borrower->contents->release, offer->release, is_developers);
        if (is_of(offer, source->name, name) && away < *nearest) {
            *best = *offer;
            *nearest = away;
        }
    }
}

/* A component may have several archives. */
static void take(struct borrower *borrower, const struct ce_offer *chosen, bool is_new)
{
    CE_EACH (offer, &borrower->offers) {
        struct ce_archive archive = offer->archive;
        archive.borrowed = is_new;
        if (is_of(offer, chosen->archive.source, chosen->archive.component) &&
            ce_version_compare(offer->release, chosen->release) == 0)
            CE_PUSH(borrower->arena, &borrower->contents->archives, archive);
    }
}

static bool may_be_borrowed(const struct borrower *borrower, struct ce_component component)
{
    if (!component.aliases.count || component.companion || component.profile == CE_PROFILE_NEVER)
        return false;
    if (ce_equal(component.name, "visual_studio_integration"))
        return borrower->contents->platform->windows;
    return component.profile != CE_PROFILE_COMPILER || ce_equal(component.name, "culibos");
}

static bool borrow(struct borrower *borrower, const struct ce_sources *lenders, const char *name)
{
    struct ce_offer best;
    unsigned nearest = UNSUITED;
    if (!borrower->request->outages || !may_be_borrowed(borrower, describe(borrower, name)))
        return false;
    CE_EACH (source, lenders)
        if (nearest && !ce_outage_of(borrower->request->outages, (*source)->name))
            improve(borrower, *source, name, &best, &nearest);
    if (nearest == UNSUITED)
        return false;
    ce_log(borrower->context, CE_STATUS, "Taking %s from CUDA %s of the source %s", name,
           ce_version_show(best.release).text, best.archive.source);
    take(borrower, &best, true);
    return true;
}

/* Borrows the component and those that it needs, as far as they are missing and can be had. */
static void complete(struct borrower *borrower, const struct ce_sources *lenders, const char *name)
{
    struct ce_strings needs = describe(borrower, name).needs;
    if (ce_strings_has(&borrower->without, name) ||
        (!has(&borrower->contents->archives, name) && !borrow(borrower, lenders, name)))
        return;
    CE_EACH (need, &needs)
        if (!describe(borrower, *need).split)
            complete(borrower, lenders, *need);
}

/* Saying where a part is to be had. */

static bool is_among(const struct ce_sources *sources, const struct ce_source *source)
{
    CE_EACH (each, sources)
        if (*each == source)
            return true;
    return false;
}

static const char *where_to_get(struct borrower *borrower, const struct ce_sources *lenders,
                                const char *name)
{
    struct ce_arena *arena = borrower->arena;
    struct ce_sources all = ce_sources_all(arena);
    struct ce_version release = borrower->contents->release;
    struct ce_strings ways = {0};
    CE_EACH (each, &all) {
        const struct ce_source *source = *each;
        const char *outage = ce_outage_of(borrower->request->outages, source->name);
        struct ce_offer best;
        unsigned nearest = UNSUITED;
        if (!source->is_complete)
            improve(borrower, source, name, &best, &nearest);
        if ((nearest == UNSUITED && !source->is_complete) || (is_among(lenders, source) && !outage))
            continue;
        CE_PUSH(arena, &ways,
                ce_format(arena, "the source %s has %s, %s%s", source->name,
                          source->is_complete ? "every part of a release" : name,
                          outage ? "but failed: " : "so add it to CUDAENV_SOURCES",
                          outage ? outage : ""));
    }
    struct ce_versions others = {0};
    CE_EACH (offer, &borrower->offers)
        if (ce_equal(offer->archive.component, name))
            ce_versions_add(arena, &others, offer->release);
    struct ce_version same;
    if (others.count && !ce_versions_newest(&others, release, &same))
        CE_PUSH(arena, &ways,
                ce_format(arena, "CUDA %s has it", ce_versions_nearest(arena, &others, release)));
    CE_PUSH(arena, &ways,
            ce_format(arena, "'cudaenv list --components %s' shows what this one has",
                      ce_version_show(release).text));
    return ce_join(arena, &ways, "; ");
}

static bool complete_named(struct borrower *borrower, const struct ce_sources *first,
                           const struct ce_strings *words, struct ce_error *err)
{
    const struct ce_install_request *request = borrower->request;
    const struct ce_release_contents *contents = borrower->contents;
    struct ce_sources lenders = {0};
    CE_EACH (source, first)
        CE_PUSH(borrower->arena, &lenders, *source);
    CE_EACH (source, &request->lenders)
        if (!request->takes_what_there_is && !is_among(&lenders, *source))
            CE_PUSH(borrower->arena, &lenders, *source);
    CE_EACH (word, words) {
        struct ce_component component = describe(borrower, *word);
        complete(borrower, &lenders, component.name);
        if (has(&contents->archives, component.name) || !request->outages || component.split ||
            request->takes_what_there_is || !may_be_borrowed(borrower, component) ||
            ce_strings_has(&borrower->without, component.name))
            continue;
        const char *hint = where_to_get(borrower, &lenders, component.name);
        ce_error_set(err, CE_NOT_FOUND, "%s has no %s for %s",
                     ce_version_show(contents->release).text, component.name,
                     contents->platform->name);
        return ce_hint(err, "%s", hint);
    }
    return ce_os_check_interrupt(err);
}

/* Parts that a toolkit has already. */

/* A source that splits a component knows the archives that the toolkit has left out of it. */
static bool take_again(struct borrower *borrower, const struct ce_source *source,
                       const struct ce_archive *installed)
{
    ask(borrower, source);
    CE_EACH (offer, &borrower->offers) {
        if (is_of(offer, source->name, installed->component) &&
            ce_digest_equal(&offer->archive.sha256, &installed->sha256)) {
            take(borrower, offer, false);
            return true;
        }
    }
    return false;
}

/* A package that the catalog has dropped, as for lacking its program, is replaced if it can be. It
 * never counts as a part that is asked for. */
static void keep(struct borrower *borrower, const struct ce_archives *installed,
                 const struct ce_archive *first)
{
    const struct ce_source *source = ce_source_named(first->source);
    if (source && source->find_offers && !source->is_complete &&
        (take_again(borrower, source, first) ||
         ce_strings_has(&borrower->required, first->component) ||
         (!borrower->request->afresh &&
          borrow(borrower, &borrower->request->sources, first->component))))
        return;
    CE_EACH (archive, installed)
        if (ce_equal(archive->component, first->component))
            CE_PUSH(borrower->arena, &borrower->contents->archives, *archive);
}

static void keep_installed(struct borrower *borrower, const struct ce_toolkit *installed)
{
    const struct ce_release_contents *contents = borrower->contents;
    struct ce_toolkit_parts parts = ce_toolkit_parts(borrower->arena, installed);
    bool same_source = ce_equal(installed->contents.source, contents->source);
    CE_EACH (part, &parts) {
        if (part->platform != contents->platform || ce_is_adopted(part))
            continue;
        CE_EACH (archive, &part->archives) {
            struct ce_component component = describe(borrower, archive->component);
            /* Sources differ in which of the compiler's parts they pack together. */
            if (has(&contents->archives, component.name) || component.companion ||
                ce_strings_has(&borrower->without, component.name) ||
                (!same_source && (component.split || !may_be_borrowed(borrower, component))))
                continue;
            if (ce_version_compare(part->release, contents->release) == 0)
                keep(borrower, &part->archives, archive);
            else
                complete(borrower, &borrower->request->sources, component.name);
        }
    }
}

/* The machines that use a lock or a mirror may lack another source's client, so those two get only
 * the parts that are named. */
static void complete_profile(struct borrower *borrower, const struct ce_toolkit *installed)
{
    const struct ce_install_request *request = borrower->request;
    const struct ce_source *own = ce_source_named(borrower->contents->source);
    const char *mirror = NULL;
    struct ce_error ignored;
    enum ce_profile profile;
    if (request->afresh || !own || !own->releases || own->is_complete ||
        !ce_selects_profile(request, installed, &profile) ||
        (ce_mirror_find(borrower->context, &mirror, &ignored) && mirror))
        return;
    CE_EACH (component, &borrower->known)
        if (ce_profile_holds(profile, component) && !component->split)
            complete(borrower, &request->sources, component->name);
}

bool ce_borrow_parts(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_toolkit *installed, struct ce_release_contents *available,
                     struct ce_error *err)
{
    struct borrower borrower = new_borrower(context, request, available);
    if (installed)
        keep_installed(&borrower, installed);
    if (!complete_named(&borrower, &request->sources, &request->with, err) ||
        !complete_named(&borrower, &request->sources, &request->headers, err))
        return false;
    complete_profile(&borrower, installed);
    return ce_os_check_interrupt(err);
}

bool ce_borrow_tools(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_toolkit *installed, struct ce_release_contents *contents,
                     struct ce_error *err)
{
    struct borrower borrower = new_borrower(context, request, contents);
    struct ce_sources sources =
        ce_sources_preferring(context->arena, contents->source, &request->sources);
    size_t locked = contents->archives.count;
    CE_EACH (name, &borrower.without)
        if (has(&contents->archives, *name))
            return ce_fail(err, CE_USAGE, "%s is a part of the lock", *name) ||
                   ce_hint(err, "'cudaenv lock --without %s' takes it out for everyone", *name);
    if (installed)
        CE_EACH (archive, &installed->contents.archives)
            if (archive->extra && !ce_strings_has(&borrower.without, archive->component))
                CE_PUSH(context->arena, &contents->archives, *archive);
    if (!complete_named(&borrower, &sources, &request->with, err))
        return false;
    for (size_t i = locked; i < contents->archives.count; i++) {
        const char *name = contents->archives.items[i].component;
        contents->archives.items[i].extra = true;
        if (!describe(&borrower, name).developer)
            return ce_fail(err, CE_USAGE, "that needs %s, which builds would find too", name) ||
                   ce_hint(err, "'cudaenv lock --with %s' adds it for everyone", name);
    }
    return true;
}

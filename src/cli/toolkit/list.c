/* Describes toolkits, for "list" and for the other commands that show one. */
#include "request.h"

#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/home.h"
#include "cudaenv/toolkit/install/install.h"
#include "cudaenv/toolkit/install/maintenance.h"

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    struct ce_strings components = ce_archives_components(arena, &contents->archives);
    ce_strings_sort(&components);
    return json_pack("{ss ss ss so so}", "version", ce_version_show(contents->release).text,
                     "platform", contents->platform->name, "source", contents->source, "path",
                     ce_json_text(toolkit->root), "components", ce_json_strings(&components));
}

static struct ce_strings headers_of(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *part =
        ce_toolkit_addition(toolkit, toolkit->contents.platform);
    struct ce_strings names = {0};
    if (part)
        names = ce_archives_components(arena, &part->archives);
    ce_strings_sort(&names);
    return names;
}

static struct ce_strings targets_of(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_strings names = {0};
    CE_EACH (addition, &toolkit->additions)
        if (addition->platform != toolkit->contents.platform)
            CE_PUSH(arena, &names, addition->platform->name);
    return names;
}

json_t *toolkit_details_json(const struct invocation *cli, const struct ce_toolkit *toolkit)
{
    struct ce_strings headers = headers_of(cli->arena, toolkit),
                      targets = targets_of(cli->arena, toolkit);
    json_t *result = toolkit_json(cli->arena, toolkit);
    merge_json(result, "{so so sb sb sb}", "headers", ce_json_strings(&headers), "targets",
               ce_json_strings(&targets), "runtime", ce_toolkit_is_runtime(toolkit), "locked",
               toolkit->locked, "shared", ce_toolkit_is_shared(&cli->context, toolkit));
    return result;
}

const char *toolkit_contents_text(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_strings whole = ce_archives_components(arena, &toolkit->contents.archives),
                      headers = headers_of(arena, toolkit), targets = targets_of(arena, toolkit);
    struct ce_buf text = {0};
    if (ce_toolkit_is_runtime(toolkit))
        ce_buf_add(&text, "the shared libraries of ");
    ce_buf_add(&text, ce_join(arena, &whole, ", "));
    if (headers.count)
        ce_buf_format(&text, "; headers of %s", ce_join(arena, &headers, ", "));
    CE_EACH (target, &targets)
        ce_buf_format(&text, "; target %s", *target);
    return ce_buf_finish(&text, arena);
}

void cli_notice_shared_homes(const struct invocation *cli)
{
    struct ce_error problem;
    if (!ce_shared_homes_check(&cli->context, &problem))
        cli_notice_problem(cli, &problem);
}

struct listing {
    json_t *toolkits;
    json_t *other_trees;
    struct ce_strings shown; /* These are the roots of the trees in `toolkits`. */
};

static json_t *show_toolkit(struct invocation *cli, const struct ce_toolkit *toolkit, bool current)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    cli_print(cli, "%c %-8s %-14s %-7s %13s %9s  %s%s%s", current ? '*' : ' ',
              ce_version_show(contents->release).text, contents->platform->name, contents->source,
              ce_plural(cli->arena, ce_archives_components(cli->arena, &contents->archives).count,
                        "component", "components"),
              ce_format_size(cli->arena, toolkit->bytes), toolkit->root,
              ce_toolkit_is_runtime(toolkit) ? " (runtime)" : "",
              ce_toolkit_is_shared(&cli->context, toolkit) ? " (shared)" : "");
    json_t *result = toolkit_details_json(cli, toolkit);
    merge_json(result, "{sI sb}", "size", (json_int_t)toolkit->bytes, "current", current);
    return result;
}

/* Shows the tree that naming the release here would choose, which may be a lock's. A toolkit whose
 * record is damaged is shown too, or it would be hard to find and remove. */
static json_t *show_release(struct invocation *cli, const struct ce_platform *platform,
                            struct ce_version release, bool current, struct ce_strings *shown)
{
    struct ce_version_text name = ce_version_show(release);
    struct ce_toolkit toolkit;
    struct ce_choice choice;
    struct ce_error problem;
    if ((ce_choose(&cli->context, name.text, &(struct ce_strings){0}, &choice, &problem) &&
         ce_choice_open(&cli->context, &choice, platform, &toolkit, &problem)) ||
        ce_toolkit_open(&cli->context, platform, release, &toolkit, &problem)) {
        CE_PUSH(cli->arena, shown, toolkit.root);
        return show_toolkit(cli, &toolkit, current);
    }
    cli_print(cli, "%c %-8s %s; %s", current ? '*' : ' ', name.text, problem.message, problem.hint);
    return json_pack("{ss ss so}", "version", name.text, "platform", platform->name, "error",
                     ce_json_text(problem.message));
}

static struct ce_version current_release(struct invocation *cli, const struct ce_versions *releases)
{
    struct ce_version current = {0};
    struct ce_choice choice;
    struct ce_error problem;
    if (cli_choose(cli, NULL, &choice, &problem))
        ce_versions_newest(releases, choice.version, &current);
    else if (problem.kind != CE_NOT_FOUND)
        cli_notice(cli, "%s", problem.message);
    return current;
}

static bool is_chosen_here(struct invocation *cli, const struct ce_platform *platform,
                           const struct ce_toolkit_tree *tree)
{
    const char *path;
    const struct ce_toolkit *locked = cli_locked_here(cli, platform, &path);
    return locked && ce_equal(ce_toolkit_locked_folder(&cli->context, locked), tree->folder);
}

static bool show_installed(struct invocation *cli, const struct ce_platform *platform,
                           struct listing *listing, struct ce_error *err)
{
    struct ce_versions releases;
    struct ce_toolkit_trees trees;
    struct ce_version current = {0};
    if (!ce_toolkit_releases(&cli->context, platform, &releases, err) ||
        !ce_toolkit_trees(&cli->context, cli->context.home, platform, &trees, err))
        return false;
    /* A release that only locks have is named by the lock of this project, if by any. */
    CE_EACH (tree, &trees)
        if (tree->locked && is_chosen_here(cli, platform, tree))
            ce_versions_add(cli->arena, &releases, tree->release);
    if (platform == ce_platform_native())
        current = current_release(cli, &releases);
    CE_EACH (release, &releases)
        json_array_append_new(listing->toolkits,
                              show_release(cli, platform, *release,
                                           ce_version_compare(*release, current) == 0,
                                           &listing->shown));
    CE_EACH (tree, &trees) {
        struct ce_toolkit toolkit;
        if (ce_toolkit_open_at(&cli->context, tree->folder, &toolkit, err) &&
            !ce_strings_has(&listing->shown, toolkit.root))
            json_array_append_new(listing->other_trees, show_toolkit(cli, &toolkit, false));
    }
    return true;
}

static bool list_installed(struct invocation *cli, const struct ce_platform *only,
                           struct ce_error *err)
{
    struct listing listing = {.toolkits = json_array(), .other_trees = json_array()};
    bool ok = true;
    cli_notice_shared_homes(cli);
    for (size_t i = 0; ok && ce_platform_at(i); i++)
        if (!only || only == ce_platform_at(i))
            ok = show_installed(cli, ce_platform_at(i), &listing, err);
    if (ok && !json_array_size(listing.toolkits) && !json_array_size(listing.other_trees))
        cli_status(
            cli,
            "No toolkit is installed; try 'cudaenv install 12.2' or 'cudaenv list --available'");
    cli_answer(cli, "{so so}", "toolkits", listing.toolkits, "other_trees", listing.other_trees);
    return ok;
}

static bool list_available(struct invocation *cli, const struct ce_install_request *request,
                           struct ce_error *err)
{
    struct ce_versions all = {0}, installed,
                       *in_source = CE_NEW(cli->arena, struct ce_versions, request->sources.count);
    struct ce_version same;
    if (!ce_toolkit_releases(&cli->context, request->platform, &installed, err))
        return false;
    for (size_t i = 0; i < request->sources.count; i++) {
        in_source[i] = request->sources.items[i]->releases(cli->arena, request->platform);
        if (request->sources.items[i]->add_published)
            request->sources.items[i]->add_published(&cli->context, &in_source[i]);
        CE_EACH (release, &in_source[i])
            ce_versions_add(cli->arena, &all, *release);
    }
    json_t *releases = json_array();
    CE_EACH (release, &all) {
        struct ce_strings sources = {0};
        for (size_t i = 0; i < request->sources.count; i++)
            if (ce_versions_newest(&in_source[i], *release, &same))
                CE_PUSH(cli->arena, &sources, request->sources.items[i]->name);
        bool present = ce_versions_newest(&installed, *release, &same);
        cli_print(cli, "%-8s %s%s", ce_version_show(*release).text,
                  ce_join(cli->arena, &sources, ", "), present ? " (installed)" : "");
        append_json(releases, "{ss so sb}", "version", ce_version_show(*release).text, "sources",
                    ce_json_strings(&sources), "installed", present);
    }
    cli_answer(cli, "{so}", "releases", releases);
    return true;
}

static json_t *show_component(struct invocation *cli, const struct ce_release_contents *available,
                              struct ce_component component, bool installed)
{
    uint64_t size = 0;
    const char *version = "";
    CE_EACH (archive, &available->archives) {
        if (ce_equal(archive->component, component.name)) {
            size += archive->size;
            version = archive->version;
        }
    }
    const char *profile =
        component.profile <= CE_PROFILE_FULL ? ce_profile_name(component.profile) : NULL;
    cli_print(cli, "%-16s %-14s %9s  %s%s", component.name, version,
              ce_format_size(cli->arena, size), profile ? profile : "only --with",
              installed ? " (installed)" : "");
    return json_pack("{ss ss sI ss? sb}", "name", component.name, "version", version, "size",
                     (json_int_t)size, "profile", profile, "installed", installed);
}

static bool list_components(struct invocation *cli, struct ce_install_request *request,
                            struct ce_error *err)
{
    struct ce_toolkit toolkit;
    struct ce_release_contents available;
    struct ce_strings installed = {0};
    if (!ce_version_parse(cli_value(cli, "components"), &request->version, err))
        return false;
    if (ce_toolkit_open(&cli->context, request->platform, request->version, &toolkit, err)) {
        installed = ce_archives_components(cli->arena, &toolkit.contents.archives);
        request->version = toolkit.contents.release;
        const struct ce_source *own = ce_source_named(toolkit.contents.source);
        if (!cli_has(cli, "source") && own && own->releases) {
            request->sources = (struct ce_sources){0};
            CE_PUSH(cli->arena, &request->sources, own);
        }
    }
    if (!ce_install_available(&cli->context, request, &available, err))
        return false;
    cli_status(cli, "CUDA %s from %s:", ce_version_show(available.release).text, available.source);
    struct ce_components known = ce_components_load(cli->arena);
    struct ce_strings names = ce_archives_components(cli->arena, &available.archives);
    json_t *components = json_array();
    ce_strings_sort(&names);
    CE_EACH (name, &names)
        json_array_append_new(components,
                              show_component(cli, &available,
                                             ce_component_named(cli->arena, &known, *name),
                                             ce_strings_has(&installed, *name)));
    cli_answer(cli, "{ss ss so}", "version", ce_version_show(available.release).text, "source",
               available.source, "components", components);
    return true;
}

static void print_size(const struct invocation *cli, uint64_t bytes, const char *what,
                       const char *remedy)
{
    cli_print(cli, "%9s  %-22s %s", ce_format_size(cli->arena, bytes), what, remedy);
}

/* A damaged record stops a gc, so nothing counts as unused then. */
static bool list_disk(struct invocation *cli, struct ce_error *err)
{
    const struct ce_context *context = &cli->context;
    struct ce_arena *arena = cli->arena;
    struct ce_cache_size cached;
    struct ce_collected garbage;
    const char *folder;
    size_t toolkits;
    uint64_t home;
    if (!ce_home_size(context, &toolkits, &home, err) || !ce_cache_folder(context, &folder, err) ||
        !ce_cache_open(context, NULL, true, &cli->cache, err) ||
        !ce_cache_measure(cli->cache, &cached, err))
        return false;
    if (!ce_collect_garbage(context, true, &garbage, err))
        cli_notice_problem(cli, err);
    uint64_t unused = CE_MIN(garbage.bytes, home),
             total = home + cached.entry_bytes + cached.result_bytes;
    const char *here = cli_local_option();
    cli_print(cli, "%9s  %-22s %s", "SIZE", "WHAT", "TO FREE IT");
    print_size(cli, home - unused, ce_plural(arena, toolkits, "toolkit", "toolkits"),
               "cudaenv uninstall VERSION && cudaenv gc");
    print_size(cli, unused, "unused archives", "cudaenv gc");
    print_size(cli, cached.entry_bytes,
               ce_plural(arena, cached.entries, "cache entry", "cache entries"),
               ce_format(arena, "cudaenv cache rm%s KEY && cudaenv cache gc%s", here, here));
    print_size(cli, cached.result_bytes,
               ce_plural(arena, cached.results, "compile result", "compile results"),
               ce_format(arena, "cudaenv cache gc%s --max-size SIZE (entries too)", here));
    cli_print(cli,
              "%9s  in all\n\nToolkits are in %s\nThe caches are in %s, and are kept within %s",
              ce_format_size(arena, total), context->home, folder,
              ce_format_size(arena, ce_cache_size_limit(cli->cache)));
    /* clang-format off */
    cli_answer(cli, "{s{sI sI} s{sI} s{sI sI} s{sI sI} sI so so}",
        "toolkits", "count", (json_int_t)toolkits, "size", (json_int_t)(home - unused),
        "unused", "size", (json_int_t)unused,
        "entries", "count", (json_int_t)cached.entries, "size", (json_int_t)cached.entry_bytes,
        "results", "count", (json_int_t)cached.results, "size", (json_int_t)cached.result_bytes,
        "size", (json_int_t)total,
        "home", ce_json_text(context->home),
        "cache", ce_json_text(folder));
    /* clang-format on */
    return true;
}

static bool run_list(struct invocation *cli, struct ce_error *err)
{
    struct ce_install_request request = {0};
    const char *other = cli_first_given(cli, "available components source platform");
    if (cli_has(cli, "disk"))
        return other ? ce_fail(err, CE_USAGE, "--disk takes no --%s", other) : list_disk(cli, err);
    if (cli_has(cli, "available") && cli_has(cli, "components"))
        return ce_fail(err, CE_USAGE, "--available and --components exclude each other");
    if (!cli_platform(cli, &request.platform, err) ||
        !ce_sources_choose(cli->arena, cli_value(cli, "source"), &request.sources, err))
        return false;
    if (cli_has(cli, "components"))
        return list_components(cli, &request, err);
    if (cli_has(cli, "available"))
        return list_available(cli, &request, err);
    return list_installed(cli, cli_has(cli, "platform") ? request.platform : NULL, err);
}

const struct command command_list = {
    .name = "list",
    .usage = "",
    .summary = "Show the toolkits, or with --disk all that takes the disk",
    .shown = SHOWN_FIRST,
    .examples = "cudaenv list\ncudaenv list --disk\ncudaenv list --available\ncudaenv list "
                "--components 12.2",
    .options = OPTIONS(
        OPTION("disk", .help = "what the toolkits and both caches take, and how to free it"),
        OPTION("available", .help = "the releases that can be installed"),
        OPTION("components", "VERSION", "the components of a release, with size and profile"),
        &source_option, &platform_option),
    .run = run_list,
};

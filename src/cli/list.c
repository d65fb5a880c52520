#include "toolkits.h"

#include "cudaenv/install.h"
#include "cudaenv/os.h"
#include "cudaenv/text.h"

/* A toolkit whose record is damaged is listed too, or it would be hard to find and remove. */
static json_t *show_toolkit(struct call *call, const struct ce_platform *platform,
                            struct ce_version release, bool current)
{
    struct ce_toolkit toolkit;
    struct ce_error problem;
    struct ce_version_text name = ce_version_show(release);
    if (!ce_toolkit_open(&call->context, platform, release, &toolkit, &problem)) {
        call_print(call, "%c %-8s %s; %s", current ? '*' : ' ', name.text, problem.message,
                   problem.hint);
        return json_pack("{ss ss so}", "version", name.text, "platform", platform->name, "error",
                         ce_json_text(problem.message));
    }
    call_print(call, "%c %-8s %-14s %-7s %2zu components %9s  %s", current ? '*' : ' ', name.text,
               platform->name, toolkit.contents.source->name,
               ce_archives_components(call->arena, &toolkit.contents.archives).count,
               ce_format_size(call->arena, toolkit.bytes), toolkit.root);
    json_t *result = toolkit_json(call->arena, &toolkit);
    json_object_update_new(
        result, json_pack("{sI sb}", "size", (json_int_t)toolkit.bytes, "current", current));
    return result;
}

static bool show_installed(struct call *call, const struct ce_platform *platform, json_t *toolkits,
                           struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    struct ce_versions releases;
    struct ce_version current = {0};
    struct ce_choice choice;
    if (!ce_toolkit_releases(&call->context, platform, &releases, err))
        return false;
    if (platform == ce_platform_native() &&
        ce_choose(&call->context, NULL, &environment, &choice, err))
        ce_versions_newest(&releases, choice.version, &current);
    else if (platform == ce_platform_native() && err->kind != CE_NOT_FOUND)
        ce_say(&call->context, CE_NOTICE, "%s", err->message);
    CE_EACH (release, &releases)
        json_array_append_new(toolkits, show_toolkit(call, platform, *release,
                                                     ce_version_compare(*release, current) == 0));
    return true;
}

static bool list_installed(struct call *call, const struct ce_platform *only, struct ce_error *err)
{
    json_t *toolkits = json_array();
    bool ok = true;
    for (size_t i = 0; ok && ce_platform_at(i); i++)
        ok = (only && only != ce_platform_at(i)) ||
             show_installed(call, ce_platform_at(i), toolkits, err);
    if (ok && !json_array_size(toolkits))
        ce_say(&call->context, CE_STATUS,
               "No toolkit is installed; try 'cudaenv install 12.2' or 'cudaenv list --available'");
    call_answer(call, json_pack("{so}", "toolkits", toolkits));
    return ok;
}

static bool list_available(struct call *call, const struct ce_request *request,
                           struct ce_error *err)
{
    struct ce_versions all = {0}, installed,
                       *offered = CE_NEW(call->arena, struct ce_versions, request->sources.count);
    struct ce_version same;
    if (!ce_toolkit_releases(&call->context, request->platform, &installed, err))
        return false;
    for (size_t i = 0; i < request->sources.count; i++) {
        offered[i] = request->sources.items[i]->releases(call->arena, request->platform);
        if (request->sources.items[i]->add_published)
            request->sources.items[i]->add_published(&call->context, &offered[i]);
        CE_EACH (release, &offered[i])
            ce_versions_add(call->arena, &all, *release);
    }
    json_t *releases = json_array();
    CE_EACH (release, &all) {
        struct ce_strings sources = {0};
        for (size_t i = 0; i < request->sources.count; i++)
            if (ce_versions_newest(&offered[i], *release, &same))
                CE_PUSH(call->arena, &sources, request->sources.items[i]->name);
        bool present = ce_versions_newest(&installed, *release, &same);
        call_print(call, "%-8s %s%s", ce_version_show(*release).text,
                   ce_join(call->arena, &sources, ", "), present ? " (installed)" : "");
        json_array_append_new(releases, json_pack("{ss so sb}", "version",
                                                  ce_version_show(*release).text, "sources",
                                                  ce_json_strings(&sources), "installed", present));
    }
    call_answer(call, json_pack("{so}", "releases", releases));
    return true;
}

static json_t *show_component(struct call *call, const struct ce_offer *offer,
                              struct ce_component component, bool installed)
{
    uint64_t size = 0;
    const char *version = "";
    CE_EACH (archive, &offer->archives) {
        if (ce_equal(archive->component, component.name)) {
            size += archive->size;
            version = archive->version;
        }
    }
    const char *profile =
        component.profile <= CE_PROFILE_FULL ? ce_profile_name(component.profile) : NULL;
    call_print(call, "%-16s %-14s %9s  %s%s", component.name, version,
               ce_format_size(call->arena, size), profile ? profile : "only --with",
               installed ? " (installed)" : "");
    return json_pack("{ss ss sI ss? sb}", "name", component.name, "version", version, "size",
                     (json_int_t)size, "profile", profile, "installed", installed);
}

static bool list_components(struct call *call, struct ce_request *request, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    struct ce_offer offer;
    struct ce_strings installed = {0};
    if (!ce_version_parse(call_value(call, "components"), &request->version, err))
        return false;
    if (ce_toolkit_open(&call->context, request->platform, request->version, &toolkit, err)) {
        installed = ce_archives_components(call->arena, &toolkit.contents.archives);
        request->version = toolkit.contents.release;
        if (!call_has(call, "source"))
            request->sources = (struct ce_sources){.items = &toolkit.contents.source, .count = 1};
    }
    if (!ce_install_offer(&call->context, request, &offer, err))
        return false;
    ce_say(&call->context, CE_STATUS, "CUDA %s from %s:", ce_version_show(offer.release).text,
           offer.source->name);
    struct ce_components known = ce_components_load(call->arena);
    struct ce_strings names = ce_archives_components(call->arena, &offer.archives);
    json_t *components = json_array();
    ce_strings_sort(&names);
    CE_EACH (name, &names)
        json_array_append_new(
            components, show_component(call, &offer, ce_component_named(call->arena, &known, *name),
                                       ce_strings_has(&installed, *name)));
    call_answer(call, json_pack("{ss ss so}", "version", ce_version_show(offer.release).text,
                                "source", offer.source->name, "components", components));
    return true;
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_request request = {0};
    if (call_has(call, "available") && call_has(call, "components"))
        return ce_fail(err, CE_USAGE, "--available and --components exclude each other");
    if (!call_platform(call, &request.platform, err) ||
        !ce_sources_choose(call->arena, call_value(call, "source"), &request.sources, err))
        return false;
    if (call_has(call, "components"))
        return list_components(call, &request, err);
    if (call_has(call, "available"))
        return list_available(call, &request, err);
    return list_installed(call, call_has(call, "platform") ? request.platform : NULL, err);
}

const struct command command_list = {
    .name = "list",
    .usage = "",
    .summary = "Show the installed toolkits, the releases, or a release's components",
    .examples = "cudaenv list\ncudaenv list --available\ncudaenv list --components 12.2",
    .options = OPTIONS(
        OPTION("available", .help = "the releases that can be installed"),
        OPTION("components", "VERSION", "the components of a release, with size and profile"),
        &source_option, &platform_option),
    .run = run,
};

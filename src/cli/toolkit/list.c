#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/install.h"

/* A toolkit whose record is damaged is listed too, or it would be hard to find and remove. */
static json_t *show_toolkit(struct invocation *cli, const struct ce_platform *platform,
                            struct ce_version release, bool current)
{
    struct ce_toolkit toolkit;
    struct ce_error problem;
    struct ce_version_text name = ce_version_show(release);
    if (!ce_toolkit_open(&cli->context, platform, release, &toolkit, &problem)) {
        cli_print(cli, "%c %-8s %s; %s", current ? '*' : ' ', name.text, problem.message,
                  problem.hint);
        return json_pack("{ss ss so}", "version", name.text, "platform", platform->name, "error",
                         ce_json_text(problem.message));
    }
    cli_print(cli, "%c %-8s %-14s %-7s %2zu components %9s  %s", current ? '*' : ' ', name.text,
              platform->name, toolkit.contents.source,
              ce_archives_components(cli->arena, &toolkit.contents.archives).count,
              ce_format_size(cli->arena, toolkit.bytes), toolkit.root);
    json_t *result = toolkit_json(cli->arena, &toolkit);
    json_object_update_new(
        result, json_pack("{sI sb}", "size", (json_int_t)toolkit.bytes, "current", current));
    return result;
}

static bool show_installed(struct invocation *cli, const struct ce_platform *platform,
                           json_t *toolkits, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_versions releases;
    struct ce_version current = {0};
    struct ce_choice choice;
    if (!ce_toolkit_releases(&cli->context, platform, &releases, err))
        return false;
    if (platform == ce_platform_native() &&
        ce_choose(&cli->context, NULL, &environment, &choice, err))
        ce_versions_newest(&releases, choice.version, &current);
    else if (platform == ce_platform_native() && err->kind != CE_NOT_FOUND)
        ce_log(&cli->context, CE_NOTICE, "%s", err->message);
    CE_EACH (release, &releases)
        json_array_append_new(toolkits, show_toolkit(cli, platform, *release,
                                                     ce_version_compare(*release, current) == 0));
    return true;
}

static bool list_installed(struct invocation *cli, const struct ce_platform *only,
                           struct ce_error *err)
{
    json_t *toolkits = json_array();
    bool ok = true;
    for (size_t i = 0; ok && ce_platform_at(i); i++)
        ok = (only && only != ce_platform_at(i)) ||
             show_installed(cli, ce_platform_at(i), toolkits, err);
    if (ok && !json_array_size(toolkits))
        ce_log(&cli->context, CE_STATUS,
               "No toolkit is installed; try 'cudaenv install 12.2' or 'cudaenv list --available'");
    cli_answer(cli, json_pack("{so}", "toolkits", toolkits));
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
        json_array_append_new(releases, json_pack("{ss so sb}", "version",
                                                  ce_version_show(*release).text, "sources",
                                                  ce_json_strings(&sources), "installed", present));
    }
    cli_answer(cli, json_pack("{so}", "releases", releases));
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
    ce_log(&cli->context, CE_STATUS, "CUDA %s from %s:", ce_version_show(available.release).text,
           available.source);
    struct ce_components known = ce_components_load(cli->arena);
    struct ce_strings names = ce_archives_components(cli->arena, &available.archives);
    json_t *components = json_array();
    ce_strings_sort(&names);
    CE_EACH (name, &names)
        json_array_append_new(components,
                              show_component(cli, &available,
                                             ce_component_named(cli->arena, &known, *name),
                                             ce_strings_has(&installed, *name)));
    cli_answer(cli, json_pack("{ss ss so}", "version", ce_version_show(available.release).text,
                              "source", available.source, "components", components));
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_install_request request = {0};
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
    .summary = "Show the installed toolkits, the releases, or a release's components",
    .examples = "cudaenv list\ncudaenv list --available\ncudaenv list --components 12.2",
    .options = OPTIONS(
        OPTION("available", .help = "the releases that can be installed"),
        OPTION("components", "VERSION", "the components of a release, with size and profile"),
        &source_option, &platform_option),
    .run = run,
};

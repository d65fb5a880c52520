#include "pypi.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "mirror_index.h"
#include "packages.h"
#include "source.h"
#include "wheel.h"

/* Finding wheels in the index that CUDAENV_PYPI_INDEX names. */

#define PAGE_LIMIT (16 * CE_MIB)
#define CONNECTIONS 8

struct search {
    const struct ce_context *context;
    const char *index;
    struct ce_archives *archives;
    struct ce_http *http;
};

/* Returns the value of the next href at or after `at`, and moves `at` past it. */
static const char *next_link(struct ce_arena *arena, const char **at)
{
    static const char attribute[] = "href=";
    const char *start = strstr(*at, attribute);
    if (!start)
        return NULL;
    start += strlen(attribute);
    start += *start == '"' || *start == '\'';
    size_t size = strcspn(start, "\"'#> \t\r\n");
    *at = start + size;
    return ce_replace(arena, ce_copy_bytes(arena, start, size), "&amp;", "&");
}

const char *ce_index_page_link(struct ce_arena *arena, const char *page, const char *file)
{
    for (const char *link; (link = next_link(arena, &page));) {
        const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
        if (ce_equal(ce_percent_decode(arena, ce_path_name(path)), file))
            return link;
    }
    return NULL;
}

/* Moves `url` on to a link of the page that it names, as RFC 3986 says. A link without a query
 * keeps the page's, which may hold a token. */
static bool follow(struct ce_arena *arena, struct ce_url *url, const char *link,
                   struct ce_error *err)
{
    if (ce_after(link, "//"))
        link = ce_format(arena, "%s:%s", url->scheme, link);
    if (ce_address_is_remote(link))
        return ce_url_parse(arena, link, url, err);
    const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
    if (*path != '/')
        path = ce_format(arena, "%.*s%s", (int)(strrchr(url->path, '/') + 1 - url->path), url->path,
                         path);
    url->path = ce_path_clean(arena, path);
    if (ce_ends_with(path, "/") && !ce_ends_with(url->path, "/"))
        url->path = ce_format(arena, "%s/", url->path);
    if (strchr(link, '?'))
        url->query = strchr(link, '?') + 1;
    return true;
}

/* Links count from the page's <base>, or else from where the page was found. The index's login goes
 * only to the index's own host. */
static bool resolve(struct ce_arena *arena, const char *index, const char *found_at,
                    const char *page, const char *link, const char **address, struct ce_error *err)
{
    const char *base_tag = strstr(page, "<base ");
    const char *base = base_tag ? next_link(arena, &base_tag) : NULL;
    struct ce_url own, url;
    if (!ce_url_parse(arena, index, &own, err) || !ce_url_parse(arena, found_at, &url, err) ||
        (base && !follow(arena, &url, base, err)) || !follow(arena, &url, link, err))
        return false;
    if (!*url.login && ce_url_same_origin(&own, &url))
        url.login = own.login;
    *address = ce_url_text(arena, &url);
    return true;
}

static bool fail_absent(struct ce_arena *arena, const char *where, const char *file,
                        struct ce_error *err)
{
    ce_error_set(err, CE_NOT_FOUND, "%s has no %s", ce_address_show(arena, where), file);
    return ce_hint(err, "add that wheel to CUDAENV_PYPI_INDEX, or try '--source nvidia'");
}

static bool find_on_server(const struct search *search, struct ce_archive *archive,
                           const char *project, struct ce_error *err)
{
    struct ce_arena *arena = search->context->arena;
    const char *base = ce_address_join(arena, search->index, ce_format(arena, "%s/", project));
    struct ce_buf page = {0}, found_at = {0};
    struct ce_http_request request = {.url = base,
                                      .headers = ce_words(arena, "Accept: text/html", ""),
                                      .into = &page,
                                      .found_at = &found_at,
                                      .limit = PAGE_LIMIT};
    bool ok = ce_http_send(search->http, &request, err);
    const char *link = ce_index_page_link(arena, ce_buf_text(&page), archive->file);
    if (ok || err->kind == CE_NOT_FOUND)
        ok = link ? resolve(arena, base, ce_buf_text(&found_at), ce_buf_text(&page), link,
                            &archive->address, err)
                  : fail_absent(arena, base, archive->file, err);
    ce_buf_free(&page);
    ce_buf_free(&found_at);
    return ok;
}

/* A folder has the wheels side by side, as "pip download" leaves them, or a folder for each
 * project. */
static bool find_in_folder(struct ce_arena *arena, const char *folder, struct ce_archive *archive,
                           const char *project, struct ce_error *err)
{
    archive->address = ce_path_join(arena, folder, archive->file);
    if (ce_type_of(archive->address) != CE_REGULAR)
        archive->address = ce_format(arena, "%s/%s/%s", folder, project, archive->file);
    return ce_type_of(archive->address) == CE_REGULAR ||
           fail_absent(arena, folder, archive->file, err);
}

static bool find_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct search *search = user;
    struct ce_arena *arena = search->context->arena;
    struct ce_archive *archive = &search->archives->items[index];
    struct ce_wheel_name name;
    if (!ce_wheel_name_parse(arena, archive->file, &name, err))
        return false;
    return ce_address_is_remote(search->index)
               ? find_on_server(search, archive, name.project, err)
               : find_in_folder(arena, search->index, archive, name.project, err);
}

/* Sets the address of each archive from the index, which may also be a folder of wheels. */
static bool wheels_find_in_index(const struct ce_context *context, const char *index,
                                 struct ce_archives *archives, struct ce_error *err)
{
    struct search search = {context, index, archives, ce_http_new(context)};
    bool ok = ce_parallel(CONNECTIONS, archives->count, find_one, &search, err);
    ce_http_free(search.http);
    return ok;
}

/* Downloading wheels by name with the machine's pip, or with the pip that its uv provides. */

static bool has_pip(struct ce_arena *arena, const char *python)
{
    const char *words[] = {python, "-c", "import pip"};
    struct ce_strings arguments = {.items = words, .count = CE_COUNT(words)};
    struct ce_error ignored;
    const char *output;
    int status;
    return ce_run_for_text(arena, (struct ce_process){.arguments = &arguments}, &output, &status,
                           &ignored) &&
           status == 0;
}

/* uv has no command that keeps a wheel, so it runs pip, which is told of uv's index. */
static struct ce_strings pip_through_uv(struct ce_arena *arena, const char *uv,
                                        struct ce_strings *environment)
{
    const char *index = ce_os_variable("UV_DEFAULT_INDEX");
    struct ce_strings command = ce_words(arena, "uv tool run pip", " ");
    command.items[0] = uv;
    index = index ? index : ce_os_variable("UV_INDEX_URL");
    if (index && !ce_os_variable("PIP_INDEX_URL"))
        ce_variables_set(arena, environment, "PIP_INDEX_URL", index);
    return command;
}

/* Returns the words that start pip, or none. */
static struct ce_strings find_pip(struct ce_arena *arena, struct ce_strings *environment)
{
    static const char *const commands[] = {"pip", "pip3", "python3 -m pip", "python -m pip",
                                           "py -m pip"};
    for (size_t i = 0; i < CE_COUNT(commands); i++) {
        struct ce_strings command = ce_words(arena, commands[i], " ");
        command.items[0] = ce_find_program(arena, environment, command.items[0]);
        if (command.items[0] && (command.count == 1 || has_pip(arena, command.items[0])))
            return command;
    }
    const char *uv = ce_find_program(arena, environment, "uv");
    return uv ? pip_through_uv(arena, uv, environment) : (struct ce_strings){0};
}

/* These settings guard a Python environment. No environment changes here, and each wheel is checked
 * against the catalog. pip takes an empty variable for none, so a list gets an empty file. */
static void lift_guards(struct ce_arena *arena, struct ce_strings *environment)
{
    struct ce_strings switches =
        ce_words(arena, "PIP_REQUIRE_VIRTUALENV PIP_REQUIRE_VENV PIP_REQUIRE_HASHES", " ");
    struct ce_strings lists = ce_words(arena, "PIP_CONSTRAINT PIP_REQUIREMENT", " ");
    CE_EACH (name, &switches)
        ce_variables_set(arena, environment, *name, "0");
    CE_EACH (name, &lists)
        ce_variables_set(arena, environment, *name,
                         ce_os_traits.windows_names ? "nul" : "/dev/null");
}

/* Before 20.3, pip takes only one platform tag, so each tag has a command. They run side by side.
 */
struct downloads {
    const struct ce_context *context;
    struct ce_strings environment;
    struct ce_strings tags;
    struct ce_strings *commands;
};

static bool add_wheel(struct downloads *downloads, const struct ce_strings *pip,
                      const char *scratch, const struct ce_archive *archive, struct ce_error *err)
{
    struct ce_arena *arena = downloads->context->arena;
    struct ce_wheel_name name;
    if (!ce_wheel_name_parse(arena, archive->file, &name, err))
        return false;
    ce_strings_add_once(arena, &downloads->tags, name.platform);
    size_t at = 0;
    while (!ce_equal(downloads->tags.items[at], name.platform))
        at++;
    struct ce_strings *command = &downloads->commands[at];
    if (!command->count) {
        /* pip's cache would keep a second copy of what the store has. --no-input would turn off its
         * keyring, and the empty input ends a prompt just as well. */
        struct ce_strings options =
            ce_words(arena,
                     "download --no-deps --only-binary=:all: --no-cache-dir "
                     "--disable-pip-version-check --progress-bar=off --dest",
                     " ");
        CE_EACH (word, pip)
            CE_PUSH(arena, command, *word);
        CE_EACH (word, &options)
            CE_PUSH(arena, command, *word);
        CE_PUSH(arena, command, ce_os_native_path(arena, scratch));
        CE_PUSH(arena, command, ce_format(arena, "--platform=%s", name.platform));
    }
    CE_PUSH(arena, command, ce_format(arena, "%s==%s", name.project, name.version));
    return true;
}

static bool run_pip(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct downloads *downloads = user;
    if (ce_client_run(downloads->context, &downloads->commands[index], &downloads->environment,
                      "PyPI", err))
        return true;
    if (!strstr(err->message, "EOFError"))
        return false;
    ce_error_set(err, CE_UNREACHABLE, "the index asks for a login, and pip has none");
    return ce_hint(err, "give it one in the index's address, in .netrc or in a keyring");
}

/* Has the machine's pip or uv download the archives into `scratch`, and sets their addresses. */
static bool wheels_download_with_client(const struct ce_context *context,
                                        struct ce_archives *archives, const char *scratch,
                                        struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct downloads downloads = {.context = context,
                                  .environment = ce_os_environment(arena),
                                  .commands = CE_NEW(arena, struct ce_strings, archives->count)};
    struct ce_strings pip = find_pip(arena, &downloads.environment);
    if (!pip.count && !context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "there is no pip or uv on PATH");
        return ce_hint(err, "install one of them, or set CUDAENV_PYPI_INDEX to a package index");
    }
    if (!ce_client_begin(context, pip.count ? pip.items[0] : "", "PyPI", err))
        return false;
    lift_guards(arena, &downloads.environment);
    CE_EACH (archive, archives)
        if (!add_wheel(&downloads, &pip, scratch, archive, err))
            return false;
    return ce_make_folders(scratch, err) &&
           ce_parallel(CONNECTIONS, downloads.tags.count, run_pip, &downloads, err) &&
           ce_client_find_downloads(arena, scratch, "CUDAENV_PYPI_INDEX", archives, err);
}

/* Choosing wheels from the pins in manifests/, and finding out where to download them. */

#define NAME "pypi"
#define FIRST_WITH_NVCC 13

static struct ce_versions pypi_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_pins pins = ce_pins_load(arena, NAME, platform);
    return ce_pins_releases(arena, &pins);
}

static bool pypi_find_release(const struct ce_context *context, struct ce_version wanted,
                              struct ce_release_contents *contents, struct ce_error *err)
{
    if (wanted.count && wanted.part[0] < FIRST_WITH_NVCC)
        return ce_fail(err, CE_NOT_FOUND, "the wheels have no nvcc before CUDA 13");
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return (ce_os_variable("CUDAENV_PYPI_INDEX") ||
            ce_mirror_narrow(context, contents, &wanted, err)) &&
           ce_pins_find_release(context->arena, &pins, wanted, contents, err);
}

static bool pypi_find_companion(const struct ce_context *context, const char *component,
                                const char *version, struct ce_release_contents *contents,
                                struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return ce_pins_find_companion(context->arena, &pins, component, version, contents, err);
}

static bool pypi_find_offers(const struct ce_context *context, const struct ce_platform *platform,
                             struct ce_version release, struct ce_offers *offers,
                             struct ce_error *err)
{
    (void)release, (void)err;
    struct ce_pins pins = ce_pins_load(context->arena, NAME, platform);
    ce_pins_find_offers(context->arena, &pins, offers);
    return true;
}

/* Only an index's pages tell the addresses of its files, so a dry run shows none. */
static bool pypi_locate(const struct ce_context *context, struct ce_archives *archives,
                        const char *scratch, struct ce_error *err)
{
    const char *index = ce_os_variable("CUDAENV_PYPI_INDEX"), *mirror = NULL;
    if (!index && !ce_mirror_find(context, &mirror, err))
        return false;
    if (mirror)
        return ce_mirror_locate(context->arena, mirror, archives, scratch, err);
    if (!index)
        return !scratch || wheels_download_with_client(context, archives, scratch, err);
    return ce_address_parse(context->arena, "CUDAENV_PYPI_INDEX", index, &index, err) &&
           (!scratch || wheels_find_in_index(context, index, archives, err));
}

const struct ce_source ce_source_pypi = {
    .name = NAME,
    .companions = "cudnn nccl",
    .mirror_folder = "pypi",
    .releases = pypi_releases,
    .find_release = pypi_find_release,
    .find_companion = pypi_find_companion,
    .find_offers = pypi_find_offers,
    .locate = pypi_locate,
    .unpack = ce_wheel_unpack,
    .arrange = ce_wheel_arrange,
};

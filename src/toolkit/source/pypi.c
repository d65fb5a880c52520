#include "pypi.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "mirror_index.h"
#include "packages.h"
#include "source.h"
#include "unpack.h"

#include <openssl/evp.h>

/* A wheel keeps its files below nvidia/cu13 or nvidia/cudnn, and lists their digests in RECORD. */

/* The parts of a name such as "nvidia_nvtx-13.0.85-py3-none-win_amd64.whl". */
struct wheel_name {
    const char *project; /* as an index spells it: "nvidia-nvtx" */
    const char *version;
    const char *platform;  /* the first of its platform tags */
    const char *dist_info; /* the folder of its metadata */
};

#define DIGEST_TEXT_SIZE 43 /* SHA-256 in base64 without its padding */

/* Fails with CE_INTEGRITY for a file that is not named as a wheel is. */
static bool wheel_name_parse(struct ce_arena *arena, const char *file, struct wheel_name *name,
                             struct ce_error *err)
{
    struct ce_strings parts = ce_split(arena, ce_path_name(file), '-');
    if (parts.count < 5 || !ce_ends_with(file, ".whl"))
        return ce_fail(err, CE_INTEGRITY, "%s is not the name of a wheel", file);
    const char *tags = parts.items[parts.count - 1];
    *name = (struct wheel_name){
        .project = ce_replace(arena, ce_lower(arena, parts.items[0]), "_", "-"),
        .version = parts.items[1],
        .platform = ce_copy_bytes(arena, tags, strcspn(tags, ".")),
        .dist_info = ce_format(arena, "%s-%s.dist-info", parts.items[0], parts.items[1]),
    };
    return true;
}

static bool suits(const char *tag, const struct ce_platform *platform)
{
    if (platform->windows)
        return ce_equal(tag, ce_ends_with(platform->name, "x86_64") ? "win_amd64" : "win_arm64");
    return strstr(tag, "linux") &&
           ce_ends_with(tag, ce_ends_with(platform->name, "x86_64") ? "x86_64" : "aarch64");
}

/* Returns where NVIDIA's own archive has what the wheel has at `path`. */
static const char *path_in_archive(struct ce_arena *arena, const char *component, const char *path)
{
    const char *dll = ce_after(path, "bin/x86_64/"), *library = ce_after(path, "lib/");
    if (dll)
        path = ce_path_join(arena, "bin/x64", dll);
    if (!ce_equal(component, "nvvm") || ce_path_inside(path, "nvvm"))
        return path;
    return library && !strchr(library, '/') ? ce_path_join(arena, "nvvm/lib64", library)
                                            : ce_path_join(arena, "nvvm", path);
}

static const char *place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    struct ce_arena *arena = &unpacker->arena;
    const char *component = unpacker->archive->component, *name = ce_path_name(member);
    const char *package = ce_after(member, "nvidia/");
    const char *slash = package ? strchr(package, '/') : NULL;
    if (!slash || ce_equal(name, "LICENSE"))
        return ce_after(ce_lower(arena, name), "license")
                   ? ce_layout_licence(arena, component, "LICENSE")
                   : NULL;
    if (ce_equal(name, "__init__.py") || ce_after(slash, "/.metadata/"))
        return NULL;
    return ce_layout_place(arena, unpacker->platform, component,
                           path_in_archive(arena, component, slash + 1));
}

/* Later wheels make nvcc look in include and lib alone, where a cross build finds the wrong ones.
 */
static const char *restore_profile(struct ce_arena *arena, const char *text)
{
    if (!strstr(text, "LD_LIBRARY_PATH"))
        return text; /* this is Windows, which has no target folders */
    text = ce_replace(arena, text, "$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include");
    return ce_replace(arena, text, "-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib");
}

static ce_text_editor *editor_for(const char *path)
{
    return ce_equal(path, "bin/nvcc.profile") ? restore_profile : NULL;
}

/* Takes a line of RECORD: "PATH,sha256=DIGEST,SIZE", with the digest in URL-safe base64. */
static void note_stated_digest(struct ce_unpacker *unpacker, const char *line)
{
    struct ce_arena *arena = &unpacker->arena;
    struct ce_strings fields = ce_split(arena, line, ',');
    const char *text = fields.count == 3 ? ce_after(fields.items[1], "sha256=") : NULL;
    const char *path = text ? place(unpacker, fields.items[0], false) : NULL;
    struct ce_listed *file = path ? ce_map_get(&unpacker->placed, path) : NULL;
    uint64_t size;
    if (!file || strlen(text) != DIGEST_TEXT_SIZE || !ce_parse_u64(fields.items[2], &size) ||
        size != file->size || ce_path_inside(path, CE_LICENCE_FOLDER))
        return;
    text = ce_replace(arena, ce_replace(arena, ce_format(arena, "%s=", text), "-", "+"), "_", "/");
    unsigned char bytes[sizeof file->sha256.bytes + 1];
    if (EVP_DecodeBlock(bytes, (const unsigned char *)text, DIGEST_TEXT_SIZE + 1) == sizeof bytes)
        memcpy(file->sha256.bytes, bytes, sizeof file->sha256.bytes);
}

/* The wheel's own digest covers RECORD, so the files need not be hashed again. */
static bool wheel_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    struct ce_arena *arena = &unpacker->arena;
    struct wheel_name name;
    if (!wheel_name_parse(arena, unpacker->archive->file, &name, err))
        return false;
    if (!suits(name.platform, unpacker->platform))
        return ce_fail(err, CE_INTEGRITY, "it is a wheel for %s, not for %s", name.platform,
                       unpacker->platform->name);
    struct ce_unpack_rules rules = {.place = place,
                                    .editor_for = editor_for,
                                    .index = ce_path_join(arena, name.dist_info, "RECORD")};
    if (!ce_unpack_zip(unpacker, &rules, err))
        return false;
    struct ce_strings lines = ce_words(arena, ce_buf_text(&unpacker->index), "\r\n");
    CE_EACH (line, &lines)
        note_stated_digest(unpacker, *line);
    return ce_unpacker_complete_digests(unpacker, err);
}

/* Finding wheels in the index that CUDAENV_PYPI_INDEX names. */

#define PAGE_LIMIT (16 * CE_MIB)
#define CONNECTIONS 8

struct search {
    const struct ce_context *context;
    const char *index;
    struct ce_archives *archives;
    struct ce_http *http;
};

const char *ce_index_page_link(struct ce_arena *arena, const char *page, const char *file)
{
    static const char attribute[] = "href=";
    for (const char *at = page; (at = strstr(at, attribute));) {
        at += strlen(attribute);
        at += *at == '"' || *at == '\'';
        size_t size = strcspn(at, "\"'#> \t\r\n");
        const char *link = ce_replace(arena, ce_copy_bytes(arena, at, size), "&amp;", "&");
        const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
        if (ce_equal(ce_percent_decode(arena, ce_path_name(path)), file))
            return link;
        at += size;
    }
    return NULL;
}

/* Resolves a link of the page at `base`. The index's login goes only to the index's own host. */
static bool resolve(struct ce_arena *arena, const char *base, const char *link,
                    const char **address, struct ce_error *err)
{
    struct ce_url page, target;
    if (!ce_url_parse(arena, base, &page, err))
        return false;
    if (ce_after(link, "//"))
        link = ce_format(arena, "%s:%s", page.scheme, link);
    if (ce_address_is_remote(link)) {
        if (!ce_url_parse(arena, link, &target, err))
            return false;
        if (!*target.login && ce_url_same_origin(&page, &target))
            target.login = page.login;
    } else {
        const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
        target = page;
        target.path =
            ce_path_clean(arena, *path == '/' ? path : ce_path_join(arena, page.path, path));
        target.query = strchr(link, '?') ? strchr(link, '?') + 1 : page.query;
    }
    *address = ce_url_text(arena, &target);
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
    struct ce_buf page = {0};
    struct ce_http_request request = {.url = base,
                                      .headers = ce_words(arena, "Accept: text/html", ""),
                                      .into = &page,
                                      .limit = PAGE_LIMIT};
    bool ok = ce_http_send(search->http, &request, err);
    const char *link = ce_index_page_link(arena, ce_buf_text(&page), archive->file);
    ce_buf_free(&page);
    if (!ok && err->kind != CE_NOT_FOUND)
        return false;
    return link ? resolve(arena, base, link, &archive->address, err)
                : fail_absent(arena, base, archive->file, err);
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
    struct wheel_name name;
    if (!wheel_name_parse(arena, archive->file, &name, err))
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

/* Has the machine's pip or uv download the archives into `scratch`, and sets their addresses. */
static bool wheels_download_with_client(const struct ce_context *context,
                                        struct ce_archives *archives, const char *scratch,
                                        struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_strings arguments = find_pip(arena, &environment);
    if (!arguments.count && !context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "there is no pip or uv on PATH");
        return ce_hint(err, "install one of them, or set CUDAENV_PYPI_INDEX to a package index");
    }
    /* pip's cache would keep a second copy of what the store has. */
    struct ce_strings options =
        ce_words(arena,
                 "download --no-deps --only-binary=:all: --no-cache-dir --no-input "
                 "--disable-pip-version-check --progress-bar=off --dest",
                 " ");
    CE_EACH (option, &options)
        CE_PUSH(arena, &arguments, *option);
    CE_PUSH(arena, &arguments, ce_os_native_path(arena, scratch));
    CE_EACH (archive, archives) {
        struct wheel_name name;
        if (!wheel_name_parse(arena, archive->file, &name, err))
            return false;
        ce_strings_add_once(arena, &arguments, ce_format(arena, "--platform=%s", name.platform));
        CE_PUSH(arena, &arguments, ce_format(arena, "%s==%s", name.project, name.version));
    }
    return ce_make_folders(scratch, err) &&
           ce_client_run(context, &arguments, &environment, "PyPI", err) &&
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
    .locate = pypi_locate,
    .unpack = wheel_unpack,
};

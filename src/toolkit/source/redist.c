#include "redist.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/http.h"
#include "mirror_index.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/catalog/catalog.h"

/* Reading the archives out of a manifest's JSON. */

#define COMPONENT_LIMIT 1000

static bool parse_size(const json_t *value, uint64_t *size)
{
    *size = (uint64_t)json_integer_value(value);
    if (json_is_string(value) && !ce_parse_u64(json_string_value(value), size))
        return false;
    return *size > 0 && *size <= CE_ARCHIVE_SIZE_LIMIT;
}

static const char *text_in(struct ce_arena *arena, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return ce_copy(arena, text ? text : "");
}

/* Returns the name of the first bad field, or NULL. */
static const char *parse_archive(struct ce_arena *arena, const json_t *component,
                                 const json_t *file, struct ce_archive *archive)
{
    archive->version = text_in(arena, component, "version");
    archive->file = text_in(arena, file, "relative_path");
    if (!ce_is_plain_word(archive->component))
        return "name";
    if (!ce_is_plain_word(archive->version))
        return "version";
    if (!ce_is_relative_address(arena, archive->file))
        return "relative_path";
    if (!ce_digest_parse(text_in(arena, file, "sha256"), &archive->sha256))
        return "sha256";
    return parse_size(json_object_get(file, "size"), &archive->size) ? NULL : "size";
}

/* A component may come in a variant for each major or minor version of CUDA. */
static const json_t *file_for(struct ce_arena *arena, const json_t *component,
                              const struct ce_release_contents *contents)
{
    const json_t *file = json_object_get(component, contents->platform->name);
    if (json_is_object(file) && !json_object_get(file, "relative_path") &&
        ce_after(json_object_size(file) ? json_object_iter_key(json_object_iter((json_t *)file))
                                        : "",
                 "cuda")) {
        const unsigned *part = contents->release.part;
        const json_t *of_minor =
            json_object_get(file, ce_format(arena, "cuda%u.%u", part[0], part[1]));
        return of_minor ? of_minor : json_object_get(file, ce_format(arena, "cuda%u", part[0]));
    }
    return file;
}

static bool parse_components(struct ce_arena *arena, json_t *root, bool of_cuda,
                             struct ce_release_contents *contents, struct ce_error *err)
{
    const char *label = json_string_value(json_object_get(root, "release_label"));
    if (of_cuda && label && !ce_equal(label, ce_version_show(contents->release).text))
        return ce_fail(err, CE_INTEGRITY, "it describes another release");
    if (json_object_size(root) > COMPONENT_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it has more than %d components", COMPONENT_LIMIT);

    struct ce_components known = ce_components_load(arena);
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        const json_t *file = file_for(arena, value, contents);
        struct ce_component component = ce_component_named(arena, &known, key);
        if (!file || component.profile == CE_PROFILE_NEVER)
            continue;
        struct ce_archive archive = {.source = CE_NVIDIA, .component = component.name};
        const char *bad = parse_archive(arena, value, file, &archive);
        if (bad)
            return ce_fail(err, CE_INTEGRITY, "%.100s has no valid %s",
                           ce_percent_encode(arena, key, ""), bad);
        CE_PUSH(arena, &contents->archives, archive);
    }
    return !of_cuda || json_object_get(root, "cuda_nvcc") ||
           ce_fail(err, CE_INTEGRITY, "it has no cuda_nvcc");
}

bool ce_redist_parse(struct ce_arena *arena, const struct ce_buf *manifest, const char *name,
                     bool of_cuda, struct ce_release_contents *contents, struct ce_error *err)
{
    json_t *root;
    bool ok = ce_json_parse(ce_buf_text(manifest), manifest->size, name, &root, err) &&
              (parse_components(arena, root, of_cuda, contents, err) ||
               ce_wrap(err, "%s is malformed", name));
    json_decref(root);
    return ok || ce_hint(err, "check that CUDAENV_MIRROR is a copy of NVIDIA's 'compute' folder");
}

/* Which manifest to read, and whether to believe it. */

#define NVIDIA "https://developer.download.nvidia.com/compute"
#define MANIFEST_LIMIT (4 * CE_MIB)

static bool find_root(struct ce_arena *arena, const char **root, struct ce_error *err)
{
    const char *mirror = ce_os_variable("CUDAENV_MIRROR");
    *root = NVIDIA;
    return !mirror || ce_address_parse(arena, "CUDAENV_MIRROR", mirror, root, err);
}

static bool find_folder(struct ce_arena *arena, const char *product, const char **folder,
                        struct ce_error *err)
{
    if (!find_root(arena, folder, err))
        return false;
    *folder = ce_address_join(arena, *folder, ce_format(arena, "%s/redist/", product));
    return true;
}

bool ce_redist_locate(const struct ce_context *context, struct ce_archives *archives,
                      const char *scratch, struct ce_error *err)
{
    const char *root;
    return find_root(context->arena, &root, err) &&
           ce_mirror_locate(context->arena, root, archives, scratch, err);
}

static bool mirror_is_trusted(void)
{
    const char *trust = ce_os_variable("CUDAENV_TRUST_MIRROR");
    return ce_os_variable("CUDAENV_MIRROR") && trust && ce_equal(trust, "1");
}

/* NVIDIA adds releases to its newest major version, and patches to the last minor of older ones. */
static bool catalog_may_be_behind(const struct ce_versions *known, struct ce_version wanted)
{
    struct ce_version last, major = {{wanted.part[0]}, 1};
    if (!wanted.count || wanted.part[0] >= known->items[known->count - 1].part[0])
        return true;
    return ce_versions_newest(known, major, &last) && wanted.part[1] == last.part[1] &&
           wanted.part[2] > last.part[2];
}

void ce_redist_add_published(const struct ce_context *context, const char *product,
                             struct ce_versions *releases)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings words = {0};
    struct ce_buf page = {0};
    struct ce_error err;
    const char *folder;
    if (!find_folder(arena, product, &folder, &err))
        return;
    bool ok = ce_address_is_remote(folder)
                  ? ce_fetch(context, folder, MANIFEST_LIMIT, true, &page, &err)
                  : ce_list_folder(arena, folder, &words, &err);
    if (!ok)
        ce_log(context, CE_DETAIL, "No list of newer releases: %s", err.message);
    else if (page.size)
        words = ce_words(arena, ce_buf_text(&page), "\"'<>/ \t\r\n");
    ce_buf_free(&page);

    struct ce_version oldest = releases->count ? releases->items[0] : (struct ce_version){0},
                      release;
    CE_EACH (word, &words) {
        const char *label = ce_after(*word, "redistrib_");
        if (label && ce_ends_with(label, ".json") &&
            ce_release_parse(ce_replace(arena, label, ".json", ""), &release) &&
            ce_version_compare(release, oldest) > 0)
            ce_versions_add(arena, releases, release);
    }
}

bool ce_redist_resolve(const struct ce_context *context, struct ce_version wanted,
                       struct ce_version *release, struct ce_error *err)
{
    struct ce_versions releases = ce_catalog_releases(context->arena);
    const char *folder;
    if (!find_folder(context->arena, "cuda", &folder, err))
        return false;
    if (catalog_may_be_behind(&releases, wanted)) {
        if (wanted.count == 3)
            ce_versions_add(context->arena, &releases, wanted);
        else if (!ce_os_variable("CUDAENV_MIRROR") || mirror_is_trusted())
            ce_redist_add_published(context, "cuda", &releases);
    }
    return ce_versions_newest(&releases, wanted, release) ||
           ce_fail(err, CE_NOT_FOUND, "no such release");
}

struct manifest {
    const char *address;
    const char *shown;
    const char *copy; /* the path of our copy in the home */
    bool pinned;      /* it must have the catalog's digest */
    struct ce_digest pin;
    bool from_cache; /* our copy has just come from the component cache */
    struct ce_buf bytes;
};

static bool matches_pin(const struct manifest *manifest)
{
    struct ce_digest actual = ce_sha256_of(manifest->bytes.data, manifest->bytes.size);
    return ce_digest_equal(&actual, &manifest->pin);
}

static bool describe(const struct ce_context *context, const char *product, const char *label,
                     const struct ce_digest *pin, struct manifest *manifest, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *folder, *name = ce_format(arena, "redistrib_%s.json", label);
    if (!find_folder(arena, product, &folder, err))
        return false;
    manifest->address = ce_address_join(arena, folder, name);
    manifest->shown = ce_address_show(arena, manifest->address);
    manifest->pinned = pin && !mirror_is_trusted();
    manifest->pin = pin ? *pin : manifest->pin;
    /* The copy is named by its address, so that one mirror's manifest never passes for another's.
     */
    const char *place = ce_address_identity(arena, manifest->address);
    struct ce_digest identity =
        manifest->pinned ? manifest->pin : ce_sha256_of(place, strlen(place));
    manifest->copy = ce_format(arena, "%s/manifests/%.16s-%s", context->home,
                               ce_digest_hex(&identity).text, name);
    return true;
}

static bool check_trust(const struct manifest *manifest, struct ce_error *err)
{
    bool mirrored = ce_os_variable("CUDAENV_MIRROR");
    if (manifest->pinned ? matches_pin(manifest) : !mirrored || mirror_is_trusted())
        return true;
    if (manifest->pinned)
        ce_error_set(err, CE_INTEGRITY, "%s does not have the SHA-256 of NVIDIA's manifest, %s",
                     manifest->shown, ce_digest_hex(&manifest->pin).text);
    else
        ce_error_set(err, CE_INTEGRITY,
                     "%s is newer than the catalog, so there is no SHA-256 to check it by",
                     manifest->shown);
    return ce_hint(err, "%s",
                   mirrored
                       ? "set CUDAENV_TRUST_MIRROR=1 if you trust this mirror to choose the files"
                       : "check for a proxy that changes replies, or update cudaenv");
}

/* A pinned manifest cannot change, so our copy comes first. Any other is asked for again, and our
 * copy serves only when the server does not. */
static bool read_or_download(const struct ce_context *context, struct manifest *manifest,
                             bool *fresh, struct ce_error *err)
{
    struct ce_buf download = {0};
    bool have_copy = ce_read_file(manifest->copy, MANIFEST_LIMIT, &manifest->bytes, err) &&
                     check_trust(manifest, err);
    bool final = manifest->pinned || manifest->from_cache;
    *fresh = !(have_copy && final) &&
             ce_fetch(context, manifest->address, MANIFEST_LIMIT, have_copy, &download, err);
    if (!*fresh) {
        ce_buf_free(&download);
        return have_copy && (final || err->kind == CE_UNREACHABLE || err->kind == CE_NOT_FOUND);
    }
    ce_buf_free(&manifest->bytes);
    manifest->bytes = download;
    return check_trust(manifest, err);
}

static const char *cache_key(struct ce_arena *arena, const struct manifest *manifest)
{
    return ce_format(arena, "cudaenv-manifest-%s", ce_path_name(manifest->copy));
}

static bool restore_from_cache(const struct ce_context *context, struct manifest *manifest,
                               struct ce_error *err)
{
    const char *folder = ce_path_parent(context->arena, manifest->copy);
    return !context->component_cache.fetch || ce_type_of(manifest->copy) != CE_ABSENT ||
           (ce_make_folders(folder, err) &&
            context->component_cache.fetch(
                context->component_cache.user, cache_key(context->arena, manifest), folder,
                ce_path_name(manifest->copy), &manifest->from_cache, err));
}

static bool save_to_cache(const struct ce_context *context, const struct manifest *manifest,
                          struct ce_error *err)
{
    return !context->component_cache.keep || manifest->from_cache ||
           context->component_cache.keep(
               context->component_cache.user, cache_key(context->arena, manifest),
               ce_path_parent(context->arena, manifest->copy), ce_path_name(manifest->copy), err);
}

bool ce_redist_copy(const struct ce_context *context, const char *product, const char *label,
                    const struct ce_digest *pin, const char *mirror, struct ce_error *err)
{
    const char *path =
        ce_format(context->arena, "%s/%s/redist/redistrib_%s.json", mirror, product, label);
    struct manifest manifest = {0};
    bool fresh;
    bool ok = describe(context, product, label, pin, &manifest, err) &&
              read_or_download(context, &manifest, &fresh, err) && ce_make_parents(path, err) &&
              ce_replace_file(path, manifest.bytes.data, manifest.bytes.size, err);
    if (ok && !(pin && matches_pin(&manifest)))
        ce_log(context, CE_NOTICE,
               "the catalog has no digest for this manifest of %s %s, so installing from the "
               "mirror needs --locked or CUDAENV_TRUST_MIRROR=1",
               product, label);
    ce_buf_free(&manifest.bytes);
    return ok;
}

bool ce_redist_load(const struct ce_context *context, struct ce_release_contents *contents,
                    struct ce_error *err)
{
    struct ce_digest pin;
    bool known = ce_catalog_manifest_digest(context->arena, contents->release, &pin);
    return ce_redist_load_product(context, "cuda", ce_version_show(contents->release).text,
                                  known ? &pin : NULL, contents, err);
}

bool ce_redist_load_product(const struct ce_context *context, const char *product,
                            const char *label, const struct ce_digest *pin,
                            struct ce_release_contents *contents, struct ce_error *err)
{
    struct manifest manifest = {0};
    bool fresh = false;
    bool ok = describe(context, product, label, pin, &manifest, err) &&
              restore_from_cache(context, &manifest, err) &&
              read_or_download(context, &manifest, &fresh, err) &&
              ce_redist_parse(context->arena, &manifest.bytes, manifest.shown,
                              ce_equal(product, "cuda"), contents, err);
    /* Planning must work on a read-only home, so a copy that cannot be kept is no failure. */
    struct ce_error failure;
    if (ok && fresh &&
        !(ce_make_parents(manifest.copy, &failure) &&
          ce_replace_file(manifest.copy, manifest.bytes.data, manifest.bytes.size, &failure)))
        ce_log(context, CE_DETAIL, "The manifest is not kept: %s", failure.message);
    ce_buf_free(&manifest.bytes);
    return ok && save_to_cache(context, &manifest, err);
}

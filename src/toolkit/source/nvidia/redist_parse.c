/* Reading the archives out of a manifest's JSON. */
#include "redist.h"

#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/component.h"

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

/* A component may come in a variant for each major version of CUDA. */
static const json_t *file_for(struct ce_arena *arena, const json_t *component,
                              const struct ce_release_contents *contents)
{
    const json_t *file = json_object_get(component, contents->platform->name);
    if (json_is_object(file) && !json_object_get(file, "relative_path") &&
        ce_after(json_object_size(file) ? json_object_iter_key(json_object_iter((json_t *)file))
                                        : "",
                 "cuda"))
        return json_object_get(file, ce_format(arena, "cuda%u", contents->release.part[0]));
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

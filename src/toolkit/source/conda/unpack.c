/* Undoes conda-forge's packaging. A .conda file is a zip of two tars, "pkg-" and "info-";
 * the licence may be in either. */
#include "conda.h"

#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"
#include "toolkit/source/unpack.h"

static const char *place_file(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    const char *licence = ce_path_inside(member, "info/licenses");
    if (licence && *licence && !is_link)
        return ce_layout_licence(&unpacker->arena, unpacker->archive->component, licence);
    const char *rest = ce_path_inside(member, unpacker->platform->target);
    /* conda adds links to nvcc and nvvm in the target folder, which NVIDIA's layout lacks. */
    if (is_link && rest && !ce_path_inside(rest, "lib"))
        return NULL;
    if (rest)
        member = rest;
    else if ((rest = ce_path_inside(member, "lib/pkgconfig")))
        member = ce_path_join(&unpacker->arena, "pkg-config", rest);
    else if ((rest = ce_path_inside(member, "cuda-compat")))
        member = ce_path_join(&unpacker->arena, "compat", rest);
    else if (ce_path_inside(member, "info") || ce_path_inside(member, "etc/conda"))
        return NULL;
    else if (ce_after(member, "nsight-compute") || ce_path_inside(member, "bin"))
        return member;
    return ce_layout_place(&unpacker->arena, unpacker->platform, unpacker->archive->component,
                           member);
}

/* conda moves nvcc's TOP into the target folder. CMake takes TOP for the toolkit's root, so it goes
 * back to where NVIDIA has it. */
static const char *restore_profile(struct ce_arena *arena, const char *text)
{
    if (!strstr(text, "$(_HERE_)/../$(_TARGET_DIR_)"))
        return text;
    text = ce_replace(arena, text, "$(_HERE_)/../$(_TARGET_DIR_)", "$(_HERE_)/..");
    text = ce_replace(arena, text, "$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include");
    text = ce_replace(arena, text, "-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib");
    struct ce_strings lines = ce_split(arena, text, '\n');
    CE_EACH (line, &lines)
        if (ce_after(*line, "PATH "))
            *line = "PATH            += $(TOP)/nvvm/bin:$(_HERE_):";
    return ce_join(arena, &lines, "\n");
}

static ce_text_editor *editor_for(const char *path)
{
    return ce_equal(path, "bin/nvcc.profile") ? restore_profile : NULL;
}

static const struct ce_unpack_rules *rules_inside(const char *member)
{
    static const struct ce_unpack_rules files = {
        .place = place_file, .editor_for = editor_for, .index = "info/paths.json"};
    return ce_ends_with(member, ".tar.zst") ? &files : NULL;
}

static void note_stated_digest(struct ce_unpacker *unpacker, const json_t *stated)
{
    const char *member = json_string_value(json_object_get(stated, "_path")),
               *digest = json_string_value(json_object_get(stated, "sha256"));
    const char *place = member && digest ? place_file(unpacker, member, false) : NULL;
    struct ce_listed *file = place ? ce_map_get(&unpacker->placed, place) : NULL;
    const char *type = json_string_value(json_object_get(stated, "path_type"));
    if (file && type && ce_equal(type, "hardlink") &&
        file->size == (uint64_t)json_integer_value(json_object_get(stated, "size_in_bytes")))
        ce_digest_parse(digest, &file->sha256);
}

/* The package's own digest covers the digests that it states for its files. Taking those in place
 * of hashing the files saves a tenth of an install's work. */
static bool fill_in_digests(struct ce_unpacker *unpacker, struct ce_error *err)
{
    json_t *index, *stated;
    size_t i;
    if (!ce_json_parse(ce_buf_text(&unpacker->index), unpacker->index.size, "its paths.json",
                       &index, err))
        return false;
    json_array_foreach (json_object_get(index, "paths"), i, stated)
        note_stated_digest(unpacker, stated);
    json_decref(index);
    return ce_unpacker_complete_digests(unpacker, err);
}

bool ce_conda_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    static const struct ce_unpack_rules container = {.rules_inside = rules_inside};
    return ce_unpack_stream(unpacker, &unpacker->input, &container, err) &&
           fill_in_digests(unpacker, err);
}

#include "placeholders.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

struct hashing {
    const struct ce_reading *reading;
    struct ce_arena *arena;
    struct ce_patterns patterns;
    struct ce_key_part *part;
    size_t direct;          /* the number of files that hashFiles() would see */
    struct ce_map earlier;  /* from a path to the file as it was hashed before */
    struct ce_map followed; /* the folders that links have led to */
};

enum ce_part_kind ce_part_kind(const struct ce_key_part *part)
{
    static const char *const tools[] = {"os", "arch", "cuda", "cc", "gpu"};
    for (size_t i = 0; i < CE_COUNT(tools); i++)
        if (ce_equal(part->placeholder, tools[i]))
            return CE_PART_TOOL;
    return ce_after(part->placeholder, "env:")    ? CE_PART_VARIABLE
           : ce_after(part->placeholder, "hash:") ? CE_PART_HASH
           : ce_after(part->placeholder, "git:")  ? CE_PART_GIT
                                                  : CE_PART_UNKNOWN;
}

bool ce_parts_have(const struct ce_key_parts *parts, enum ce_part_kind kind)
{
    CE_EACH (part, parts)
        if (ce_part_kind(part) == kind)
            return true;
    return false;
}

bool ce_reading_is_output(const struct ce_reading *reading, const char *path)
{
    return ce_patterns_match(&reading->outputs, path, false).selected;
}

static bool hash_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    /* A file's times may lag the clock by a tick, which is up to two seconds. */
    const int64_t tick = 2 * CE_SECOND;
    const struct hashing *hashing = user;
    struct ce_hashed_file *file = &hashing->part->files.items[index];
    const struct ce_hashed_file *earlier = ce_map_get(&hashing->earlier, file->path);
    if (!earlier || file->changed != earlier->changed ||
        file->changed >= hashing->reading->earlier_at - tick)
        return ce_sha256_of_file(file->path, &file->digest, err);
    file->digest = earlier->digest;
    return true;
}

static void add_file(struct hashing *hashing, const char *path, const struct ce_stat *stat)
{
    ce_patterns_match(&hashing->patterns, path, false);
    CE_PUSH(hashing->arena, &hashing->part->files,
            (struct ce_hashed_file){
                .name = ce_patterns_stored_name(hashing->arena, &hashing->patterns, path),
                .path = path,
                .changed = stat->changed,
                .executable = stat->mode & 0100});
}

/* Each folder is listed once, which ends a cycle. A link into the outputs leads to no source. */
static bool follow(struct hashing *hashing, const char *folder, struct ce_error *err)
{
    const char *place = ce_resolve_path(hashing->arena, folder);
    struct ce_strings names;
    if (ce_map_add(&hashing->followed, place, place) ||
        ce_path_inside(ce_resolve_path(hashing->arena, ce_path_parent(hashing->arena, folder)),
                       place) ||
        ce_reading_is_output(hashing->reading, place))
        return true;
    if (!ce_os_check_interrupt(err) || !ce_list_folder(hashing->arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(hashing->arena, folder, *name);
        struct ce_stat stat;
        if (!ce_os_stat_target(path, &stat, err) || ce_equal(*name, ".git"))
            continue;
        struct ce_match match = ce_patterns_match(&hashing->patterns, path, stat.type == CE_FOLDER);
        if (stat.type == CE_REGULAR && match.selected)
            add_file(hashing, path, &stat);
        else if (stat.type == CE_FOLDER && match.leads_on && !follow(hashing, path, err))
            return false;
    }
    return true;
}

/* As in hashFiles(), a link to a file counts as that file. */
static bool list_files(struct hashing *hashing, struct ce_error *err)
{
    struct ce_walk walk = {
        .patterns = &hashing->patterns, .keep_root_links = true, .with_folder_links = true};
    struct ce_strings links = {0};
    struct ce_tree tree;
    if (!ce_walk_patterns(hashing->reading->context, &walk, &tree, err))
        return false;
    /* From here on, a pattern counts as matched only when it has selected a file. */
    CE_EACH (pattern, &hashing->patterns)
        pattern->matched = false;
    CE_EACH (node, &tree) {
        struct ce_stat stat = {
            .type = CE_REGULAR, .mode = node->mode, .changed = node->stamp.changed};
        if (ce_node_is_folder(node))
            continue;
        if (node->target && (!ce_os_stat_target(node->path, &stat, err) || stat.type == CE_ABSENT))
            return ce_fail(err, CE_FAILED, "%s is a link to nothing", node->path);
        if (stat.type == CE_FOLDER)
            CE_PUSH(hashing->arena, &links, node->path);
        else if (stat.type == CE_REGULAR)
            add_file(hashing, node->path, &stat);
    }
    hashing->direct = hashing->part->files.count;
    CE_EACH (link, &links)
        if (!follow(hashing, *link, err))
            return false;
    return hashing->direct || ce_fail(err, CE_FAILED, "no file matches");
}

bool ce_placeholder_hash(const struct ce_reading *reading, const char *globs,
                         struct ce_key_part *part, struct ce_error *err)
{
    struct ce_arena *arena = reading->context->arena;
    struct ce_strings lines = ce_words(arena, ce_os_plain_path(arena, globs), ",");
    struct hashing hashing = {.reading = reading, .arena = arena, .part = part};
    if (reading->earlier)
        CE_EACH (file, &reading->earlier->files)
            ce_map_add(&hashing.earlier, file->path, file);
    bool ok = ce_patterns_parse(arena, NULL, &lines, &hashing.patterns, err) &&
              list_files(&hashing, err) &&
              ce_parallel(reading->context->jobs, part->files.count, hash_one, &hashing, err);
    ce_map_free(&hashing.earlier);
    ce_map_free(&hashing.followed);
    if (!ok)
        return false;
    CE_EACH (pattern, &hashing.patterns)
        if (!pattern->excludes && !pattern->matched)
            part->gap = ce_format(arena, "'%s' in {hash:...} matches no file", pattern->text);
    struct ce_sha256 *hash = ce_sha256_new();
    for (size_t i = 0; i < hashing.direct; i++)
        ce_sha256_add(hash, &part->files.items[i].digest, sizeof(struct ce_digest));
    struct ce_digest digest = ce_sha256_finish(hash);
    ce_sha256_free(hash);
    part->value = ce_copy(arena, ce_digest_hex(&digest).text);
    return true;
}

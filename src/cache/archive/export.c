/* Writes an entry as an ordinary archive. */
#include "cache/format/pack.h"
#include "cache/repo/entries.h"
#include "cache/repo/packs.h"
#include "cache/restore/check_paths.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/libarchive.h"
#include "cudaenv/cache/archive.h"
#include "cudaenv/core/text.h"

#include <zstd.h>

/* Neighbours in a tree are in a few frames: one of each worker that saved it, and older ones. */
#define FRAMES_HELD 24

static const struct format {
    const char *ending;
    int format;
    int filter;
} formats[] = {
    {".tar.zst", ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE, ARCHIVE_FILTER_ZSTD},
    {".tar.gz", ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE, ARCHIVE_FILTER_GZIP},
    {".zip", ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE},
    {".7z", ARCHIVE_FORMAT_7ZIP, ARCHIVE_FILTER_NONE},
};

struct exporter {
    struct ce_cache *cache;
    struct ce_entry entry;
    bool is_tar;
    struct archive *archive;
    ZSTD_CCtx *zstd; /* for a .tar.zst */
    struct ce_draft draft;
    uint64_t written;
    struct ce_error write_error; /* with a message once a write has failed */
    struct ce_frame_reader reader;
    struct held {
        uint32_t frame;
        uint64_t used; /* 0 while empty */
        struct ce_buf raw;
    } held[FRAMES_HELD];
    uint64_t clock;
    const char *zeroes; /* CE_CHUNK_MOST of them, for holes */
    struct ce_progress_meter meter;
};

static bool append(struct exporter *exporter, const void *bytes, size_t size, struct ce_error *err)
{
    exporter->written += size;
    return ce_os_write(&exporter->draft.file, exporter->written - size, bytes, size, err);
}

static bool compress(struct exporter *exporter, const void *bytes, size_t size,
                     ZSTD_EndDirective step, struct ce_error *err)
{
    ZSTD_inBuffer input = {bytes, size, 0};
    size_t pending;
    do {
        char block[64 * CE_KIB];
        ZSTD_outBuffer output = {block, sizeof block, 0};
        pending = ZSTD_compressStream2(exporter->zstd, &output, &input, step);
        if (ZSTD_isError(pending))
            return ce_fail(err, CE_FAILED, "cannot compress: %s", ZSTD_getErrorName(pending));
        if (!append(exporter, block, output.pos, err))
            return false;
    } while (step == ZSTD_e_end ? pending : input.pos < size);
    return true;
}

static la_ssize_t on_write(struct archive *archive, void *user, const void *bytes, size_t size)
{
    (void)archive;
    struct exporter *exporter = user;
    struct ce_error *err = &exporter->write_error;
    bool ok = exporter->zstd ? compress(exporter, bytes, size, ZSTD_e_continue, err)
                             : append(exporter, bytes, size, err);
    return ok ? (la_ssize_t)size : -1;
}

static bool fail_writing(const struct exporter *exporter, const char *name, struct ce_error *err)
{
    const char *cause = ce_libarchive.error_string(exporter->archive);
    if (!*exporter->write_error.message)
        return ce_fail(err, CE_FAILED, "cannot write %s: %s", name,
                       cause ? cause : "the format refuses it");
    *err = exporter->write_error;
    return false;
}

static bool bytes_of(struct exporter *exporter, const struct ce_extent *extent, const char **bytes,
                     struct ce_error *err)
{
    struct held *held = exporter->held, *oldest = held;
    for (; held < exporter->held + FRAMES_HELD && !(held->used && held->frame == extent->frame);
         held++)
        oldest = held->used < oldest->used ? held : oldest;
    if (held == exporter->held + FRAMES_HELD) {
        if (!ce_frame_read(exporter->cache, &exporter->reader,
                           &exporter->entry.frames.items[extent->frame], err))
            return false;
        struct ce_buf spare = oldest->raw;
        *(held = oldest) = (struct held){.frame = extent->frame, .raw = exporter->reader.raw};
        exporter->reader.raw = spare;
    }
    held->used = ++exporter->clock;
    *bytes = held->raw.data + extent->offset;
    return true;
}

static bool write_content(struct exporter *exporter, const struct ce_node *node,
                          struct ce_error *err)
{
    for (const struct ce_extent *extent = node->extents;
         extent && extent < node->extents + node->extent_count; extent++) {
        const char *bytes = exporter->zeroes;
        if (extent->frame != CE_HOLE && !bytes_of(exporter, extent, &bytes, err))
            return false;
        for (uint64_t left = extent->size, size; left; left -= size) {
            size = CE_MIN(left, CE_CHUNK_MOST);
            if (!ce_os_check_interrupt(err) ||
                (ce_libarchive.write_data(exporter->archive, bytes, size) < 0 &&
                 !fail_writing(exporter, node->path, err)))
                return false;
            ce_meter_add(&exporter->meter, size);
        }
    }
    return true;
}

static void set_member_names(struct ce_arena *arena, struct ce_tree *tree)
{
    CE_EACH (node, tree)
        if (node->parent == CE_NO_NODE)
            node->name = ce_member_name(arena, node->name);
    ce_tree_set_stored_paths(arena, tree);
}

/* Only tar has hard links; the others get the content again. */
static bool write_member(struct exporter *exporter, const struct ce_node *node,
                         struct ce_error *err)
{
    const struct ce_node *content =
        node->kind == CE_NODE_HARDLINK ? &exporter->entry.tree.items[node->original] : node;
    bool linked = content != node && exporter->is_tar;
    int64_t nanoseconds = (node->state.modified % CE_SECOND + CE_SECOND) % CE_SECOND;
    if (!exporter->is_tar &&
        !ce_equal(node->path, ce_valid_utf8(exporter->cache->arena, node->path)))
        return ce_fail(err, CE_FAILED,
                       "the name of %s is not UTF-8, which only the tar formats can hold",
                       node->path);
    struct archive_entry *member = ce_libarchive.entry_new();
    bool unicode = ce_os_traits.windows_names;
    (unicode ? ce_libarchive.entry_set_pathname_utf8
             : ce_libarchive.entry_copy_pathname)(member, node->path);
    ce_libarchive.entry_set_filetype(member, ce_node_is_folder(node) ? AE_IFDIR
                                             : node->target          ? AE_IFLNK
                                                                     : AE_IFREG);
    ce_libarchive.entry_set_perm(member, node->mode);
    ce_libarchive.entry_set_mtime(
        member, node->state.modified / CE_SECOND - (node->state.modified % CE_SECOND < 0),
        (long)nanoseconds);
    ce_libarchive.entry_set_size(member, linked ? 0 : (la_int64_t)content->state.size);
    if (linked)
        (unicode ? ce_libarchive.entry_set_hardlink_utf8
                 : ce_libarchive.entry_copy_hardlink)(member, content->path);
    if (node->target)
        (unicode ? ce_libarchive.entry_set_symlink_utf8
                 : ce_libarchive.entry_copy_symlink)(member, node->target);
    int result = ce_libarchive.write_header(exporter->archive, member);
    ce_libarchive.entry_free(member);
    return (result >= ARCHIVE_WARN || fail_writing(exporter, node->path, err)) &&
           (linked || write_content(exporter, content, err));
}

static bool write_archive(struct exporter *exporter, const struct format *format, const char *path,
                          struct ce_error *err)
{
    struct archive *archive = exporter->archive;
    bool ok = ce_make_parents(path, err) &&
              ce_draft_open(exporter->cache->arena, path, &exporter->draft, err);
    ce_libarchive.write_set_format(archive, format->format);
    /* libarchive's own zstd filter writes no checksum, so an import could not notice damage. */
    if (format->filter == ARCHIVE_FILTER_ZSTD) {
        if (!(exporter->zstd = ZSTD_createCCtx()))
            return ce_fail(err, CE_FAILED, "out of memory");
        ZSTD_CCtx_setParameter(exporter->zstd, ZSTD_c_checksumFlag, 1);
        ZSTD_CCtx_setParameter(exporter->zstd, ZSTD_c_nbWorkers,
                               (int)ce_cache_workers(exporter->cache));
    } else {
        ce_libarchive.write_add_filter(archive, format->filter);
    }
    ce_libarchive.write_set_bytes_per_block(archive, 1 << 20);
    ce_libarchive.write_set_bytes_in_last_block(archive, 1);
    ok = ok && (ce_libarchive.write_open(archive, exporter, NULL, on_write, NULL) == ARCHIVE_OK ||
                fail_writing(exporter, path, err));
    set_member_names(exporter->cache->arena, &exporter->entry.tree);
    CE_EACH (node, &exporter->entry.tree) {
        ce_drop_set_id_bits(node);
        ok = ok && (!*node->path || write_member(exporter, node, err));
    }
    return ok &&
           (ce_libarchive.write_close(archive) == ARCHIVE_OK ||
            fail_writing(exporter, path, err)) &&
           (!exporter->zstd || compress(exporter, NULL, 0, ZSTD_e_end, err)) &&
           ce_draft_publish(&exporter->draft, err);
}

bool ce_cache_export(struct ce_cache *cache, const char *key, const char *path,
                     struct ce_entry_info *entry, struct ce_error *err)
{
    const struct format *format = formats;
    while (format < formats + CE_COUNT(formats) &&
           !ce_ends_with(ce_lower(cache->arena, path), format->ending))
        format++;
    if (format == formats + CE_COUNT(formats))
        return ce_fail(err, CE_USAGE, "%s must end in .tar.zst, .tar.gz, .zip or .7z", path);
    if (!ce_libarchive_load(err))
        return false;
    struct exporter exporter = {.cache = cache,
                                .is_tar = format->filter != ARCHIVE_FILTER_NONE,
                                .archive = ce_libarchive.write_new(),
                                .zeroes = ce_alloc(cache->arena, CE_CHUNK_MOST, 1),
                                .meter = {.context = cache->context, .name = "exporting"}};
    struct ce_lock lock = {0};
    bool ok = ce_cache_enter(cache, false, &lock, err) &&
              ce_entry_load(cache, cache->arena, key, &exporter.entry, err);
    exporter.meter.total = exporter.entry.info.bytes;
    ok = ok && write_archive(&exporter, format, path, err);
    *entry = exporter.entry.info;
    ce_meter_end(&exporter.meter);
    ce_libarchive.write_free(exporter.archive);
    ZSTD_freeCCtx(exporter.zstd);
    ce_draft_close(&exporter.draft);
    ce_frame_reader_free(&exporter.reader);
    for (size_t i = 0; i < FRAMES_HELD; i++)
        ce_buf_free(&exporter.held[i].raw);
    ce_lock_release(&lock);
    return ok;
}

/* A zip's members, inflated by libdeflate on several threads.
 *
 * libarchive reads a zip too, but on one thread and with zlib. On the wheels of CUDA 13's nvcc,
 * nvvm, CCCL and cuBLAS, libarchive 3.6 takes 3.0 s of CPU time and this takes 2.1 s. Threads then
 * cut the wait down to the largest member, which is a third of nvcc's wheel.
 *
 * libdeflate wants each member's input and output in one piece. Large ones are therefore mapped
 * from their files, so that they take no memory which the system cannot reclaim. */
#include "cudaenv/core/text.h"
#include "unpack.h"

#include <assert.h>
#include <libdeflate.h>
#include <stdlib.h>

/* The offsets are those of PKWARE's APPNOTE.TXT, section 4.3. */

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define CENTRAL_SIZE 46
#define HEADER_SIZE 30
#define DEFLATE 8
#define DEFLATE_MOST_RATIO 1032

struct zip {
    const unsigned char *bytes;
    size_t size;
};

static uint64_t number(const unsigned char *at, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | at[size];
    return value;
}

/* Returns NULL unless the range lies inside the zip. */
static const unsigned char *range(const struct zip *zip, uint64_t offset, uint64_t size)
{
    return offset <= zip->size && size <= zip->size - offset ? zip->bytes + offset : NULL;
}

static const unsigned char *record(const struct zip *zip, uint64_t offset, uint64_t size,
                                   const char *signature)
{
    const unsigned char *at = range(zip, offset, size);
    return at && memcmp(at, signature, 4) == 0 ? at : NULL;
}

/* The end record is last, but for a comment of up to 64 KiB. */
static bool find_directory(const struct zip *zip, uint64_t *offset, uint64_t *count)
{
    for (size_t comment = 0; comment <= UINT16_MAX && comment + END_SIZE <= zip->size; comment++) {
        size_t at = zip->size - END_SIZE - comment;
        const unsigned char *end = record(zip, at, END_SIZE, "PK\5\6");
        if (!end || number(end + 20, 2) != comment)
            continue;
        const unsigned char *locator = NULL, *end64 = NULL;
        if (at >= LOCATOR_SIZE)
            locator = record(zip, at - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
        if (locator)
            end64 = record(zip, number(locator + 8, 8), END64_SIZE, "PK\6\6");
        *count = end64 ? number(end64 + 32, 8) : number(end + 10, 2);
        *offset = end64 ? number(end64 + 48, 8) : number(end + 16, 4);
        return true;
    }
    return false;
}

/* Each of the three values that is too large for its field follows in the extra field with ID 1. */
static void read_zip64(const unsigned char *extra, size_t size, uint64_t *const values[3])
{
    while (size >= 4 && number(extra + 2, 2) <= size - 4) {
        size_t length = number(extra + 2, 2), used = 0;
        for (size_t i = 0; number(extra, 2) == 1 && i < 3; i++) {
            if (*values[i] == UINT32_MAX && used + 8 <= length) {
                *values[i] = number(extra + 4 + used, 8);
                used += 8;
            }
        }
        extra += 4 + length;
        size -= 4 + length;
    }
}

/* A zip's times have no zone. Taking them as UTC gives every machine the same ones. */
static int64_t seconds_of(uint64_t date, uint64_t time)
{
    static const int days_before[16] = {0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    int64_t years = (int64_t)(date >> 9) + 10, month = (int64_t)(date >> 5 & 15);
    int64_t leap_days = (years + (month > 2 ? 2 : 1)) / 4;
    int64_t days = years * 365 + leap_days + days_before[month] + (int64_t)(date & 31) - 1;
    return days * 86400 + (int64_t)((time >> 11) * 3600 + (time >> 5 & 63) * 60 + (time & 31) * 2);
}

/* Reads the central directory's header at `offset`, and moves `offset` past it. */
static bool read_member(struct ce_arena *arena, const struct zip *zip, uint64_t *offset,
                        struct ce_zip_member *member)
{
    const unsigned char *central = record(zip, *offset, CENTRAL_SIZE, "PK\1\2");
    if (!central)
        return false;
    size_t name_size = number(central + 28, 2), extra_size = number(central + 30, 2);
    const unsigned char *name = range(zip, *offset + CENTRAL_SIZE, name_size + extra_size);
    uint64_t method = number(central + 10, 2), header_offset = number(central + 42, 4);
    bool encrypted = central[8] & 1;
    if (!name || memchr(name, 0, name_size) || encrypted || (method && method != DEFLATE))
        return false;
    *offset += CENTRAL_SIZE + name_size + extra_size + number(central + 32, 2);
    *member = (struct ce_zip_member){
        .name = ce_copy_bytes(arena, (const char *)name, name_size),
        .data_size = number(central + 20, 4),
        .size = number(central + 24, 4),
        .deflated = method == DEFLATE,
        .mode = (uint32_t)number(central + 40, 2),
        .modified = seconds_of(number(central + 14, 2), number(central + 12, 2)),
    };
    read_zip64(name + name_size, extra_size,
               (uint64_t *const[]){&member->size, &member->data_size, &header_offset});

    const unsigned char *header = record(zip, header_offset, HEADER_SIZE, "PK\3\4");
    if (!header)
        return false;
    uint64_t start = header_offset + HEADER_SIZE + number(header + 26, 2) + number(header + 28, 2);
    member->data = range(zip, start, member->data_size);
    return member->data &&
           (member->deflated ? member->size / DEFLATE_MOST_RATIO <= member->data_size
                             : member->size == member->data_size);
}

bool ce_zip_read_directory(struct ce_arena *arena, const unsigned char *bytes, size_t size,
                           uint64_t limit, struct ce_zip_members *members, struct ce_error *err)
{
    const struct zip zip = {bytes, size};
    uint64_t offset, count;
    *members = (struct ce_zip_members){0};
    if (!find_directory(&zip, &offset, &count))
        return ce_fail(err, CE_INTEGRITY, "it is not a zip file");
    if (count > limit)
        return ce_fail(err, CE_INTEGRITY, "it has more than %u members", (unsigned)limit);
    while (members->count < count) {
        struct ce_zip_member member;
        if (!read_member(arena, &zip, &offset, &member))
            return ce_fail(err, CE_INTEGRITY,
                           "its member number %zu is damaged, encrypted or not deflated",
                           members->count + 1);
        CE_PUSH(arena, members, member);
    }
    return true;
}

#define LARGE (1 * CE_MIB)
#define RUN_LENGTH 64
#define MOST_THREADS 8

#define TYPE_BITS 0170000
#define TYPE_REGULAR 0100000

struct job {
    const struct ce_zip_member *member;
    struct ce_listed *file;
    const char *path;
    ce_text_editor *edit;
};

struct jobs {
    CE_VECTOR(struct job);
};

/* Each large member is a task. Small ones go in runs, since two threads that create files in one
 * folder wait for each other. */
struct extraction {
    struct ce_unpacker *unpacker;
    const struct ce_unpack_rules *rules;
    struct jobs large;
    struct jobs small;
};

static bool inflate(const struct ce_zip_member *member, void *output, struct ce_error *err)
{
    if (!member->deflated) {
        memcpy(output, member->data, member->size);
        return true;
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return ce_fail(err, CE_FAILED, "out of memory");
    enum libdeflate_result result = libdeflate_deflate_decompress(
        decompressor, member->data, member->data_size, output, member->size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS ||
           ce_fail(err, CE_INTEGRITY, "a member's compressed data is damaged");
}

static bool write_content(struct ce_arena *arena, const struct job *job,
                          const struct ce_file *output, struct ce_error *err)
{
    const struct ce_zip_member *member = job->member;
    if (member->size >= LARGE && !job->edit) {
        struct ce_mapping mapping = {0};
        if (ce_os_map_output(output, member->size, &mapping, err)) {
            bool ok = inflate(member, mapping.bytes, err);
            ce_os_unmap(&mapping);
            return ok;
        }
        if (err->kind != CE_UNSUPPORTED)
            return false;
    }
    char *bytes = ce_resize(NULL, member->size + 1, 1);
    bytes[member->size] = '\0';
    bool ok = inflate(member, bytes, err) &&
              (job->edit ? ce_member_write_edited(arena, job->edit, bytes, output, job->file, err)
                         : ce_os_write(output, 0, bytes, member->size, err));
    free(bytes);
    return ok;
}

static bool write_file(struct ce_arena *arena, const struct job *job, struct ce_error *err)
{
    struct ce_file output = {0};
    bool ok = ce_os_open(job->path, CE_OPEN_NEW, &output, err) &&
              write_content(arena, job, &output, err) && ce_member_close(&output, job->file, err);
    ce_os_close_quietly(&output);
    return ok;
}

static bool run_task(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct extraction *extraction = user;
    struct ce_arena *arena = &extraction->unpacker->arena;
    if (index < extraction->large.count)
        return write_file(arena, &extraction->large.items[index], err);
    size_t first = (index - extraction->large.count) * RUN_LENGTH;
    for (size_t i = first; i < CE_MIN(first + RUN_LENGTH, extraction->small.count); i++)
        if (!write_file(arena, &extraction->small.items[i], err))
            return false;
    return true;
}

/* Checks and lists a member and makes its folder, which leaves only the writing to the threads. */
static bool add_job(struct extraction *extraction, const struct ce_zip_member *member,
                    struct ce_error *err)
{
    struct ce_unpacker *unpacker = extraction->unpacker;
    const char *name = ce_path_clean(&unpacker->arena, member->name);
    struct job job = {.member = member};
    if (!ce_member_check(unpacker, member->name, err) ||
        !ce_member_count_bytes(unpacker, member->size, err))
        return false;
    if (ce_ends_with(member->name, "/"))
        return true;
    if ((member->mode & TYPE_BITS) && (member->mode & TYPE_BITS) != TYPE_REGULAR)
        return ce_member_refuse(unpacker, name, "is not a plain file or folder", err);
    bool is_index = ce_equal(name, extraction->rules->index);
    if (!is_index && !ce_member_place(unpacker, extraction->rules, name, false, &job.file, err))
        return false;
    job.edit = job.file ? ce_member_editor(extraction->rules, job.file->path) : NULL;
    if ((is_index || job.edit) && member->size > CE_TEXT_MEMBER_LIMIT)
        return ce_member_refuse(unpacker, name, "is larger than 16 MiB", err);
    if (is_index) {
        ce_buf_truncate(&unpacker->index, 0);
        return inflate(member, ce_buf_extend(&unpacker->index, member->size), err);
    }
    if (!job.file)
        return true;

    job.file->size = member->size;
    job.file->executable = member->mode & 0100;
    job.file->modified = CE_MIN(member->modified, INT32_MAX);
    ce_member_list(unpacker, job.file);
    if (!ce_member_make_parents(unpacker, job.file->path, &job.path, err))
        return false;
    struct jobs *jobs = member->size >= LARGE ? &extraction->large : &extraction->small;
    CE_PUSH(&unpacker->arena, jobs, job);
    return true;
}

static int largest_first(const void *a, const void *b)
{
    uint64_t first = ((const struct job *)a)->member->size;
    uint64_t second = ((const struct job *)b)->member->size;
    return (first < second) - (first > second);
}

static bool extract(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                    const unsigned char *zip, size_t size, struct ce_error *err)
{
    struct extraction extraction = {.unpacker = unpacker, .rules = rules};
    struct ce_zip_members members;
    if (!ce_zip_read_directory(&unpacker->arena, zip, size, CE_MEMBER_LIMIT, &members, err))
        return false;
    CE_EACH (member, &members)
        if (!add_job(&extraction, member, err))
            return false;
    CE_SORT(&extraction.large, largest_first);
    size_t tasks = extraction.large.count + (extraction.small.count + RUN_LENGTH - 1) / RUN_LENGTH;
    if (!ce_parallel(CE_MIN(unpacker->jobs, MOST_THREADS), tasks, run_task, &extraction, err))
        return false;
    /* An edit has changed its file's size and digest since the file was listed. */
    CE_EACH (file, &unpacker->listing)
        *file = *(const struct ce_listed *)ce_map_get(&unpacker->placed, file->path);
    return true;
}

bool ce_unpack_zip(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                   struct ce_error *err)
{
    assert(unpacker->file && unpacker->jobs && rules->index);
    size_t size = 0;
    for (size_t got = 1; got; size += got) {
        const void *ignored;
        if (!unpacker->input.read(unpacker->input.user, &ignored, &got, err))
            return false;
    }
    struct ce_mapping mapping = {0};
    if (size && ce_os_map_input(unpacker->file, size, &mapping, err)) {
        bool ok = extract(unpacker, rules, mapping.bytes, size, err);
        ce_os_unmap(&mapping);
        return ok;
    }
    unsigned char *copy = ce_alloc(&unpacker->arena, size + 1, 1);
    return ce_os_read(unpacker->file, 0, copy, size, &size, err) &&
           extract(unpacker, rules, copy, size, err);
}

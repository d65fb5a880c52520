#include "binary.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <stdlib.h>

/* No real file comes near these, and they bound the work that a malformed one can cause. */
#define STRING_LIMIT 16384
#define TABLE_LIMIT 4096
#define NAME_LIMIT 100

/* A stretch of the file, and the address that it is loaded at. */
struct segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

/* A read past the end gives zeroes and sets `damaged`, so the parsers check only once. */
struct reader {
    struct ce_arena *arena;
    struct ce_file file;
    uint64_t size;
    bool damaged;
    CE_VECTOR(struct segment);
};

static size_t read_bytes(struct reader *reader, uint64_t offset, void *bytes, size_t size)
{
    struct ce_error ignored;
    size_t got = 0;
    if (offset >= reader->size || !ce_os_read(&reader->file, offset, bytes, size, &got, &ignored))
        return 0;
    return got;
}

/* Both formats are little-endian on every machine that CUDA runs on. */
static uint64_t number_at(struct reader *reader, uint64_t offset, size_t size)
{
    unsigned char bytes[8] = {0};
    uint64_t number = 0;
    reader->damaged |= read_bytes(reader, offset, bytes, size) != size;
    while (size--)
        number = number << 8 | bytes[size];
    return number;
}

static const char *string_at(struct reader *reader, uint64_t offset)
{
    char text[STRING_LIMIT];
    if (memchr(text, '\0', read_bytes(reader, offset, text, sizeof text)))
        return ce_copy(reader->arena, text);
    reader->damaged = true;
    return "";
}

static uint64_t offset_of(struct reader *reader, uint64_t address)
{
    CE_EACH (segment, reader)
        if (address >= segment->address && address - segment->address < segment->size)
            return segment->offset + (address - segment->address);
    reader->damaged = true;
    return 0;
}

enum {
    ELF_CLASS_AND_ORDER = 4,
    ELF_64_LITTLE_ENDIAN = 0x0102,
    ELF_TYPE = 16,
    ELF_EXECUTABLE = 2,
    ELF_SHARED = 3,
    ELF_MACHINE = 18,
    ELF_X86_64 = 62,
    ELF_AARCH64 = 183,
    ELF_SEGMENTS = 32,
    ELF_SEGMENT_SIZE = 54,
    ELF_SEGMENT_COUNT = 56,

    SEGMENT_LOAD = 1,
    SEGMENT_DYNAMIC = 2,
    SEGMENT_OFFSET = 8,
    SEGMENT_ADDRESS = 16,
    SEGMENT_FILE_SIZE = 32,

    TAG_SIZE = 16,
    TAG_END = 0,
    TAG_NEEDED = 1,
    TAG_STRINGS = 5,
    TAG_SONAME = 14,
    TAG_RPATH = 15,
    TAG_RUNPATH = 29,
};

static void read_dynamic_section(struct reader *reader, struct segment dynamic,
                                 struct ce_binary *binary)
{
    uint64_t strings = 0, count = 0, tag;
    for (; count < CE_MIN(dynamic.size / TAG_SIZE, TABLE_LIMIT); count++) {
        uint64_t row = dynamic.offset + count * TAG_SIZE;
        if ((tag = number_at(reader, row, 8)) == TAG_END)
            break;
        if (tag == TAG_STRINGS)
            strings = offset_of(reader, number_at(reader, row + 8, 8));
    }
    for (uint64_t i = 0; i < count && !reader->damaged; i++) {
        uint64_t row = dynamic.offset + i * TAG_SIZE;
        tag = number_at(reader, row, 8);
        if (tag != TAG_NEEDED && tag != TAG_SONAME && tag != TAG_RPATH && tag != TAG_RUNPATH)
            continue;
        const char *text = string_at(reader, strings + number_at(reader, row + 8, 8));
        if (tag == TAG_NEEDED)
            CE_PUSH(reader->arena, &binary->needed, text);
        else if (tag == TAG_SONAME)
            binary->soname = text;
        else
            binary->search_folders = ce_words(reader->arena, text, ":");
    }
}

/* Each parser returns what the file is if it cannot be bundled for, and otherwise NULL. */
static const char *read_elf(struct reader *reader, struct ce_binary *binary)
{
    uint64_t machine = number_at(reader, ELF_MACHINE, 2), type = number_at(reader, ELF_TYPE, 2);
    if (number_at(reader, ELF_CLASS_AND_ORDER, 2) != ELF_64_LITTLE_ENDIAN ||
        (machine != ELF_X86_64 && machine != ELF_AARCH64))
        return "for neither x86-64 nor 64-bit Arm";
    if (type != ELF_EXECUTABLE && type != ELF_SHARED)
        return "not linked into a program or a shared library yet";
    binary->arm = machine == ELF_AARCH64;
    uint64_t table = number_at(reader, ELF_SEGMENTS, 8),
             step = number_at(reader, ELF_SEGMENT_SIZE, 2),
             count = CE_MIN(number_at(reader, ELF_SEGMENT_COUNT, 2), TABLE_LIMIT);
    struct segment dynamic = {0};
    for (uint64_t i = 0; i < count && !reader->damaged; i++) {
        uint64_t row = table + i * step, kind = number_at(reader, row, 4);
        struct segment segment = {number_at(reader, row + SEGMENT_ADDRESS, 8),
                                  number_at(reader, row + SEGMENT_OFFSET, 8),
                                  number_at(reader, row + SEGMENT_FILE_SIZE, 8)};
        if (kind == SEGMENT_LOAD)
            CE_PUSH(reader->arena, reader, segment);
        if (kind == SEGMENT_DYNAMIC)
            dynamic = segment;
    }
    read_dynamic_section(reader, dynamic, binary);
    return NULL;
}

enum {
    DOS_PE_HEADER = 0x3c,
    PE_SIGNATURE = 0x4550,
    PE_MACHINE = 4,
    PE_X86_64 = 0x8664,
    PE_ARM64 = 0xaa64,
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_HEADER_SIZE = 20,
    PE_OPTIONAL_HEADER = 24,
    PE_DIRECTORY_COUNT = PE_OPTIONAL_HEADER + 108,
    PE_DIRECTORIES = PE_OPTIONAL_HEADER + 112,
    PE_DIRECTORY_SIZE = 8,

    SECTION_SIZE = 40,
    SECTION_ADDRESS = 12,
    SECTION_FILE_SIZE = 16,
    SECTION_OFFSET = 20,
};

static void read_imports(struct reader *reader, uint64_t header, struct ce_binary *binary)
{
    /* These are the ordinary imports, and those that are loaded at their first call. */
    static const struct {
        uint64_t directory;
        uint64_t row_size;
        uint64_t name;
    } tables[] = {{1, 20, 12}, {13, 32, 4}};
    for (size_t t = 0; t < CE_COUNT(tables); t++) {
        if (tables[t].directory >= number_at(reader, header + PE_DIRECTORY_COUNT, 4))
            continue;
        uint64_t table =
            number_at(reader, header + PE_DIRECTORIES + tables[t].directory * PE_DIRECTORY_SIZE, 4);
        for (uint64_t i = 0; table && i < TABLE_LIMIT && !reader->damaged; i++) {
            uint64_t row = offset_of(reader, table + i * tables[t].row_size),
                     name = number_at(reader, row + tables[t].name, 4);
            if (!name)
                break;
            CE_PUSH(reader->arena, &binary->needed, string_at(reader, offset_of(reader, name)));
        }
    }
}

static const char *read_pe(struct reader *reader, struct ce_binary *binary)
{
    uint64_t header = number_at(reader, DOS_PE_HEADER, 4),
             machine = number_at(reader, header + PE_MACHINE, 2);
    if (number_at(reader, header, 4) != PE_SIGNATURE)
        return "no ELF or PE file";
    if (machine != PE_X86_64 && machine != PE_ARM64)
        return "for neither x86-64 nor 64-bit Arm";
    binary->windows = true;
    binary->arm = machine == PE_ARM64;
    uint64_t table = header + PE_OPTIONAL_HEADER +
                     number_at(reader, header + PE_OPTIONAL_HEADER_SIZE, 2),
             count = CE_MIN(number_at(reader, header + PE_SECTION_COUNT, 2), TABLE_LIMIT);
    for (uint64_t i = 0; i < count && !reader->damaged; i++) {
        uint64_t row = table + i * SECTION_SIZE;
        struct segment section = {number_at(reader, row + SECTION_ADDRESS, 4),
                                  number_at(reader, row + SECTION_OFFSET, 4),
                                  number_at(reader, row + SECTION_FILE_SIZE, 4)};
        CE_PUSH(reader->arena, reader, section);
    }
    read_imports(reader, header, binary);
    return NULL;
}

bool ce_binary_read(struct ce_arena *arena, const char *path, struct ce_binary *binary,
                    struct ce_error *err)
{
    struct reader reader = {.arena = arena};
    struct ce_stat stat;
    char magic[5] = {0};
    *binary = (struct ce_binary){0};
    if (!ce_os_stat_target(path, &stat, err))
        return false;
    if (stat.type != CE_REGULAR)
        return ce_fail(err, CE_FAILED, "%s is %s", path,
                       stat.type == CE_ABSENT ? "not there" : "not a file");
    if (!ce_os_open(path, CE_OPEN_READ, &reader.file, err))
        return false;
    reader.size = stat.size;
    read_bytes(&reader, 0, magic, 4);
    const char *problem = ce_equal(magic, "\177ELF") ? read_elf(&reader, binary)
                          : ce_after(magic, "MZ")    ? read_pe(&reader, binary)
                                                     : "no ELF or PE file";
    ce_os_close_quietly(&reader.file);
    if (reader.damaged)
        problem = "damaged or cut short";
    if (!problem)
        return true;
    ce_error_set(err, CE_FAILED, "%s is %s", path, problem);
    if (ce_after(magic, "#!"))
        ce_error_set_hint(err, "it is a script; name the programs and libraries that it runs");
    return false;
}

static bool is_in_a_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
}

bool ce_binary_find_names(struct ce_arena *arena, const char *path, const struct ce_map *names,
                          bool fold_case, struct ce_strings *found, struct ce_error *err)
{
    struct ce_file file;
    if (!ce_os_open(path, CE_OPEN_READ, &file, err))
        return false;
    char *block = ce_resize(NULL, CE_MIB, 1), word[NAME_LIMIT];
    size_t size = CE_MIB, length = 0;
    bool ok = true;
    for (uint64_t offset = 0; ok && size == CE_MIB; offset += size) {
        ok = ce_os_read(&file, offset, block, CE_MIB, &size, err) && ce_os_check_interrupt(err);
        for (size_t i = 0; ok && i < size; i++) {
            char c = block[i];
            if (!c && length && length < NAME_LIMIT && ce_map_find(names, word, length))
                ce_strings_add_once(arena, found, ce_copy_bytes(arena, word, length));
            if (!is_in_a_name(c))
                length = 0;
            else if (length < NAME_LIMIT)
                word[length++] = (char)(fold_case && c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
        }
    }
    free(block);
    ce_os_close_quietly(&file);
    return ok;
}

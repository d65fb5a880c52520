#include "stub.h"

#include "cudaenv/core/text.h"

#define HEADER_LIMIT (16 * CE_MIB)

static const struct library {
    const char *name;
    const char *headers; /* The first is required. */
    const char *marker;  /* This word is on each line that declares a function. */
    const char *prefix;
    unsigned error; /* It is CUDA_ERROR_STUB_LIBRARY or NVML_ERROR_DRIVER_NOT_LOADED. */
} libraries[] = {
    {"libcuda.so", "cuda.h cudaGL.h cudaEGL.h cudaVDPAU.h cudaProfiler.h", "CUDAAPI", "cu", 34},
    {"libnvidia-ml.so", "nvml.h", "DECLDIR", "nvml", 9},
};

/* Finding the functions in a header. */

static bool is_function(const struct library *library, const char *word)
{
    const char *rest = ce_after(word, library->prefix);
    return rest && *rest >= 'A' && *rest <= 'Z' && !ce_ends_with(word, "_t");
}

/* A macro may rename a function, as in "#define cuMemcpy __CUDA_API_PTDS(cuMemcpy_v2)". That one
 * stands for cuMemcpy_v2, and with a default stream for each thread, for cuMemcpy_v2_ptds. */
static void add_renamed(struct ce_arena *arena, const struct library *library,
                        const struct ce_strings *words, struct ce_strings *names)
{
    const char *name = words->items[words->count - 1];
    if (words->count < 3 || !is_function(library, words->items[1]) || !is_function(library, name))
        return;
    const char *ending = ce_after(words->items[2], "__CUDA_API_");
    CE_PUSH(arena, names, name);
    if (ending)
        CE_PUSH(arena, names, ce_format(arena, "%s_%s", name, ce_lower(arena, ending)));
}

static void add_functions(struct ce_arena *arena, const struct library *library, const char *text,
                          struct ce_strings *names)
{
    struct ce_strings lines = ce_words(arena, text, "\r\n");
    CE_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t"), *marked = strstr(start, library->marker);
        /* A function's name may be on the line after its type. */
        if (marked && ce_equal(marked, library->marker) && line + 1 < lines.items + lines.count)
            marked = ce_format(arena, "%s %s", marked, line[1]);
        if (ce_after(start, "#define ")) {
            struct ce_strings words = ce_words(arena, start, " \t()");
            add_renamed(arena, library, &words, names);
        } else if (marked && strchr(marked, '(') && !strchr("#*/", *start)) {
            struct ce_strings words =
                ce_words(arena, ce_copy_bytes(arena, marked, strcspn(marked, "(")), " \t*");
            if (is_function(library, words.items[words.count - 1]))
                CE_PUSH(arena, names, words.items[words.count - 1]);
        }
    }
}

/* Writing a 64-bit, little-endian ELF library, as the System V ABI describes it. */

enum section {
    NO_SECTION,
    HASH,
    SYMBOLS,
    STRINGS,
    CODE,
    DYNAMIC,
    SECTIONS,
};

static const struct {
    const char *name;
    unsigned type, flags, link, info, entry_size;
} sections[SECTIONS] = {
    [NO_SECTION] = {.name = ""},
    [HASH] = {".hash", 5, 2, SYMBOLS, 0, 4},
    [SYMBOLS] = {".dynsym", 11, 2, STRINGS, 1, 24},
    [STRINGS] = {".dynstr", 3, 2, 0, 0, 0},
    [CODE] = {".text", 1, 6, 0, 0, 0},
    [DYNAMIC] = {".dynamic", 6, 3, STRINGS, 0, 16},
};

#define FILE_HEADER_SIZE 64
#define SEGMENT_SIZE 56
#define SEGMENTS 4
#define SECTION_SIZE 64
#define LARGEST_PAGE 0x10000
/* The code has two routines of this size, and then the text that the second returns. */
#define ROUTINE_SIZE 8

struct elf {
    bool arm;
    struct ce_buf content[SECTIONS];
    uint64_t offset[SECTIONS + 1]; /* The last is that of the sections' headers. */
    uint64_t name[SECTIONS];
};

/* Appends numbers, each of as many bytes as its digit in `sizes` says. */
static void put(struct ce_buf *out, const char *sizes, const uint64_t *numbers)
{
    for (size_t i = 0; sizes[i]; i++)
        for (int byte = 0; byte < sizes[i] - '0'; byte++)
            ce_buf_add_char(out, (char)(numbers[i] >> 8 * byte));
}

#define PUT(out, sizes, ...) put(out, sizes, (const uint64_t[]){__VA_ARGS__})

static uint64_t add_string(struct elf *elf, const char *text)
{
    uint64_t at = elf->content[STRINGS].size;
    ce_buf_add_bytes(&elf->content[STRINGS], text, strlen(text) + 1);
    return at;
}

/* The loader writes to the dynamic section, so that has a page of its own. */
static uint64_t address_of(const struct elf *elf, enum section section)
{
    return elf->offset[section] + (section == DYNAMIC ? LARGEST_PAGE : 0);
}

static void write_code(struct elf *elf, unsigned error)
{
    static const char text[] = "this is a link stub, and no driver";
    struct ce_buf *code = &elf->content[CODE];
    if (elf->arm) /* mov w0, #error; ret; adr x0, text; ret */
        PUT(code, "4444", 0x52800000 | error << 5, 0xd65f03c0, 0x10000040, 0xd65f03c0);
    else /* mov eax, error; ret; int3; int3; lea rax, text; ret */
        PUT(code, "143341", 0xb8, error, 0xccccc3, 0x058d48, 1, 0xc3);
    ce_buf_add_bytes(code, text, sizeof text);
}

/* The hash table has one bucket, whose chain has every symbol. */
static void write_hash(struct elf *elf, size_t count)
{
    PUT(&elf->content[HASH], "4444", 1, count + 1, count, 0);
    for (size_t i = 0; i < count; i++)
        PUT(&elf->content[HASH], "4", i);
}

static void write_tables(struct elf *elf, const char *soname, const struct ce_strings *names)
{
    for (int i = 0; i < SECTIONS; i++)
        elf->name[i] = add_string(elf, sections[i].name);
    uint64_t soname_at = add_string(elf, soname), name_at = elf->content[STRINGS].size;
    CE_EACH (name, names)
        add_string(elf, *name);

    const uint64_t sizes[SECTIONS] = {
        [HASH] = elf->content[HASH].size,
        [SYMBOLS] = (names->count + 1) * sections[SYMBOLS].entry_size,
        [STRINGS] = elf->content[STRINGS].size,
        [CODE] = elf->content[CODE].size,
        [DYNAMIC] = (uint64_t)7 * sections[DYNAMIC].entry_size,
    };
    elf->offset[HASH] = FILE_HEADER_SIZE + SEGMENTS * SEGMENT_SIZE;
    for (int i = HASH; i < SECTIONS; i++)
        elf->offset[i + 1] = (elf->offset[i] + sizes[i] + 7) / 8 * 8;

    PUT(&elf->content[SYMBOLS], "888", 0, 0, 0);
    CE_EACH (name, names) {
        const unsigned global_function = 0x12;
        uint64_t routine = ce_equal(*name, "nvmlErrorString") ? ROUTINE_SIZE : 0;
        PUT(&elf->content[SYMBOLS], "411288", name_at, global_function, 0, CODE,
            elf->offset[CODE] + routine, ROUTINE_SIZE);
        name_at += strlen(*name) + 1;
    }
    /* The tags are DT_SONAME, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL. */
    PUT(&elf->content[DYNAMIC], "88888888888888", 14, soname_at, 4, elf->offset[HASH], 5,
        elf->offset[STRINGS], 6, elf->offset[SYMBOLS], 10, sizes[STRINGS], 11,
        sections[SYMBOLS].entry_size, 0, 0);
}

static void write_segment(struct ce_buf *out, unsigned type, unsigned flags, uint64_t offset,
                          uint64_t address, uint64_t size)
{
    PUT(out, "44888888", type, flags, offset, address, address, size, size,
        type == 1 ? LARGEST_PAGE : 8);
}

static void write_file(const struct elf *elf, struct ce_buf *out)
{
    uint64_t dynamic = elf->offset[DYNAMIC], size = elf->content[DYNAMIC].size;
    ce_buf_add(out, "\177ELF\2\1\1");
    PUT(out, "18", 0, 0);
    PUT(out, "2248884222222", 3, elf->arm ? 183 : 62, 1, 0, FILE_HEADER_SIZE, elf->offset[SECTIONS],
        0, FILE_HEADER_SIZE, SEGMENT_SIZE, SEGMENTS, SECTION_SIZE, SECTIONS, STRINGS);
    /* The types are PT_LOAD twice, PT_DYNAMIC and PT_GNU_STACK. */
    write_segment(out, 1, 5, 0, 0, dynamic);
    write_segment(out, 1, 6, dynamic, address_of(elf, DYNAMIC), size);
    write_segment(out, 2, 6, dynamic, address_of(elf, DYNAMIC), size);
    write_segment(out, 0x6474e551, 6, 0, 0, 0);
    for (int i = HASH; i < SECTIONS; i++) {
        ce_buf_add_bytes(out, elf->content[i].data, elf->content[i].size);
        while (out->size < elf->offset[i + 1])
            ce_buf_add_char(out, 0);
    }
    for (int i = 0; i < SECTIONS; i++)
        PUT(out, "4488884488", elf->name[i], sections[i].type, sections[i].flags,
            address_of(elf, (enum section)i), elf->offset[i], elf->content[i].size,
            sections[i].link, sections[i].info, i ? 8 : 0, sections[i].entry_size);
}

static struct ce_tree_file make_stub(struct ce_arena *arena, const struct ce_platform *platform,
                                     const struct library *library, const char *path,
                                     const struct ce_strings *names)
{
    struct elf elf = {.arm = !ce_ends_with(platform->name, "x86_64")};
    struct ce_buf out = {0};
    write_code(&elf, library->error);
    write_hash(&elf, names->count);
    write_tables(&elf, ce_format(arena, "%s.1", library->name), names);
    write_file(&elf, &out);
    for (int i = 0; i < SECTIONS; i++)
        ce_buf_free(&elf.content[i]);
    size_t size = out.size;
    return ce_generate_file(path, ce_buf_finish(&out, arena), size, true);
}

static bool add_stub(struct ce_arena *arena, const struct ce_platform *platform,
                     const struct library *library, const struct ce_map *present,
                     struct ce_tree_files *files, struct ce_error *err)
{
    const char *path = ce_format(arena, "%s/lib/stubs/%s", platform->target, library->name), *text;
    struct ce_strings headers = ce_words(arena, library->headers, " "), found = {0}, names = {0};
    if (ce_map_get(present, path))
        return true;
    CE_EACH (name, &headers) {
        const struct ce_tree_file *header =
            ce_map_get(present, ce_format(arena, "%s/include/%s", platform->target, *name));
        if (!header && name == headers.items)
            return true;
        if (!header || header->listed.target)
            continue;
        if (!ce_read_text(arena, header->stored, HEADER_LIMIT, &text, err))
            return false;
        add_functions(arena, library, text, &found);
    }
    ce_strings_sort(&found);
    CE_EACH (name, &found)
        if (name == found.items || !ce_equal(*name, name[-1]))
            CE_PUSH(arena, &names, *name);
    if (!names.count)
        return true;
    CE_PUSH(arena, files, make_stub(arena, platform, library, path, &names));
    ce_generate_stub_soname(arena, path, files);
    return true;
}

bool ce_generate_stubs(struct ce_arena *arena, const struct ce_map *present,
                       struct ce_tree_files *files, struct ce_error *err)
{
    const struct ce_platform *platform;
    for (size_t i = 0; (platform = ce_platform_at(i)); i++)
        for (size_t j = 0; platform->target && !platform->windows && j < CE_COUNT(libraries); j++)
            if (!add_stub(arena, platform, &libraries[j], present, files, err))
                return false;
    return true;
}

#include "module_id.h"

#include "compile/source/lines.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

#define CHECKSUM_DIGITS 8
#define PROCESS_DIGITS 7

bool ce_module_id_is_random(const char *id)
{
    const char *process = strrchr(id, '_');
    if (!process || process - id <= CHECKSUM_DIGITS || !process[1] ||
        process[1 + strspn(process + 1, "0123456789")])
        return false;
    const char *checksum = process - CHECKSUM_DIGITS;
    return checksum[-1] == '_' && strspn(checksum, "0123456789abcdef") == CHECKSUM_DIGITS;
}

/* Every name that holds the id has its beginning: the checksum between underscores. */
static const char *start_of(struct ce_arena *arena, const char *id)
{
    return ce_format(arena, "%.*s", CHECKSUM_DIGITS + 2, id);
}

static const char *find_text(const char *at, const char *end, const char *text)
{
    return ce_bytes_find((struct ce_bytes){at, (size_t)(end - at)}, text);
}

static bool holds(struct ce_bytes bytes, const char *text)
{
    return !*text || find_text(bytes.data, bytes.data + bytes.size, text);
}

static bool is_binary(struct ce_bytes bytes)
{
    return memchr(bytes.data, '\0', bytes.size);
}

/* Changes each id in the bytes in place. Returns false if only the start of one is there. */
static bool replace_all(struct ce_arena *arena, const char *old_id, const char *new_id, char *bytes,
                        size_t count)
{
    const char *start = start_of(arena, old_id), *end = bytes + count;
    size_t size = strlen(old_id);
    for (const char *at = bytes; (at = find_text(at, end, start)); at += size) {
        if (size != strlen(new_id) || (size_t)(end - at) < size || memcmp(at, old_id, size) != 0)
            return false;
        memcpy(bytes + (at - bytes), new_id, size);
    }
    return true;
}

/* Returns the next number in the PTX's lists of bytes, which may go on over several lines. */
static const char *next_listed_byte(const char *at)
{
    if (*at == ',')
        return at + 1;
    at = strstr(at, "\n.b8 ");
    return at ? at + strlen("\n.b8 ") : NULL;
}

/* With line information, the PTX ends with the names of inlined functions, as lists of bytes. */
static bool replace_in_lists(struct ce_arena *arena, const char *old_id, const char *new_id,
                             struct ce_bytes *ptx)
{
    const char *section = strstr(ptx->data, "\t.section\t.debug_str"), *rest = ptx->data;
    if (!section)
        return true;
    struct ce_buf names = {0}, text = {0};
    char *end;
    for (const char *at = section; (at = next_listed_byte(at)); at = end)
        ce_buf_add_char(&names, (char)strtoul(at, &end, 10));
    bool ok = !names.data || replace_all(arena, old_id, new_id, names.data, names.size);
    const char *name = names.data;
    for (const char *at = section; name && (at = next_listed_byte(at)); at = end, name++) {
        if ((char)strtoul(at, &end, 10) == *name)
            continue;
        ce_buf_add_bytes(&text, rest, (size_t)(at - rest));
        ce_buf_format(&text, "%d", *name);
        rest = end;
    }
    ce_buf_add(&text, rest);
    ce_buf_free(&names);
    ptx->size = text.size;
    ptx->data = ce_buf_finish(&text, arena);
    return ok;
}

bool ce_module_id_replace(struct ce_arena *arena, const char *old_id, const char *new_id,
                          struct ce_bytes *output)
{
    if (!*old_id || ce_equal(old_id, new_id) || !output->size)
        return true;
    bool is_text = !is_binary(*output);
    if (!is_text && !ce_after(output->data, "\177ELF"))
        return false;
    char *bytes = ce_copy_bytes(arena, output->data, output->size);
    output->data = bytes;
    return replace_all(arena, old_id, new_id, bytes, output->size) &&
           (!is_text || replace_in_lists(arena, old_id, new_id, output));
}

static bool replace_in_text(struct ce_arena *arena, const char *old_id, const char *new_id,
                            const char **text)
{
    struct ce_bytes bytes = {*text, strlen(*text)};
    bool ok = ce_module_id_replace(arena, old_id, new_id, &bytes);
    *text = bytes.data;
    return ok;
}

bool ce_module_id_adapt(struct ce_arena *arena, const char *id, struct ce_action_result *result)
{
    struct ce_outcome *outcome = &result->outcome;
    bool ok = replace_in_text(arena, outcome->module_id, id, &outcome->messages.output) &&
              replace_in_text(arena, outcome->module_id, id, &outcome->messages.errors);
    for (size_t i = 0; ok && i < CE_OUTPUT_LIMIT; i++)
        ok = ce_module_id_replace(arena, outcome->module_id, id, &result->outputs[i]);
    outcome->module_id = id;
    return ok;
}

const char *ce_module_id_padded(struct ce_arena *arena, const char *id)
{
    const char *process = strrchr(id, '_') + 1;
    return ce_format(arena, "%.*s%0*lu", (int)(process - id), id, PROCESS_DIGITS,
                     strtoul(process, NULL, 10));
}

bool ce_module_id_rename_namespace(struct ce_arena *arena, const char *old_id, const char *new_id,
                                   const char **code)
{
    const char *old_name = ce_format(arena, "_GLOBAL__N_%s", old_id);
    const char *start = start_of(arena, old_id);
    size_t before = strlen(old_name) - strlen(old_id);
    for (const char *at = *code; (at = strstr(at, start)); at++)
        if ((size_t)(at - *code) <= before || ce_is_identifier_char(*(at - before - 1)) ||
            !ce_after(at - before, old_name))
            return false;
    *code = ce_replace(arena, *code, old_id, new_id);
    return true;
}

/* Reads a little-endian number of an ELF file. What lies outside the file reads as 0. */
static uint64_t number_at(struct ce_bytes file, uint64_t offset, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = size; offset < file.size && size <= file.size - offset && i--;)
        number = number << 8 | (unsigned char)file.data[offset + i];
    return number;
}

/* The offsets in Elf64_Ehdr, Elf64_Shdr and Elf64_Sym. */
enum {
    SECTIONS_OFFSET = 0x28,
    SECTION_BYTES = 64,
    SECTION_TYPE = 4,
    SECTION_OFFSET = 24,
    SECTION_SIZE = 32,
    SECTION_LINK = 40,
    SECTION_FIRST_GLOBAL = 44,
    SYMBOL_BYTES = 24,
    TYPE_SYMBOL_TABLE = 2,
};

/* The toolkit's libraries have anonymous namespaces too, as in cuda::std::ignore. What is in them
 * is the same for every source, so it does no harm when the linker keeps one copy. */
static bool is_the_toolkits(const char *name, const char *end, const char *id_start)
{
    const char *at = ce_after(name, "_Z");
    at = at ? at + strspn(at, "ZNK") : "";
    if (!ce_after(at, "4cuda") && !ce_after(at, "6thrust") && !ce_after(at, "3cub"))
        return false;
    for (char *scope; *at >= '1' && *at <= '9';) {
        uint64_t size = strtoull(at, &scope, 10);
        at = scope + CE_MIN(size, (uint64_t)(end - scope));
        if (find_text(scope, at, id_start))
            return !find_text(at, end, id_start);
    }
    return false;
}

/* Says whether a global or weak symbol of the source's own has `text` in its name. A file that is
 * not understood may have one, and so may one whose symbols are in GCC's IR. */
static bool exports(struct ce_bytes file, const char *text)
{
    if (file.size < SECTION_BYTES || memcmp(file.data, "\177ELF\2\1", 6) != 0 ||
        holds(file, ".gnu.lto_"))
        return true;
    uint64_t sections = number_at(file, SECTIONS_OFFSET, 8), table = sections;
    while (table < file.size && number_at(file, table + SECTION_TYPE, 4) != TYPE_SYMBOL_TABLE)
        table += SECTION_BYTES;
    uint64_t strings = sections + SECTION_BYTES * number_at(file, table + SECTION_LINK, 4);
    uint64_t names = number_at(file, strings + SECTION_OFFSET, 8);
    uint64_t symbols = number_at(file, table + SECTION_OFFSET, 8);
    uint64_t size = number_at(file, table + SECTION_SIZE, 8);
    if (!size || size > file.size || names > file.size)
        return true;
    for (uint64_t at = SYMBOL_BYTES * number_at(file, table + SECTION_FIRST_GLOBAL, 4); at < size;
         at += SYMBOL_BYTES) {
        uint64_t start = names + number_at(file, symbols + at, 4);
        const char *name = file.data + CE_MIN(start, file.size);
        const char *end = memchr(name, '\0', file.size - (size_t)(name - file.data));
        if (!end || (find_text(name, end, text) && !is_the_toolkits(name, end, text)))
            return true;
    }
    return false;
}

/* The device link joins relocatable code by name. For -ptx, cicc keeps its id to itself, and these
 * prefixes show the names that hold it. */
static bool is_exported(const struct ce_graph *graph, const char *id, struct ce_bytes output)
{
    const struct ce_action *cicc = ce_graph_find(graph, CE_TOOL_CICC);
    bool is_relocatable = cicc && ce_strings_has(&cicc->words, "--device-c");
    if (ce_graph_find(graph, CE_TOOL_HOST_COMPILER))
        return is_relocatable || !*id || exports(output, start_of(graph->job->arena, id));
    return is_relocatable && (is_binary(output) || holds(output, "_GLOBAL__N_") ||
                              holds(output, "_INTERNAL_") || holds(output, "__nv_static_"));
}

ce_binding ce_module_id_binding(const struct ce_graph *graph, const char *id,
                                struct ce_bytes output)
{
    if (!is_exported(graph, id, output))
        return 0;
    return CE_BOUND_TO_SOURCE | (!*id || ce_module_id_is_random(id) ? CE_BOUND_TO_OUTPUT : 0);
}

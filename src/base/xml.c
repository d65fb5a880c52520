#include "cudaenv/base/xml.h"

#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <assert.h>
#include <expat.h>
#include <limits.h>

/* clang-format off */
#define EXPAT_FUNCTIONS(X) \
    X(ErrorString) \
    X(GetErrorCode) \
    X(Parse) \
    X(ParserCreate) \
    X(ParserFree) \
    X(SetCharacterDataHandler) \
    X(SetElementHandler) \
    X(SetStartDoctypeDeclHandler) \
    X(SetUserData) \
    X(StopParser)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__ (&XML_##name)(name);
    EXPAT_FUNCTIONS(MEMBER)
} expat;

struct reader {
    XML_Parser parser;
    struct ce_arena *arena;
    struct ce_xml *open[CE_XML_DEPTH_LIMIT]; /* the first is the root */
    size_t depth;
    struct ce_buf text;
    const char *problem; /* why the reader stopped the parser */
};

static bool load(struct ce_error *err)
{
#define SYMBOL(name) {"XML_" #name, &expat.name},
    const struct ce_symbol symbols[] = {EXPAT_FUNCTIONS(SYMBOL)};
    return ce_os_load(CE_LIBRARY_EXPAT, symbols, CE_COUNT(symbols), err);
}

static void stop(struct reader *reader, const char *problem)
{
    reader->problem = problem;
    expat.StopParser(reader->parser, XML_FALSE);
}

static void XMLCALL on_start(void *user, const char *name, const char **attributes)
{
    (void)attributes;
    struct reader *reader = user;
    if (reader->depth == CE_XML_DEPTH_LIMIT) {
        stop(reader, "its elements nest too deeply");
        return;
    }
    const char *colon = strchr(name, ':');
    struct ce_xml *element =
        reader->depth ? CE_NEW(reader->arena, struct ce_xml, 1) : reader->open[0];
    element->name = ce_copy(reader->arena, colon ? colon + 1 : name);
    element->text = "";
    if (reader->depth)
        CE_PUSH(reader->arena, &reader->open[reader->depth - 1]->children, element);
    reader->open[reader->depth++] = element;
    ce_buf_truncate(&reader->text, 0);
}

static void XMLCALL on_text(void *user, const char *text, int size)
{
    struct reader *reader = user;
    ce_buf_add_bytes(&reader->text, text, (size_t)size);
}

static void XMLCALL on_end(void *user, const char *name)
{
    (void)name;
    struct reader *reader = user;
    /* expat reports the end of an empty element even when it was stopped at its start. */
    if (reader->problem)
        return;
    assert(reader->depth > 0);
    struct ce_xml *element = reader->open[--reader->depth];
    if (!element->children.count)
        element->text = ce_trim(reader->arena, ce_buf_text(&reader->text));
}

/* Only a DOCTYPE can declare entities, which older versions of expat expand without any limit. */
static void XMLCALL on_doctype(void *user, const char *name, const char *system_id,
                               const char *public_id, int has_internal_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_internal_subset;
    stop(user, "it has a DOCTYPE");
}

bool ce_xml_parse(struct ce_arena *arena, const char *bytes, size_t size,
                  const struct ce_xml **root, struct ce_error *err)
{
    static struct ce_lazy_library library = {
        .name = "libexpat", .load = load, .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct reader reader = {.arena = arena, .open = {CE_NEW(arena, struct ce_xml, 1)}};
    assert(size <= INT_MAX);
    *reader.open[0] = (struct ce_xml){.name = "", .text = ""};
    *root = reader.open[0];
    if (!ce_lazy_library_require(&library, err))
        return false;
    reader.parser = expat.ParserCreate(NULL);
    if (!reader.parser)
        return ce_fail(err, CE_FAILED, "out of memory");
    expat.SetUserData(reader.parser, &reader);
    expat.SetElementHandler(reader.parser, on_start, on_end);
    expat.SetCharacterDataHandler(reader.parser, on_text);
    expat.SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    bool ok = expat.Parse(reader.parser, bytes, (int)size, XML_TRUE) == XML_STATUS_OK;
    if (!ok)
        ce_error_set(err, CE_INTEGRITY, "the XML is malformed: %s",
                     reader.problem ? reader.problem
                                    : expat.ErrorString(expat.GetErrorCode(reader.parser)));
    expat.ParserFree(reader.parser);
    ce_buf_free(&reader.text);
    return ok;
}

const char *ce_xml_text(const struct ce_xml *parent, const char *name)
{
    CE_EACH (child, &parent->children) {
        const char *text =
            ce_equal((*child)->name, name) ? (*child)->text : ce_xml_text(*child, name);
        if (*text)
            return text;
    }
    return "";
}

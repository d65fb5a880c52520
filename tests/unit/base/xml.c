#include "../unit.h"

#include "cudaenv/base/xml.h"

static bool parses(struct ce_arena *arena, const char *text, const struct ce_xml **root)
{
    struct ce_error err;
    bool ok = ce_xml_parse(arena, text, strlen(text), root, &err);
    EXPECT(ok || err.kind == CE_INTEGRITY);
    return ok;
}

TEST(xml_text_is_found_whatever_its_namespace_and_notation)
{
    const struct ce_xml *root;
    EXPECT(
        parses(arena,
               "\xef\xbb\xbf<?xml version='1.0'?><D:all xmlns:D='DAV:'><!-- <b>no</b> -->"
               "<one><b/></one><two a='>'><x:b> &amp;&#xe9;<![CDATA[<c>]]>\r\n</x:b></two></D:all>",
               &root));
    EXPECT(ce_equal(root->name, "all") && root->children.count == 2);
    EXPECT(ce_equal(ce_xml_text(root, "b"), "&\xc3\xa9<c>"));
    EXPECT(ce_equal(ce_xml_text(root, "c"), ""));
}

TEST(the_start_of_a_cut_xml_document_can_be_read)
{
    const struct ce_xml *root;
    EXPECT(!parses(arena, "<Error><Code>SlowDown</Code><Message>Please red", &root));
    EXPECT(ce_equal(ce_xml_text(root, "Code"), "SlowDown"));
    EXPECT(!parses(arena, "", &root));
    EXPECT(ce_equal(ce_xml_text(root, "Code"), ""));
}

TEST(xml_with_entities_or_deep_nesting_is_refused)
{
    const struct ce_xml *root;
    EXPECT(!parses(arena, "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", &root));
    const char *text = "<a/>";
    for (int depth = 1; depth <= CE_XML_DEPTH_LIMIT + 1; depth++) {
        EXPECT(parses(arena, text, &root) == (depth <= CE_XML_DEPTH_LIMIT));
        text = ce_format(arena, "<a>%s</a>", text);
    }
}

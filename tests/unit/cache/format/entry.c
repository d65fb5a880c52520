#include "../../unit.h"

#include "cache/format/entry.h"
#include "cache/format/index_file.h"
#include "cache/format/result.h"

#define FRAME_COUNT 3
#define CHUNK_COUNT 12

/* Equal digests must mean equal chunks, so an extent is one of a few that each have one place. */
static struct ce_extent random_extent(void)
{
    uint32_t number = random_below(CHUNK_COUNT);
    return (struct ce_extent){ce_sha256_of(&number, sizeof number), 10, number % FRAME_COUNT,
                              number / FRAME_COUNT * 10};
}

static struct ce_node random_file(struct ce_arena *arena)
{
    struct ce_node node = {.kind = CE_NODE_FILE, .extent_count = random_below(5)};
    node.extents = CE_NEW(arena, struct ce_extent, node.extent_count);
    for (uint32_t i = 0; i < node.extent_count; i++) {
        bool hole = i % 2 && random_below(2);
        node.extents[i] =
            hole ? (struct ce_extent){.size = 4096, .frame = CE_HOLE} : random_extent();
        node.state.size += node.extents[i].size;
    }
    return node;
}

static void add_random_children(struct ce_arena *arena, struct ce_tree *tree, unsigned depth)
{
    uint32_t parent = (uint32_t)tree->count - 1;
    for (unsigned i = 0, count = random_below(4); i < count; i++) {
        uint32_t earlier = random_below((unsigned)tree->count);
        struct ce_node node = random_file(arena);
        if (depth && random_below(3) == 0)
            node = (struct ce_node){.kind = CE_NODE_FOLDER};
        else if (random_below(4) == 0 && tree->items[earlier].kind == CE_NODE_FILE)
            node = (struct ce_node){.kind = CE_NODE_HARDLINK, .original = earlier};
        node.name = ce_format(arena, "%u", i);
        node.parent = parent;
        node.mode = (uint16_t)random_below(010000);
        node.state.modified = (int64_t)random_below(1000) - 500;
        CE_PUSH(arena, tree, node);
        if (node.kind == CE_NODE_FOLDER)
            add_random_children(arena, tree, depth - 1);
    }
}

static struct ce_entry random_entry(struct ce_arena *arena)
{
    struct ce_entry entry = {.info = {.key = "key", .created = random_below(1000)}, .folder = ""};
    struct ce_pack *pack = CE_NEW(arena, struct ce_pack, 1);
    pack->size = 1000;
    for (uint64_t i = 0; i < FRAME_COUNT; i++)
        CE_PUSH(arena, &entry.frames,
                (struct ce_frame){.pack = pack, .offset = i * 50, .size = 50, .raw_size = 100});
    CE_PUSH(arena, &entry.info.labels, (struct ce_attribute){"label", "a\0b", 3});
    CE_PUSH(arena, &entry.attributes, (struct ce_attribute){"large", "value", 5});
    CE_PUSH(arena, &entry.tree, (struct ce_node){.name = "./build", .parent = CE_NO_NODE});
    add_random_children(arena, &entry.tree, 3);
    ce_entry_encode_file_list(arena, &entry);
    return entry;
}

static bool same_node(const struct ce_node *a, const struct ce_node *b)
{
    return ce_equal(a->name, b->name) && a->kind == b->kind && a->parent == b->parent &&
           a->mode == b->mode && a->original == b->original && a->state.size == b->state.size &&
           a->state.modified == b->state.modified && a->extent_count == b->extent_count &&
           (!a->extent_count ||
            memcmp(a->extents, b->extents, a->extent_count * sizeof *a->extents) == 0);
}

PROPERTY(an_entry_reads_back_unless_a_bit_flips)
{
    struct ce_entry entry = random_entry(arena), copy;
    struct ce_buf bytes = {0};
    struct ce_error err;
    ce_entry_encode(arena, &entry, &bytes);
    EXPECT(ce_entry_decode(arena, &bytes, &copy, &err) &&
           ce_entry_decode_file_list(arena, &copy, &err) && copy.tree.count == entry.tree.count);
    for (size_t i = 0; i < copy.tree.count; i++)
        EXPECT(same_node(&entry.tree.items[i], &copy.tree.items[i]));
    EXPECT(memcmp(ce_attribute_find(&copy.info.labels, "label")->value, "a\0b", 4) == 0);
    EXPECT(ce_equal(ce_attribute_find(&copy.attributes, "large")->value, "value"));
    ((unsigned char *)bytes.data)[random_below((unsigned)bytes.size)] ^=
        (unsigned char)(1u << random_below(7));
    EXPECT(!ce_entry_decode(arena, &bytes, &copy, &err) && err.kind == CE_INTEGRITY);
    ce_buf_free(&bytes);
}

static bool has_id(const struct ce_entry *entry, const struct ce_digest *id)
{
    struct ce_digest actual = ce_entry_id(entry);
    return ce_digest_equal(&actual, id);
}

TEST(an_id_covers_the_key_the_labels_and_the_files_but_not_the_locations)
{
    struct ce_entry entry = random_entry(arena), changed = entry;
    struct ce_digest id = ce_entry_id(&entry);
    changed.frames.count = 0;
    changed.info.stored++;
    EXPECT(has_id(&changed, &id));
    changed.info.key = "other";
    EXPECT(!has_id(&changed, &id));
    changed = entry;
    changed.info.labels.count = 0;
    EXPECT(!has_id(&changed, &id));
    entry.tree.items[0].name = "~/.ssh";
    ce_entry_encode_file_list(arena, &entry);
    EXPECT(!has_id(&entry, &id));
}

PROPERTY(locations_that_do_not_fit_the_chunks_are_refused)
{
    struct ce_entry entry = random_entry(arena), copy;
    struct ce_buf bytes = {0};
    struct ce_error err;
    ce_entry_encode(arena, &entry, &bytes);
    EXPECT(ce_entry_decode(arena, &bytes, &copy, &err));
    if (copy.spans.count && random_below(2))
        copy.spans.items[random_below((unsigned)copy.spans.count)].size--;
    else
        CE_PUSH(arena, &copy.spans, (struct ce_span){0, 0, 10});
    EXPECT(!ce_entry_decode_file_list(arena, &copy, &err) && err.kind == CE_INTEGRITY);
    ce_buf_free(&bytes);
}

TEST(a_pack_gives_back_its_frames_and_chunks)
{
    struct ce_frame_builder builder = {0};
    struct ce_frame_reader reader = {0};
    struct ce_pack pack = {0};
    struct ce_frame frame;
    struct ce_buf bytes = {0};
    struct ce_error err;
    for (int i = 0; i < 2; i++) {
        ce_frame_builder_add(&builder, &(struct ce_chunk){ce_sha256_of("one", 3), 3}, "one");
        ce_frame_builder_add(&builder, &(struct ce_chunk){ce_sha256_of("two", 3), 3}, "two");
        EXPECT(ce_frame_builder_finish(&builder, arena, 1, &frame, &err));
        ce_pack_add_frame(arena, &pack, &frame, builder.packed.data, &bytes);
    }
    ce_pack_finish(&pack, &bytes);
    struct ce_pack copy = {.name = pack.name, .size = pack.size};
    EXPECT(ce_pack_decode_table(arena, &bytes, &copy, &err) && copy.frames.count == 2);
    struct ce_frame *last = &copy.frames.items[1];
    EXPECT(last->chunk_count == 2 && ce_pack_sample(arena, &copy).chunks.count == 4);
    EXPECT(ce_frame_unpack(&reader, last, bytes.data + last->offset, &err));
    EXPECT(ce_equal(reader.raw.data, "onetwo"));
    struct ce_extent misplaced = {ce_sha256_of("one", 3), 3, 0, 3};
    CE_PUSH(arena, &last->expected, &misplaced);
    EXPECT(!ce_frame_unpack(&reader, last, bytes.data + last->offset, &err));
    ce_frame_builder_free(&builder);
    ce_frame_reader_free(&reader);
    ce_buf_free(&bytes);
}

TEST(a_damaged_index_file_adds_nothing)
{
    struct ce_entry entry = random_entry(arena);
    struct ce_index_file file = {0}, copy = {0};
    struct ce_buf bytes = {0};
    CE_PUSH(arena, &file.entries, ce_entry_summarize(arena, &entry));
    ce_index_file_encode(&file, &bytes);
    ce_index_file_decode(arena, &bytes, &copy);
    EXPECT(copy.entries.count == 1 && copy.entries.items[0].packs.count == 1);
    ce_buf_truncate(&bytes, bytes.size - 1);
    ce_index_file_decode(arena, &bytes, &copy);
    EXPECT(copy.entries.count == 1 && ce_equal(copy.entries.items[0].info.key, "key"));
    ce_buf_free(&bytes);
}

PROPERTY(a_result_reads_back)
{
    const char *text = random_text(arena, "ab", 300);
    struct ce_buf packed = {0}, bytes = {0}, value = {0};
    struct ce_result result = {0}, copy;
    struct ce_error err;
    EXPECT(ce_result_pack(&result, text, strlen(text), &packed, &err));
    const struct ce_digest part = ce_sha256_of(text, strlen(text));
    if (strlen(text) % 2)
        result.notes = (struct ce_result_notes){true, true, UINT64_MAX, &part, 1};
    ce_result_encode(&result, &bytes);
    EXPECT(ce_result_decode(&bytes, &copy) && ce_result_unpack(&copy, &value));
    EXPECT(ce_equal(ce_buf_text(&value), text));
    EXPECT(copy.notes.sent_to == result.notes.sent_to);
    EXPECT(copy.notes.part_count == result.notes.part_count);
    EXPECT(!copy.notes.part_count || ce_digest_equal(copy.notes.parts, &part));
    ce_buf_free(&packed);
    ce_buf_free(&bytes);
    ce_buf_free(&value);
}

#include "marks.h"

#include "cudaenv/core/text.h"

/* cudaenv 0.1 knows the first and the last of these too. */
static const char *const prefixes[CE_MARK_KINDS] = {
    [CE_MARK_SUSPECT] = "suspect-",
    [CE_MARK_RETIRED] = "retired-",
    [CE_MARK_DELETING] = "doomed-",
};

bool ce_mark_parse(struct ce_arena *arena, const char *name, enum ce_mark_kind *kind,
                   struct ce_digest *pack)
{
    for (*kind = 0; *kind < CE_MARK_KINDS; (*kind)++) {
        const char *rest = ce_after(name, prefixes[*kind]);
        if (rest)
            return ce_digest_parse(ce_copy_bytes(arena, rest, strcspn(rest, "-")), pack);
    }
    return false;
}

bool ce_marks_list(struct ce_cache *cache, struct ce_marks *marks, struct ce_error *err)
{
    *marks = (struct ce_marks){0};
    if (!cache->marks->list(cache->marks, CE_MARKS, "", &marks->objects, err))
        return false;
    CE_EACH (object, &marks->objects) {
        struct ce_digest *pack = CE_NEW(cache->arena, struct ce_digest, 1);
        enum ce_mark_kind kind;
        if (ce_mark_parse(cache->arena, object->name, &kind, pack))
            ce_map_insert(&marks->by_pack[kind], pack, sizeof *pack, object);
    }
    return true;
}

void ce_marks_free(struct ce_marks *marks)
{
    for (size_t kind = 0; kind < CE_MARK_KINDS; kind++)
        ce_map_free(&marks->by_pack[kind]);
}

const struct ce_object *ce_marks_find(const struct ce_marks *marks, enum ce_mark_kind kind,
                                      const struct ce_pack *pack)
{
    return ce_map_find(&marks->by_pack[kind], &pack->name, sizeof pack->name);
}

bool ce_marks_forbid(const struct ce_marks *marks, const struct ce_pack *pack)
{
    for (enum ce_mark_kind kind = 0; kind < CE_MARK_KINDS; kind++)
        if (ce_marks_find(marks, kind, pack))
            return true;
    return false;
}

const char *ce_mark_name(struct ce_arena *arena, enum ce_mark_kind kind, const struct ce_pack *pack,
                         const char *run)
{
    return ce_format(arena, CE_MARKS "/%s%s%s%s", prefixes[kind], ce_digest_hex(&pack->name).text,
                     run ? "-" : "", run ? run : "");
}

bool ce_mark_write(struct ce_cache *cache, const char *name, struct ce_error *err)
{
    struct ce_upload upload = {.name = name, .bytes = ""};
    return ce_cache_check_writable(cache, err) && cache->marks->write(cache->marks, &upload, err);
}

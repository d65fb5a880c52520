#include "check_paths.h"

#include "cache/tree/scan.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "guard.h"

#include <assert.h>

#define ROOT_LIMIT 1000

struct checker {
    struct ce_arena *arena;
    const struct ce_path_rules *rules;
    struct ce_entry *entry;
    const char *local_cache; /* with its links resolved */
    const char **places;
    bool *wanted;
    struct {
        CE_VECTOR(uint32_t);
    } roots;
};

static bool refuse(const struct checker *checker, const char *path, const char *why,
                   struct ce_error *err)
{
    const char *saved_with = ce_join(checker->arena, &checker->entry->patterns, ", ");
    ce_error_set(err, CE_FAILED, "%s %s", path, why);
    if (checker->rules->paths_given)
        return ce_hint(err, "give the --path options that it was saved with: %s", saved_with);
    return ce_hint(err,
                   "without --path, only the working directory is written to; it was saved with %s",
                   saved_with);
}

static bool check_apart_from_other_roots(const struct checker *checker, uint32_t index,
                                         struct ce_error *err)
{
    const struct ce_node *nodes = checker->entry->tree.items;
    CE_EACH (other, &checker->roots)
        if (ce_path_inside(checker->places[*other], checker->places[index]) ||
            ce_path_inside(checker->places[index], checker->places[*other]))
            return ce_fail(err, CE_FAILED,
                           "two of its paths, %s and %s, lead to the same place here",
                           nodes[*other].name, nodes[index].name);
    return true;
}

/* A link on disk is followed where the caller spelled its path out. Without --path the entry's root
 * stands in for that, but only while the link stays in the working directory. */
static bool place_root(struct checker *checker, uint32_t index, struct ce_error *err)
{
    struct ce_arena *arena = checker->arena;
    const struct ce_patterns *allowed = checker->rules->allowed;
    struct ce_node *node = &checker->entry->tree.items[index];
    if (checker->roots.count == ROOT_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it has more than %d paths", ROOT_LIMIT);
    if (!ce_patterns_locate(arena, allowed, node->name, &node->path, err))
        return false;
    const char *base = ce_patterns_base_of(allowed, node->path), *place;
    bool spelled_out = ce_patterns_spell_out(allowed, node->path);
    if (node->kind != CE_NODE_SYMLINK && (spelled_out || !checker->rules->paths_given))
        place = ce_resolve_path(arena, node->path);
    else
        place = ce_path_join(arena, ce_resolve_path(arena, ce_path_parent(arena, node->path)),
                             ce_path_name(node->path));
    if (!spelled_out && !(base && ce_path_inside(place, ce_resolve_path(arena, base))))
        return refuse(checker, node->path,
                      base ? "leads through a link to outside the paths" : "is outside the paths",
                      err);
    checker->places[index] = ce_equal(place, node->path) ? node->path : place;
    if (!check_apart_from_other_roots(checker, index, err))
        return false;
    CE_PUSH(arena, &checker->roots, index);
    return true;
}

/* Where no link is followed, the path and the place are one string, which saves much memory. */
static void place_child(struct checker *checker, uint32_t index)
{
    struct ce_node *node = &checker->entry->tree.items[index];
    assert(node->parent < index);
    const char *parent = checker->entry->tree.items[node->parent].path,
               *parent_place = checker->places[node->parent];
    node->path = ce_path_join(checker->arena, parent, node->name);
    const char *place = parent_place == parent
                            ? node->path
                            : ce_path_join(checker->arena, parent_place, node->name);
    if (node->kind != CE_NODE_SYMLINK && ce_patterns_spell_out(checker->rules->allowed, node->path))
        place = ce_resolve_path(checker->arena, place);
    checker->places[index] = ce_equal(place, node->path) ? node->path : place;
}

static bool check_node(struct checker *checker, uint32_t index, struct ce_error *err)
{
    const struct ce_path_rules *rules = checker->rules;
    struct ce_node *node = &checker->entry->tree.items[index];
    struct ce_match match = ce_patterns_match(rules->allowed, node->path, ce_node_is_folder(node));
    if (!match.covered && node->kind != CE_NODE_ANCESTOR &&
        !(node->kind == CE_NODE_FOLDER && match.leads_on))
        return refuse(checker, node->path, "is outside the paths", err);
    if (ce_path_inside(checker->places[index], checker->local_cache) ||
        ce_after(ce_path_name(node->path), CE_STAGE_PREFIX))
        return ce_fail(err, CE_FAILED, "%s belongs to the cache itself", node->path);
    if (!match.selected && node->kind == CE_NODE_FOLDER)
        node->kind = CE_NODE_ANCESTOR;
    checker->wanted[index] = match.selected && node->kind != CE_NODE_ANCESTOR &&
                             !ce_guard_leaves_out(rules->guard, node);
    if (!checker->wanted[index] || node->kind != CE_NODE_SYMLINK || rules->outside_links ||
        ce_patterns_hold_link(rules->allowed, node->path, node->target))
        return true;
    ce_error_set(err, CE_FAILED, "%s links to %s, outside the paths", node->path, node->target);
    return ce_hint(
        err, "add --allow-outside-links if you expect that, as in a Python virtual environment");
}

/* When the caller excludes the first name of a file, the next name takes over its content. */
static void reattach_hard_link(struct checker *checker, uint32_t index)
{
    struct ce_node *nodes = checker->entry->tree.items, *link = &nodes[index],
                   *original = &nodes[link->original];
    if (original->kind == CE_NODE_HARDLINK) {
        link->original = original->original;
    } else if (!checker->wanted[link->original]) {
        link->kind = CE_NODE_FILE;
        link->state = original->state;
        link->extents = original->extents;
        link->extent_count = original->extent_count;
        original->kind = CE_NODE_HARDLINK;
        original->original = index;
    }
}

bool ce_drop_set_id_bits(struct ce_node *node)
{
    const unsigned set_id_bits = 06000;
    if (ce_node_is_folder(node) || !(node->mode & set_id_bits))
        return false;
    node->mode &= (uint16_t)~set_id_bits;
    return true;
}

bool ce_restore_check_paths(struct ce_arena *arena, const struct ce_path_rules *rules,
                            struct ce_entry *entry, struct ce_target *target, struct ce_error *err)
{
    struct ce_tree *tree = &entry->tree;
    struct checker checker = {.arena = arena,
                              .rules = rules,
                              .entry = entry,
                              .local_cache = ce_resolve_path(arena, rules->local_cache),
                              .places = CE_NEW(arena, const char *, tree->count),
                              .wanted = CE_NEW(arena, bool, tree->count)};
    const char *set_id_file = NULL;
    for (uint32_t i = 0; i < tree->count; i++) {
        if (tree->items[i].parent != CE_NO_NODE)
            place_child(&checker, i);
        else if (!place_root(&checker, i, err))
            return false;
        if (!check_node(&checker, i, err))
            return false;
        if (checker.wanted[i] && ce_drop_set_id_bits(&tree->items[i]))
            set_id_file = tree->items[i].path;
        if (tree->items[i].kind == CE_NODE_HARDLINK && checker.wanted[i])
            reattach_hard_link(&checker, i);
    }
    /* A folder is needed when anything below it is. */
    for (size_t i = tree->count; i--;) {
        if (!checker.wanted[i])
            checker.places[i] = NULL;
        else if (tree->items[i].parent != CE_NO_NODE)
            checker.wanted[tree->items[i].parent] = true;
    }
    *target = (struct ce_target){tree, checker.places, set_id_file};
    return true;
}

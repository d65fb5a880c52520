#include "patterns.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define PATTERN_LIMIT 1000
#define GLOB_LIMIT 62 /* a state for each, and one for the end, fit in 64 bits */
#define NAME_LIMIT 1023

static uint32_t take_literal(const char **glob)
{
    *glob += (*glob)[0] == '\\' && (*glob)[1];
    return ce_utf8_next(glob);
}

/* Returns what follows the class at `glob`, or NULL when its "[" is never closed and so is plain
 * text. */
static const char *match_class(const char *glob, uint32_t character, bool *matched)
{
    bool negated = glob[1] == '!' || glob[1] == '^', found = false;
    glob += 1 + negated;
    do {
        if (!*glob)
            return NULL;
        uint32_t low = take_literal(&glob), high = low;
        if (glob[0] == '-' && glob[1] && glob[1] != ']') {
            glob++;
            high = take_literal(&glob);
        }
        found |= character >= low && character <= high;
    } while (*glob != ']');
    *matched = found != negated;
    return glob + 1;
}

static bool match_one(const char **glob, uint32_t character)
{
    bool matched = true;
    const char *after = **glob == '?'   ? *glob + 1
                        : **glob == '[' ? match_class(*glob, character, &matched)
                                        : NULL;
    if (!after)
        return **glob && take_literal(glob) == character;
    *glob = after;
    return matched;
}

/* Only the last "*" is ever gone back to, so the time is at most the product of the lengths. */
bool ce_glob_matches(const char *glob, const char *name)
{
    /* A plain last letter must be the name's too, which settles most names without a search. */
    size_t glob_size = strlen(glob), name_size = strlen(name);
    if (glob_size && name_size && !strchr("*?]", glob[glob_size - 1]) &&
        glob[glob_size - 1] != name[name_size - 1])
        return false;
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = name;
        } else if (!match_one(&glob, ce_utf8_next(&name))) {
            if (!after_star)
                return false;
            ce_utf8_next(&retry);
            glob = after_star;
            name = retry;
        }
    }
    return !glob[strspn(glob, "*")];
}

const char *ce_glob_literal(struct ce_arena *arena, const char *glob)
{
    char *literal = ce_alloc(arena, strlen(glob) + 1, 1), *end = literal;
    for (bool ignored; *glob; *end++ = *glob++) {
        if (*glob == '*' || *glob == '?' || (*glob == '[' && match_class(glob, 0, &ignored)))
            return NULL;
        glob += glob[0] == '\\' && glob[1];
    }
    return literal;
}

const char *ce_glob_escape(struct ce_arena *arena, const char *text)
{
    struct ce_buf glob = {0};
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            ce_buf_add_char(&glob, '\\');
        ce_buf_add_char(&glob, *text);
    }
    return ce_buf_finish(&glob, arena);
}

bool ce_patterns_locate(struct ce_arena *arena, const struct ce_patterns *patterns,
                        const char *stored, const char **path, struct ce_error *err)
{
    const char *rest = ce_path_inside(stored, "~");
    if (rest && !patterns->user)
        return ce_fail(err, CE_FAILED, "'~' has no meaning, since HOME is not set");
    if (rest)
        stored = ce_path_join(arena, patterns->user, rest);
    CE_EACH (anchor, &patterns->anchors)
        if ((rest = ce_path_inside(stored, anchor->stored)))
            stored = ce_path_join(arena, anchor->path, rest);
    *path = ce_path_clean(
        arena, ce_os_is_absolute(stored) ? stored : ce_path_join(arena, patterns->current, stored));
    return true;
}

bool ce_patterns_locate_tree(struct ce_arena *arena, const struct ce_patterns *patterns,
                             struct ce_tree *tree, struct ce_error *err)
{
    CE_EACH (node, tree) {
        if (node->parent != CE_NO_NODE)
            node->path = ce_path_join(arena, tree->items[node->parent].path, node->name);
        else if (!ce_patterns_locate(arena, patterns, node->name, &node->path, err))
            return false;
    }
    return true;
}

const char *ce_member_name(struct ce_arena *arena, const char *stored)
{
    struct ce_strings names = ce_words(arena, stored + ce_os_root_size(stored), "/"), kept = {0};
    CE_EACH (name, &names)
        if (!ce_equal(*name, ".") && !ce_equal(*name, ".."))
            CE_PUSH(arena, &kept, name == names.items && ce_equal(*name, "~") ? "home" : *name);
    return ce_join(arena, &kept, "/");
}

/* Returns the stored form of a path below the innermost anchor that holds it, or NULL. */
static const char *anchored(struct ce_arena *arena, const struct ce_patterns *patterns,
                            const char *path)
{
    const struct ce_anchor *best = NULL;
    CE_EACH (anchor, &patterns->anchors)
        if (ce_path_inside(path, anchor->path) &&
            (!best || strlen(anchor->path) > strlen(best->path)))
            best = anchor;
    return best ? ce_path_join(arena, best->stored, ce_path_inside(path, best->path)) : NULL;
}

/* "build", "./build/" and "$PWD/build" are one path, and it moves with the working directory. */
static void set_base(struct ce_arena *arena, const struct ce_patterns *patterns, const char *typed,
                     struct ce_pattern *pattern)
{
    const char *in_current = ce_path_inside(pattern->base, patterns->current),
               *shells = ce_os_variable("PWD");
    const char *in_user = patterns->user ? ce_path_inside(pattern->base, patterns->user) : NULL;
    if (!in_current && !ce_path_inside(typed, "~") && shells &&
        ce_path_inside(pattern->base, shells) &&
        ce_equal(ce_resolve_path(arena, shells), patterns->current)) {
        in_current = ce_path_inside(pattern->base, shells);
        pattern->base = ce_path_join(arena, patterns->current, in_current);
    }
    const char *in_anchor = in_current ? NULL : anchored(arena, patterns, pattern->base);
    if (in_anchor)
        pattern->stored_base = in_anchor;
    else if (in_user && (ce_path_inside(typed, "~") || (!in_current && ce_os_is_absolute(typed))))
        pattern->stored_base = ce_path_join(arena, "~", in_user);
    else if (in_current && !(ce_os_is_absolute(typed) && ce_equal(patterns->current, "/")))
        pattern->stored_base = ce_path_join(arena, ".", in_current);
    else
        pattern->stored_base = ce_os_is_absolute(typed)
                                   ? pattern->base
                                   : ce_path_join(arena, ".", ce_path_clean(arena, typed));
}

/* A shell or a runner that fills in "$PWD" or "$HOME" escapes nothing. So a name on the way to such
 * a folder is no glob, whatever it holds. */
static bool leads_to_known_folder(const struct ce_patterns *patterns, const char *path)
{
    const char *known[] = {patterns->current, patterns->user, ce_os_variable("PWD")};
    for (size_t i = 0; i < CE_COUNT(known); i++)
        if (known[i] && ce_path_inside(known[i], path))
            return true;
    CE_EACH (anchor, &patterns->anchors)
        if (ce_path_inside(anchor->path, path))
            return true;
    return false;
}

static bool parse_line(struct ce_arena *arena, const struct ce_patterns *patterns, const char *line,
                       struct ce_pattern *pattern, struct ce_error *err)
{
    for (; *line == '!'; line = ce_trim(arena, line + 1))
        pattern->excludes = !pattern->excludes;
    if (!*line)
        return ce_fail(err, CE_USAGE, "a '!' has no path after it");
    pattern->folders_only = ce_ends_with(line, "/");
    size_t root = ce_os_root_size(line);
    const char *typed =
        ce_after(line, "\\~") ? "." : ce_os_plain_path(arena, ce_copy_bytes(arena, line, root));
    struct ce_strings names = ce_words(arena, line + root, "/");
    CE_EACH (name, &names) {
        const char *literal = pattern->globs.count ? NULL : ce_glob_literal(arena, *name);
        const char *as_typed = ce_path_join(arena, typed, *name);
        if (root && !pattern->globs.count && leads_to_known_folder(patterns, as_typed))
            typed = as_typed;
        else if (literal)
            typed = ce_path_join(arena, typed, literal);
        else if (ce_equal(*name, ".."))
            return ce_fail(err, CE_USAGE, "'%s' has '..' after a wildcard", line);
        else if (!ce_equal(*name, "."))
            CE_PUSH(arena, &pattern->globs, *name);
    }
    if (pattern->globs.count > GLOB_LIMIT || strlen(line) > 4000)
        return ce_fail(
            err, CE_USAGE,
            "a path pattern may have 4000 bytes, and %d names from its first wildcard on",
            GLOB_LIMIT);
    if (!ce_patterns_locate(arena, patterns, typed, &pattern->base, err))
        return false;
    set_base(arena, patterns, typed, pattern);
    const char *text = ce_path_join(arena, ce_glob_escape(arena, pattern->stored_base),
                                    ce_join(arena, &pattern->globs, "/"));
    pattern->text = ce_format(arena, "%s%s%s", pattern->excludes ? "!" : "", text,
                              pattern->folders_only && pattern->globs.count ? "/" : "");
    return true;
}

static bool find_folders(struct ce_arena *arena, const struct ce_cache_paths *where,
                         struct ce_patterns *patterns, struct ce_error *err)
{
    const char *user = ce_os_user_folder(arena);
    *patterns = (struct ce_patterns){.current = where->folder};
    CE_EACH (name, &where->anchors) {
        struct ce_anchor anchor = {ce_format(arena, "$%s", *name), ce_os_variable(*name)};
        if (anchor.path && !ce_absolute_path(arena, anchor.path, &anchor.path, err))
            return false;
        if (anchor.path)
            CE_PUSH(arena, &patterns->anchors, anchor);
    }
    return (where->folder || ce_os_current_folder(arena, &patterns->current, err)) &&
           (!user || ce_absolute_path(arena, user, &patterns->user, err));
}

static void leave_out_repositories(struct ce_arena *arena, const char *checkout,
                                   struct ce_patterns *patterns)
{
    static const char *const names[] = {".git", ".hg", ".svn", ".jj", ".bzr"};
    for (size_t i = 0; i < CE_COUNT(names); i++) {
        const char *path = ce_path_join(arena, checkout, names[i]);
        bool named = ce_patterns_spell_out(patterns, path);
        CE_EACH (pattern, patterns)
            named |= !pattern->excludes && ce_strings_has(&pattern->globs, names[i]);
        if (!named && ce_patterns_base_of(patterns, path) &&
            (ce_equal(checkout, patterns->current) || ce_type_of(path) != CE_ABSENT))
            CE_PUSH(arena, &patterns->repositories, path);
    }
}

bool ce_patterns_parse(struct ce_arena *arena, const char *folder, const struct ce_strings *texts,
                       struct ce_patterns *patterns, struct ce_error *err)
{
    return ce_patterns_parse_for(arena, &(struct ce_cache_paths){.folder = folder}, texts, patterns,
                                 err);
}

bool ce_patterns_parse_for(struct ce_arena *arena, const struct ce_cache_paths *where,
                           const struct ce_strings *texts, struct ce_patterns *patterns,
                           struct ce_error *err)
{
    if (!find_folders(arena, where, patterns, err))
        return false;
    struct ce_strings lines = ce_words(arena, ce_join(arena, texts, "\n"), "\r\n");
    bool includes = false;
    CE_EACH (each, &lines) {
        const char *line = ce_trim(arena, ce_skip_bom(*each));
        struct ce_pattern pattern = {0};
        if (!*line || *line == '#')
            continue;
        if (patterns->count == PATTERN_LIMIT)
            return ce_fail(err, CE_USAGE, "there may be %d path patterns at most", PATTERN_LIMIT);
        if (!parse_line(arena, patterns, line, &pattern, err))
            return false;
        includes |= !pattern.excludes;
        CE_PUSH(arena, patterns, pattern);
    }
    CE_EACH (checkout, &where->checkouts)
        leave_out_repositories(arena, *checkout, patterns);
    return includes || !texts->count ||
           ce_fail(err, CE_USAGE,
                   "the patterns name nothing to include; to leave files out of this folder, give "
                   "'.' as well");
}

/* Bit i of a state means that the first i globs are matched. "**" may match no name at all. */
static uint64_t skip_double_stars(const struct ce_strings *globs, uint64_t state)
{
    for (size_t i = 0; i < globs->count; i++)
        if (state >> i & 1 && ce_equal(globs->items[i], "**"))
            state |= (uint64_t)2 << i;
    return state;
}

static uint64_t advance(const struct ce_strings *globs, uint64_t state, const char *name)
{
    uint64_t next = 0;
    for (size_t i = 0; i < globs->count; i++) {
        if (state >> i & 1 && ce_equal(globs->items[i], "**"))
            next |= (uint64_t)1 << i;
        else if (state >> i & 1 && ce_glob_matches(globs->items[i], name))
            next |= (uint64_t)2 << i;
    }
    return skip_double_stars(globs, next);
}

static bool covers(const struct ce_pattern *pattern, const char *path, bool is_folder,
                   bool *leads_on)
{
    const char *rest = ce_path_inside(path, pattern->base);
    *leads_on = !rest && ce_path_inside(pattern->base, path);
    for (uint64_t state = rest ? skip_double_stars(&pattern->globs, 1) : 0; state;) {
        if (state >> pattern->globs.count && (*rest || is_folder || !pattern->folders_only))
            return true;
        *leads_on = !*rest;
        if (!*rest)
            break;
        char name[NAME_LIMIT + 1];
        size_t size = CE_MIN(strcspn(rest, "/"), NAME_LIMIT);
        memcpy(name, rest, size);
        name[size] = '\0';
        rest += size + (rest[size] == '/');
        state = advance(&pattern->globs, state, name);
    }
    return false;
}

struct ce_match ce_patterns_match(const struct ce_patterns *patterns, const char *path,
                                  bool is_folder)
{
    struct ce_match match = {0};
    CE_EACH (pattern, patterns) {
        bool leads_on;
        if (covers(pattern, path, is_folder, &leads_on)) {
            match.selected = match.leads_on = !pattern->excludes;
            match.covered |= !pattern->excludes;
            if (!pattern->matched)
                pattern->matched = true;
        } else if (!pattern->excludes) {
            match.leads_on |= leads_on;
        }
    }
    CE_EACH (repository, &patterns->repositories)
        if (ce_path_inside(path, *repository))
            match.selected = match.leads_on = false;
    return match;
}

const char *ce_patterns_base_of(const struct ce_patterns *patterns, const char *path)
{
    const char *base = NULL;
    CE_EACH (pattern, patterns)
        if (!pattern->excludes && ce_path_inside(path, pattern->base) &&
            (!base || strlen(pattern->base) > strlen(base)))
            base = pattern->base;
    return base;
}

const char *ce_patterns_stored_name(struct ce_arena *arena, const struct ce_patterns *patterns,
                                    const char *path)
{
    const char *name = ce_path_inside(path, patterns->current);
    if (name)
        return name;
    CE_EACH (pattern, patterns) {
        if (pattern->excludes || !(name = ce_path_inside(path, pattern->base)))
            continue;
        name = ce_path_join(arena, pattern->stored_base, name);
        return ce_after(name, "./") ? name + 2 : name;
    }
    return path;
}

bool ce_patterns_spell_out(const struct ce_patterns *patterns, const char *path)
{
    CE_EACH (pattern, patterns)
        if (!pattern->excludes && ce_path_inside(pattern->base, path))
            return true;
    return false;
}

const char *ce_patterns_resolve(struct ce_arena *arena, const struct ce_patterns *patterns,
                                const char *path)
{
    struct ce_arena scratch = {0};
    const char *spelled = path;
    while (*ce_path_name(spelled) && !ce_patterns_spell_out(patterns, spelled))
        spelled = ce_path_parent(&scratch, spelled);
    const char *resolved =
        ce_path_join(arena, ce_resolve_path(&scratch, spelled), ce_path_inside(path, spelled));
    ce_arena_free(&scratch);
    return resolved;
}

bool ce_patterns_hold_link(const struct ce_patterns *patterns, const char *path, const char *target)
{
    struct ce_arena arena = {0};
    struct ce_strings names = ce_words(&arena, target, "/");
    /* After a name, which may itself be a link, ".." could lead anywhere. */
    bool descended = false, predictable = true;
    CE_EACH (name, &names) {
        predictable &= !(descended && ce_equal(*name, ".."));
        descended |= !ce_equal(*name, "..") && !ce_equal(*name, ".");
    }
    const char *full = ce_os_is_absolute(target)
                           ? target
                           : ce_path_join(&arena, ce_path_parent(&arena, path), target);
    bool held = predictable && ce_patterns_base_of(patterns, ce_path_clean(&arena, full));
    ce_arena_free(&arena);
    return held;
}

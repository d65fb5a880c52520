/* A tree is the list of all files of one toolkit: those of its archives, and those that cudaenv
 * generates. Where two have one path, a generated file wins, and then the earlier archive. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_H

#include "generate.h"

/* One listing of the toolkit's record folder. */
struct ce_tree_listing {
    const char *path;
    struct ce_listing files;
};

/* A tree starts zeroed, and owns the memory of all that it points to. */
struct ce_tree {
    struct ce_tree_files files;
    struct {
        CE_VECTOR(struct ce_tree_listing);
    } listings;
    struct ce_map by_path;
    struct ce_arena arena;
};

/* Lists the tree that the toolkit should have. The store must have all of its archives. */
bool ce_tree_from_store(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_tree *tree, struct ce_error *err);
/* Lists the tree that an installed toolkit was given, from the listings in its root. The files have
 * no `stored` and no `text`. A lost listing is CE_NOT_FOUND or CE_INTEGRITY. */
bool ce_tree_from_record(const struct ce_toolkit *toolkit, struct ce_tree *tree,
                         struct ce_error *err);
/* Returns the file at this path, or NULL. */
const struct ce_tree_file *ce_tree_find(const struct ce_tree *tree, const char *path);
void ce_tree_free(struct ce_tree *tree);

/* A survey compares what is in a toolkit's root with the tree that it is to get. */

/* What becomes of a file that the user has edited, if the new tree has that same file. */
enum ce_edited_files {
    CE_KEEP_EDITS,
    CE_UNDO_POWER_CUT, /* Edits are kept, but not the files that have lost their content. */
    CE_UNDO_EDITS,
};

struct ce_survey {
    /* The caller sets these. */
    const char *root;
    bool is_foreign;           /* The root is another home's, and stays as it is. */
    const struct ce_tree *old; /* It is empty for a new toolkit, and when a listing is lost. */
    const struct ce_tree *tree;
    enum ce_edited_files edits;

    /* These are paths below the root. */
    struct ce_strings kept;     /* They stay as they are, whoever made them. */
    struct ce_strings edited;   /* These kept files are the user's versions of the tree's. */
    struct ce_strings obsolete; /* cudaenv made them, and the tree has other files or none there. */
    struct ce_strings displaced; /* The user made them, and they are in the tree's way. */
    struct ce_tree_files added;  /* These files of the tree have to be written. */
};

/* Fills in the survey's lists. It follows no link below the root, which may be absent. */
bool ce_survey_root(struct ce_arena *arena, struct ce_survey *survey, struct ce_error *err);

#endif

/* A survey compares what is in a toolkit's root with the tree that it is to get. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TREE_SURVEY_H
#define CUDAENV_TOOLKIT_INSTALL_TREE_SURVEY_H

#include "tree.h"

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

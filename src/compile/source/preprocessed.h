/* What the output of one preprocessor pass holds: its tokens, and the files that it came from. */
#ifndef CUDAENV_COMPILE_SOURCE_PREPROCESSED_H
#define CUDAENV_COMPILE_SOURCE_PREPROCESSED_H

#include "compile/call/roots.h"
#include "cudaenv/base/crypto.h"

#define CE_PREPROCESSED_LIMIT CE_GIB

struct ce_header {
    const char *path;
    bool is_system;
};

struct ce_headers {
    CE_VECTOR(struct ce_header);
};

/* One #include, after macros were expanded. */
struct ce_include {
    const char *name;
    const char *includer; /* It is NULL for a name in angle brackets. */
    bool is_next;         /* The directive is #include_next. */
};

struct ce_preprocessed {
    /* This covers the code and the file that each line is in, but not the numbers of the lines. */
    struct ce_digest tokens;
    /* This covers the numbers too, and the files' names below their roots. */
    struct ce_digest lines;
    struct ce_digest text;     /* This covers the files' whole paths as well. */
    struct ce_strings files;   /* The markers have these names. */
    struct ce_headers headers; /* They are in the order in which they were entered, with repeats. */
    struct {
        CE_VECTOR(struct ce_include);
    } includes;
    /* The code can ask the compiler for its own position, as with __builtin_LINE. */
    bool uses_positions;
    /* Only the toolkit's headers do that, and `tokens` covers the positions concerned. */
    bool toolkit_uses_positions;
    /* cl.exe wrote it. Its paths have several spellings, so `lines` covers them whole. */
    bool from_msvc;
    ce_binding shown_roots; /* The code holds the paths of these. */
};

/* Reads the file that a pass with -dI wrote, and rewrites it for the next step. The #include lines
 * become blank, and what __FILE__ gave below a movable root becomes relative. */
bool ce_preprocessed_read(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                          struct ce_preprocessed *source, struct ce_error *err);
/* Writes and describes a changed copy of such a file, and frees `text`. With `hides_builtins`, the
 * text calls none of __builtin_LINE, __builtin_FILE and __builtin_COLUMN. */
bool ce_preprocessed_write(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                           struct ce_buf *text, bool hides_builtins, struct ce_preprocessed *source,
                           struct ce_error *err);

/* nvcc writes the dependency file of -MD and -MMD itself, so none of its steps does. */

/* Appends the headers of `source` that the dependency file should list and `listed` still lacks. */
void ce_dependencies_add(struct ce_arena *arena, const struct ce_nvcc_call *call,
                         const struct ce_preprocessed *source, struct ce_strings *listed);

/* Returns the file's text, byte for byte as nvcc writes it. */
const char *ce_dependency_text(struct ce_arena *arena, const struct ce_nvcc_call *call,
                               const struct ce_strings *headers);

#endif

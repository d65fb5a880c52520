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
    /* This covers every byte, so it changes when a line moves or a file has another path. */
    struct ce_digest text;
    struct ce_headers headers; /* They are in the order in which they were entered, with repeats. */
    struct {
        CE_VECTOR(struct ce_include);
    } includes;
    /* The code can ask the compiler for its own position, as with __builtin_LINE. */
    bool uses_positions;
    /* Only the toolkit's headers do that, and `tokens` covers the positions concerned. */
    bool toolkit_uses_positions;
    ce_binding shown_roots; /* The code holds the paths of these. */
};

/* Reads the file that a pass with -dI wrote, and rewrites it for the next step. The #include lines
 * become blank. With `moves_files`, what __FILE__ gave below a movable root becomes relative. */
bool ce_preprocessed_read(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                          bool moves_files, struct ce_preprocessed *source, struct ce_error *err);

/* Copies a file that ce_preprocessed_read has rewritten, with every line numbered 1 and not
 * indented, no folder in the names of files, and an unknown function for __builtin_unreachable. */
bool ce_preprocessed_flatten(struct ce_arena *arena, const char *from, const char *to,
                             struct ce_error *err);

/* nvcc writes the dependency file of -MD and -MMD itself, so none of its steps does. */

/* Appends the headers of `source` that the dependency file should list and `listed` still lacks. */
void ce_dependencies_add(struct ce_arena *arena, const struct ce_nvcc_call *call,
                         const struct ce_preprocessed *source, struct ce_strings *listed);

/* Returns the file's text, byte for byte as nvcc writes it. */
const char *ce_dependency_text(struct ce_arena *arena, const struct ce_nvcc_call *call,
                               const struct ce_strings *headers);

#endif

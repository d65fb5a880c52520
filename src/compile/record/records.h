/* What the compile cache stores, and its encoding. cudaenv-cache(5) lists the records.
 *
 * A decoder returns false for bytes that are not such a record. Its results point into the record's
 * bytes and the arena. */
#ifndef CUDAENV_COMPILE_RECORD_RECORDS_H
#define CUDAENV_COMPILE_RECORD_RECORDS_H

#include "compile/call/roots.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/os/os.h"

#define CE_CANDIDATE_LIMIT 8
#define CE_OUTPUT_LIMIT 4

struct ce_bytes {
    const char *data;
    size_t size;
};

/* Returns the first place of `text`, which is not empty, in the bytes, or NULL. */
const char *ce_bytes_find(struct ce_bytes bytes, const char *text);

struct ce_messages {
    const char *output;
    const char *errors;
};

static inline bool ce_has_messages(struct ce_messages messages)
{
    return *messages.output || *messages.errors;
}

/* What a whole compile made. */
struct ce_compile_result {
    struct ce_bytes output;
    struct ce_messages messages;
    /* The messages quote lines of the source, so equal tokens do not make them right. */
    bool messages_have_positions;
    /* With these two, a compile elsewhere can repeat the result's private names, to check it. */
    const char *source; /* nvcc derived the module id from this path. */
    const char *module_id;
    int64_t duration; /* It is what the compile takes without the cache, in nanoseconds. */
};

/* All that the caller of nvcc gets to see. */
struct ce_answer {
    struct ce_compile_result result;
    struct ce_messages messages;
    struct ce_strings dependencies;
    int status; /* There is no result unless this is 0. */
};

/* What a run of an action leaves besides its files. */
struct ce_outcome {
    struct ce_messages messages;
    int64_t duration;
    /* cicc's and ptxas's results are reused for other lines and ids than they were made for. */
    struct ce_digest positions; /* The stub and the messages have their lines from this text. */
    const char *module_id;
};

/* What one run of cudafe++, cicc or ptxas made. */
struct ce_action_result {
    struct ce_bytes outputs[CE_OUTPUT_LIMIT];
    struct ce_outcome outcome;
};

/* One thing that a compile found on the disk, or looked for in vain. */
struct ce_input {
    const char *path;
    enum ce_file_type type;
    bool is_read; /* The compile depends on the file's contents, which `digest` then covers. */
    struct ce_digest digest;
    const char *program; /* Unless this is "", a search for this program must lead to `path`. */
    bool is_system_header;
    bool is_search_folder;
};

struct ce_inputs {
    CE_VECTOR(struct ce_input);
    const char *program_folders; /* nvcc puts these before PATH. */
    struct ce_digest layout;     /* ce_inputs_layout gave this. */
};

/* Says that one command gives this result as long as the inputs stay as they are. */
struct ce_candidate {
    ce_binding binding;
    struct ce_digest bound_paths;
    const char *locale; /* It matters only when there are messages. */
    struct ce_digest result_key;
    struct ce_messages messages;
    struct ce_strings dependencies;
    struct ce_inputs inputs;
};

/* What is known of one command from its earlier compiles. */
struct ce_history {
    bool ir_pays;
    struct {
        CE_VECTOR(struct ce_bytes);
    } candidates; /* They are encoded, and the newest is first. */
};

void ce_compile_result_encode(struct ce_buf *record, const struct ce_compile_result *result);
bool ce_compile_result_decode(struct ce_cursor *record, struct ce_compile_result *result);

void ce_action_result_encode(struct ce_buf *record, const struct ce_action_result *result);
bool ce_action_result_decode(struct ce_cursor *record, struct ce_action_result *result);

/* A candidate's paths and messages are stored with placeholders for the roots. */
struct ce_bytes ce_candidate_encode(struct ce_arena *arena, const struct ce_roots *roots,
                                    const struct ce_candidate *candidate);
bool ce_candidate_decode(struct ce_arena *arena, const struct ce_roots *roots,
                         struct ce_bytes encoded, struct ce_candidate *candidate);

void ce_history_encode(struct ce_buf *record, const struct ce_history *history);
bool ce_history_decode(struct ce_arena *arena, struct ce_cursor *record,
                       struct ce_history *history);

#endif

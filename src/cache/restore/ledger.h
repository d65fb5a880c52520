/* The ledger is this machine's record of what "cache run" has left in one set of paths: which run
 * made each file, and from which sources. It tells a build's outputs from the user's own files. It
 * is a note in the local index, and without it every file counts as the user's. */
#ifndef CUDAENV_CACHE_RESTORE_LEDGER_H
#define CUDAENV_CACHE_RESTORE_LEDGER_H

#include "cache/key/sources.h"
#include "cache/key/variant.h"

/* A run, as the starts of digests. A member is 0 where it is known to be no current run's. */
struct ce_maker {
    uint64_t key;
    uint64_t template;
    uint64_t command;
    uint64_t sources;       /* It is the same for the runs of a matrix over one checkout. */
    uint64_t tools;         /* the compilers and the variables of the key */
    uint64_t setting;       /* those, the command, its scripts and the key's own text */
    int64_t started, ended; /* These are 0 for a restore. */
};

struct ce_ledger_file {
    const char *path;
    uint64_t size;
    int64_t modified;
    uint32_t maker; /* an index into `makers` */
    bool created;   /* A run brought it into being, and did not just write to it. */
};

struct ce_ledger {
    struct ce_cache *cache;
    const char *name;
    struct {
        CE_VECTOR(struct ce_maker);
    } makers; /* The first is the latest, to which `sources` belong. */
    struct {
        CE_VECTOR(struct ce_ledger_file);
    } files;
    struct ce_map by_path;
    struct ce_sources sources;
    struct ce_buf stored;
};

struct ce_maker ce_maker_of(struct ce_arena *arena, const struct ce_run_facts *run,
                            const struct ce_sources *sources);
/* Another command under another key is another step, whose outputs are not this one's business. */
bool ce_same_step(const struct ce_maker *a, const struct ce_maker *b);

/* An absent or damaged record gives an empty ledger. */
void ce_ledger_open(struct ce_cache *cache, const struct ce_patterns *paths,
                    struct ce_ledger *ledger);
/* It accepts a zeroed ledger. */
void ce_ledger_close(struct ce_ledger *ledger);

/* Returns NULL for a path that no run has written. */
const struct ce_ledger_file *ce_ledger_find(const struct ce_ledger *ledger, const char *path);
/* Returns the record only if a run created the file, and nothing has written to it since. */
const struct ce_ledger_file *ce_ledger_find_untouched(const struct ce_ledger *ledger,
                                                      const char *path,
                                                      const struct ce_file_state *state,
                                                      bool is_folder);
/* Whether nothing has written to the file since this record. */
bool ce_ledger_describes(const struct ce_ledger_file *file, const struct ce_file_state *state);

struct ce_ledger_update {
    struct ce_maker maker;
    const struct ce_sources *sources;
    /* Here a `maker` is 0 for the new one, and otherwise an earlier index plus one. */
    CE_VECTOR(struct ce_ledger_file);
};

/* Replaces the stored record. `ledger` itself stays as it was opened. */
void ce_ledger_store(const struct ce_ledger *ledger, const struct ce_ledger_update *update);

/* What a file's name says about its part in a build. Each name is relative to the working directory
 * where the file is below that, so that the place of a checkout has no say. */

/* Whether the name is that of a compiler's output for one source. */
bool ce_is_object_file(const char *path);
/* Whether it is a log, a probe or the like, which differs each time and decides no output. */
bool ce_is_log(const char *name);
/* Whether a compiler or a build tool keeps it for itself, so that it holds nobody's work. */
bool ce_is_tool_record(const char *name);

/* Whether a configure step keeps its compilers and options there, and reads them back. */
bool ce_is_configuration(const char *name);

/* Returns a digest of the sources that may hold a build's flags where no build tool looks for a
 * change: scripts, makefiles, and the files that the command names. */
uint64_t ce_scripts_digest(struct ce_arena *arena, const struct ce_sources *sources,
                           const struct ce_strings *command);

#endif

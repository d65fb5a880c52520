/* A key leaves out much that decides a build's result: the command, the names of the hashed files,
 * the toolkit's components, the inputs and the location. An entry records those, and serves only a
 * run that agrees with it. Another run's result is a variant, which is stored under the key with
 * "~" and a digest of these facts, so that neither displaces the other. */
#ifndef CUDAENV_CACHE_KEY_VARIANT_H
#define CUDAENV_CACHE_KEY_VARIANT_H

#include "cache/tree/location.h"
#include "cudaenv/cache/key.h"
#include "placeholders.h"

/* These are reasons of struct ce_passed_over, which users see in JSON. */
#define CE_OTHER_COMMAND "other-command"
#define CE_OTHER_TOOLKIT "other-toolkit"
#define CE_OTHER_FILES "other-files"
#define CE_OTHER_INPUTS "other-inputs"
#define CE_OTHER_PATHS "other-paths"
#define CE_MOVED "moved"

/* The key's own entry, a variant, and a variant for one location. */
#define CE_VARIANT_SLOTS 3

/* What is known of this run. A fact that either side lacks is not compared. */
struct ce_run_facts {
    const struct ce_key *key; /* or NULL */
    const struct ce_strings *command;
    const struct ce_tree *inputs; /* or NULL */
    struct ce_location here;
};

/* Its reason is NULL when nothing differs. */
struct ce_mismatch {
    const char *reason;
    const char *cause; /* a phrase such as "it was built by another command" */
};

/* Says why no build should start from this entry. A build tool notices neither a new compiler nor
 * new flags on its command line. */
struct ce_mismatch ce_mismatch_as_start(struct ce_arena *arena, const struct ce_run_facts *run,
                                        const struct ce_entry *entry);
/* Says why this entry of the run's key is not the run's result. */
struct ce_mismatch ce_mismatch_as_result(struct ce_arena *arena, const struct ce_run_facts *run,
                                         const struct ce_entry *entry);

/* Returns the stored key of a slot, of which the first is `stored` itself. A save takes the first
 * slot that is free or that agrees with it, and a restore looks in the same order. */
const char *ce_variant_key(struct ce_arena *arena, const struct ce_run_facts *run,
                           const char *stored, unsigned slot);

/* Reads what ce_key_attributes has recorded in an entry. Entries of 0.1.0 have none of it. */

/* An entry keeps only this many bytes of each hashed file's digest. */
#define CE_RECORDED_DIGEST_SIZE 8

/* Returns a digest of the names and the content of all files that the key stands for. */
struct ce_digest ce_key_files_digest(const struct ce_key *key);
/* Returns a digest of the variables in a key, which a build may use as flags. Where inputs alone
 * stand for the sources, a variable is taken to name their revision, and does not count. */
struct ce_digest ce_parts_flags_digest(const struct ce_key_parts *parts, bool with_inputs);
/* Returns what a key says besides its sources, which may name flags. It is NULL for a key with no
 * {hash:...} or {git:DIR}, since any of its text may be a revision. */
const char *ce_key_setting_text(struct ce_arena *arena, const char *text,
                                const struct ce_key_parts *parts);
struct ce_digest ce_command_digest(const struct ce_strings *command);

/* Returns the key as the user gave it: with no scope or mark of a variant, and not cut short. */
const char *ce_entry_user_key(struct ce_arena *arena, const struct ce_entry *entry);
/* Returns no parts where none were recorded, or where the record is malformed. */
struct ce_key_parts ce_entry_key_parts(struct ce_arena *arena, const struct ce_entry *entry);
/* Whether the entry was built by a command other than this one. It is false when either command is
 * unknown. */
bool ce_entry_has_other_command(const struct ce_entry *entry, const struct ce_strings *command);
/* Whether {cuda} stood for other components then. It is false when either side is unknown. */
bool ce_entry_has_other_toolkit(const struct ce_entry *entry, const struct ce_key *key);

#endif

/* Reads what ce_key_attributes has recorded in an entry. Entries of 0.1.0 have none of it. */
#ifndef CUDAENV_CACHE_KEY_ATTRIBUTES_H
#define CUDAENV_CACHE_KEY_ATTRIBUTES_H

#include "cache/format/entry.h"
#include "cudaenv/cache/key.h"
#include "placeholders.h"

/* An entry keeps only this many bytes of each hashed file's digest. */
#define CE_RECORDED_DIGEST_SIZE 8

/* Returns a digest of the names and the content of all files that the key stands for. */
struct ce_digest ce_key_files_digest(const struct ce_key *key);
/* Returns a digest, in hex, of which hashed files are executable and of the place of each
 * {git:DIR}. */
const char *ce_key_traits(struct ce_arena *arena, const struct ce_key *key);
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
/* These two are false too when either side is unknown. */
bool ce_entry_has_other_paths(const struct ce_entry *entry, const struct ce_key *key);
bool ce_entry_has_other_traits(struct ce_arena *arena, const struct ce_entry *entry,
                               const struct ce_key *key);

#endif

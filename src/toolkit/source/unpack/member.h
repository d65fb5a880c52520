/* Checking, placing and listing an archive's members, whatever the archive's format is. */
#ifndef CUDAENV_TOOLKIT_SOURCE_UNPACK_MEMBER_H
#define CUDAENV_TOOLKIT_SOURCE_UNPACK_MEMBER_H

#include "toolkit/source/unpack.h"

/* The limit for a member that is read into memory, to be edited or parsed. */
#define CE_TEXT_MEMBER_LIMIT (16 * CE_MIB)

/* Fails with CE_INTEGRITY, as "its member 'NAME' " and the reason. */
bool ce_member_refuse(struct ce_unpacker *unpacker, const char *member, const char *reason,
                      struct ce_error *err);
/* Counts a member, and refuses one too many or a name that leaves the archive's folder. */
bool ce_member_check(struct ce_unpacker *unpacker, const char *name, struct ce_error *err);
/* Counts unpacked bytes, and refuses more than CE_UNPACKED_LIMIT. */
bool ce_member_count_bytes(struct ce_unpacker *unpacker, uint64_t size, struct ce_error *err);

/* Sets `file` to a new entry that has the member's path in the toolkit, or to NULL when the member
 * is not wanted. The entry is not in the listing until ce_member_list. */
bool ce_member_place(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                     const char *member, bool is_link, struct ce_listed **file,
                     struct ce_error *err);
void ce_member_list(struct ce_unpacker *unpacker, const struct ce_listed *file);

/* Makes the folders above a placed file, and sets `full` to its path on disk. */
bool ce_member_make_parents(struct ce_unpacker *unpacker, const char *path, const char **full,
                            struct ce_error *err);
/* Returns the source's edit or the layout's for a placed file, or NULL. */
ce_text_editor *ce_member_editor(const struct ce_unpack_rules *rules, const char *path);
/* Writes the edited text, and sets the size and the digest of `file`. */
bool ce_member_write_edited(struct ce_arena *arena, ce_text_editor *edit, const char *text,
                            const struct ce_file *output, struct ce_listed *file,
                            struct ce_error *err);
/* Gives a written file the mode and the time of its entry, and closes it. */
bool ce_member_close(struct ce_file *output, const struct ce_listed *file, struct ce_error *err);

/* Sets the target of `file`, or leaves it NULL for a link that is to be left out. */
bool ce_member_symlink(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                       const char *member, const char *target, struct ce_listed *file,
                       struct ce_error *err);
/* Writes `file` as another name of the earlier member `target`. */
bool ce_member_hard_link(struct ce_unpacker *unpacker, const struct ce_unpack_rules *rules,
                         const char *member, const char *target, struct ce_listed *file,
                         struct ce_error *err);

#endif

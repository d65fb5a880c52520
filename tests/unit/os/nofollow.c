#include "../unit.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/os/nofollow.h"

TEST(no_change_passes_through_a_link)
{
    struct ce_error err;
    struct ce_file file;
    struct ce_stat before, after;
    const char *top = ce_resolve_path(arena, ce_os_temporary_folder());
    EXPECT(ce_os_make_unique_folder(arena, ce_path_join(arena, top, "nofollow-"), &top, &err));
    const char *real = ce_path_join(arena, top, "real/file");
    const char *link = ce_path_join(arena, top, "file-link");
    const char *linked = ce_path_join(arena, top, "link/file");
    const char *fresh = ce_path_join(arena, top, "link/new");
    EXPECT(ce_make_parents(real, &err) && ce_write_new_file(real, "x", 1, &err));
    EXPECT(ce_os_nofollow_symlink("real", ce_path_join(arena, top, "link"), true, &err));
    EXPECT(ce_os_nofollow_symlink(real, link, false, &err) && ce_os_stat(real, &before, &err));

    EXPECT(!ce_os_nofollow_open(fresh, CE_OPEN_NEW, &file, &err));
    EXPECT(!ce_os_nofollow_open(link, CE_OPEN_UPDATE, &file, &err));
    EXPECT(!ce_os_nofollow_make_folder(fresh, 0777, &err));
    EXPECT(!ce_os_nofollow_symlink("x", fresh, false, &err));
    EXPECT(!ce_os_nofollow_hard_link(real, fresh, &err));
    EXPECT(!ce_os_nofollow_rename(real, fresh, &err));
    EXPECT(!ce_os_nofollow_rename(linked, ce_path_join(arena, top, "moved"), &err));
    EXPECT(!ce_os_nofollow_set_mode(linked, 0777, &err));
    EXPECT(!ce_os_nofollow_set_mode(link, 0777, &err));
    EXPECT(!ce_os_nofollow_set_time(linked, 0, &err));
    EXPECT(ce_os_nofollow_set_time(link, 0, &err));

    EXPECT(ce_os_stat(real, &after, &err) && ce_type_of(fresh) == CE_ABSENT);
    EXPECT(after.mode == before.mode && after.modified == before.modified);
    EXPECT(ce_remove_tree(top, &err));
}

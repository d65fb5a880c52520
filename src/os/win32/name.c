/* Folders, links and whatever else goes by a path. */
#include "cudaenv/core/text.h"
#include "win32.h"

#include <winioctl.h>

#define ITSELF FILE_FLAG_OPEN_REPARSE_POINT
#define WITHOUT_PRIVILEGE 2 /* a flag for symbolic links, which Developer Mode honours */

/* Frees the arena, having made an error of a failure while GetLastError still tells of it. */
static bool conclude(struct ce_arena *arena, bool ok, const char *action, const char *path,
                     struct ce_error *err)
{
    if (!ok)
        ce_win_error(err, action, path);
    ce_arena_free(arena);
    return ok;
}

static bool inspect(const char *path, DWORD flags, struct ce_stat *stat, struct ce_error *err)
{
    HANDLE handle = ce_win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, flags);
    *stat = (struct ce_stat){.type = CE_ABSENT};
    if (ce_win_close(handle, handle != INVALID_HANDLE_VALUE && ce_win_stat(handle, path, stat)))
        return true;
    bool impossible = GetLastError() == ERROR_INVALID_NAME || GetLastError() == ERROR_DIRECTORY;
    ce_win_error(err, "inspect", path);
    return impossible || err->kind == CE_NOT_FOUND;
}

bool ce_os_stat(const char *path, struct ce_stat *stat, struct ce_error *err)
{
    return inspect(path, ITSELF, stat, err);
}

bool ce_os_stat_target(const char *path, struct ce_stat *stat, struct ce_error *err)
{
    return inspect(path, 0, stat, err);
}

bool ce_os_list(struct ce_arena *arena, const char *path, struct ce_strings *names,
                struct ce_error *err)
{
    WIN32_FIND_DATAW found;
    HANDLE search =
        FindFirstFileExW(ce_win_path(arena, ce_format(arena, "%s/*", path)), FindExInfoBasic,
                         &found, FindExSearchNameMatch, NULL, FIND_FIRST_EX_LARGE_FETCH);
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND || ce_win_fail(err, "list", path);
    do {
        const char *name = ce_win_text(arena, found.cFileName);
        if (!ce_equal(name, ".") && !ce_equal(name, ".."))
            CE_PUSH(arena, names, name);
    } while (FindNextFileW(search, &found));
    bool ok = GetLastError() == ERROR_NO_MORE_FILES || ce_win_fail(err, "list", path);
    FindClose(search);
    return ok;
}

bool ce_os_make_folder(const char *path, struct ce_error *err)
{
    struct ce_arena arena = {0};
    return conclude(&arena, CreateDirectoryW(ce_win_path(&arena, path), NULL), "create", path, err);
}

bool ce_os_make_unique_folder(struct ce_arena *arena, const char *prefix, const char **path,
                              struct ce_error *err)
{
    for (unsigned number = 0;; number++) {
        *path = ce_format(arena, "%s%lx-%x", prefix, GetCurrentProcessId(), number);
        if (ce_os_make_folder(*path, err))
            return true;
        if (err->kind != CE_EXISTS)
            return false;
    }
}

static bool make_writable(const char *path)
{
    struct ce_arena arena = {0};
    bool ok = SetFileAttributesW(ce_win_path(&arena, path), FILE_ATTRIBUTE_NORMAL);
    ce_arena_free(&arena);
    return ok;
}

/* A read-only file cannot be deleted, and its other names share that attribute. So it is writable
 * only for a moment. */
static bool remove_once(const char *path)
{
    FILE_DISPOSITION_INFO doomed = {TRUE};
    struct ce_error ignored;
    struct ce_stat stat;
    bool read_only = ce_os_stat(path, &stat, &ignored) && stat.type == CE_REGULAR &&
                     !(stat.mode & 0200) && make_writable(path);
    HANDLE handle =
        ce_win_open(path, DELETE | (read_only ? FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES : 0),
                    OPEN_EXISTING, ITSELF);
    bool ok = handle != INVALID_HANDLE_VALUE &&
              SetFileInformationByHandle(handle, FileDispositionInfo, &doomed, sizeof doomed);
    DWORD code = GetLastError();
    if (read_only)
        ce_win_set_mode_and_time(handle, &stat.mode, NULL);
    SetLastError(code);
    return ce_win_close(handle, ok);
}

/* "Access denied" is not waited for here: a tree that is not ours would take that long for each
 * file. */
bool ce_os_remove_file(const char *path, struct ce_error *err)
{
    for (unsigned tries = 0; !remove_once(path);)
        if (GetLastError() == ERROR_ACCESS_DENIED || !ce_win_wait_for_scanner(&tries))
            return ce_win_fail(err, "remove", path);
    return true;
}

bool ce_os_remove_folder(const char *path, struct ce_error *err)
{
    return ce_os_remove_file(path, err);
}

bool ce_os_rename(const char *from, const char *to, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const wchar_t *source = ce_win_path(&arena, from), *target = ce_win_path(&arena, to);
    DWORD attributes = GetFileAttributesW(target);
    bool occupied = attributes != INVALID_FILE_ATTRIBUTES, ok;
    bool replaceable = !occupied || !(attributes & FILE_ATTRIBUTE_DIRECTORY);
    unsigned tries = 0;
    if (occupied && replaceable && attributes & FILE_ATTRIBUTE_READONLY)
        make_writable(to);
    do
        ok = MoveFileExW(source, target, replaceable ? MOVEFILE_REPLACE_EXISTING : 0);
    while (!ok && ce_win_wait_for_scanner(&tries));
    return conclude(&arena, ok, "move into place", to, err);
}

bool ce_os_exchange(const char *a, const char *b, struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "Windows cannot swap %s and %s", a, b);
}

bool ce_os_hard_link(const char *from, const char *to, struct ce_error *err)
{
    struct ce_arena arena = {0};
    return conclude(&arena,
                    CreateHardLinkW(ce_win_path(&arena, to), ce_win_path(&arena, from), NULL),
                    "link", to, err);
}

/* Wine reports success and makes nothing, so the link is looked for. */
bool ce_os_symlink(const char *target, const char *path, bool to_folder, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const wchar_t *link = ce_win_path(&arena, path);
    bool ok =
        CreateSymbolicLinkW(link, ce_win_wide(&arena, ce_os_native_path(&arena, target)),
                            WITHOUT_PRIVILEGE | (to_folder ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0));
    if (ok ? GetFileAttributesW(link) == INVALID_FILE_ATTRIBUTES
           : GetLastError() == ERROR_INVALID_PARAMETER) {
        SetLastError(ERROR_NOT_SUPPORTED);
        ok = false;
    }
    return conclude(&arena, ok, "link", path, err);
}

/* The start of REPARSE_DATA_BUFFER. The names follow, for a symbolic link after four bytes of
 * flags. */
struct reparse_data {
    DWORD tag;
    WORD size, reserved, name_offset, name_size, shown_offset, shown_size;
    char names[MAXIMUM_REPARSE_DATA_BUFFER_SIZE];
};

bool ce_os_read_link(struct ce_arena *arena, const char *path, const char **target,
                     struct ce_error *err)
{
    struct reparse_data data = {0};
    DWORD size;
    HANDLE handle = ce_win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, ITSELF);
    if (!ce_win_close(handle, handle != INVALID_HANDLE_VALUE &&
                                  DeviceIoControl(handle, FSCTL_GET_REPARSE_POINT, NULL, 0, &data,
                                                  sizeof data, &size, NULL)))
        return ce_win_fail(err, "read the link", path);
    size_t start = data.name_offset + (data.tag == IO_REPARSE_TAG_SYMLINK ? sizeof(DWORD) : 0);
    if (start + data.name_size > sizeof data.names)
        return ce_fail(err, CE_FAILED, "the link %s is malformed", path);
    *target = ce_win_plain(arena, memcpy(ce_alloc(arena, data.name_size + sizeof(wchar_t), 1),
                                         data.names + start, data.name_size));
    return true;
}

static bool stamp(const char *path, const uint32_t *mode, const int64_t *modified,
                  struct ce_error *err)
{
    HANDLE handle =
        ce_win_open(path, FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, ITSELF);
    return ce_win_close(handle, handle != INVALID_HANDLE_VALUE &&
                                    ce_win_set_mode_and_time(handle, mode, modified)) ||
           ce_win_fail(err, mode ? "set the mode of" : "set the time of", path);
}

bool ce_os_set_mode(const char *path, uint32_t mode, struct ce_error *err)
{
    return stamp(path, &mode, NULL, err);
}

bool ce_os_set_time(const char *path, int64_t modified, struct ce_error *err)
{
    return stamp(path, NULL, &modified, err);
}

bool ce_os_real_path(struct ce_arena *arena, const char *path, const char **real,
                     struct ce_error *err)
{
    HANDLE handle = ce_win_open(path, 0, OPEN_EXISTING, 0);
    DWORD size = handle == INVALID_HANDLE_VALUE ? 0 : GetFinalPathNameByHandleW(handle, NULL, 0, 0);
    wchar_t *wide = CE_NEW(arena, wchar_t, (size_t)size + 1);
    if (!ce_win_close(handle, size && GetFinalPathNameByHandleW(handle, wide, size, 0)))
        return ce_win_fail(err, "resolve", path);
    *real = ce_win_plain(arena, wide);
    return true;
}

bool ce_os_can_write(const char *folder)
{
    (void)folder;
    return true;
}

bool ce_os_free_space(const char *path, uint64_t *bytes, struct ce_error *err)
{
    struct ce_arena arena = {0};
    ULARGE_INTEGER available = {0};
    bool ok = GetDiskFreeSpaceExW(ce_win_path(&arena, ce_format(&arena, "%s/", path)), &available,
                                  NULL, NULL);
    *bytes = available.QuadPart;
    return conclude(&arena, ok, "measure the free space of", path, err);
}

/* Windows lets only an administrator flush a volume. For anyone else, this does nothing. */
bool ce_os_flush_volume(const char *path, struct ce_error *err)
{
    wchar_t name[] = L"\\\\.\\C:";
    name[4] = (unsigned char)path[0];
    HANDLE volume = ce_os_root_size(path) == 3 ? CreateFileW(name, GENERIC_WRITE, CE_SHARE_ALL,
                                                             NULL, OPEN_EXISTING, 0, NULL)
                                               : INVALID_HANDLE_VALUE;
    return volume == INVALID_HANDLE_VALUE || ce_win_close(volume, FlushFileBuffers(volume)) ||
           GetLastError() != ERROR_DISK_FULL || ce_win_fail(err, "flush", path);
}

/* Windows renames anywhere within a volume. */
bool ce_os_same_mount(const char *a, const char *b)
{
    struct ce_stat first, second;
    struct ce_error ignored;
    return ce_os_stat_target(a, &first, &ignored) && ce_os_stat_target(b, &second, &ignored) &&
           first.device == second.device;
}

enum ce_lock_result ce_os_try_lock_name(const struct ce_file *folder, const char *name, bool shared)
{
    (void)folder, (void)name, (void)shared;
    return CE_LOCK_UNSUPPORTED;
}

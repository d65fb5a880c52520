/* Open files. */
#include "cudaenv/core/text.h"
#include "win32.h"

#define EPOCH 116444736000000000 /* 1970, in 100 ns since 1601 */
#define MOST_AT_ONCE (64 * CE_MIB)

static HANDLE handle_of(const struct ce_file *file)
{
    return (HANDLE)file->handle; // NOLINT(performance-no-int-to-ptr)
}

static bool open_with(const char *path, DWORD access, DWORD disposition, struct ce_file *file,
                      struct ce_error *err)
{
    HANDLE handle;
    unsigned tries = 0;
    do
        handle = ce_win_open(path, access, disposition,
                             disposition == CREATE_NEW ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
    while (handle == INVALID_HANDLE_VALUE && GetLastError() != ERROR_ACCESS_DENIED &&
           ce_win_wait_for_scanner(&tries));
    *file = (struct ce_file){(intptr_t)handle, handle == INVALID_HANDLE_VALUE ? NULL : path};
    return file->path || ce_win_fail(err, disposition == OPEN_EXISTING ? "read" : "write", path);
}

bool ce_os_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                struct ce_error *err)
{
    static const DWORD dispositions[] = {[CE_OPEN_READ] = OPEN_EXISTING,
                                         [CE_OPEN_NEW] = CREATE_NEW,
                                         [CE_OPEN_NEW_PRIVATE] = CREATE_NEW,
                                         [CE_OPEN_UPDATE] = OPEN_ALWAYS};
    return open_with(path, GENERIC_READ | (mode == CE_OPEN_READ ? 0 : GENERIC_WRITE),
                     dispositions[mode], file, err);
}

static OVERLAPPED place(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

bool ce_os_read(const struct ce_file *file, uint64_t offset, void *bytes, size_t size, size_t *got,
                struct ce_error *err)
{
    DWORD count = 1;
    for (*got = 0; *got < size && count; *got += count) {
        OVERLAPPED at = place(offset + *got);
        if (!ReadFile(handle_of(file), (char *)bytes + *got,
                      (DWORD)CE_MIN(size - *got, MOST_AT_ONCE), &count, &at))
            return GetLastError() == ERROR_HANDLE_EOF || ce_win_fail(err, "read", file->path);
    }
    return true;
}

bool ce_os_write(const struct ce_file *file, uint64_t offset, const void *bytes, size_t size,
                 struct ce_error *err)
{
    DWORD count;
    for (size_t done = 0; done < size; done += count) {
        OVERLAPPED at = place(offset + done);
        if (!WriteFile(handle_of(file), (const char *)bytes + done,
                       (DWORD)CE_MIN(size - done, MOST_AT_ONCE), &count, &at))
            return ce_win_fail(err, "write", file->path);
    }
    return true;
}

/* A file has holes here only if a program asks for them, and builds do not. */
bool ce_os_find_data(const struct ce_file *file, uint64_t offset, uint64_t size, uint64_t *start,
                     uint64_t *end, struct ce_error *err)
{
    (void)file, (void)err;
    *start = offset;
    *end = size;
    return true;
}

bool ce_os_open_unnamed(const char *path, struct ce_file *file)
{
    (void)path;
    *file = (struct ce_file){0};
    return false;
}

bool ce_os_name_file(const struct ce_file *file, const char *path, struct ce_error *err)
{
    (void)file;
    return ce_fail(err, CE_UNSUPPORTED, "cannot write %s: Windows has no unnamed files", path);
}

bool ce_os_clone(const struct ce_file *from, const struct ce_file *to)
{
    (void)from, (void)to;
    return false;
}

uint64_t ce_os_copy_in_kernel(const struct ce_file *from, const struct ce_file *to, uint64_t size)
{
    (void)from, (void)to, (void)size;
    return 0;
}

bool ce_os_resize(const struct ce_file *file, uint64_t size, struct ce_error *err)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    return SetFileInformationByHandle(handle_of(file), FileEndOfFileInfo, &end, sizeof end) ||
           ce_win_fail(err, "resize", file->path);
}

int64_t ce_win_nanoseconds(int64_t file_time)
{
    return CE_MAX(CE_MIN(file_time - EPOCH, INT64_MAX / 100), INT64_MIN / 100) * 100;
}

static bool is_link(HANDLE handle, DWORD attributes)
{
    FILE_ATTRIBUTE_TAG_INFO tag;
    return attributes & FILE_ATTRIBUTE_REPARSE_POINT &&
           GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
           (tag.ReparseTag == IO_REPARSE_TAG_SYMLINK ||
            tag.ReparseTag == IO_REPARSE_TAG_MOUNT_POINT);
}

static uint32_t mode_of(const char *path, DWORD attributes)
{
    static const char *const programs[] = {".exe", ".com", ".bat", ".cmd", ".sh"};
    const char *ending = strrchr(path, '.');
    uint32_t mode = attributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0644;
    for (size_t i = 0; ending && i < CE_COUNT(programs); i++)
        mode |= _stricmp(ending, programs[i]) == 0 ? 0111 : 0;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? 0755 : mode;
}

bool ce_win_stat(HANDLE handle, const char *path, struct ce_stat *stat)
{
    BY_HANDLE_FILE_INFORMATION about;
    FILE_BASIC_INFO basic;
    if (!GetFileInformationByHandle(handle, &about) ||
        !GetFileInformationByHandleEx(handle, FileBasicInfo, &basic, sizeof basic))
        return false;
    uint64_t size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow;
    *stat = (struct ce_stat){
        .type = is_link(handle, basic.FileAttributes)             ? CE_SYMLINK
                : basic.FileAttributes & FILE_ATTRIBUTE_DIRECTORY ? CE_FOLDER
                                                                  : CE_REGULAR,
        .mode = mode_of(path, basic.FileAttributes),
        .size = size,
        .allocated = size,
        .modified = ce_win_nanoseconds(basic.LastWriteTime.QuadPart),
        /* FAT keeps no time of change. */
        .changed = ce_win_nanoseconds(basic.ChangeTime.QuadPart ? basic.ChangeTime.QuadPart
                                                                : basic.LastWriteTime.QuadPart),
        .device = about.dwVolumeSerialNumber,
        .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        .links = about.nNumberOfLinks,
    };
    return true;
}

/* On a folder, the read-only attribute means something else. */
bool ce_win_set_mode_and_time(HANDLE handle, const uint32_t *mode, const int64_t *modified)
{
    FILE_BASIC_INFO old,
        wanted = {.LastWriteTime.QuadPart = modified ? *modified / 100 + EPOCH : 0};
    if (!GetFileInformationByHandleEx(handle, FileBasicInfo, &old, sizeof old))
        return false;
    DWORD others = old.FileAttributes & ~(DWORD)(FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_NORMAL);
    if (mode && !(others & FILE_ATTRIBUTE_DIRECTORY))
        wanted.FileAttributes = !(*mode & 0200) ? others | FILE_ATTRIBUTE_READONLY
                                : others        ? others
                                                : FILE_ATTRIBUTE_NORMAL;
    return SetFileInformationByHandle(handle, FileBasicInfo, &wanted, sizeof wanted);
}

bool ce_os_file_stat(const struct ce_file *file, struct ce_stat *stat, struct ce_error *err)
{
    return ce_win_stat(handle_of(file), file->path, stat) ||
           ce_win_fail(err, "inspect", file->path);
}

bool ce_os_file_set_mode_and_time(const struct ce_file *file, uint32_t mode, int64_t modified,
                                  struct ce_error *err)
{
    return ce_win_set_mode_and_time(handle_of(file), &mode, &modified) ||
           ce_win_fail(err, "set the mode and time of", file->path);
}

bool ce_os_file_flush(const struct ce_file *file, struct ce_error *err)
{
    return FlushFileBuffers(handle_of(file)) || ce_win_fail(err, "flush", file->path);
}

bool ce_os_close(struct ce_file *file, struct ce_error *err)
{
    bool ok = CloseHandle(handle_of(file)) || ce_win_fail(err, "write", file->path);
    file->path = NULL;
    return ok;
}

void ce_os_close_quietly(struct ce_file *file)
{
    if (file->path)
        CloseHandle(handle_of(file));
    file->path = NULL;
}

bool ce_os_output(const char *path, bool append, const void *bytes, size_t size,
                  struct ce_error *err)
{
    struct ce_file file;
    DWORD count;
    bool ok = open_with(path, append ? FILE_APPEND_DATA | SYNCHRONIZE : GENERIC_WRITE,
                        append ? OPEN_ALWAYS : CREATE_ALWAYS, &file, err) &&
              (WriteFile(handle_of(&file), bytes, (DWORD)size, &count, NULL) ||
               ce_win_fail(err, "write", path)) &&
              ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

enum ce_lock_result ce_os_try_lock(const struct ce_file *file, bool shared)
{
    OVERLAPPED at = place(0);
    if (LockFileEx(handle_of(file),
                   LOCKFILE_FAIL_IMMEDIATELY | (shared ? 0 : LOCKFILE_EXCLUSIVE_LOCK), 0, 1, 0,
                   &at))
        return CE_LOCK_HELD;
    return GetLastError() == ERROR_LOCK_VIOLATION || GetLastError() == ERROR_IO_PENDING
               ? CE_LOCK_BUSY
               : CE_LOCK_UNSUPPORTED;
}

/* A writable section lengthens its file. The view keeps the section alive. */
static bool map(const struct ce_file *file, size_t size, bool writable, struct ce_mapping *mapping,
                struct ce_error *err)
{
    HANDLE section = CreateFileMappingW((HANDLE)file->handle, // NOLINT(performance-no-int-to-ptr)
                                        NULL, writable ? PAGE_READWRITE : PAGE_READONLY,
                                        (DWORD)((uint64_t)size >> 32), (DWORD)size, NULL);
    void *bytes = NULL;
    if (section) {
        bytes = MapViewOfFile(section, writable ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, size);
        ce_win_close(section, true);
    }
    if (!bytes) {
        bool full = GetLastError() == ERROR_DISK_FULL;
        ce_win_error(err, full ? "write" : "map", file->path);
        err->kind = full ? err->kind : CE_UNSUPPORTED;
        return false;
    }
    *mapping = (struct ce_mapping){bytes, size};
    return true;
}

bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err)
{
    return map(file, size, false, mapping, err);
}

bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err)
{
    return map(file, size, true, mapping, err);
}

void ce_os_unmap(struct ce_mapping *mapping)
{
    if (mapping->bytes)
        UnmapViewOfFile(mapping->bytes);
    *mapping = (struct ce_mapping){0};
}

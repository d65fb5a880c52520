/* Everything that differs between operating systems. The Makefile picks one folder of src/os/.
 *
 * Paths are bytes (UTF-8 on Windows) with "/" between names. An error names the path and has the
 * kind CE_NOT_FOUND, CE_EXISTS, CE_DENIED or CE_UNSUPPORTED where one fits. */
#ifndef CUDAENV_OS_OS_H
#define CUDAENV_OS_OS_H

#include "cudaenv/core/memory.h"

#define CE_DISK_FULL_HINT                                                                          \
    "free some space ('cudaenv gc' may help), or set CUDAENV_HOME to a folder on a larger disk"

/* Sets the process up, and must be called first. Returns main's arguments, which on Windows it
 * converts to UTF-8. */
char **ce_os_start(char **arguments);

/* Path syntax */

extern const struct ce_os_traits {
    /* Names of files and variables are Unicode, and letter case does not count. */
    bool windows_names;
    uint32_t kept_modes; /* These permission bits survive on a file. */
    int64_t time_grain;  /* A file's time is a multiple of this, in nanoseconds. */
} ce_os_traits;

/* Returns the length of the "/", "C:/" or "//server/share/" that the path starts with, or 0. */
size_t ce_os_root_size(const char *path);
/* The first converts a path as the user typed it to our form. The second converts ours to what
 * other programs expect. */
const char *ce_os_plain_path(struct ce_arena *arena, const char *typed);
const char *ce_os_native_path(struct ce_arena *arena, const char *path);
/* Returns a form that is equal for any two names that the system takes to be the same. */
const char *ce_os_fold_name(struct ce_arena *arena, const char *name);
/* Returns why no file can have this name, as "is ..." or "has ...", or NULL when one can. */
const char *ce_os_name_problem(const char *name);
/* Converts the text to the code page that cmd.exe reads. Returns NULL when that lacks one of its
 * characters. */
const char *ce_os_for_cmd(struct ce_arena *arena, const char *text);
/* Tells whether the system's ANSI code page has every character of the text. Outside Windows, that
 * is always so. */
bool ce_os_fits_ansi_code_page(struct ce_arena *arena, const char *text);

static inline bool ce_os_is_absolute(const char *path)
{
    return ce_os_root_size(path) > 0;
}

/* Files */

enum ce_file_type {
    CE_ABSENT,
    CE_REGULAR,
    CE_FOLDER,
    CE_SYMLINK,
    CE_SPECIAL,
};

struct ce_stat {
    enum ce_file_type type;
    uint32_t mode; /* It holds only the permission bits. */
    uint64_t size;
    uint64_t allocated; /* The bytes that it takes on the disk. */
    int64_t modified;   /* Times are nanoseconds since 1970. */
    int64_t changed;    /* The inode's change time, which no program can set back. */
    uint64_t device;
    uint64_t inode;
    uint64_t links;
};

/* An open file. A zeroed one is closed. It borrows the path, for messages. */
struct ce_file {
    intptr_t handle;
    const char *path;
};

enum ce_open_mode {
    CE_OPEN_READ,
    CE_OPEN_NEW,         /* It fails when the name exists, even as a dangling link. */
    CE_OPEN_NEW_PRIVATE, /* The same, but on POSIX only its owner may read the file. */
    CE_OPEN_UPDATE,      /* It reads and writes, and creates an absent file. */
};

bool ce_os_open(const char *path, enum ce_open_mode mode, struct ce_file *file,
                struct ce_error *err);
/* Creates a file that has no name yet, in the folder of `path`, so that a kill leaves nothing of
 * it. Returns false where the system or the file system has no such files. */
bool ce_os_open_unnamed(const char *path, struct ce_file *file);
/* Gives such a file a name that must be new. */
bool ce_os_name_file(const struct ce_file *file, const char *path, struct ce_error *err);
/* `got` is less than `size` only at the end of the file. */
bool ce_os_read(const struct ce_file *file, uint64_t offset, void *bytes, size_t size, size_t *got,
                struct ce_error *err);
bool ce_os_write(const struct ce_file *file, uint64_t offset, const void *bytes, size_t size,
                 struct ce_error *err);
/* Finds the first run of data between holes, at or after `offset`. When there is none before
 * `size`, both ends are set to `size`. */
bool ce_os_find_data(const struct ce_file *file, uint64_t offset, uint64_t size, uint64_t *start,
                     uint64_t *end, struct ce_error *err);
/* Makes the empty file `to` share the blocks of `from`, as btrfs, XFS and ZFS can. Returns whether
 * it did. */
bool ce_os_clone(const struct ce_file *from, const struct ce_file *to);
/* Copies the start of `from` to the empty file `to` inside the kernel, and returns how many bytes
 * that was. The caller copies the rest, and so meets any error that stopped this. */
uint64_t ce_os_copy_in_kernel(const struct ce_file *from, const struct ce_file *to, uint64_t size);
bool ce_os_resize(const struct ce_file *file, uint64_t size, struct ce_error *err);
bool ce_os_file_stat(const struct ce_file *file, struct ce_stat *stat, struct ce_error *err);
bool ce_os_file_set_mode_and_time(const struct ce_file *file, uint32_t mode, int64_t modified,
                                  struct ce_error *err);
bool ce_os_file_flush(const struct ce_file *file, struct ce_error *err);
/* A file that was written must be closed with this, because network file systems report failed
 * writes only here. */
bool ce_os_close(struct ce_file *file, struct ce_error *err);
/* Closes a file that was only read or is no longer wanted. The file may be closed already. */
void ce_os_close_quietly(struct ce_file *file);
/* Writes to a file that the user names, which may be a pipe or a device. It creates an absent one.
 */
bool ce_os_output(const char *path, bool append, const void *bytes, size_t size,
                  struct ce_error *err);

/* Files mapped into memory, for libraries that need all of their input or output in one piece. */

/* Zeroed means that nothing is mapped. */
struct ce_mapping {
    unsigned char *bytes;
    size_t size;
};

/* Both take a size above 0, and fail with CE_UNSUPPORTED where the file cannot be mapped. */

/* Maps the first `size` bytes of a file, which must have that many, for reading. */
bool ce_os_map_input(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                     struct ce_error *err);
/* Gives an empty file this size and maps it for writing. The disk space is reserved first, so a
 * full disk is an error here and never a crash later. */
bool ce_os_map_output(const struct ce_file *file, size_t size, struct ce_mapping *mapping,
                      struct ce_error *err);
/* Accepts a zeroed mapping too. */
void ce_os_unmap(struct ce_mapping *mapping);

/* Names */

/* The first describes a link itself, and the second what it leads to. A missing name is no error:
 * its type is CE_ABSENT. */
bool ce_os_stat(const char *path, struct ce_stat *stat, struct ce_error *err);
bool ce_os_stat_target(const char *path, struct ce_stat *stat, struct ce_error *err);
/* Appends the names in a folder, in no order, without "." and "..". */
bool ce_os_list(struct ce_arena *arena, const char *path, struct ce_strings *names,
                struct ce_error *err);
bool ce_os_make_folder(const char *path, struct ce_error *err);
/* Makes a private folder whose name is `prefix` and a random ending. */
bool ce_os_make_unique_folder(struct ce_arena *arena, const char *prefix, const char **path,
                              struct ce_error *err);
bool ce_os_remove_folder(const char *path, struct ce_error *err);
bool ce_os_remove_file(const char *path, struct ce_error *err);
/* Replaces a file at `to`. It never copies, and fails with CE_UNSUPPORTED where a copy would be
 * needed. base/files.h deals with that. */
bool ce_os_rename(const char *from, const char *to, struct ce_error *err);
/* Swaps two names in one step, or fails with CE_UNSUPPORTED. */
bool ce_os_exchange(const char *a, const char *b, struct ce_error *err);
bool ce_os_hard_link(const char *from, const char *to, struct ce_error *err);
/* Only Windows needs to be told what the link leads to. */
bool ce_os_symlink(const char *target, const char *path, bool to_folder, struct ce_error *err);
bool ce_os_read_link(struct ce_arena *arena, const char *path, const char **target,
                     struct ce_error *err);
bool ce_os_set_mode(const char *path, uint32_t mode, struct ce_error *err);
/* Sets the time of a link itself, and not that of its target. */
bool ce_os_set_time(const char *path, int64_t modified, struct ce_error *err);
/* Resolves every link in the path, which must exist. */
bool ce_os_real_path(struct ce_arena *arena, const char *path, const char **real,
                     struct ce_error *err);
/* Returns the program at `path`, or NULL when there is none. On Windows it adds a missing ending
 * such as ".exe". */
const char *ce_os_executable(struct ce_arena *arena, const char *path);
/* Returns whether this user may create files in the folder. Windows cannot tell, and says yes. */
bool ce_os_can_write(const char *folder);
/* Whether a file can be renamed from one folder to the other. Two mounts of one disk have the same
 * device number, and still allow no such rename. */
bool ce_os_same_mount(const char *a, const char *b);
bool ce_os_free_space(const char *path, uint64_t *bytes, struct ce_error *err);
/* Flushes every pending write on the volume that holds `path`. */
bool ce_os_flush_volume(const char *path, struct ce_error *err);

/* Locks */

enum ce_lock_result {
    CE_LOCK_HELD,
    CE_LOCK_BUSY,
    CE_LOCK_UNSUPPORTED,
};

/* Never waits. The lock ends when the file is closed or the process dies. base/files.h builds on
 * it.
 */
enum ce_lock_result ce_os_try_lock(const struct ce_file *file, bool shared);
/* Locks a name in a folder that is open for reading, or with NULL all its names. The lock creates
 * no file, never waits, and ends when the folder is closed. It holds among the processes of one
 * machine, in any container. Two that try at once may both be told CE_LOCK_BUSY; close the folder
 * then, and try again after a random pause. Windows has no such locks. */
enum ce_lock_result ce_os_try_lock_name(const struct ce_file *folder, const char *name,
                                        bool shared);

/* Processes */

#define CE_PROCESS_OUTPUT_LIMIT (4 * CE_MIB)
#define CE_WATCH_INTERVAL (CE_SECOND / 10)

/* What a program took. On POSIX, that includes the programs that it has waited for. */
struct ce_process_usage {
    int64_t cpu_time; /* It is in nanoseconds, and counts the kernel's work too. */
    uint64_t peak_memory;
};

struct ce_process {
    /* The first argument is the program's path. PATH is not searched, and no shell reads them. */
    const struct ce_strings *arguments;
    /* Each string is NAME=value. With NULL, the program inherits our environment. */
    const struct ce_strings *environment;
    const char
        *folder; /* ce_os_run starts the program there, or with NULL in our working folder. */

    /* With `output` NULL, the program shares our three standard streams. Otherwise its stdin is
     * empty, and `output` gets stdout and stderr together, up to CE_PROCESS_OUTPUT_LIMIT. */
    struct ce_buf *output;
    unsigned timeout_seconds; /* The program is killed after this long, unless it is 0. */
    bool stdout_to_stderr;    /* This applies only to shared streams. */
    bool shares_stderr;       /* Only stdout is captured in `output`. */
    /* With this set beside `output`, stderr is captured here, and neither stream is cut off. */
    struct ce_buf *errors;
    int *ended_by;                  /* If set, it gets the signal that ended the program, or 0. */
    struct ce_process_usage *usage; /* If set, it is filled in when the program has ended. */
    /* If set, it is called every CE_WATCH_INTERVAL. When it fails, the program is killed, and the
     * run fails with that error. */
    bool (*watch)(void *watcher, int64_t process_id, struct ce_error *err);
    void *watcher;

    /* We stand in for the program: a signal sent to us reaches all that it has started, and after
     * an interrupt none of that is left running. No other program may be running meanwhile. */
    bool transparent;
    /* If this is set beside `transparent`, what the program has started gets 2 s to end after it.
     * This then says whether any of that is still running, other than daemons. Windows cannot tell.
     */
    bool *left_running;
};

/* Runs the program and waits for it, passing on the interrupts that we get. A program that a signal
 * ended has the status 128 + signal. None starts after an interrupt. Several threads may call this
 * at once. */
bool ce_os_run(const struct ce_process *process, int *status, struct ce_error *err);
/* Replaces this process with the program, so it returns only on failure. */
bool ce_os_exec(const struct ce_process *process, struct ce_error *err);
/* Gives the absolute path of the running cudaenv, with links resolved. */
bool ce_os_own_path(struct ce_arena *arena, const char **path, struct ce_error *err);

/* From this call on, Ctrl-C and a request to terminate only set a flag, which long work polls. */
void ce_os_catch_interrupts(void);
/* Fails with CE_INTERRUPTED once that flag is set. */
bool ce_os_check_interrupt(struct ce_error *err);
/* Dies of the signal that set the flag, if one did, so that a calling script stops too. */
void ce_os_finish_interrupt(void);
/* Ends this process as that signal would. It returns where the signal ends nothing, as in a
 * container's first process, and on Windows. */
void ce_os_die_of(int signal);

/* The machine */

#define CE_SECOND ((int64_t)1000000000)

extern const char ce_os_list_separator; /* It separates the folders in PATH. */

/* Returns NULL when the variable is unset or empty. */
const char *ce_os_variable(const char *name);
struct ce_strings ce_os_environment(struct ce_arena *arena);
/* These read and set the variables that this user's new programs start with. Only Windows keeps
 * such variables; elsewhere they fail with CE_USAGE. A value of NULL removes a variable, and a
 * value that is too long is refused. */
bool ce_os_user_variables(struct ce_arena *arena, struct ce_strings *variables,
                          struct ce_error *err);
bool ce_os_set_user_variable(const char *name, const char *value, struct ce_error *err);
void ce_os_announce_user_variables(void);
bool ce_os_current_folder(struct ce_arena *arena, const char **path, struct ce_error *err);
/* Returns where this user's programs keep data, or NULL when the user has no home. */
const char *ce_os_data_folder(struct ce_arena *arena);
/* Returns the same for caches. It is also NULL on Windows, where they belong with the data. */
const char *ce_os_cache_folder(struct ce_arena *arena);
const char *ce_os_user_folder(struct ce_arena *arena);
const char *ce_os_temporary_folder(void);
const char *ce_os_host_name(struct ce_arena *arena);
/* Returns NVIDIA's name for this platform, such as "linux-x86_64". */
const char *ce_os_platform(void);
/* Returns a version such as "2.36", or NULL where the C library is not glibc. */
const char *ce_os_glibc_version(void);
/* Returns a text that is different after each boot of the machine. */
const char *ce_os_boot_id(struct ce_arena *arena);
/* Returns how many processors this process may use. */
unsigned ce_os_processors(void);
/* Returns nanoseconds on a clock that never goes back. */
int64_t ce_os_ticks(void);
/* Returns nanoseconds since 1970. */
int64_t ce_os_now(void);
void ce_os_sleep(int64_t nanoseconds);
/* Returns 0 unless stderr is a terminal that can redraw lines. */
unsigned ce_os_terminal_width(void);
bool ce_os_stdout_is_terminal(void);

/* Libraries loaded at run time */

enum ce_library {
    CE_LIBRARY_ARCHIVE,
    CE_LIBRARY_CURL,
    CE_LIBRARY_EXPAT,
    CE_LIBRARY_PROTOBUF,
    CE_LIBRARY_CUDA_DRIVER,
};

struct ce_symbol {
    const char *name;
    void *pointer; /* The address of the function pointer to fill. */
};

/* Loads the library for good, and fills the symbols. Fails with CE_NOT_FOUND when it is not
 * installed. */
bool ce_os_load(enum ce_library library, const struct ce_symbol *symbols, size_t count,
                struct ce_error *err);

#endif

/* A modulefile in Tcl, which both Lmod and Environment Modules read. They undo it themselves. */
#include "syntax.h"

#include "cudaenv/core/text.h"

/* Braces are escaped too, because Lmod and Modules may evaluate the file inside a pair of them. */
static void add_tcl_string(struct ce_buf *script, const char *text)
{
    ce_buf_add_char(script, '"');
    for (; *text; text++) {
        if (*text == '\n' || *text == '\r')
            ce_buf_add(script, *text == '\n' ? "\\n" : "\\r");
        else
            ce_buf_format(script, "%s%c", strchr("\"$[]{}\\", *text) ? "\\" : "", *text);
    }
    ce_buf_add_char(script, '"');
}

/* Lmod translates the file to Lua, and pastes the entry of a search path into a Lua string without
 * escaping it. Where that matters, the file has both forms, and knows Lmod by a command that only
 * its translator defines. */
static void add_path_entry(struct ce_arena *arena, struct ce_buf *script, const char *entry)
{
    const char *special = "\"\\\r\n";
    if (!strpbrk(entry, special)) {
        add_tcl_string(script, entry);
        return;
    }
    struct ce_buf for_lua = {0};
    for (const char *c = entry; *c; c++)
        ce_buf_format(&for_lua, strchr(special, *c) ? "\\%03d" : "%c", *c);
    ce_buf_add(script, "[lindex [list ");
    add_tcl_string(script, entry);
    ce_buf_add_char(script, ' ');
    add_tcl_string(script, ce_buf_finish(&for_lua, arena));
    ce_buf_add(script, "] [llength [info commands setPutMode]]]");
}

static bool write_modulefile(struct ce_arena *arena, struct ce_buf *script,
                             const struct ce_edit *edit, struct ce_error *err)
{
    (void)err;
    if (!*edit->separator)
        ce_buf_format(script, "setenv %s ", edit->name);
    else if (ce_equal(edit->separator, ":"))
        ce_buf_format(script, "prepend-path %s ", edit->name);
    else
        ce_buf_format(script, "prepend-path -d \"%s\" %s ", edit->separator, edit->name);
    if (*edit->separator)
        add_path_entry(arena, script, edit->value);
    else
        add_tcl_string(script, edit->value);
    ce_buf_add_char(script, '\n');
    return true;
}

/* The conflict keeps two versions of the module from being loaded together, whatever its name. */
const struct ce_shell ce_shell_modulefile = {
    .name = "modulefile",
    .write_edit = write_modulefile,
    .header = "#%Module1.0\n"
              "module-whatis \"The NVIDIA CUDA toolkit\"\n"
              "conflict [file dirname [module-info name]]\n",
    .failure = "#%Module1.0\nerror \"cudaenv could not write this modulefile\"",
};

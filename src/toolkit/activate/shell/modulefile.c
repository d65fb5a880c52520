/* A modulefile in Tcl, which both Lmod and Environment Modules read. They undo it themselves. */
#include "syntax.h"

#include "cudaenv/core/text.h"

/* Braces are escaped too, because Lmod and Modules may evaluate the file inside a pair of them.
 * With `as_bytes`, the string holds one character for each byte. */
static const char *tcl_string(struct ce_arena *arena, const char *text, bool as_bytes)
{
    struct ce_buf quoted = {0};
    ce_buf_add_char(&quoted, '"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || (as_bytes && *c > '~'))
            ce_buf_format(&quoted, "\\%03o", *c);
        else
            ce_buf_format(&quoted, "%s%c", strchr("\"$[]{}\\", *c) ? "\\" : "", *c);
    }
    ce_buf_add_char(&quoted, '"');
    return ce_buf_finish(&quoted, arena);
}

/* Lmod translates the file to Lua, with two faults. It reads the file as Latin-1, and it pastes the
 * entry of a search path into a Lua string without escaping it. Where either matters, the file has
 * both forms, and knows Lmod by a command that only its translator defines. */
static const char *tcl_value(struct ce_arena *arena, const struct ce_edit *edit)
{
    struct ce_buf lua = {0};
    for (const char *c = edit->value; *c; c++)
        ce_buf_format(&lua, *edit->separator && strchr("\"\\\r\n", *c) ? "\\%03d" : "%c", *c);
    const char *plain = tcl_string(arena, edit->value, false);
    const char *for_lmod = tcl_string(arena, ce_buf_finish(&lua, arena), true);
    if (ce_equal(plain, for_lmod))
        return plain;
    return ce_format(
        arena,
        "[lindex [list %s [encoding convertfrom utf-8 %s]] [llength [info commands setPutMode]]]",
        plain, for_lmod);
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
    ce_buf_format(script, "%s\n", tcl_value(arena, edit));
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

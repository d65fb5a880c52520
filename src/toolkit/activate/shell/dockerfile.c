/* ENV lines for a Dockerfile. A list keeps what the base image has in it. */
#include "syntax.h"

#include "cudaenv/core/text.h"

static bool write_dockerfile(struct ce_arena *arena, struct ce_buf *script,
                             const struct ce_edit *edit, struct ce_error *err)
{
    (void)arena;
    if (strpbrk(edit->value, "\r\n"))
        return ce_fail(err, CE_FAILED, "a Dockerfile cannot hold the line break in %s", edit->name);
    ce_buf_format(script, "ENV %s=\"", edit->name);
    for (const char *c = edit->value; *c; c++)
        ce_buf_format(script, "%s%c", strchr("\"$\\", *c) ? "\\" : "", *c);
    /* An empty entry in a search path would stand for the working directory. */
    if (*edit->separator)
        ce_buf_format(script, "${%s:+%s$%s}", edit->name, edit->separator, edit->name);
    ce_buf_add(script, "\"\n");
    return true;
}

const struct ce_shell ce_shell_dockerfile = {
    .name = "dockerfile",
    .write_edit = write_dockerfile,
    .failure = "RUN false",
};

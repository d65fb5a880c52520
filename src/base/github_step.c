#include "cudaenv/base/github_step.h"

#include "cudaenv/base/sha256.h"
#include "cudaenv/os/os.h"

#include <string.h>

void ce_github_assign(struct ce_buf *text, const char *name, const char *value)
{
    if (!strpbrk(value, "\r\n")) {
        ce_buf_format(text, "%s=%s\n", name, value);
        return;
    }
    /* The value must not contain its delimiter, and no text contains its own digest. */
    struct ce_digest digest = ce_sha256_of(value, strlen(value));
    struct ce_digest_text delimiter = ce_digest_hex(&digest);
    ce_buf_format(text, "%s<<%s\n%s\n%s\n", name, delimiter.text, value, delimiter.text);
}

bool ce_github_append(const char *variable, const struct ce_buf *text, struct ce_error *err)
{
    const char *path = ce_os_variable(variable);
    if (path)
        return ce_os_output(path, true, text->data, text->size, err);
    ce_error_set(err, CE_NOT_FOUND, "%s is not set", variable);
    return ce_hint(err, "this works only in a step of GitHub Actions");
}

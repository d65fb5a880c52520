/* AWS's settings, from its variables and its shared files, ~/.aws/config and ~/.aws/credentials. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_CONFIG_H
#define CUDAENV_CACHE_STORAGE_AWS_CONFIG_H

#include "cudaenv/net/http.h"

enum ce_aws_file {
    CE_AWS_CONFIG_FILE,
    CE_AWS_CREDENTIALS_FILE,
};

struct ce_aws_setting {
    const char *section; /* as in the file, except that "profile ci" is "ci" */
    const char *name;    /* in lower case; one nested under "s3 =" is "s3.NAME" */
    const char *value;
    enum ce_aws_file file;
};

struct ce_aws_config {
    const struct ce_context *context;
    const char *profile; /* AWS_DEFAULT_PROFILE, AWS_PROFILE, or "default" */
    bool profile_named;
    const char *names_no_file; /* This is a variable that names a file that is absent, or NULL. */
    const char *region;
    const char *ca_bundle; /* NULL for the usual certificates */
    struct ce_strings sections;
    struct {
        CE_VECTOR(struct ce_aws_setting);
    } settings;
};

/* Reads the files, of which either may be absent. Everything belongs to the context's arena. */
bool ce_aws_config_load(const struct ce_context *context, struct ce_aws_config *config,
                        struct ce_error *err);
/* Returns a setting of a profile or another section, or NULL. The credentials file comes first. */
const char *ce_aws_config_get(const struct ce_aws_config *config, const char *section,
                              const char *name);
/* The same for one of the files alone. */
const char *ce_aws_config_get_in(const struct ce_aws_config *config, enum ce_aws_file file,
                                 const char *section, const char *name);
/* Sets `url` to the endpoint that the user chose for a service, which is "s3" or "sts", or to NULL
 * where AWS's own applies. */
bool ce_aws_endpoint(const struct ce_aws_config *config, const char *service, const char **url,
                     struct ce_error *err);
/* Returns the name of AWS's own server for a service in the region. */
const char *ce_aws_host(const struct ce_aws_config *config, const char *service);

#endif

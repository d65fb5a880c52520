/* The --host-compiler option of "install". */
#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/host/host_compiler.h"

const struct option host_compiler_option = {
    .name = "host-compiler",
    .value = "PATH",
    .help = "always use this C++ compiler; 'auto' chooses one, 'install' gets a gcc if none fits, "
            "and 'force-install' always uses that gcc",
    .choices = "auto install " CE_FORCE_INSTALL};

bool cli_host_compiler_request(const struct invocation *cli, struct ce_install_request *request,
                               struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    const char *name = cli_value(cli, "host-compiler");
    request->host_compiler = name;
    if (!name || ce_equal(name, "auto"))
        return true;
    if (ce_equal(name, "install") || ce_equal(name, CE_FORCE_INSTALL)) {
        request->host_compiler = ce_equal(name, "install") ? "auto" : name;
        return (request->platform == ce_platform_native() && !request->platform->windows) ||
               ce_fail(err, CE_USAGE,
                       "--host-compiler %s gets a gcc, for a toolkit that runs on this Linux",
                       name);
    }
    if (ce_host_compiler_find(cli->arena, &environment, name, &request->host_compiler, err))
        return true;
    ce_error_add_context(err, "--host-compiler");
    return ce_hint(err,
                   "give 'auto', 'install', or a C++ compiler such as g++-12 or /opt/gcc/bin/g++");
}

bool cli_provide_host_compiler(struct invocation *cli, const struct ce_toolkit *toolkit,
                               struct ce_error *err)
{
    const char *asked = cli_value(cli, "host-compiler");
    if (toolkit->host_compiler && ce_equal(toolkit->host_compiler, CE_FORCE_INSTALL))
        return ce_managed_gcc_install(&cli->context, toolkit, err);
    if (!asked || !ce_equal(asked, "install"))
        return true;
    struct ce_strings environment = ce_os_environment(cli->arena);
    ce_deactivate(cli->arena, &environment);
    struct ce_host_compiler present = ce_host_compiler_choose(&cli->context, toolkit, &environment);
    if (present.problem)
        return ce_managed_gcc_install(&cli->context, toolkit, err);
    ce_log(&cli->context, CE_STATUS,
           "No compiler to install: %s (%s) will do; '--host-compiler " CE_FORCE_INSTALL
           "' gets one even so",
           present.path, present.name);
    return true;
}

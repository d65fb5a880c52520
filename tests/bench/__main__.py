"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import aging, cache, compile, cores, getting, github, remote, toolkits

GROUPS = {
    "conda": toolkits.conda,
    "nvidia": toolkits.nvidia,
    "pypi": toolkits.pypi,
    "slow-link": toolkits.slow_link,
    "env": toolkits.env,
    "selftest": toolkits.selftest,
    "cache": cache.local,
    "scale": cache.scale,
    "s3": remote.s3,
    "install-cached": remote.install,
    "github": github.small_save,
    "aging": aging.s3,
    "aging-local": aging.local,
    "compile": compile.run,
    "getting": getting.program,
}
ON_REQUEST = {"cores-cache": cores.cache, "cores-install": cores.install}
ON_REQUEST["pypi-compiler"] = toolkits.pypi_compiler

for group in sys.argv[1:] or GROUPS:
    (GROUPS | ON_REQUEST)[group]()

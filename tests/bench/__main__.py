"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import cache, cores, remote, toolkits

GROUPS = {
    "conda": toolkits.conda,
    "nvidia": toolkits.nvidia,
    "slow-link": toolkits.slow_link,
    "env": toolkits.env,
    "selftest": toolkits.selftest,
    "cache": cache.local,
    "scale": cache.scale,
    "s3": remote.s3,
    "install-cached": remote.install,
}
ON_REQUEST = {"cores-cache": cores.cache, "cores-install": cores.install}

for group in sys.argv[1:] or GROUPS:
    (GROUPS | ON_REQUEST)[group]()

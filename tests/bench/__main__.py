"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import cache, remote, toolkits

GROUPS = {
    "install": toolkits.install,
    "selftest": toolkits.selftest,
    "cache": cache.local,
    "scale": cache.scale,
    "s3": remote.s3,
    "install-cached": remote.install,
}

for group in sys.argv[1:] or GROUPS:
    GROUPS[group]()

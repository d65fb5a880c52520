"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import cache, toolkits

GROUPS = {
    "install": toolkits.install,
    "selftest": toolkits.selftest,
    "cache": cache.local,
    "scale": cache.scale,
}

for group in sys.argv[1:] or GROUPS:
    GROUPS[group]()

"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import toolkits

GROUPS = {"install": toolkits.install, "selftest": toolkits.selftest}

for group in sys.argv[1:] or GROUPS:
    GROUPS[group]()

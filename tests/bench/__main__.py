"""Times cudaenv beside its peers. Names on the command line choose groups."""

import sys

from tests.bench import aging, behind, budget, cache, cluster, compile, cores, getting, github
from tests.bench import real, remote, toolkits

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
    "behind": behind.run,
    "ggml": real.ggml,
    "ggml-peers": real.ggml_peers,
    "flash": real.flash,
    "bitsandbytes": real.bitsandbytes,
    "torch": real.torch,
    "budget-full": budget.full,
    "budget-checkouts": budget.checkouts,
    "budget-hit": budget.direct_hit,
    "cluster-step": cluster.step,
    "getting": getting.program,
}
ON_REQUEST = {
    "cores-cache": cores.cache,
    "cores-install": cores.install,
    "pypi-compiler": toolkits.pypi_compiler,
    "budget-memory": budget.memory,
    "budget-architectures": budget.architectures,
    "cluster": cluster.wide,
}

for group in sys.argv[1:] or GROUPS:
    (GROUPS | ON_REQUEST)[group]()

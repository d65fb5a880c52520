"""The cache through S3, beside one archive that is uploaded or downloaded whole."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from tests.bench.cache import (
    RESTORE,
    SAVE,
    SET_ASIDE,
    TAR,
    UNTAR,
    bytes_added,
    insert_into_libraries,
    lay_out,
)
from tests.bench.measure import compare, judge, timed, workplace
from tests.bench.toolkits import EMPTY_HOME, curl_and_tar
from tests.support.daemons import seaweedfs
from tests.support.proxy import Proxy
from tests.support.real import DATA, library_mirror
from tests.support.server import Server

CURL = """curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \\
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' $AWS_ENDPOINT_URL/private/cache.tzst"""


@contextlib.contextmanager
def with_s3():
    with tempfile.TemporaryDirectory(dir=DATA) as folder, seaweedfs(Path(folder)) as (variables, _):
        with workplace(**variables) as place:
            yield place


def through(place, title, prefixes):
    def first_save():
        place.env["CUDAENV_CACHE_REMOTE"] = f"s3://private/{next(prefixes)}"
        return timed(place, SAVE, EMPTY_HOME)

    upload = f"{TAR.format('cache.tzst')}; {CURL} -T cache.tzst"
    compare(
        f"{title}: first save", 0.8, first_save, lambda: timed(place, upload, "rm -f cache.tzst")
    )
    download = f"{CURL} -o cache.tzst; {UNTAR.format('cache.tzst')}"
    memory = compare(
        f"{title}: cold restore",
        0.5,
        lambda: timed(place, RESTORE, f"{EMPTY_HOME}; {SET_ASIDE}"),
        lambda: timed(place, download, f"rm cache.tzst; {SET_ASIDE}"),
    )
    judge(f"{title}: peak MiB", memory, 400, "")
    place.shell(f"{EMPTY_HOME}; {SET_ASIDE}; {RESTORE}")
    insert_into_libraries(place)
    added, theirs = bytes_added(place, "edited"), (place.cwd / "cache.tzst").stat().st_size
    judge(f"{title}: bytes after five insertions", added / theirs, 0.03, f"{added:,}")


def s3():
    with with_s3() as place, Proxy(place.folder / "proxy", delay=0.05) as proxy:
        lay_out(place, "llvm-build")
        prefixes = itertools.count()
        through(place, "S3", prefixes)
        place.env["http_proxy"] = proxy.url
        through(place, "S3, 50 ms away", prefixes)


def install():
    with with_s3() as place, Server(library_mirror()) as server:
        place.env |= {"CUDAENV_MIRROR": f"{server.url}/nvidia", "CUDAENV_TRUST_MIRROR": "1"}
        ours = "cudaenv install 12.2 --no-selftest --cache --remote s3://private/toolkits"
        peer = curl_and_tar(place, "default")
        place.shell(ours)
        compare(
            "install --cache with libraries: curl and tar",
            0.15,
            lambda: timed(place, ours, EMPTY_HOME),
            lambda: timed(place, peer, "rm -rf cuda"),
            rounds=3,
        )

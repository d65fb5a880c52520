"""Installing, activating, and the quick selftest."""

import os
import subprocess
import sys
import time
import zipfile

from tests.bench.measure import ROUNDS, compare, judge, timed, workplace
from tests.support.program import ROOT
from tests.support.real import DATA, compiler_mirror, library_mirror
from tests.support.server import Handler, Server
from tests.support.wheels import RELEASE, index_of, project_of

EMPTY_HOME = "rm -rf $CUDAENV_HOME"
LINK_RATE = 20e6  # bytes a second; the transfer then takes about as long as the unpacking


def installing(profile, release="12.2"):
    return f"cudaenv install {release} --profile {profile} --no-selftest"


def archives_of(place, profile, release="12.2"):
    plan = place.json("install", release, "--profile", profile, "--dry-run")
    return plan["toolkits"][0]["archives"]


def from_nvidia(server):
    return workplace(CUDAENV_MIRROR=f"{server.url}/nvidia", CUDAENV_TRUST_MIRROR="1")


def curl_and_tar(place, profile):
    step = "curl -fsS {url} | tar -xJ -C cuda --strip-components=1"
    return "; ".join(["mkdir cuda", *(step.format(**each) for each in archives_of(place, profile))])


def against_micromamba(title, profile):
    with Server(library_mirror()) as server, workplace(CUDAENV_SOURCES="conda") as place:
        channel = place.env["CUDAENV_CONDA_CHANNEL"] = f"{server.url}/conda"
        archives = archives_of(place, profile)
        absent = {
            each["component"]
            for each in archives
            if not (server.folder / "conda" / each["file"]).exists()
        }
        files = [
            os.path.basename(each["file"]) for each in archives if each["component"] not in absent
        ]
        specs = " ".join("=".join(file.removesuffix(".conda").rsplit("-", 2)) for file in files)
        ours = installing(profile) + "".join(f" --without {name}" for name in absent)
        peer = f"micromamba create -qy -r $PWD/mamba -n cuda --no-rc -c {channel} --no-deps {specs}"
        memory = compare(
            f"{title}, conda: micromamba",
            0.6,
            lambda: timed(place, ours, EMPTY_HOME),
            lambda: timed(place, peer, "rm -rf mamba ~/.cache ~/.mamba"),
        )
        judge(f"{title}, conda: peak MiB", memory, 128, "")


def conda():
    against_micromamba("compiler", "compiler")
    against_micromamba("libraries", "default")


def nvidia():
    for title, profile, goal in (("compiler", "compiler", 0.95), ("libraries", "default", 0.55)):
        with Server(library_mirror()) as server, from_nvidia(server) as place:
            ours, peer, firsts = installing(profile), curl_and_tar(place, profile), []

            def first():
                firsts.append(timed(place, ours, EMPTY_HOME))
                return firsts[-1]

            rounds = ROUNDS if profile == "compiler" else min(ROUNDS, 3)
            compare(
                f"{title}, NVIDIA's: curl and tar",
                goal,
                first,
                lambda: timed(place, peer, "rm -rf cuda"),
                rounds,
            )
            compare(
                f"{title}, again from the store",
                0.05,
                lambda: timed(place, ours, "cudaenv uninstall 12.2"),
                firsts.pop,
                rounds,
            )


class SlowLink(Handler):
    """All connections share the one rate."""

    def send_file(self, file, fault):
        self.head(200, file.stat().st_size)
        with file.open("rb") as stream:
            while block := stream.read(1 << 18):
                with self.server.lock:
                    start = max(self.server.free_at, time.monotonic() - 0.02)
                    due = self.server.free_at = start + len(block) / LINK_RATE
                time.sleep(max(due - time.monotonic(), 0))
                self.wfile.write(block)


def slow_link():
    with Server(library_mirror(), handler=SlowLink) as server, from_nvidia(server) as place:
        server.free_at = 0
        ours = installing("default")
        transfer = "; ".join(
            f"curl -fsS {each['url']} >/dev/null" for each in archives_of(place, "default")
        )
        unpacking = f"CUDAENV_MIRROR={server.folder}/nvidia {ours}"
        compare(
            "libraries at 20 MB/s: the longer bare step",
            1.15,
            lambda: timed(place, ours, EMPTY_HOME),
            lambda: max(timed(place, transfer), timed(place, unpacking, EMPTY_HOME)),
            min(ROUNDS, 3),
        )


def env():
    with Server(compiler_mirror()) as server, from_nvidia(server) as place:
        place.shell(
            f"{installing('compiler')};"
            " micromamba create -qy --offline --no-rc -r $PWD/mamba -n cuda"
        )
        often = "for i in {{1..100}}; do {} >/dev/null; done".format
        activate = "micromamba shell activate -s bash -p $PWD/mamba/envs/cuda"
        compare(
            "env, 100 times: micromamba shell activate",
            0.5,
            lambda: timed(place, often("cudaenv env 12.2")),
            lambda: timed(place, often(activate)),
        )


def selftest():
    mirror = os.environ.get("CUDAENV_TEST_MIRROR") or compiler_mirror() / "nvidia"
    with workplace(CUDAENV_MIRROR=os.path.abspath(mirror), CUDAENV_TRUST_MIRROR="1") as place:
        place.install("12.2", "--profile", "compiler")
        trivial = f'eval "$(cudaenv env)"; nvcc "{ROOT}/docs/hello.cu"; ./a.out'
        compare(
            "quick selftest: nvcc and run of a trivial program",
            2,
            lambda: timed(place, "cudaenv selftest --quick"),
            lambda: timed(place, trivial),
        )


def uv():
    folder = DATA / "uv"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "uv"]
        subprocess.run(pip, check=True)
    return folder / "bin/uv"


def against_uv(title, profile, goal):
    with workplace(CUDAENV_SOURCES="pypi") as place:
        archives = archives_of(place, profile, RELEASE)
        wheels = index_of(each["file"] for each in archives)
        specs = " ".join(f"{project_of(each['file'])}=={each['version']}" for each in archives)
        with Server(wheels, handler=Index) as server:
            place.env["CUDAENV_PYPI_INDEX"] = server.url
            options = f"-q --no-config --no-deps --default-index {server.url} --cache-dir uv-cache"
            compare(
                f"{title}, wheels: uv pip install",
                goal,
                lambda: timed(place, installing(profile, RELEASE), EMPTY_HOME),
                lambda: timed(
                    place,
                    f"{uv()} pip install {options} --target site {specs}",
                    "rm -rf site uv-cache",
                ),
            )


class Index(Handler):
    """Serves each wheel's metadata apart, as PyPI does, so that uv reads no wheel twice."""

    def do_GET(self):
        path = self.server.folder / self.path.strip("/")
        if path.is_dir():
            links = (
                f'<a href="{f.name}" data-core-metadata="true">{f.name}</a>' for f in path.iterdir()
            )
            body = "".join(links).encode()
        elif path.suffix == ".metadata":
            with zipfile.ZipFile(path.with_suffix("")) as wheel:
                body = wheel.read(next(n for n in wheel.namelist() if n.endswith("-info/METADATA")))
        else:
            return super().do_GET()
        self.head(200, len(body), Content_Type="text/html")
        self.wfile.write(body)


def pypi_compiler():
    against_uv("compiler", "compiler", 0.9)


def pypi():
    pypi_compiler()
    against_uv("libraries", "default", 0.8)

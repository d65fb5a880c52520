"""Installing, and the quick selftest."""

import os

from tests.bench.measure import compare, judge, timed, workplace
from tests.support.program import ROOT
from tests.support.real import compiler_mirror
from tests.support.server import Server


def against_micromamba(title, mirror, profile):
    with Server(mirror) as server, workplace(CUDAENV_SOURCES="conda") as place:
        channel = place.env["CUDAENV_CONDA_CHANNEL"] = f"{server.url}/conda"
        plan = place.json("install", "12.2", "--profile", profile, "--dry-run")["toolkits"][0]
        files = [os.path.basename(each["file"]).removesuffix(".conda") for each in plan["archives"]]
        specs = " ".join("=".join(file.rsplit("-", 2)) for file in files)
        ours = f"cudaenv install 12.2 --profile {profile} --no-selftest"
        peer = f"micromamba create -qy -r $PWD/mamba -n cuda --no-rc -c {channel} --no-deps {specs}"
        memory = compare(
            f"install {title}: micromamba",
            0.6,
            lambda: timed(place, ours, "rm -rf $CUDAENV_HOME"),
            lambda: timed(place, peer, "rm -rf mamba ~/.cache ~/.mamba"),
        )
        judge(f"install {title}: peak MiB", memory, 128, "")


def curl_and_tar(place, profile):
    plan = place.json("install", "12.2", "--profile", profile, "--dry-run")["toolkits"][0]
    steps = [
        f"curl -fsS {each['url']} | tar -xJ -C cuda --strip-components=1"
        for each in plan["archives"]
    ]
    return "; ".join(["mkdir cuda", *steps])


def install():
    against_micromamba("compiler, conda", compiler_mirror(), "compiler")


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

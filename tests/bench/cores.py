"""How the work scales with processors. It needs no download: the large files are those of the
toolkit in BENCH_TOOLKIT, and the small ones the tree in BENCH_TREE."""

import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.cache import RESTORE, SAVE, SET_ASIDE
from tests.bench.measure import timed, workplace

TOOLKIT = Path(os.environ.get("BENCH_TOOLKIT", "/usr/local/cuda"))
TREE = os.environ.get("BENCH_TREE", "/usr/include")
PARTS = {
    f"lib{name}": f"lib64/lib{name}*.so*"
    for name in "cublas cufft curand cusolver cusparse npp".split()
}
PARTS |= {"cuda_nvcc": "bin nvvm", "cuda_cudart": "lib64/libcudart*", "cuda_cccl": "include/"}


def across_processors(place, title, command, before):
    counts = sorted(
        {2, 4, 8, len(os.sched_getaffinity(0))} & set(range(len(os.sched_getaffinity(0)) + 1))
    )
    runs = [
        {jobs: timed(place, f"{command} --jobs {jobs}", before) for jobs in counts}
        for _ in range(2)
    ]
    best = {jobs: min(run[jobs] for run in runs) for jobs in counts}
    shown = "  ".join(f"{jobs}: {seconds:.2f} s" for jobs, (seconds, _) in best.items())
    print(f"{title:<28} {shown}  peak {best[counts[-1]][1]:.0f} MiB", flush=True)


def pack(redist, name):
    file = redist / f"{name}.tar.xz"
    script = f"tar -c --transform 's,^,top/,S' {PARTS[name]} | xz -0 -T1 >{file}"
    subprocess.run(script, shell=True, cwd=TOOLKIT, check=True)
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    return {
        "version": "1",
        "linux-x86_64": {"relative_path": file.name, "sha256": digest, "size": file.stat().st_size},
    }


def install():
    with workplace(CUDAENV_TRUST_MIRROR="1") as place, ThreadPoolExecutor() as pool:
        redist = place.cwd / "cuda/redist"
        redist.mkdir(parents=True)
        manifest = dict(zip(PARTS, pool.map(lambda name: pack(redist, name), PARTS)))
        (redist / "redistrib_12.2.2.json").write_text(json.dumps(manifest))
        place.env["CUDAENV_MIRROR"] = place.cwd
        across_processors(
            place, "install", "cudaenv install 12.2 --no-selftest", "rm -rf $CUDAENV_HOME"
        )
        alone = [timed(place, f"xz -dc -T1 {file} >/dev/null")[0] for file in redist.glob("*.xz")]
        print(f"the slowest archive, by xz alone: {max(alone):.2f} s")


def cache():
    for title, source in (("large files", TOOLKIT / "lib64"), ("small files", TREE)):
        with workplace() as place:
            place.shell('cp -a "$SOURCE/." tree; find tree -type l -delete', SOURCE=source)
            print(place.shell("echo $(find tree -type f | wc -l) files, $(du -sh tree)"), end="")
            across_processors(place, f"save, {title}", SAVE, "rm -rf $CUDAENV_HOME")
            across_processors(place, f"restore, {title}", RESTORE, SET_ASIDE)

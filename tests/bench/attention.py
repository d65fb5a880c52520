"""Runs compiled kernels of FlashAttention on the GPU."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.bench.measure import judge

KERNEL_FILE = re.compile(r"flash_fwd_hdim(\d+)_(fp16|bf16)_(causal_)?sm80\.cu")


def kernel_lines(sources: Sequence[Path]) -> Iterator[str]:
    for size, kind, causal in (m.groups() for s in sources if (m := KERNEL_FILE.match(s.name))):
        element = "half_t" if kind == "fp16" else "bfloat16_t"
        yield f"RUN({element}, {size}, {'true' if causal else 'false'})\n"


def run_attention(nvcc: Path, flags: Sequence[str], sources: Sequence[Path], folder: Path) -> None:
    """The folder has their objects. Of PyTorch, they call only the check of CUDA's errors."""
    lines = list(kernel_lines(sources))
    if not lines:
        return print("    skipped the run on the GPU, since no file is a plain forward kernel")
    (folder / "kernels.inc").write_text("".join(lines))
    objects = sorted(folder.glob("*.o"))
    undefined = subprocess.check_output(["nm", "-u", *objects], text=True)
    checks = set(re.findall(r"\S+c10_cuda_check_implementation\S+", undefined))
    linker = [f"-Xlinker=--defsym={name}=check_cuda" for name in checks]
    linker += ["-Xlinker=--unresolved-symbols=ignore-all", "-Xcompiler=-no-pie"]
    program, source = folder / "attention", Path(__file__).with_name("attention.cu")
    command = [nvcc, *flags, "-w", f"-I{folder}", source, *objects, *linker, "-o", program]
    subprocess.run(command, check=True)
    ran = subprocess.run([program], capture_output=True, text=True)
    print(ran.stdout + ran.stderr, end="", flush=True)
    if not shutil.which("nvidia-smi") and "CUDA says" in ran.stdout:
        return print("    skipped the run on the GPU, since there is none")
    judge(
        "FlashAttention: kernels that fail on the GPU", abs(ran.returncode), 0, f"of {len(lines)}"
    )

"""Two objects never export one module id where plain nvcc would give them two."""

import re
import subprocess

import pytest

from tests.compile.project import COMMAND, KERNEL

VERIFY = {"CUDAENV_COMPILE_VERIFY": "1"}
# The host compiler makes an anonymous namespace's kernel a global symbol with the id in its name.
ANONYMOUS = """namespace { __global__ void hidden(int *x) { *x = 2; } __device__ int total; }
static __constant__ int table[] = {1, 2};
__global__ void sum(int i) { static int calls; total += table[i] + calls++; }
void launch_hidden(int *x) { hidden<<<1, 1>>>(x); }
"""
PRIVATE = """namespace { __device__ int total; }
__global__ void add(int i) { total += i; }
"""


def exported_ids(path):
    symbols = subprocess.check_output(["nm", "--extern-only", path], text=True)
    return set(re.findall(r"_[0-9a-f]{8}_4_a_cu_\w+", symbols))


@pytest.mark.parametrize("text, flags", [(ANONYMOUS, []), ("", ["-rdc=true"])], ids=["anon", "rdc"])
@pytest.mark.parametrize("edit", ["", "int other() { return 2; }"], ids=["copy", "edited"])
def test_an_exported_id_is_nvccs_in_each_folder(each_project, tmp_path, text, flags, edit):
    """cicc's output is still reused, with the id changed."""
    each_project.write({"src/a.cu": KERNEL + text})
    other = each_project.copy_to(tmp_path / "other")
    other.write({"src/a.cu": KERNEL + text + edit})
    each_project.compile(*COMMAND, *flags)
    first = exported_ids(each_project.folder / "a.o")
    outcome = other.check(*COMMAND, *flags)
    assert first and not first & exported_ids(other.folder / "a.o")
    assert edit or outcome == "steps"
    each_project.write({"src/a.cu": "// A comment\n" + KERNEL + text})
    assert each_project.check(*COMMAND, *flags) == "tokens"


def test_a_private_id_does_not_keep_another_checkout_from_hitting(each_project, tmp_path):
    each_project.write({"src/a.cu": KERNEL + PRIVATE})
    other = each_project.copy_to(tmp_path / "other")
    each_project.compile(*COMMAND)
    assert other.compile(*COMMAND, **VERIFY) == "direct"
    assert b"_GLOBAL__N_" in (other.folder / "a.o").read_bytes()
    assert not exported_ids(other.folder / "a.o")


@pytest.mark.parametrize("flag", ["-rdc=false", "-rdc=true"])
def test_an_exported_random_id_is_never_used_again(each_project, flag):
    """The source has no external symbol. A build may move an object away and compile again."""
    text = "namespace { __global__ void k(int *x) { *x = %d; } }\n"
    objects = []
    for number, output in ((1, "a.o"), (1, "b.o"), (2, "a.o")):
        each_project.write({"src/a.cu": text % number})
        each_project.compile("-w", flag, "-c", "src/a.cu", "-o", output)
        objects.append(
            (each_project.folder / output).rename(each_project.folder / f"{len(objects)}.o")
        )
    assert exported_ids(objects[0])
    link = [each_project.nvcc, "-w", "-dlink", *objects, "-o", each_project.folder / "linked.o"]
    subprocess.run(link, check=True)
    subprocess.run(["ld", "-r", *objects, "-o", each_project.folder / "all.o"], check=True)


def test_a_private_random_id_is_kept_and_with_it_the_device_code(project):
    text = "namespace { __device__ int total; }\nstatic __global__ void k() { total++; }\n"
    text += "#ifndef __CUDA_ARCH__\nusing T = %s;\n#endif\n"
    project.write({"src/a.cu": text % "int"})
    project.compile(*COMMAND, "-w")
    project.write({"src/a.cu": text % "long"})
    assert project.compile(*COMMAND, "-w", options=["-v"]) == "steps"
    assert "Reused the output of ptxas" in project.last.stderr
    assert project.compile(*COMMAND, "-w", **VERIFY) == "direct"


def test_only_the_toolkits_own_anonymous_names_may_be_shared(project, tmp_path):
    library = "namespace thrust { namespace { template <class T> int get(T) { return 1; } }\n"
    library += "template <class T> int call(T value) { return get(value); } }\n"
    other = project.copy_to(tmp_path / "other")
    for value, outcome in (("1", "direct"), ("Mine()", "steps")):
        text = f"namespace {{ struct Mine {{}}; }}\nint use() {{ return thrust::call({value}); }}"
        for each in (project, other):
            each.write({"src/a.cu": KERNEL + library + text})
            last = each.compile(*COMMAND, "-w")
        assert last == outcome and exported_ids(other.folder / "a.o")


def test_relocatable_ptx_with_private_names_has_its_own_id(project, tmp_path):
    command = ["-Iinclude", "-rdc=true", "-ptx", "src/a.cu"]
    other = project.copy_to(tmp_path / "other")
    project.compile(*command)
    assert other.check(*command) == "direct"
    for each in (project, other):
        each.write({"src/a.cu": KERNEL + PRIVATE})
        assert each.check(*command) == "miss"

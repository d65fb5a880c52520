"""An installed toolkit has the scripts that lead its nvcc to the compile cache."""

import shutil

import pytest

from tests.support.release import COMPONENTS, publish

PROFILE = "TOP = $(_HERE_)/..\nCICC_PATH = $(TOP)/nvvm/bin\n"
TOOLS = {f"bin/{name}": '#!/bin/sh\necho "$@"\n' for name in ("cudafe++", "ptxas", "fatbinary")}


@pytest.fixture
def root(cudaenv, server):
    publish(
        server.folder, cuda_nvcc=COMPONENTS["cuda_nvcc"] | TOOLS | {"bin/nvcc.profile": PROFILE}
    )
    cudaenv.install("12.2", "--profile", "compiler")
    return cudaenv.root()


def test_they_are_part_of_the_toolkit_and_the_store_keeps_nvidias_profile(cudaenv, root):
    profile = (root / "bin/nvcc.profile").read_text()
    assert profile.startswith(PROFILE) and "$(CICC_PATH)$(CUDAENV_NVCC_STEPS)" in profile
    assert [path.read_text() for path in (cudaenv.home / "store").rglob("nvcc.profile")] == [
        PROFILE
    ]
    assert cudaenv.json("verify")["damaged"] == []
    (root / "nvvm/bin-cached/ptxas").unlink()
    cudaenv("verify", status=1)
    cudaenv("verify", "--repair")
    assert cudaenv.shell(f"'{root}/nvvm/bin-cached/ptxas' 'a b'") == "a b\n"


def test_a_toolkit_without_them_gets_them_from_the_store(cudaenv, server, root):
    shutil.rmtree(root / "nvvm/bin-cached")
    server.requests.clear()
    cudaenv("exec", "--", "true")
    assert not (root / "nvvm/bin-cached").exists()
    assert cudaenv("exec", "--compile-cache", "--", "true").stderr == ""
    assert cudaenv.json("verify")["damaged"] == [] and not server.requests


def test_a_profile_that_was_edited_before_they_came_is_kept(cudaenv, server):
    """Here they come with cuBLAS, which brings the last of their tools."""
    nvcc = COMPONENTS["cuda_nvcc"] | {"bin/nvcc.profile": PROFILE, "bin/cudafe++": "#!/bin/sh\n"}
    later = {name: text for name, text in TOOLS.items() if name not in nvcc}
    publish(server.folder, cuda_nvcc=nvcc, libcublas=COMPONENTS["libcublas"] | later)
    cudaenv.install("12.2", "--profile", "compiler")
    profile = cudaenv.root() / "bin/nvcc.profile"
    assert "CUDAENV_NVCC_STEPS" not in profile.read_text()
    profile.write_text(PROFILE + "# Mine\n")
    assert "keeping the changes" in cudaenv.install("12.2", "--with", "cublas").stderr
    assert profile.read_text() == PROFILE + "# Mine\n"
    said = cudaenv.shell("cudaenv exec --compile-cache -- cudaenv doctor || :")
    assert "its nvcc.profile is edited" in said


def test_an_adopted_toolkit_stays_as_it_is(cudaenv, root, tmp_path):
    theirs = shutil.copytree(root, tmp_path / "cuda", symlinks=True)
    for folder in (".cudaenv", "nvvm/bin-cached"):
        shutil.rmtree(theirs / folder)
    (theirs / "bin/nvcc.profile").write_text(PROFILE)
    cudaenv("uninstall", "12.2")
    cudaenv("adopt", theirs)
    cudaenv("exec", "--compile-cache", "--", "true")
    assert (theirs / "bin/nvcc.profile").read_text() == PROFILE
    assert not (theirs / "nvvm/bin-cached").exists()
    assert "has no stand-ins" in cudaenv.shell(
        "cudaenv exec --compile-cache -- cudaenv doctor || :"
    )

"""env --shell dockerfile. Docker itself does not run here; sh reads double quotes as it does."""

from tests.support.release import publish


def test_env_lines_keep_the_images_own_lists(cudaenv, server, tmp_path):
    publish(server.folder)
    cudaenv.env["CUDAENV_HOME"] = str(tmp_path / "a \"b\" $c \\ 'd' é")
    cudaenv.install("12.2")
    root = cudaenv.root()
    lines = cudaenv("env", "--shell", "dockerfile", LD_LIBRARY_PATH="/of/the/host").stdout
    assert all(line.startswith("ENV ") for line in lines.splitlines()) and "host" not in lines
    script = lines.replace("ENV ", "export ") + "printenv CUDA_HOME PATH LD_LIBRARY_PATH"
    found = cudaenv.shell(script, PATH="/bin").splitlines()
    assert found == [str(root), f"{root}/bin:/bin", f"{root}/lib64"]


def test_a_line_break_is_refused_and_the_build_would_fail(cudaenv, manifest, tmp_path):
    cudaenv.env["CUDAENV_HOME"] = str(tmp_path / "a\nRUN evil")
    cudaenv.install("12.2")
    result = cudaenv("env", "--shell", "dockerfile", status=1)
    assert result.stdout == "RUN false\n" and "line break" in result.stderr

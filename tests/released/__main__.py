"""Runs the last release's own command-line tests on the program that CUDAENV_PROGRAM names.

The arguments are pytest's. The tests that changed.txt lists are left out; a line there is the
start of their ids.
"""

import signal
import subprocess
import sys
from pathlib import Path

from tests.support.released import released_checkout

lines = Path(__file__).with_name("changed.txt").read_text().splitlines()
left_out = [f"--deselect={line}" for line in lines if line and not line.startswith("#")]
print("Skipped: the tests for which tests/released/changed.txt gives a reason")
# A shell starts background jobs with SIGINT ignored, and the tests would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
command = [sys.executable, "-m", "pytest", *sys.argv[1:], *left_out, "tests/cli"]
sys.exit(subprocess.run(command, cwd=released_checkout()).returncode)

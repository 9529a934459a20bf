"""Block lengths and OpenACC, in a Fortran program that needs no file. Without a GPU, OpenACC runs on the CPU."""

import shutil
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LISTED = (ROOT / "fortran/src/sources.txt").read_text().split()
SOURCES = [
    *(ROOT / "fortran/src" / name for name in takewhile(lambda name: not name.startswith("io/"), LISTED)),
    ROOT / "benchmarks/driver/made_up_host.f90",
    Path(__file__).with_name("device_check.f90"),
]


def test_block_lengths_with_run_time_checks_and_no_openacc(shell, tmp_path):
    checks = ["-fcheck=bounds,do,pointer", "-ffpe-trap=invalid,zero,overflow", "-finit-real=snan"]
    shell("gfortran", "-O0", *checks, *SOURCES, "-o", "check", cwd=tmp_path)
    shell(tmp_path / "check")
    refused = subprocess.run([tmp_path / "check", "device"], capture_output=True, text=True, check=False)
    assert "built without OpenACC" in refused.stdout


@pytest.mark.skipif(not shutil.which("x86_64-linux-gnu-accel-nvptx-none-gcc-12"), reason="no gcc-12-offload-nvptx")
def test_compiled_for_nvidia_it_gives_the_cpus_ozone(shell, tmp_path):
    offload = ["-fopenacc", "-foffload=nvptx-none", "-foffload-options=-misa=sm_80 -lm -lgfortran"]
    shell("gfortran-12", "-O3", "-ffp-contract=off", *offload, *SOURCES, "-o", "check", cwd=tmp_path)
    assert b".entry __mloz_product_MOD_multiply" in (tmp_path / "check").read_bytes()
    assert "largest difference" in shell(tmp_path / "check", "device")

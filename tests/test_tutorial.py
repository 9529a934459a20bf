import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_tutorials_commands_lead_to_a_checked_set_and_drop(shell, tmp_path):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL | re.MULTILINE)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = shell("bash", "-euc", "".join(blocks), cwd=tmp_path, env={"PATH": path})
    for expected in ("stable scheme", "report/report.html", "ICON check passed", "host minus source", "Safe to couple"):
        assert expected in printed

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="its faults are Linux's")
def test_no_change_is_lost_or_half_applied_under_kills_and_faults():
    command = [sys.executable, Path(__file__).with_name("soak.py"), "--kills=10", "--rounds=2"]

    soak = subprocess.run(command, capture_output=True, text=True)

    assert soak.returncode == 0, soak.stderr
    assert soak.stdout.startswith("10 kills")

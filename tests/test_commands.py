"""`python -m torch_ascend_ops`."""

import os
import re
import subprocess
import sys

import pytest
import torch

from torch_ascend_ops import _bench, _selftest


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        from torch_ascend_ops.__main__ import main

        monkeypatch.setattr(sys, "argv", ["torch_ascend_ops", *arguments])
        return main(), capsys.readouterr().out

    return run


def test_info(command):
    status, output = command("info")
    assert status == 0 and re.search(r"cpu +(default|avx2|avx512) kernels", output)


def test_selftest_passes_and_can_fail(command, monkeypatch):
    status, output = command("selftest", "--device", "cpu")
    assert status == 0 and output.endswith(" 0 failed\n")
    monkeypatch.setitem(
        _selftest.PLAIN_FORMS, torch.ops.torch_ascend_ops.threshold.default, lambda x, *_: x.clone()
    )
    status, output = command("selftest", "--device", "cpu")
    assert status == 1 and output.endswith(" 8 failed\n")


def test_bench_writes_a_report(command, device, tmp_path):
    path = tmp_path / "report.md"
    status, output = command(
        "bench", f"--device={device}", "--only=rot90", "--small", f"--output={path}"
    )
    assert status == 0 and path.read_text() == output and f"on torch {torch.__version__}" in output
    assert re.search(r"\| rot90 \| ok \| float32 .* \| torch's( \| \S+ / \S+ = \S+x){2} \|", output)
    simulated = "ASCEND_SIM_ROOT" in os.environ
    assert ("the times below mean nothing" in output) == simulated == ("Ascend" in output)


BREAK_TWO_CALLS = """
import dataclasses, os, torch_ascend_ops
from torch_ascend_ops._registration import DECLARED

samples = DECLARED["threshold_cv"].samples
samples[0] = dataclasses.replace(samples[0], function=lambda src: os._exit(9))
samples[1] = dataclasses.replace(samples[1], function=lambda src: src.view(-5))
if __name__ == "__main__":
    from torch_ascend_ops.__main__ import main

    raise SystemExit(main())
"""


def test_in_bench_a_crash_or_an_error_does_not_hide_the_other_calls(tmp_path):
    (script := tmp_path / "broken.py").write_text(BREAK_TWO_CALLS)
    command = [sys.executable, script, "bench", "--device=cpu", "--only=cv.threshold ", "--small"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "binary | **FAILED**: the process died with status 9" in result.stdout
    assert "trunc | **FAILED** in uint8: invalid shape" in result.stdout
    assert "to dst | ok" in result.stdout and result.returncode == 1


@pytest.mark.parametrize(
    ("seconds", "noisy"),
    [
        ([1, 1.02, 0.98, 1.01, 9], False),  # one hiccup leaves the median alone
        ([1, 1.5, 0.9, 1.4, 1.1], True),
        ([3, 3.1, 1, 3, 2.9], True),
    ],
)
def test_bench_knows_noisy_times(seconds, noisy):
    assert _bench.summarise(seconds).noisy == noisy


def test_bench_names_the_rows_that_are_noisy(command, monkeypatch):
    rows = [_bench._Row(True, ["steady"]), _bench._Row(True, ["shaky"], noisy=True)]
    monkeypatch.setattr(_bench, "_rows", lambda *_: rows)
    assert "**Too noisy to trust:** the times of shaky.\n" in command("bench", "--device=cpu")[1]

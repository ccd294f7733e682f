import os
import signal
import subprocess

import numpy as np
import pytest

PROGRAM = os.environ.get("SKETCHMIX_COMMAND", "sketchmix")
CENTRES = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])


@pytest.fixture(scope="session")
def blobs():
    rows = np.repeat(CENTRES, 10_000, axis=0) + np.random.default_rng(0).normal(size=(30_000, 2))
    rows.setflags(write=False)
    return rows


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_raises():
    """A shell starts background jobs with SIGINT ignored, and Python then leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        return subprocess.run([PROGRAM, *map(str, arguments)], check=True, capture_output=True, text=True).stdout

    return run


def assert_recovered(means):
    assert len(means) == 3
    assert np.linalg.norm(CENTRES[:, None] - means, axis=2).min(axis=1).max() < 0.1


def gap(first, second):
    one, other = first.info(values=True), second.info(values=True)
    assert (one["rows"], one["fingerprint"]) == (other["rows"], other["fingerprint"])
    return max(np.abs(np.subtract(one[part], other[part])).max() for part in ("real", "imag"))

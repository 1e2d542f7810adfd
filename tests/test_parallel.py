import os
import resource
import signal
import subprocess
import sys

import pytest


def ignore_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def use_up_low_descriptors():
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    for _ in range(1100):
        os.set_inheritable(os.dup(0), True)


@pytest.mark.parametrize("setup", [ignore_children, use_up_low_descriptors])
def test_workers_under_an_odd_parent(sample, many, setup):
    done = sample("classify", many / "spam", preexec_fn=setup, close_fds=False)
    assert (len(done.out.splitlines()), done.err) == (900, "")


HALF_A_RESULT = """
import os, signal
from multiprocessing.connection import Connection
from spamnb.errors import TryAgainError
from spamnb.parallel import in_workers

def send_half(self, data):
    os.write(self.fileno(), (999).to_bytes(4) + b"x")
    os.kill(os.getpid(), signal.SIGKILL)

def work(job):
    Connection._send_bytes = send_half

try:
    list(in_workers(work, [1]))
except TryAgainError as error:
    print(error)
"""


def test_a_worker_that_dies_halfway_through_a_result():
    done = subprocess.run([sys.executable, "-c", HALF_A_RESULT], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout[:13]) == (0, b"a worker died")

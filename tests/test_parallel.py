import os
import resource
import signal
import subprocess
import sys

import pytest

from spamnb.parallel import in_workers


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
from spamnb.errors import TryAgainError
from spamnb.parallel import in_workers

class Deadly:
    def __reduce__(self):
        os.kill(os.getpid(), signal.SIGKILL)

try:
    list(in_workers(lambda job: [bytes(1 << 20), Deadly()], range(20)))
except TryAgainError as error:
    print(error)
"""


def test_a_worker_that_dies_halfway_through_a_result():
    done = subprocess.run([sys.executable, "-c", HALF_A_RESULT], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout[:13]) == (0, b"a worker died")


def test_results_of_any_size_come_back_in_order():
    sizes = [(number * 7919) % 300_000 for number in range(60)]
    assert list(in_workers(lambda job: job * 2, map(bytes, sizes))) == [bytes(2 * n) for n in sizes]

"""BLAS has one thread for the length of a call, and the user's setting afterwards."""

import subprocess
import sys
import threading

import pytest
from threadpoolctl import ThreadpoolController

from howsure.core.parallel import workers


@pytest.fixture
def threads():
    import scipy.linalg  # noqa: F401

    blas = ThreadpoolController().select(user_api="blas")
    if not blas.lib_controllers:
        pytest.skip("this BLAS has no setting for its threads")
    with blas.limit(limits=2):
        yield lambda: {library.num_threads for library in blas.lib_controllers}


def test_nested_calls_restore_the_setting_even_after_an_error(threads):
    with pytest.raises(ZeroDivisionError), workers():
        with workers(2):
            assert threads() == {1}
        assert threads() == {1}
        raise ZeroDivisionError
    assert threads() == {2}


def test_the_last_of_overlapping_calls_restores_it(threads):
    entered, released = threading.Event(), threading.Event()

    def call():
        with workers():
            entered.set()
            released.wait()

    with workers():
        (other := threading.Thread(target=call)).start()
        entered.wait()
    meanwhile = threads()
    released.set()
    other.join()
    assert (meanwhile, threads()) == ({1}, {2})


def test_the_command_line_starts_with_one_thread_and_never_looks_for_blas():
    code = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"], sys.argv[1:] = "2", ["--version"]
from howsure.cli.main import run
try:
    run()
except SystemExit:
    from howsure.core.parallel import workers
with workers():
    assert "threadpoolctl" not in sys.modules
from threadpoolctl import threadpool_info
assert {own["num_threads"] for own in threadpool_info()} <= {1}
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)

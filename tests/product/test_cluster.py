"""Replicates don't depend on who runs them."""

import os
import signal
from concurrent.futures import Executor, ThreadPoolExecutor

import polars as pl
import pytest

import howsure as hs
from tests.support import random_network, sampled

distributed = pytest.importorskip("distributed")

NETWORK = random_network(7)
ROWS = sampled(NETWORK, 300)
HOLED = ROWS.with_columns(v1=pl.when(pl.int_range(300) % 4 > 0).then("v1"))
WORK = {
    "bootstrap graphs": lambda **who: hs.arc_confidence(ROWS, replicates=80, search="hill-climb", **who).table().rows(),
    "EM replicates": lambda **who: (
        hs.fit(HOLED, NETWORK.graph, **who).query("v1", method="bootstrap", **who).draws.tolist()
    ),
    "coverage trials": lambda **who: hs.check_coverage(hs.fit(ROWS, NETWORK.graph), trials=12, draws=100, **who).rows(),
}


class Killing(Executor):
    """Hands tasks to a cluster, and kills one of its workers once some are under way."""

    def __init__(self, client):
        self.client, self.executor, self.submitted = client, client.get_executor(pure=False), 0

    def submit(self, *task):
        self.submitted += 1
        if self.submitted == 4:
            os.kill(min(self.client.run(os.getpid).values()), signal.SIGKILL)
        return self.executor.submit(*task)


def test_replicates_are_identical_on_threads_and_on_a_cluster_that_loses_a_worker(run, tmp_path):
    expected = {name: work(threads=1) for name, work in WORK.items()}
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(3) as pool,
    ):
        for name, work in WORK.items():
            assert work(threads=2) == work(executor=pool) == work(executor=client) == expected[name], name

        ROWS.write_csv(tmp_path / "rows.csv")
        arguments = "arcs", tmp_path / "rows.csv", "--replicates", 40, "--json"
        assert run(*arguments, "--scheduler", cluster.scheduler_address).json == run(*arguments).json

        for name, work in WORK.items():
            client.wait_for_workers(2)
            killing, before = Killing(client), set(client.run(os.getpid).values())
            assert work(executor=killing) == expected[name], name
            assert killing.submitted >= 4
            client.wait_for_workers(2)
            assert set(client.run(os.getpid).values()) != before

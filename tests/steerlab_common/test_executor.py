import os
import time

import pytest

from steerlab_common.errors import UserError
from steerlab_common.executor import Cluster, Pool, WorkerDied


def square_or_die(number):
    if number == 3:
        os._exit(1)
    return number**2


def busy_span(_):
    start = time.monotonic()
    time.sleep(0.2)
    return start, time.monotonic()


def test_follow_up_jobs_go_ahead_of_waiting_ones():
    with Pool(1) as pool:
        done = pool.outcomes(abs, [1, 2], then=lambda job: [job * 10] if job < 10 else [])
        assert [job for job, _ in done] == [1, 10, 2, 20]


def test_only_the_job_that_kills_its_worker_is_blamed():
    with Pool(2) as pool:
        outcomes = dict(pool.outcomes(square_or_die, range(6)))
    assert isinstance(outcomes.pop(3), WorkerDied)
    assert outcomes == {0: 0, 1: 1, 2: 4, 4: 16, 5: 25}


def test_a_jobs_exception_is_raised():
    with Pool(2) as pool, pytest.raises(ValueError, match="two"):
        list(pool.run(int, ["1", "two"]))


def local_cluster(**options):
    from distributed import LocalCluster

    private = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    return LocalCluster(processes=False, host="127.0.0.1", protocol="tcp", **private, **options)


def test_a_resource_is_held_by_one_job_at_a_time(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # these workers share our process
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        cluster.sync(cluster.workers[0].set_resources, GPU=1)
        with Pool(Cluster(cluster.scheduler_address)) as pool:
            assert pool.workers == 2 and pool.offers("GPU") and not pool.offers("CARLA")
            outcomes = pool.outcomes(busy_span, range(3), needs=lambda _: "GPU")
            times = [moment for span in sorted(span for _, span in outcomes) for moment in span]
    assert len(times) == 6 and times == sorted(times)


def test_workers_with_several_threads_are_refused():
    with (
        local_cluster(n_workers=1, threads_per_worker=2) as cluster,
        pytest.raises(UserError, match="--nthreads 1"),
    ):
        Pool(Cluster(cluster.scheduler_address))

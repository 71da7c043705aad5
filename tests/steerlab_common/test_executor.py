import os
import time

import pytest

from steerlab_common import executor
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


@pytest.fixture
def gpu_and_plain(monkeypatch):
    """A pool of two workers, and a function that ends the first so many. The first has a GPU."""
    import dask

    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(executor, "POLL_S", 0.05)
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        cluster.sync(cluster.workers[0].set_resources, GPU=1)
        with (
            dask.config.set({"distributed.scheduler.no-workers-timeout": "1s"}),
            Pool(Cluster(cluster.scheduler_address)) as pool,
        ):
            yield pool, lambda count: [cluster.sync(cluster.workers[n].close) for n in range(count)]


def test_jobs_that_wait_for_a_resource_leave_the_other_workers_free(gpu_and_plain):
    pool, _ = gpu_and_plain
    needs = {0: "GPU", 1: "GPU", 2: "GPU", 3: None}
    spans = dict(pool.outcomes(busy_span, needs, needs=needs.get))
    assert spans[3][0] < spans[2][0]


def test_work_moves_to_plain_workers_when_the_last_gpu_leaves(gpu_and_plain, caplog):
    pool, end_workers = gpu_and_plain
    outcomes = pool.outcomes(
        busy_span, range(4), needs=lambda _: "GPU" if pool.offers("GPU") else None, per_worker=2
    )
    next(outcomes)
    end_workers(1)
    assert len(list(outcomes)) == 3
    assert "last GPU worker has left" in caplog.text


@pytest.mark.parametrize(("resource", "ended"), [("GPU", 1), (None, 2)])
def test_work_that_no_worker_can_do_is_not_waited_for_silently_or_for_ever(
    gpu_and_plain, caplog, resource, ended
):
    pool, end_workers = gpu_and_plain
    outcomes = pool.outcomes(busy_span, range(9), needs=lambda _: resource)
    next(outcomes)
    end_workers(ended)
    with pytest.raises(OSError, match=r"has had no (GPU )?worker for 1s\. Finished work is kept"):
        list(outcomes)
    assert "Waiting up to 1s" in caplog.text

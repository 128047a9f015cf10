"""In memory, streamed and on a cluster, the answers are the same; faults are never partial answers."""

import os
import pty
import signal
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import rsquared as rs
from rsquared.analysis.study import Settings, Study
from rsquared.engine.passes.cluster import Cluster
from rsquared.sources.opening import open_source

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(autouse=True)
def nothing_is_kept_in_memory(monkeypatch):
    monkeypatch.setattr("rsquared.sources.survey.KEPT_ROWS", 0)
    monkeypatch.setattr("rsquared.sources.survey.KEPT_BYTES", 0)


def table(n=40_000):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, n))
    g = np.where(np.arange(n) > n - 500, "late", rng.choice(["p", "q"], n))
    y = a + np.sin(b) + (g == "q") + noise
    columns = {"y": y, "a": np.where(rng.random(n) < 0.02, np.nan, a), "b": b, "g": g, "won": y > 0.5}
    columns["drifting"] = y + 2 * np.sin(np.arange(n) / 700)
    return pl.DataFrame(columns | {"w": rng.uniform(0.5, 2, n), "team": rng.integers(0, 30, n), "day": rng.random(n)})


def write(data, folder, count):
    for i, part in enumerate(data.iter_slices(-(-len(data) // count))):
        part.write_parquet(folder / f"part{i:02}.parquet")
    return str(folder / "*.parquet")


FORMULA = "y ~ poly(a, 2) + ns(b, 3) + g"
JOBS = {
    "loo": lambda data, **on: rs.fit(FORMULA, data, weights="w", hc3=True, **on),
    "kfold": lambda data, **on: rs.fit(FORMULA, data, cv=7, seed=3, **on),
    "group": lambda data, **on: rs.fit(FORMULA, data, group="team", **on),
    "time": lambda data, **on: rs.fit("y ~ a + b", data, time="day", **on),
    "series": lambda data, **on: rs.fit("drifting ~ a + b", data, cv=4, weights="w", **on),
    "clusters": lambda data, **on: rs.fit("won ~ a", data, family="binomial", cluster=["team", "g"], cv=None, **on),
    "frequencies": lambda data, **on: rs.fit("y ~ a", data, frequencies="won", lags=3, **on),
    "logistic": lambda data, **on: rs.fit("won ~ a + g", data, family="binomial", **on),
    "lasso": lambda data, **on: rs.fit("y ~ a + b + g", data, penalty="lasso", **on),
    "gam": lambda data, **on: rs.fit("y ~ a + s(b)", data, group="team", cv=3, **on),
    "absorbed": lambda data, **on: rs.fit("y ~ a | team", data, weights="w", cv=3, cluster="team", **on),
    "compare": lambda data, **on: rs.compare(["y ~ a", "+ b"], data, noise=1, cv=5, **on),
    "select": lambda data, **on: rs.select("y ~ a + b + g + w", data, **on),
    "shares": lambda data, **on: rs.shares("y ~ a + b + g", data, **on),
    "score": lambda data, **on: rs.score("y", "a", data=data, by="g", **on),
    "score of a series": lambda data, **on: rs.score("drifting", "a", data=data, by="g", **on),
    "score in units": lambda data, **on: rs.score("y", ["a", "b"], data=data, group="team", time="day", **on),
}


def assert_same(got, expected, path=""):
    if isinstance(expected, dict | list):
        assert len(got) == len(expected), path
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            if key != "notes":  # they name files and rows
                assert_same(got[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, float):
        # A tail probability magnifies the last digit of its statistic by that statistic's square.
        # So does Cp, which subtracts n from a number near n.
        magnified = path.endswith((".p", "_p", ".cp"))
        assert got == pytest.approx(expected, rel=1e-12, abs=1e-9 if magnified else 1e-12), path
    else:
        assert got == expected, path


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.parametrize("job", JOBS)
def test_memory_files_and_cluster_agree(job, client, tmp_path_factory):
    data = table()
    expected = JOBS[job](data).to_dict()
    few, many = (write(data, tmp_path_factory.mktemp("parts"), count) for count in (2, 9))
    for got in (JOBS[job](few), JOBS[job](many), JOBS[job](data.lazy()), JOBS[job](many, client=client)):
        assert_same(got.to_dict(), expected)


def test_a_mixed_model_runs_on_files_and_a_cluster(client, tmp_path):
    data = table().with_columns(pl.col("y") + pl.col("team") % 4)
    fits = [
        rs.fit("y ~ a + (1 | team)", each, cv=3, **on)
        for each, on in ((data, {}), (write(data, tmp_path, 4), {"client": client}))
    ]
    here, there = ([fit.loglik, fit.icc, fit.heldout.r2, fit.heldout_grouped.r2, fit.leverage.sum()] for fit in fits)
    assert there == pytest.approx(here, rel=1e-6)


def test_the_interval_is_the_same_when_losses_are_not_kept(monkeypatch):
    data = table(300_000)
    expected = JOBS["loo"](data).to_dict()
    monkeypatch.setattr("rsquared.core.losses._MOST_KEPT", 0)
    assert_same(JOBS["loo"](data).to_dict(), expected)


def test_a_dask_frame_and_an_address(client, tmp_path, cli):
    import dask.dataframe as dd

    data = table()
    files, expected = write(data, tmp_path, 3), JOBS["kfold"](data).to_dict()
    assert_same(JOBS["kfold"](dd.read_parquet(files), client=client).to_dict(), expected)
    assert (
        cli("fit", files, FORMULA, "--scheduler", client.scheduler.address).stdout == cli("fit", files, FORMULA).stdout
    )


def test_a_fault_in_the_data_comes_back_from_a_worker(client, tmp_path):
    with pytest.raises(rs.DataError, match=r"log\(b\) is undefined.*part00"):
        rs.fit("y ~ log(b)", write(table(), tmp_path, 3), client=client)


def test_a_killed_worker_loses_no_rows(client, tmp_path):
    data, marker, home = table(), tmp_path / "killed", os.getpid()
    study = Study([FORMULA], open_source(write(data, tmp_path, 12)), Settings(), Cluster(client))

    def summary_or_death(block):
        assert os.getpid() != home
        if block.index[0] > len(data) / 2 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block.summary()

    disturbed = study.rows.reduce(summary_or_death)
    assert marker.exists()
    assert disturbed.count == study.rows.summary.count == data["a"].is_not_nan().sum()
    np.testing.assert_array_equal(disturbed.factor, study.rows.summary.factor)


def test_a_scheduler_that_has_gone_is_an_error(tmp_path):
    files, listing = write(table(), tmp_path, 3), tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "scheduler", *loopback, "--scheduler-file", listing]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            connected = Client(scheduler_file=str(listing), set_as_default=False)
            address = connected.scheduler.address
            threading.Timer(1, scheduler.kill).start()  # with no workers, the fit is waiting by then
            with pytest.raises(rs.ClusterError, match="gone away"):
                rs.fit(FORMULA, files, client=connected)
        finally:
            scheduler.kill()
    with pytest.raises(rs.ClusterError, match="No Dask scheduler answers"):
        rs.fit(FORMULA, files, client=address)


def test_damaged_changed_and_mismatched_files_are_named(tmp_path):
    data = table()
    files, last = write(data, tmp_path, 3), tmp_path / "part02.parquet"
    result, whole = rs.fit(FORMULA, files), last.read_bytes()
    data.head(10).write_parquet(last)
    with pytest.raises(rs.ReadError, match="part02"):
        result.rows()
    data.drop("a").write_parquet(last)
    with pytest.raises(rs.ReadError, match="part02"):
        rs.fit(FORMULA, files)
    last.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(rs.ReadError, match="part02"):
        rs.fit(FORMULA, files)


SLOW_PASS = """
import sys, time
from rsquared.cli.main import run
from rsquared.engine.passes import progress
from rsquared.engine.passes import rows
progress._PATIENCE, summary = 0, rows.Block.summary
rows.Block.summary = lambda block: (time.sleep({pause}), summary(block))[1]
run()
"""


def test_progress_shows_on_a_terminal_only_and_ctrl_c_stops_cleanly(tmp_path):
    arguments = ["fit", write(table(), tmp_path, 90), "y ~ a"]
    piped = subprocess.run([sys.executable, "-c", SLOW_PASS.format(pause=0), *arguments], capture_output=True)
    assert (piped.returncode, piped.stderr) == (0, b"")

    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", SLOW_PASS.format(pause=0.5), *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Reading rows" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Stopped." not in shown:
            shown += os.read(screen, 4096)
        assert (process.wait(), process.stdout.read()) == (130, b"")
    os.close(screen)
    assert b"Traceback" not in shown

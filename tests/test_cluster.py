"""The same answers from real Dask worker processes on 127.0.0.1, also when one is killed."""

import json
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from conftest import finger, run
from crashes import other_model

from traitfuse import BadInput, Dataset, Gallery, SearchUnavailable, evaluate, import_dataset

pytest.importorskip("distributed")

from traitfuse.cluster import Cluster, holding
from traitfuse.cluster.shards import placed


@pytest.fixture
def cluster(workers):
    with Cluster(workers.address) as connected:
        yield connected


@pytest.fixture
def local(location):
    with Gallery.open(location, create=True) as gallery:
        for seed in range(1, 8):
            gallery.enrol(f"p{seed}", finger(seed))
        yield gallery


def answers(gallery):
    return [gallery.identify(finger(seed, 1), top=9) for seed in (1, 2, 7, 9)]


def test_an_evaluation_is_the_same_and_nothing_is_spilled(manifest, cluster, workers):
    here, there = (evaluate(manifest, keep_scores=True, cluster=each) for each in (None, cluster))
    assert here.figures() == there.figures()
    assert np.array_equal(here.scores.scores, there.scores.scores, equal_nan=True)
    facts = workers.client.run(
        lambda dask_worker: (
            dask_worker.state.executed_count,
            dict(dask_worker.data.cumulative_metrics),
        )
    ).values()
    assert sum(count for count, _ in facts) >= 4
    assert not any("disk-write" in key for _, metrics in facts for key in metrics)


def test_a_lost_workers_tasks_run_again(cluster, workers):
    results = cluster.map(lambda k: time.sleep(0.02) or k * k, range(40))
    first = [next(results) for _ in range(5)]
    workers.kill_one()
    assert [*first, *results] == [k * k for k in range(40)]


def test_a_file_that_only_the_client_sees_stops_the_job(manifest, cluster, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    data = Dataset.open(manifest)
    parts = [replace(p, source=os.path.relpath(p.source)) for p in data.captures[0].parts]
    captures = (replace(data.captures[0], parts=tuple(parts)), *data.captures[1:])
    with pytest.raises(BadInput, match="a Dask worker does not see synthetic"):
        evaluate(replace(data, captures=captures), cluster=cluster)


def test_an_import_and_a_dedupe_are_the_same(manifest, cluster, location, tmp_path):
    def outcome(gallery):
        gallery.enrol("early", finger(2, 5))
        done = import_dataset(gallery, manifest)
        gallery.enrol("twin", finger(3, 5), allow_duplicate=True)
        return done, gallery.subjects(), gallery.dedupe()

    with (
        Gallery.open(tmp_path / "local.db", create=True) as here,
        Gallery.open(location, create=True, cluster=cluster) as there,
    ):
        done, _, pairs = found = outcome(there)
        assert found == outcome(here)
    assert (done.refused[0].matches, pairs[0].subjects) == (["early"], ("person-03", "twin"))


def test_shards_follow_each_change(local, location, cluster, workers):
    def sizes():
        return [
            len(np.flatnonzero(table.owners >= 0))
            for (_, source, _), held in holding._held.items()
            if source.location == location
            for table in held.loading.result()[1].index._tables.values()
        ]

    with Gallery.open(location, cluster=cluster) as sharded:
        assert answers(sharded) == answers(local)
        assert sorted(workers.client.run(sizes).values()) == [[3], [4]]
        local.delete("p1")
        local.enrol("p9", finger(9))
        assert answers(sharded) == answers(local)
        assert [search.subject for search in answers(sharded)] == [None, "p2", "p7", "p9"]
        local.upgrade(other_model())
        assert answers(sharded) == answers(local)


def test_a_search_is_whole_or_fails_while_a_lost_shard_is_rebuilt(local, location, workers):
    expected, failures = answers(local), []

    def recovered(gallery):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                return answers(gallery)
            except SearchUnavailable as error:
                failures.append(error)
        return None

    with (
        Cluster(workers.address, patience=0.01) as cluster,
        Gallery.open(location, cluster=cluster) as sharded,
    ):
        assert recovered(sharded) == expected
        failures.clear()
        workers.kill_one()
        assert recovered(sharded) == expected and failures
        if "://" in location:
            workers.kill_one()
            with pytest.raises(SearchUnavailable):
                sharded.identify(finger(1, 1))
            assert sharded.verify("p1", finger(1, 1))
            workers.fill()
            assert recovered(sharded) == expected


def test_shards_move_only_when_they_must():
    assert placed(["", "", ""], dict.fromkeys("abc", 1)) == ["a", "b", "c"]
    assert placed(["a", "b", "c"], dict.fromkeys("ac", 1)) == ["a", "a", "c"]
    assert placed(["a", "a", "c"], dict.fromkeys("acd", 1)) == ["a", "d", "c"]


@pytest.mark.parametrize("address", ["tcp://192.0.2.1:8786", "scheduler.invalid:8786", "0.0.0.0:1"])
def test_a_scheduler_beyond_loopback_needs_tls(address, monkeypatch):
    monkeypatch.setattr("traitfuse.cluster.connection.Client", None)  # nothing may be dialled
    with pytest.raises(BadInput, match="TLS"):
        Cluster(address)


def test_the_commands(manifest, workers, tmp_path):
    def printed(*arguments):
        done = run(*arguments, "--scheduler", workers.address, "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert printed("evaluate", manifest, "--out", "report")["eer"] == 0
    assert printed("import", "g.db", manifest)["subjects"] == 6
    assert printed("dedupe", "g.db") == {"duplicates": []}

import numpy as np
import pytest

import qa_lab as qa
from qa_lab.training.epochs import Stepper

TINY = {"units": 4, "dimensions": 8, "epochs": 1}


@pytest.fixture
def no_steps(monkeypatch):
    monkeypatch.setattr(Stepper, "step", lambda *_, **__: 1.0)


def test_a_sweep_survives_a_failure_and_skips_what_is_finished(starter, home, no_steps):
    def sweep():
        return qa.sweep(
            ["baseline"], starter.head(30), out="runs", overrides=TINY | {"vectors": ["absent.txt", "minilm"]}
        )

    table = sweep()
    assert "absent.txt" in table["error"].iloc[0] and table["epochs"].iloc[1] == 1 and table["error"].isna().iloc[1]
    weights = home / "runs" / table.index[1] / "weights.safetensors"
    written = weights.stat().st_mtime_ns
    assert sweep().equals(table) and weights.stat().st_mtime_ns == written


def test_vector_files_with_one_base_name_each_get_a_run(starter, home, no_steps):
    def sweep(*files):
        overrides = {"units": 4, "epochs": 1, "vectors": list(files)}
        table = qa.sweep(["baseline"], starter.head(30), out="runs", overrides=overrides)
        assert table["error"].isna().all()
        return table.index.tolist()

    for folder, numbers in (("a", "1 2"), ("b", "3 4")):
        (home / folder).mkdir()
        (home / folder / "v.txt").write_text(f"the {numbers}\n")
    (alone,) = sweep("a/v.txt")
    assert alone == "baseline_epochs=1_seed=0_units=4_vectors=v.txt"  # as released
    second, first = sweep("b/v.txt", "a/v.txt")
    assert first == alone != second and sweep("b/v.txt") == [second]


@pytest.mark.slow
def test_a_sweep_on_a_dask_cluster_gives_each_seed_the_weights_it_gets_here(starter, home):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster) as client:
        table = qa.sweep(
            ["baseline"],
            starter.head(30),
            out="runs",
            dev=starter.tail(5),
            seeds=[0, 1],
            overrides=TINY,
            executor=client.get_executor(),
        )
    assert table["seed"].tolist() == [0, 1] and table["error"].isna().all() and table["f1"].notna().all()
    here = qa.train("baseline", starter.head(30), out="here", **TINY).get_weights()["encoder/forward/kernel"]
    there = qa.load_model(home / "runs" / table.index[0]).get_weights()["encoder/forward/kernel"]
    np.testing.assert_allclose(there, here, atol=1e-4)

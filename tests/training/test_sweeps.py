import pytest

import qa_lab as qa

TINY = {"units": 4, "dimensions": 8, "epochs": 1}


def test_a_sweep_survives_a_failure_and_skips_what_is_finished(starter, home):
    def sweep():
        return qa.sweep(
            ["baseline"], starter.head(30), out="runs", overrides=TINY | {"vectors": ["absent.txt", "minilm"]}
        )

    table = sweep()
    assert "absent.txt" in table["error"].iloc[0] and table["epochs"].iloc[1] == 1 and table["error"].isna().iloc[1]
    weights = home / "runs" / table.index[1] / "weights.safetensors"
    written = weights.stat().st_mtime_ns
    assert sweep().equals(table) and weights.stat().st_mtime_ns == written


@pytest.mark.slow
def test_a_sweep_runs_on_a_dask_cluster(starter):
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

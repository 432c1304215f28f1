"""A run that is all in the store starts nothing, and reaches the history with the next server."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

from prefect.client.orchestration import SyncPrefectClient

from gridlab.flows.runtime.session import start_server
from tests import two_bus
from tests.flows.conftest import LOGIN, Scanned
from tests.waiting import wait_until

COMMAND = """
import atexit, sys
from gridlab.cli.main import main

atexit.register(lambda: print(sorted({"prefect", "distributed", "torch"} & sys.modules.keys())))
main()
"""


def test_it_needs_no_prefect_dask_or_torch_and_is_recorded_once(scanner, tmp_path):
    folder, home = tmp_path / "feeder", tmp_path / "feeder" / "store" / "prefect"
    two_bus.write_study(folder, '[scan]\ntargets = ["sigma_min"]')
    first, before = scanner.scan(folder, "--device", "cpu"), datetime.now(UTC)
    options = "--out", "out", "--store", "store", "--device", "cpu"
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, "scan", ".", *options],
        cwd=folder,
        env={k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")},
        capture_output=True,
        text=True,
        check=True,
    )
    second, after = Scanned(folder / "out", done.stdout, done.stderr), datetime.now(UTC)

    assert done.stdout.endswith("[]\n")
    assert (second.computed, second.tables) == ({}, first.tables)
    assert "Solve and secure every hour: cached." in second.progress

    (file,) = home.glob("run-*.json")
    record = file.read_text()
    with (
        start_server(folder / "store", LOGIN) as server,
        SyncPrefectClient(server.address(), auth_string=LOGIN) as api,
    ):
        for text in (record, record, "damaged"):  # as if a kill had left the file behind
            (home / "draft").write_text(text)
            (home / "draft").replace(file)
            wait_until(lambda: not file.exists())
        (run,), tasks = api.read_flow_runs(), api.read_task_runs()
        cards, logs = api.read_artifacts(), api.read_logs()

    assert (run.name, run.state_name, run.tags) == ("scan feeder", "Completed", ["gridlab"])
    assert before < run.start_time < run.end_time < after
    assert [t.state_name for t in tasks if t.name == "Operate hours"] == ["Cached"] * 4
    assert [t.name for t in tasks if t.state_name != "Cached"] == ["Publish results"]
    assert "Evaluate hours: Jacobian σmin" in {task.name for task in tasks}
    assert {card.key for card in cards} == {"feeder-verdict", "feeder-worst-hours", "feeder-year"}
    assert [log.message for log in logs] == [text for _, text in json.loads(record)["logs"]]

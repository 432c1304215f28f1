"""`gridlab serve`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gridlab.cli import options
from gridlab.errors import InputError


def serve(
    studies: Annotated[
        list[str], Argument(metavar="STUDY...", help="Study files (TOML), or built-in names.")
    ],
    host: Annotated[
        str | None, Option(metavar="IP", help="Where the dashboard listens.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="Its port; 0 for any.  [default: 4200]"),
    ] = None,
    data: options.Data = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Each run's results go in a new folder under this.")
    ] = Path("results"),
    store: options.StoreFolder = Path(".gridlab"),
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    device: options.DeviceChoice = options.Device.AUTO,
) -> None:
    """Serve the dashboard, re-scan on a schedule, and retrain when the topology changes.

    Each start makes a new password, unless you set PREFECT_API_AUTH_STRING to user:password,
    which any --host but loopback needs. Set PREFECT_API_URL to use your own server.
    """
    from dask.system import CPU_COUNT

    from gridlab.cli.running import settle_prefect
    from gridlab.flows.runtime.dashboard import PASSWORD_VARIABLE, Listener, Notice, own_login
    from gridlab.flows.runtime.session import session
    from gridlab.pipeline.watch.studies import data_for, read_studies
    from gridlab.report import STUDIES_PATH
    from gridlab.store.entries import Store

    if not os.environ.get("PREFECT_API_URL"):
        dashboard = replace(Listener(port=4200), **options.given(host=host, port=port))
    elif host is None and port is None:
        dashboard = None
    else:
        raise InputError("--host and --port are for gridlab's own server. Unset PREFECT_API_URL.")
    cases = read_studies(studies, data=data, out=out)
    root = Store.open(store).root
    shared = {"store": root, "out": out.resolve(), "seed": seed, "device": device.value}
    served = [
        (case, {"study": study, "data": data_for(study, data), **shared})
        for study, case in cases.items()
    ]

    settle_prefect(root, console_level="INFO")
    with session(
        root,
        scheduler=scheduler,
        device=device.value,
        most_workers=CPU_COUNT,
        dashboard=dashboard,
        lasting=True,
    ) as runner:
        from prefect.settings import get_current_settings

        from gridlab.flows.service.runs import SCHEDULER_VARIABLE
        from gridlab.flows.service.serving import run_service

        os.environ[SCHEDULER_VARIABLE] = str(runner.address)
        address = get_current_settings().ui_url
        greeting = f"Dashboard: {address}\nThe studies' cards: {address}{STUDIES_PATH}"
        if dashboard:  # the password itself is not printed, as this may go to a log
            place = PASSWORD_VARIABLE if own_login() else Notice(root).login_file
            greeting += f"\nLog in with the user:password in {place}"
        run_service(served, ready=lambda: print(greeting, flush=True))

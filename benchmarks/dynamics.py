"""The speed of fault simulation.

    python benchmarks/dynamics.py [--json] [--data DIR] [--only NAME]

ieee39         A fault's CPU time against ANDES's, on IEEE 39 with exciters and governors.
wecc179        The same on WECC 179, with all the models of ANDES's wecc_full.dyr.
real_2000      ACTIVSg2000 stripped of its exciters and with generic inverters, over its real data.
annual_faults  `gridlab scan ieee39 --faults`, from start to exit, against ANDES on the same cores.
               Hours are not secured and have no margins, as ANDES does neither. With
               `--only secured_annual_faults` they are, and every failing hour gets a cure.
clearing_time  An hour's least critical clearing time, against trying every fault on every rung.
               It is on ieee39, and `clearing_time_rts` on RTS-GMLC.

In the first two, both sides have the same files, a 5 s horizon and a 10 ms step, and stop once two
rotors are 360° apart. Both are timed from the case in memory: power flow, start, network and
integration. Neither is timed compiling. `simulating_on_us` is gridlab's time when it goes on past
the horizon to judge the damping, as it does by default, and ANDES does not.

gridlab simulates a sweep, measurements included, and ANDES a random sample of its faults. The ratio
is that of the time per simulated second, so it does not depend on how many of the sampled faults
are unstable and end early. Runs that ANDES does not solve soundly are left out of its time.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from dynamics_andes import run_fault
from dynamics_cases import TO_THE_HORIZON, case_files, fault_list, faults_of, like_andes, solved
from dynamics_year import annual_faults, clearing_time
from harness.command_line import main
from harness.race import DisagreementError, Result

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import Faults, line_faults, lines_of
from gridlab.dynamics.read import read_dynamics
from gridlab.dynamics.results import Outcomes
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import initialise
from gridlab.grid.model import Grid
from gridlab.grid.read import read_grid

PEER_FAULTS = 6
MOST_APART = 0.05  # of a peak angle, beyond which the two have not done the same job


def timed(
    grid: Grid, dynamics: Dynamics, faults: Faults, integration: Integration = TO_THE_HORIZON
) -> tuple[float, Outcomes]:
    """CPU seconds for each fault."""
    began = time.process_time()
    results = simulate(initialise(solved(grid), dynamics), faults, integration)
    return (time.process_time() - began) / len(faults), results


def against_andes(name: str, durations: int) -> Result:
    with TemporaryDirectory() as scratch:
        case = case_files(name, Path(scratch))
        grid = read_grid(case.raw)
        listed = fault_list(grid, durations)
        job = grid, read_dynamics(grid, case.dyr, case=case.raw), faults_of(grid, listed)
        _, results = timed(*job)  # compiles or loads the kernels
        _, alike = timed(grid, like_andes(job[1], solved(grid)), job[2])
        run_fault(case.raw, case.dyr, **listed[0], horizon_s=0.2)  # likewise
        our_times_s, sound = [], []
        for row in np.random.default_rng(0).permutation(len(listed)):
            answer = run_fault(case.raw, case.dyr, **listed[row])
            our_times_s.append(timed(*job)[0])  # in turns, so that both meet the same machine
            peaks = np.minimum([answer.peak_angle_deg, alike.peak_angle_deg[row]], 360)
            if not answer.flaw and np.ptp(peaks) > MOST_APART * peaks.max():
                raise DisagreementError(f"{listed[row]} gives peaks of {peaks}.")
            sound += [] if answer.flaw else [(answer.cpu_s, answer.time_s[-1])]
            if len(sound) == PEER_FAULTS:
                break

    peer_cpu_s, peer_simulated_s = np.sum(sound, axis=0)
    ours_s = float(np.median(our_times_s))
    peer_s = float(peer_cpu_s / peer_simulated_s * np.nanmean(results.simulated_s))
    return {
        "ratio": peer_s / ours_s,
        "faults": len(listed),
        "unstable": int((results.outcome == "unstable").sum()),
        "ours_us": 1e6 * ours_s,
        "simulating_on_us": 1e6 * timed(*job, Integration())[0],
        "peer_s": peer_s,
    }


def real_2000(shared: Path) -> Result:
    """To the horizon, on the same number of random faults near the ends of lines."""
    stripped: dict[str, Any] = {"mapped": {"REGCA1": "INVERTER"}, "ignored": ["REECA1", "REPCA1"]}
    jobs = []
    for raw, dyr, how in (
        ("dynamics/case_ACTIVSg2000_1.raw", "dynamics/case_ACTIVSg2000_1_dyn.dyr", stripped),
        ("psse/ACTIVSg2000.RAW", "psse/ACTIVSg2000_dynamics.dyr", {}),
    ):
        folder = shared / "data" / "activsg2000"
        grid = read_grid(folder / raw)
        faults = line_faults(lines_of(grid), positions=[0.02, 0.98], durations_s=[0.1])
        faults = faults[np.random.default_rng(0).permutation(len(faults))[:160]]
        jobs.append((grid, read_dynamics(grid, folder / dyr, case=folder / raw, **how), faults))
    rounds = [[timed(*job)[0] for job in jobs] for _ in range(4)]
    stripped_s, real_s = np.median(rounds[1:], axis=0).tolist()
    return {"ratio": stripped_s / real_s, "stripped_ms": 1e3 * stripped_s, "real_ms": 1e3 * real_s}


BENCHMARKS = {
    "ieee39": lambda _: against_andes("ieee39", durations=25),  # as many as a point of the paper's
    "wecc179": lambda _: against_andes("wecc_full", durations=3),
    "real_2000": real_2000,
    "annual_faults": lambda _: annual_faults("--security", "none", "--target", "unstable_faults"),
    "clearing_time": lambda shared: clearing_time(shared, "ieee39", hours=200),
    "clearing_time_rts": lambda shared: clearing_time(shared, "rts-gmlc", hours=40),
}
IF_NAMED = {"secured_annual_faults": lambda _: annual_faults()}

if __name__ == "__main__":
    main(__doc__, BENCHMARKS, IF_NAMED)

"""Solve every test case that pandapower ships, and compare the voltages with its own.

    python benchmarks/verify_pandapower.py [NAME...]

It exits 1 if a case that pandapower solves is neither refused with a reason nor solved alike.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandapower as pp
import pandas as pd
from pandapower import networks

import gridlab

TOLERANCE_PU = 1e-5


def compare(net: pp.pandapowerNet) -> tuple[bool, str]:
    """Without reactive limits, which is `runpp`'s default. gridlab reads the net first."""
    try:
        ours = pd.DataFrame(gridlab.solve(net, q_limits=False).summary, columns=["vm_pu", "va_deg"])
    except gridlab.InputError as error:
        return True, f"refused: {error}"
    try:
        pp.runpp(net, numba=False)
    except pp.LoadflowNotConverged:
        return True, "pandapower does not solve it"
    theirs = net.res_bus.dropna(subset="vm_pu")
    ours = ours.astype(float).reindex(theirs.index.astype(str)).set_axis(theirs.index)
    turned = ours.vm_pu * np.exp(1j * np.radians(ours.va_deg - theirs.va_degree))
    apart = abs(turned - theirs.vm_pu).max(skipna=False)
    return apart <= TOLERANCE_PU, f"{len(theirs):,} buses, {apart:.1e} p.u."


def shipped_cases() -> dict[str, Callable[[], pp.pandapowerNet]]:
    """The test cases, one of which has only a file, and the other grids with a high voltage."""
    folder = Path(networks.__file__).parent / "power_system_test_case_jsons"
    cases = {
        file.stem: getattr(networks, file.stem, partial(pp.from_json, file))
        for file in sorted(folder.glob("*.json"))
    }
    others = "create_cigre_network_hv", "example_multivoltage", "example_simple"
    return cases | {name: getattr(networks, name) for name in others}


def main(names: list[str]) -> int:
    warnings.filterwarnings("ignore", module="pandapower")
    cases, agreed = shipped_cases(), True
    for name in names or cases:
        agrees, outcome = compare(cases[name]())
        print(f"{name:24} {outcome}{'' if agrees else '  DISAGREES'}", flush=True)
        agreed &= agrees
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""A study whose every answer is known in closed form: one source, one lossless line, one load."""

import numpy as np
import pandas as pd

X_PU = 0.1
TAN_PHI = 0.25
Q_MAX_MVAR = 2000.0
NOSE_MW = 100 / (2 * X_PU) * (np.hypot(1, TAN_PHI) - TAN_PHI)

CASE = f"""function mpc = two_bus
mpc.version = '2';
mpc.baseMVA = 100;
mpc.bus = [
    7 3 0 0 0 0 1 1 0 230 1 1.1 0.9;
    9 1 300 {300 * TAN_PHI} 0 0 2 1 0 230 1 1.1 0.9;
];
mpc.gen = [
    7 300 0 {Q_MAX_MVAR} -{Q_MAX_MVAR} 1 100 1 1000 0;
];
mpc.branch = [
    7 9 0 {X_PU} 0 0 0 0 0 0 1 -360 360;
];
"""
# With the line as two circuits. Either unit can carry the load; the dear one makes 10 MW or more.
WITH_A_SECOND_UNIT = (
    CASE.replace("1 1000 0;", "1 1000 0;\n7 0 0 2000 -2000 1 100 1 1000 10;").replace(
        f"7 9 0 {X_PU} 0 0 0 0 0 0 1 -360 360;", 2 * f"7 9 0 {2 * X_PU} 0 0 0 0 0 0 1 -360 360;\n"
    )
    + "mpc.gencost = [2 0 0 2 10 0; 2 0 0 2 90 0];\nmpc.gen_name = {'cheap'; '<b>dear</b>'};\n"
)
SECOND_UNIT_COST = 10 * (90 - 10)  # of an hour with it online

STUDY = """
[grid]
file = "case.m"

[year]
load = "load.csv"
load_by = "area"

[operation]
voltage_schedules = "case"

[reduction]
pretraining_epochs = 1
supervised_epochs = 2
"""

HOURS = 192  # four chunks
TIME = pd.date_range("2021-03-01", periods=HOURS, freq="h", name="time")
LOAD_MW = pd.Series(np.random.default_rng(1).uniform(120, 360, HOURS).round(3), index=TIME)
BEYOND_THE_NOSE = TIME[100]
LOAD_MW[BEYOND_THE_NOSE] = 420.0
SOLVABLE_MW = LOAD_MW.drop(BEYOND_THE_NOSE)


def write_study(folder, settings="", load_mw=LOAD_MW):
    """`settings` continue the [reduction] section, and may open others."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "case.m").write_text(CASE)
    load_mw.rename("2").to_csv(folder / "load.csv")
    (folder / "study.toml").write_text(STUDY + settings)
    return folder / "study.toml"


def margin(load_mw):
    return NOSE_MW / load_mw - 1


def vm_pu(load_mw):
    """The upper root of V⁴ + (2QX − 1)V² + X²(P² + Q²) = 0."""
    px, qx = X_PU * load_mw / 100, X_PU * TAN_PHI * load_mw / 100
    return np.sqrt(0.5 - qx + np.sqrt(0.25 - px**2 - qx))


def source_mvar(load_mw):
    current_squared = (load_mw / 100) ** 2 * (1 + TAN_PHI**2) / vm_pu(load_mw) ** 2
    return TAN_PHI * load_mw + 100 * X_PU * current_squared


def jacobian(load_mw):
    """∂(P, Q)/∂(θ, V) at the load, where P = V sin θ / X and Q = (V² − V cos θ) / X."""
    v = vm_pu(load_mw)
    sin = -X_PU * load_mw / 100 / v
    cos = np.sqrt(1 - sin**2)
    return np.array([[v * cos, sin], [v * sin, 2 * v - cos]]) / X_PU


def sigma_min(load_mw):
    return np.linalg.svd(jacobian(load_mw), compute_uv=False)[-1]


def qv_sigma_min(load_mw):
    (p_angle, p_v), (q_angle, q_v) = jacobian(load_mw)
    return q_v - q_angle * p_v / p_angle

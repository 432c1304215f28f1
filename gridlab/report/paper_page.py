"""The paper's study as one page that opens offline."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gridlab.report import paper_plots as plots
from gridlab.report import paper_tables as tables
from gridlab.report.page.blocks import Section, bullets, heading, plot, render_page, table
from gridlab.report.page.provenance import provenance_section, synthetic_warning
from gridlab.report.page.words import listed
from gridlab.reproduction.comparison import Comparison
from gridlab.reproduction.outcome import Outcome


def paper_page(outcome: Outcome, summary: dict[str, Any]) -> str:
    profiles = dict(list(outcome.profiles.groupby("target")))
    sections = [
        Section("The study", _introduction(outcome.comparisons[0], summary)),
        *(Section(c.target, _comparison(c, profiles[c.target])) for c in outcome.comparisons),
        provenance_section(summary),
    ]
    title = f"{summary['study']}: the A-SFS study"
    return render_page(title, sections, warning=synthetic_warning(summary))


def _introduction(first: Comparison, summary: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Each method reduces {summary['solved_hours']:,} solved hours to M representatives. Every "
        "hour then takes its representative's value, and that estimate is scored against the exact "
        f"scan. Figures are means ± standard deviations over seeds {listed(first.design.seeds)}; "
        "tsam draws no random number and runs once."
    )
    if summary["cuts"]:
        yield "Cut to save time, and restored by --full:"
        yield bullets(summary["cuts"])


def _comparison(comparison: Comparison, profiles: pd.DataFrame) -> Iterator[str]:
    best, design = comparison.best(), comparison.design
    yield heading("Each method at its best M")
    yield (
        "As in the paper, the best M is picked on the year that is scored. Evaluations are the "
        "exact values that a method needs: its representatives, and the random sample if it learns "
        "from one. The last two columns are the MAPE of the lowest tenth of hours, and the share "
        "of the lowest hundredth that is among those evaluations."
    )
    yield table(tables.best_table(best), index=True)
    if unscored := best["unscored_hours"].max():
        yield (
            f"Up to {unscored:.0f} hours are not scored, because the target failed in them or in "
            "their representative."
        )
    yield table(tables.seed_table(comparison), "A-SFS at its best M, seed by seed", index=True)

    yield heading("At the same M")
    yield table(tables.fixed_table(comparison), index=True)
    yield plot(plots.error_by_count(comparison))

    yield heading(f"The estimated year: A-SFS and the best benchmark, seed {design.first_seed}")
    yield plot(plots.year_profiles(profiles))
    yield plot(plots.rank_scatter(profiles))

    yield heading("MAPE (%) by quantile band, at the best M")
    yield table(tables.band_table(comparison), index=True)
    yield plot(plots.error_by_band(comparison))

    yield heading("The weight of the pairwise loss")
    yield (
        f"{tables.ablation_sentence(comparison)} The plots are means over "
        f"M = {', '.join(map(str, design.counts))} with seed {listed(design.swept_seeds)}; the "
        "dashed line is λ_pair = 0."
    )
    yield plot(plots.pair_weight_sweep(comparison))

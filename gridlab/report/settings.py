"""The `[report]` section."""

from dataclasses import dataclass

from gridlab.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    margin_criterion_percent: float = 5.0  # the least load margin that an hour should have

    def __post_init__(self) -> None:
        # 0.05 is far more likely a fraction than a criterion as fine as the margin's own accuracy.
        if not 1 <= self.margin_criterion_percent <= 1000:
            raise InputError(
                "margin_criterion_percent is in percent, from 1 to 1000, so 5 for a load margin "
                f"of 0.05; got {self.margin_criterion_percent:g}."
            )

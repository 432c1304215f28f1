"""The `[service]` section."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from gridlab.errors import InputError

# The cron lines that every program reads alike: five fields, with a day or a weekday or neither.
_FIELD = r"([\d*,/-]|[a-z]{3})+"
_CRON = re.compile(
    rf"{_FIELD} {_FIELD} ({_FIELD} {_FIELD} \*|\* {_FIELD} ({_FIELD}|\d#\d))", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    rescan: str = "0 2 15 1 *"  # cron; empty for no schedule
    time_zone: str = "UTC"
    retrain: bool = True  # when the topology changes
    settle_s: float = 5.0  # for which the files must be still before they are read

    def __post_init__(self) -> None:
        if self.time_zone != "UTC" and self.time_zone not in available_timezones():
            raise InputError(
                f'time_zone must be an IANA name, such as "Europe/Oslo"; got {self.time_zone!r}.'
            )
        if not 1 <= self.settle_s <= 3600:
            raise InputError(f"settle_s must be from 1 to 3600; got {self.settle_s:g}.")
        if self.rescan and not _is_cron(self.rescan):
            raise InputError(
                "rescan must be a cron line of minute, hour, day, month and weekday, such as "
                '"0 2 15 1 *" for 02:00 on 15 January, with * as the day or as the weekday; or "" '
                f"for none. Got {self.rescan!r}."
            )

    def next_rescan(self, after: datetime) -> datetime:
        return next(CronSim(self.rescan, after.astimezone(ZoneInfo(self.time_zone))))


def _is_cron(line: str) -> bool:
    try:
        is_plain = _CRON.fullmatch(" ".join(line.split()))
        return bool(is_plain and next(CronSim(line, datetime.now(UTC)), None))
    except CronSimError:
        return False

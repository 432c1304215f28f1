"""Arguments and options that several commands share."""

import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from gridlab.errors import InputError

if TYPE_CHECKING:
    from gridlab.study import LoadedCase

Loaded = TypeVar("Loaded", bound="LoadedCase")


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class DirectionKind(StrEnum):
    PROPORTIONAL = "proportional"
    DISPATCHABLE = "dispatchable"
    TRANSFER = "transfer"


Loads = Annotated[
    str | None, Option(metavar="MIX", help="Such as constant_current, or current=0.6,power=0.4.")
]
StudyName = Annotated[
    str, Argument(metavar="STUDY", help="A study file (TOML), or ieee39 or rts-gmlc.")
]
FaultStudy = Annotated[
    str, Argument(metavar="STUDY", help="A study file, or ieee39, ieee39-paper or rts-gmlc.")
]
Data = Annotated[
    Path | None, Option(metavar="DIR", help="A local copy of RTS-GMLC, in place of the download.")
]
Budget = Annotated[
    float | None,
    Option(metavar="FRACTION", help="Evaluate at most this share of hours; estimate the rest."),
]
VariantName = Annotated[
    str | None, Option("--variant", metavar="NAME", help="Take this variant of the study.")
]
FromAreas = Annotated[
    list[str] | None,
    Option("--from-area", metavar="AREA", help="For a transfer: where generation rises."),
]
ToAreas = Annotated[
    list[str] | None,
    Option("--to-area", metavar="AREA", help="For a transfer: where load rises."),
]

StoreFolder = Annotated[
    Path, Option("--store", metavar="DIR", help="Where finished stages are kept between runs.")
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="For sampling and training.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Your Dask scheduler, in place of a local cluster.")
]
DeviceChoice = Annotated[Device, Option(help="Where to train.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def load_mix(text: str | None) -> dict[str, float] | None:
    """`--loads` as the setting of that name. A kind may go without its `constant_`."""
    if text is None:
        return None
    kinds, mix = ("impedance", "current", "power"), {}
    for part in text.lower().replace("-", "_").split(","):
        kind, _, share = (word.strip() for word in part.partition("="))
        kind = kind.removeprefix("constant").strip(" _")
        if (
            kind not in kinds
            or f"constant_{kind}" in mix
            or not re.fullmatch(r"(\d*\.?\d+)?", share)
        ):
            raise InputError(
                "--loads takes constant_impedance, constant_current or constant_power, or shares "
                f"of them that add up to 1, as in current=0.6,power=0.4; got {text!r}."
            )
        mix[f"constant_{kind}"] = float(share or 1)
    return mix


def stress(
    direction: DirectionKind | None, from_areas: list[str] | None, to_areas: list[str] | None
) -> dict[str, Any]:
    """These options as `[scan]` settings. Naming areas is enough to ask for a transfer."""
    implied = DirectionKind.TRANSFER if from_areas or to_areas else DirectionKind.PROPORTIONAL
    return {
        "direction": (direction or implied).value,
        "from_areas": tuple(from_areas or ()),
        "to_areas": tuple(to_areas or ()),
    }


def override(study: Loaded, **sections: dict[str, Any]) -> Loaded:
    """The study with some of its settings changed, and checked again."""
    changed = {
        name: replace(getattr(study.settings, name), **new) for name, new in sections.items()
    }
    return replace(study, settings=study.settings.model_copy(update=changed))

"""What to do with records of models that gridlab does not have: map them, or leave them out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from gridlab.dynamics.devices import INVERTER
from gridlab.dynamics.dyr import Record
from gridlab.dynamics.kernels.catalogue import MODELS
from gridlab.errors import InputError
from gridlab.grid.wording import listing

_KNOWN = ", ".join(sorted(MODELS))


def substitute(
    records: list[Record], mapped: Mapping[str, str], ignored: Collection[str]
) -> tuple[list[tuple[Record, str]], list[str]]:
    """The records that are kept, each with the model to read it as, and notes that say so."""
    mapped = {_plain(old): _plain(new) for old, new in mapped.items()}
    left_out = set(map(_plain, ignored))
    if both := sorted(left_out & mapped.keys()):
        raise InputError(f"{listing(both)} cannot be both mapped and ignored.")
    if unknown := sorted(set(mapped.values()) - MODELS.keys()):
        raise InputError(f"A model can be mapped to one of {_KNOWN}; got {listing(unknown)}.")

    kept = [(r, mapped.get(r.model, r.model)) for r in records if r.model not in left_out]
    count = Counter(record.model for record in records)
    notes = [
        f"{_records(count[old], old)} read as {new}"
        + (
            ", whose behaviour is generic: their parameters are not used."
            if new == INVERTER
            else "."
        )
        for old, new in mapped.items()
        if count[old]
    ]
    notes += [f"{_records(count[m], m)} left out." for m in sorted(left_out) if count[m]]
    if absent := sorted((left_out | mapped.keys()) - count.keys()):
        notes.append(f"The dyr file has no record of {listing(absent)} to map or leave out.")
    return kept, notes


def unknown_models(records: list[tuple[Record, str]]) -> list[str]:
    """A line for each model that is not known, and after the first, what to do."""
    strangers = defaultdict(list)
    for record, model in records:
        if model not in MODELS:
            strangers[model].append(f"bus {record.bus} (line {record.line})")
    lines = [f"{model} is not a known model: {listing(at)}." for model, at in strangers.items()]
    if lines:
        lines[0] += (
            f" Known are {_KNOWN}. Read a model as one of them with --map MODEL=MODEL, or leave "
            "it out with --ignore MODEL. In a study, these are map and ignore under [dynamics]."
        )
    return lines


def rearranged(record: Record, model: str) -> Record:
    """Between known models, parameters carry over by name. Otherwise they keep their order."""
    wanted = MODELS[model].parameters._fields
    if not wanted and record.model != model:
        return record._replace(fields=())
    if record.model == model or record.model not in MODELS:
        return record
    names = MODELS[record.model].parameters._fields
    if lacking := [name.upper() for name in wanted if name not in names]:
        raise InputError(f"{record.model} cannot be read as {model}: it has no {listing(lacking)}")
    if len(record.fields) != len(names):
        raise InputError(f"it needs {len(names)} values, and has {len(record.fields)}")
    return record._replace(fields=tuple(record.fields[names.index(name)] for name in wanted))


def _plain(model: str) -> str:
    return model.strip(" '\"").upper()


def _records(count: int, model: str) -> str:
    return f"1 {model} record is" if count == 1 else f"{count:,} {model} records are"

"""Training as it stood after an epoch, so that a killed run goes on to the same result."""

import json
import tempfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn
from torch.optim import Optimizer

History = list[dict[str, Any]]  # a row for each epoch done


def save_checkpoint(path: Path, model: nn.Module, optimiser: Optimizer, history: History) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    tensors = {name: value.cpu().contiguous().clone() for name, value in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        draft.write_bytes(save(tensors, {"history": json.dumps(history)}))
        draft.replace(path)


def resume(path: Path, model: nn.Module, optimiser: Optimizer) -> History:
    """Restore the model and the optimiser. Without a whole checkpoint, no epoch is done."""
    groups: dict[str, dict[str, Any]] = {}
    try:
        with safe_open(path, "pt") as file:
            history = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except (FileNotFoundError, SafetensorError):
        return []
    model.load_state_dict(groups.pop("model"))
    state = {int(number): tensors for number, tensors in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return history

"""What makes torch repeatable here: one thread, and random numbers that belong to the caller."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Sums split over threads round differently, and training would magnify the difference."""
    threads = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def one_thread() -> Iterator[None]:
    """Autograd is off too, for networks whose gradients are written out."""
    with torch_threads(1), torch.inference_mode():
        yield


def single(values: ArrayLike, device: torch.device | str) -> Tensor:
    """A float32 copy on the device."""
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32, device=device)


def batches(
    rows: int, size: int, rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, ...]:
    """One epoch's shuffled row numbers, in even batches of at most `size`."""
    order = torch.from_numpy(rng.permutation(rows)).to(device)
    return order.tensor_split(-(-rows // size))

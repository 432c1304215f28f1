"""2x2 blocks, each entry a pack of cases."""

from typing import NamedTuple

from gridlab.compiled import inlined
from gridlab.lanes import LaneArray, Pack, Twin, load_twin, rounded, store, twin
from gridlab.pairs import Pair, load_pair


class Block(NamedTuple):
    """A 2x2 matrix, by columns: how (P, Q) at one bus respond to the unknowns of another."""

    angle: Pair
    magnitude: Pair


@inlined
def load_block(array: LaneArray, slot: int) -> Block:
    return Block(load_pair(array, 2 * slot), load_pair(array, 2 * slot + 1))


@inlined
def store_block(array: LaneArray, slot: int, block: Block) -> None:
    store(array, 2 * slot, as_twin(block.angle, array))
    store(array, 2 * slot + 1, as_twin(block.magnitude, array))


@inlined
def as_twin(pair: Pair, array: LaneArray) -> Twin:
    """In the precision of that array."""
    return twin(rounded(pair.x, array), rounded(pair.y, array))


@inlined
def product(array: LaneArray, slot: int, v: Pair) -> Twin:
    """A v, for the block in this slot."""
    return load_twin(array, 2 * slot) * v.x + load_twin(array, 2 * slot + 1) * v.y


@inlined
def apply(a: Block, v: Pair) -> Pair:
    """A v."""
    return Pair(a.angle.x * v.x + a.magnitude.x * v.y, a.angle.y * v.x + a.magnitude.y * v.y)


@inlined
def less_product(u: Pair, a: Block, v: Pair) -> Pair:
    """u − A v."""
    return Pair(
        u.x - a.angle.x * v.x - a.magnitude.x * v.y, u.y - a.angle.y * v.x - a.magnitude.y * v.y
    )


@inlined
def transposed(a: Block) -> Block:
    return Block(Pair(a.angle.x, a.magnitude.x), Pair(a.angle.y, a.magnitude.y))


@inlined
def determinant(a: Block) -> Pack:
    return a.angle.x * a.magnitude.y - a.magnitude.x * a.angle.y


@inlined
def inverse(a: Block) -> Block:
    scale = 1.0 / determinant(a)
    return Block(
        Pair(a.magnitude.y * scale, -a.angle.y * scale),
        Pair(-a.magnitude.x * scale, a.angle.x * scale),
    )

"""Known mistakes in `encoders`."""

import numpy as np
from solution.encoders import GRUCell, beam_search, principal_directions

from interface import Array
from layerlab.authoring import mistake


@mistake(
    GRUCell,
    "no-direct-path",
    "The gradient of h lacks its path around the gates.",
    hint="Where does h appear in the last line of the forward pass?",
)
class NoDirectPath(GRUCell):
    def backward_impl(self, grad_state: Array) -> tuple[Array, Array]:
        of_x, of_h = super().backward_impl(grad_state)
        return of_x, of_h - grad_state * self.gates[1]


@mistake(beam_search, "worst-first", "Your beams come worst first.", hint="Check the order.")
def worst_first(scores: Array, start: int, end: int, width: int, steps: int) -> object:
    return beam_search(scores, start, end, width, steps)[::-1]


@mistake(
    principal_directions,
    "not-centred",
    "You measure from 0, not from the mean.",
    hint="What is a variance?",
)
def not_centred(codes: Array, count: int) -> Array:
    return np.linalg.eigh(codes.T @ codes)[1][:, -count:]

"""Checkers for results that have many right answers."""

from typing import Any

import numpy as np

from layerlab.plugins import checker


@checker
def same_subspace(yours: Any, answer: Any, arguments: dict[str, Any]) -> str | None:
    """Its columns must be orthonormal, and span the directions of greatest variance."""
    basis = np.asarray(yours, dtype=float)
    if basis.shape != answer.shape:
        return f"Its shape is {basis.shape}, not {answer.shape}."
    if not np.allclose(basis.T @ basis, np.eye(arguments["count"]), atol=1e-5):
        return "Its columns are not orthonormal."
    if not np.allclose(basis @ basis.T, answer @ answer.T, atol=1e-5):
        return "Its columns span another subspace."
    return None

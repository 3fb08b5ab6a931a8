"""Where the fault lies, from a probe that compares the student's backward with their forward."""

import numpy as np

from layerlab.grading.diagnosis.finding import Finding
from layerlab.kinds.common.mismatch import Outputs


def upstream_ignored(probed: Outputs, label: str) -> Finding | None:
    flag = probed.get(f"ignores upstream: {label}")
    if flag is None or flag.shape != () or not flag:
        return None
    return Finding(
        "upstream-ignored",
        f"In a failing case, your {label} stays the same when the upstream gradient changes.",
        "The chain rule has two factors. Where does grad_outputs come in?",
    )


def which_pass(probed: Outputs, forward_is_right: bool, names: tuple[str, str]) -> str:
    """`names` are what the two directions are called, such as ("forward", "backward")."""
    slopes = probed.get("slopes")
    if slopes is None or slopes.ndim != 2 or slopes.shape[1] != 2 or not np.isfinite(slopes).all():
        return ""
    forward, backward = names
    agree = np.allclose(slopes[:, 0], slopes[:, 1], rtol=1e-4, atol=1e-7)
    if forward_is_right:
        advice = (
            f"Your {backward} is not the slope of your {forward}, whose result passes. "
            f"Look at the {backward}, and at what is kept for it."
        )
        return "" if agree else advice
    if agree:
        agrees = f"In a failing case your {backward} agrees with your {forward}"
        return f"{agrees}, so mend the {forward} first."
    return f"A wrong {forward} can make the gradients wrong too. Mend it, then check both."

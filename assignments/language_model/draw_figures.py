"""Draw the handout's figures: python -m assignments.language_model.draw_figures"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from assignments.drawing import BACKWARD, FORWARD, save


def rotary() -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(7, 2.6))
    for pair, axes in enumerate(panels):
        axes.add_patch(plt.Circle((0, 0), 1, fill=False, color="lightgrey"))
        for position in range(4):
            angle = position * 27.0 ** (-pair / 3)
            tip = np.array([np.cos(angle), np.sin(angle)])
            style = {"arrowstyle": "->", "color": FORWARD, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tuple(tip), (0, 0), arrowprops=style)
            if pair < 2 or position in (0, 3):
                axes.annotate(f"p = {position}", tuple(tip * [1.4, 1.2]), ha="center", va="center")
        axes.set(xlim=(-1.8, 1.8), ylim=(-1.1, 1.4), aspect="equal")
        axes.set_title(f"features {pair} and {pair + 3} of 6", size=10)
        axes.axis("off")
    return figure


def groups() -> Figure:
    figure, (sharing, mask) = plt.subplots(1, 2, figsize=(7, 2.3), width_ratios=[3, 2])
    box = {"boxstyle": "round,pad=0.4", "facecolor": "#dbe9f6"}
    for head in range(6):
        sharing.plot([head, head // 3 * 3 + 1], [1, 0], color=BACKWARD)
        sharing.text(head, 1, f"$Q_{head}$", ha="center", va="center", bbox=box)
    for group in range(2):
        label = f"$K_{group}$, $V_{group}$"
        sharing.text(3 * group + 1, 0, label, ha="center", va="center", bbox=box)
    sharing.set(xlim=(-0.5, 5.8), ylim=(-0.3, 1.3))
    sharing.axis("off")
    visible = np.tri(3, 5, 2)
    mask.imshow(visible, cmap="Blues", vmin=0, vmax=4)
    for (query, key), is_seen in np.ndenumerate(visible):
        mask.text(key, query, "seen" if is_seen else "−∞", ha="center", va="center", size=9)
    mask.set(xlabel="key $j$", ylabel="query $i$", xticks=range(5), yticks=range(3))
    return figure


if __name__ == "__main__":
    save(__file__, rotary, groups)

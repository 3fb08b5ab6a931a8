"""The tasks of `graphs`, with their oracles."""

from numpy.random import Generator

from layerlab.authoring import (
    Assignment,
    BlocksTask,
    GraphTask,
    Images,
    LayerTask,
    Node,
    OrderTask,
    Recipe,
    Values,
    case,
    custom,
    huge,
    long_run,
    mixed,
    realistic,
)
from solution.graphs import GraphModel, Sum, topological_order, train_residual_model

Graph = dict[str, list[str]]

sum_task = LayerTask(
    Sum,
    oracle=lambda x: sum(x.unbind(dim=1)),
    cases=[
        mixed(1, 2, 3),
        mixed(2, 2, 2),
        case(mixed(4, 3, 2), mixed(2, 3, 2)),
        mixed(3, 1, 1),
        mixed(2, 4, 3, 1, 5),
        *realistic(
            mixed(1030, 2, 2),
            mixed(2, 130, 2),
            mixed(2, 2, 1030),
            long_run(huge(2, 2, 3)),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.5},
)


def drawn(**graph: str) -> Values:
    """A small graph of nodes named by letters, which its label shows whole."""
    listed = {node: list(sources) for node, sources in graph.items()}
    return custom(lambda random: listed, f"graph={listed}")


def tangle(random: Generator) -> Graph:
    """Each node reads up to three earlier ones. Neither names nor listing give the order away."""
    names = [f"n{number}" for number in random.permutation(40)]
    graph = {
        name: [names[source] for source in random.permutation(index)[: index % 4]]
        for index, name in enumerate(names)
    }
    return {names[index]: graph[names[index]] for index in random.permutation(len(names))}


def chain(random: Generator) -> Graph:
    graph = {f"n{index}": [f"n{index - 1}"] if index else [] for index in range(1200)}
    # The last node comes first, so that a search is deep whichever way it follows the edges.
    return {"n1199": graph["n1199"]} | graph


def ladder(random: Generator) -> Graph:
    graph: Graph = {"x0": []}
    for index in range(50):
        graph |= {f"f{index}": [f"x{index}"], f"x{index + 1}": [f"x{index}", f"f{index}"]}
    return dict(reversed(graph.items()))


def hub(random: Generator) -> Graph:
    branches = {f"b{index}": ["x"] for index in range(300)}
    return {"sum": list(branches)} | branches | {"x": []}


def ring(random: Generator) -> Graph:
    return {"x": []} | {f"n{index}": ["x", f"n{(index + 1) % 300}"] for index in range(300)}


order = OrderTask(
    topological_order,
    cases=[
        drawn(a=""),
        drawn(a="b", b="c", c=""),
        drawn(b="", c="b", a="c"),
        drawn(s="xb", x="", a="x", b="a"),
        drawn(x="", s="bx", b="a", a="x"),
        drawn(s="ab", a="x", b="x", x=""),
        drawn(y="s", s="xx", x=""),
        # With a stack of ready nodes or a queue, one of these frees s too early if x counts twice.
        drawn(x="", a="", b="a", s="xxb"),
        drawn(a="", x="", s="xxa"),
        drawn(b="a", z="", a="", d="c", c=""),
        drawn(),
        custom(tangle, "a random graph of 40 nodes"),
        drawn(a="b", b="a"),
        drawn(x="", a="xa"),
        drawn(y="c", x="", a="xc", b="a", c="b"),
        drawn(x="", y="x", a="b", b="a"),
        case(custom(chain, "a chain of 1,200 nodes")).counts_as("large graphs"),
        case(custom(ladder, "50 residual blocks in a row")).counts_as("large graphs"),
        *realistic(
            case(custom(hub, "300 branches that meet in one node")).counts_as("large graphs"),
            case(custom(ring, "a cycle of 300 nodes")).counts_as("large graphs"),
        ),
    ],
    points={"order": 1, "cycles": 0.5, "large graphs": 0.5},
)


def linear(source: str, units: int, **options: bool) -> Node:
    return Node("linear", (source,), units, **options)


def sine(source: str) -> Node:
    return Node("sine", (source,))


def mix(*sources: str) -> Node:
    return Node("mix", sources)


def mismatch(*sources: str) -> Recipe:
    """A node whose sources differ in shape. Each name says what shape that source has."""
    shaped = {
        "d1": linear("input", 1),
        "d2": linear("input", 2),
        "d4": linear("input", 4),
        "2x2": Node("sine", ("input",) * 2),
        "3x2": Node("sine", ("input",) * 3),
        "2x4": Node("sine", ("d4",) * 2),
    }
    needed = [*sources, "d4"] if "2x4" in sources else sources
    nodes = {name: shaped[name] for name in needed if name in shaped} | {"m": mix(*sources)}
    return case(mixed(3, 2), nodes=nodes, output="m").raises(ValueError)


def deep(count: int) -> dict[str, Node]:
    """One long path and one short. More branches would make a wrong solution take for ever."""
    path = {f"n{index}": sine(f"n{index - 1}" if index else "input") for index in range(count)}
    return path | {"y": mix(f"n{count - 1}", "input")}


def wide(count: int) -> dict[str, Node]:
    branches = {f"b{index}": linear("input", 2) for index in range(count)}
    return branches | {"y": mix(*branches)}


RESIDUAL = {"h": linear("input", 2), "g": linear("h", 2), "y": mix("h", "g")}

# The numbers of a mistake that keeps only one gradient depend on the student's topological order.
# So only one case has branches that can run either way round, and the catalogue holds both ways.
graph_model = GraphTask(
    GraphModel,
    cases=[
        case(mixed(1, 3), nodes={"h": linear("input", 2)}, output="h"),
        case(
            mixed(2, 3),
            mixed(2, 3),
            nodes={"y": linear("a", 2), "a": sine("h"), "h": linear("input", 4)},
            output="y",
        ),
        case(
            mixed(2, 2),
            nodes={"h": linear("input", 2), "a": sine("h"), "m": mix("h", "a")},
            output="m",
        ),
        case(mixed(4, 3), nodes={"a": sine("input"), "m": mix("a", "input")}, output="m"),
        case(mixed(3, 2), nodes={"h": linear("input", 4), "m": mix("h", "h")}, output="m"),
        case(
            mixed(5, 2),
            mixed(1, 2),
            nodes={
                "y": mix("b", "m", "c"),
                "a": sine("m"),
                "h": linear("input", 4, penalized=True),
                "m": mix("r", "h"),
                "b": mix("a", "m"),
                "c": mix("m", "b", "a"),
                "r": linear("h", 4, nested=True),
            },
            output="y",
        ),
        case(
            mixed(3, 2),
            nodes={
                "h": mix("input", "input"),
                "left": mix("h", "input"),
                "right": mix("input", "h"),
                "y": mix("right", "h", "left", "input"),
            },
            output="y",
        ),
        case(
            mixed(3, 4, 1),
            nodes={"h": linear("input", 5), "g": linear("h", 5), "m": mix("h", "g")},
            output="m",
        ),
        case(
            mixed(2, 3),
            nodes={
                "h": linear("input", 2),
                "side": mix("h", "y"),
                "y": sine("h"),
                "tip": linear("side", 1),
            },
            output="y",
        ),
        case(mixed(2, 3), nodes={"a": sine("input")}, output="a").counts_as("buffers"),
        mismatch("input", "d1"),
        mismatch("d4", "input", "d2"),
        mismatch("input", "d4", "d2"),
        mismatch("input", "d2", "d4"),
        mismatch("d4", "2x2"),
        mismatch("input", "2x2"),
        mismatch("3x2", "2x2"),
        *realistic(
            case(mixed(1030, 2), nodes=RESIDUAL, output="y"),
            case(
                mixed(2, 1030), nodes={"h": linear("input", 2), "y": linear("h", 1030)}, output="y"
            ),
            case(mixed(2, 2), nodes=deep(130), output="y"),
            case(mixed(2, 2), nodes=wide(70), output="y"),
            case(huge(2, 2), huge(2, 2), nodes=RESIDUAL, output="y")
            .with_gradients(1e6)
            .after_steps(35),
            case(
                mixed(2, 2), nodes=RESIDUAL | {"h": linear("input", 2, penalized=True)}, output="y"
            ).with_gradients(0),
            mismatch("2x2", "2x4"),
        ),
    ],
    points={"forward": 1, "backward": 2, "buffers": 1, "shapes": 0.5},
    needs=["topological_order"],
)

training = BlocksTask(
    train_residual_model,
    data=Images("mnist", flat=True),
    bar=0.90,
    block="SkipConnection",
    count=8,
    points=2.5,
)

assignment = Assignment([sum_task, order, graph_model, training], order=8)

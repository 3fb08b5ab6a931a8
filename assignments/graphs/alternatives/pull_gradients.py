"""Depth-first search, gradients pulled from the consumers, and unused branches skipped."""

from interface import *
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


class Sum(Layer):
    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.k, *self.output_shape = self.input_shape

    def forward_impl(self, x):
        return sum(x[:, i] for i in range(self.k))

    def backward_impl(self, g):
        return np.broadcast_to(g[:, None], self.forward_inputs.shape)


def topological_order(graph):
    finished = {}
    for root in sorted(graph, reverse=True):
        path = {} if root in finished else {root: iter(graph[root])}
        while path:
            node = next(reversed(path))
            source = next((s for s in path[node] if s not in finished), None)
            if source is None:
                finished[node] = path.pop(node)
            elif source in path:
                raise ValueError("cycle through " + source)
            else:
                path[source] = iter(graph[source])
    return tuple(finished)


class GraphModel(Model):
    def __init__(self, loss, optimizer, input_shape, nodes, output, **kwargs):
        super().__init__(loss, optimizer, **kwargs)
        self.output = output
        self.nodes = {name: node[0] for name, node in nodes.items()}
        self.reads = {"input": [], **{name: node[1] for name, node in nodes.items()}}
        self.layers = list(self.nodes.values())
        self.steps = [name for name in topological_order(self.reads) if name in nodes]
        self.shapes = {"input": list(input_shape)}
        for name in self.steps:
            first, *others = (self.shapes[source] for source in self.reads[name])
            if any(other != first for other in others):
                raise ValueError("shapes differ")
            layer = self.nodes[name]
            layer.input_shape = [len(others) + 1, *first] if others else first
            layer.build(optimizer)
            self.shapes[name] = list(layer.output_shape)
        self.parameters, self.gradients = np.empty((2, self.num_parameters()))
        self.sync()

    def sync(self):
        slots = [(part, n) for part in all_layers(self.layers) for n in part.parameter_names]
        for flat, suffix in (self.parameters, ""), (self.gradients, "_grad"):
            arrays = [getattr(part, n + suffix) for part, n in slots]
            flat[:] = np.concatenate([[], *(a.flatten() for a in arrays)])
            pieces = np.split(flat, np.cumsum([a.size for a in arrays], dtype=int))
            for (part, n), a, piece in zip(slots, arrays, pieces, strict=False):
                setattr(part, n + suffix, piece.reshape(a.shape))

    def forward(self, x, training=False, verbose=False):
        self.outputs = {"input": x}
        for name in self.steps:
            layer = self.nodes[name]
            layer.is_training, layer.guarded = training, self.guarded
            stacked = np.moveaxis(np.array([self.outputs[s] for s in self.reads[name]]), 0, 1)
            self.outputs[name] = layer.forward(stacked.reshape(len(x), *layer.input_shape))
        self._predictions = self.outputs[self.output]
        return self._predictions

    def backward_from(self, grad_outputs, verbose=False):
        sent = {}

        def pull(name):
            found = [grad_outputs] if name == self.output else []
            for consumer, grad in sent.items():
                reads = self.reads[consumer]
                grad = grad.reshape(len(grad), len(reads), *self.shapes[reads[0]])
                found += [grad[:, i] for i, source in enumerate(reads) if source == name]
            return found

        for name in self.steps[::-1]:
            if found := pull(name):
                sent[name] = self.nodes[name].backward(sum(found))
        self.sync()
        return sum(pull("input"))

    def update_parameters(self):
        super().update_parameters()
        self.sync()


def train_residual_model(x_train, y_train, x_valid, y_valid):
    model = Model(CategoricalCrossentropy(), SGDMomentum(0.01, 0.9))
    model.add(Dense(96, input_shape=(784,)))
    model.add(ReLU())
    for _ in range(9):
        block = SkipConnection([Dense(24), ReLU(), Dense(96)])
        model.add(block)
        block.sublayers[-1].weights *= 0.05
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, 50, 8, verbose=False, schedule=lambda epoch: 0.02 * 0.7**epoch)
    return model

"""Known mistakes in one_hot, standardize and batches."""

from collections.abc import Iterator

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.training import batches, one_hot, standardize

Batches = Iterator[tuple[Array, Array]]


@mistake(
    one_hot,
    "negative-label-wraps",
    "You accept a negative label, although it names no class.",
    hint="What does NumPy do with an index of -1?",
)
def negative_label_wraps(labels: Array, num_classes: int) -> Array:
    return one_hot(np.where(labels < 0, labels + num_classes, labels), num_classes)


UNCHECKED = "You use the labels as indices without checking that each names a class."
WHICH_ERROR = (
    "NumPy accepts -1, and raises an IndexError for the rest. What does the handout ask for?"
)


@mistake(one_hot, "labels-not-checked", UNCHECKED, hint=WHICH_ERROR)
def unchecked_rows(labels: Array, num_classes: int) -> Array:
    return np.eye(num_classes)[labels]


@mistake(one_hot, "labels-not-checked", UNCHECKED, hint=WHICH_ERROR)
def unchecked_columns(labels: Array, num_classes: int) -> Array:
    rows = np.zeros((len(labels), num_classes))
    rows[np.arange(len(labels)), labels] = 1
    return rows


@mistake(
    one_hot,
    "unknown-label-gives-zeros",
    "A label that names no class becomes a row of zeros, as in TensorFlow. Here it is an error.",
    hint="Such a sample would drop out of the loss unnoticed. What should the caller get instead?",
    convention=True,
)
def unknown_label_gives_zeros(labels: Array, num_classes: int) -> Array:
    return (labels[:, None] == np.arange(num_classes)).astype(float)


@mistake(
    one_hot,
    "width-from-largest-label",
    "Your rows are only as long as the largest label needs.",
    hint="A small batch may hold no sample of the last class. What fixes the number of columns?",
)
def width_from_largest_label(labels: Array, num_classes: int) -> Array:
    return one_hot(labels, num_classes)[:, : labels.max(initial=0) + 1]


@mistake(
    one_hot,
    "whole-columns-set",
    "Every row has a one for every label that occurs anywhere in the batch.",
    hint="A slice picks all the rows for each label. How do you pair row i with label i?",
)
def whole_columns_set(labels: Array, num_classes: int) -> Array:
    rows = one_hot(labels, num_classes)
    rows[:, labels] = 1
    return rows


def _scaled(x: Array, x_train: Array, scale: Array) -> Array:
    constant = (x_train == x_train[0]).all(axis=0)
    return (x - x_train.mean(axis=0)) / np.where(constant, 1, scale)


@mistake(
    standardize,
    "own-statistics",
    "Your result is standardized by the mean and the deviation of x itself.",
    hint="Test data must go through the same map as the training data. Which array sets it?",
)
def own_statistics(x: Array, x_train: Array) -> Array:
    return standardize(x, x)


@mistake(
    standardize,
    "one-mean-for-all-features",
    "You use one mean and one deviation for the whole array, as is often done for images.",
    hint="Here each feature has its own. Which axis runs over the samples?",
    convention=True,
)
def one_mean_for_all(x: Array, x_train: Array) -> Array:
    return (x - x_train.mean()) / (x_train.std() or 1)


@mistake(
    standardize,
    "divided-by-variance",
    "You divide by the variance.",
    hint="If a feature is measured in metres, what is the unit of your result?",
)
def divided_by_variance(x: Array, x_train: Array) -> Array:
    return _scaled(x, x_train, x_train.var(axis=0))


@mistake(
    standardize,
    "unbiased-deviation",
    "Your deviation divides by m - 1, as the default of pandas and PyTorch does.",
    hint="Which divisor leaves x_train with a mean square of exactly 1?",
    convention=True,
)
def unbiased_deviation(x: Array, x_train: Array) -> Array:
    return _scaled(x, x_train, x_train.std(axis=0, ddof=int(len(x_train) > 1)))


@mistake(
    standardize,
    "constant-feature-divided-by-zero",
    "You divide a constant feature by its deviation, which is zero.",
    hint="The corner pixels of MNIST never change. What does the handout ask for such a feature?",
)
def divided_by_zero(x: Array, x_train: Array) -> Array:
    return (x - x_train.mean(axis=0)) / x_train.std(axis=0)


@mistake(
    standardize,
    "small-number-added-to-deviation",
    "A feature that was constant in x_train is divided by 1e-8, so it can become huge.",
    hint="What should such a feature be divided by?",
)
def small_number_added(x: Array, x_train: Array) -> Array:
    return (x - x_train.mean(axis=0)) / (x_train.std(axis=0) + 1e-8)


@mistake(
    standardize,
    "deviation-compared-with-zero",
    "You miss a constant feature when rounding leaves its deviation just above zero.",
    hint="Print np.std([0.1, 0.1, 0.1]). How else can you tell that a feature never changes?",
)
def compared_with_zero(x: Array, x_train: Array) -> Array:
    std = x_train.std(axis=0)
    return (x - x_train.mean(axis=0)) / np.where(std == 0, 1, std)


@mistake(
    standardize,
    "small-spread-taken-for-constant",
    "A feature that varies only a little is left unscaled.",
    hint="How small can the deviation of a varying feature be, and how large is a rounding error?",
)
def loose_threshold(x: Array, x_train: Array) -> Array:
    std = x_train.std(axis=0)
    return _scaled(x, x_train, np.where(std < 1e-3, 1, std))


@mistake(
    standardize,
    "constant-judged-by-two-samples",
    "You leave a feature unscaled that varies, but whose first and last samples agree.",
    hint="A pixel near the edge is black in nearly every image. How many must you look at?",
)
def first_and_last(x: Array, x_train: Array) -> Array:
    return _scaled(x, x_train, np.where(x_train[0] == x_train[-1], 1, x_train.std(axis=0)))


@mistake(
    standardize,
    "variance-lost-to-rounding",
    "For a feature far from zero, rounding spoils your variance, as it does in E[x²] − E[x]².",
    hint="How many digits are left when two numbers near 1e14 differ by 1? What can go first?",
)
def one_pass_variance(x: Array, x_train: Array) -> Array:
    values = x_train.astype(float)
    return _scaled(x, x_train, np.sqrt((values**2).mean(axis=0) - values.mean(axis=0) ** 2))


@mistake(
    batches,
    "remainder-dropped",
    "You leave out the samples that do not fill a whole batch.",
    hint="How many batches do 5 samples make at a batch size of 3?",
)
def remainder_dropped(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    return (pair for pair in batches(x, y, batch_size, shuffle) if len(pair[0]) == batch_size)


@mistake(
    batches,
    "empty-last-batch",
    "You add an empty batch when the batch size divides the number of samples.",
    hint="How many batches do 6 samples make at a batch size of 3?",
)
def empty_last_batch(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    yield from batches(x, y, batch_size, shuffle)
    if len(x) % batch_size == 0:
        yield x[:0], y[:0]


@mistake(
    batches,
    "remainder-spread",
    "You make too few batches at times, and spread the samples evenly over those you make.",
    hint="No batch may exceed the batch size. What should 4 samples give at a batch size of 3?",
)
def remainder_spread(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    order = np.random.permutation(len(x)) if shuffle else np.arange(len(x))
    count = max(1, (len(x) + len(x) % batch_size) // batch_size)
    return ((x[chosen], y[chosen]) for chosen in np.array_split(order, count))


@mistake(
    batches,
    "pairs-torn-apart",
    "After shuffling, your samples no longer sit beside their own targets.",
    hint="How many random orders does one epoch need?",
)
def pairs_torn_apart(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    if shuffle:
        x, y = np.random.permutation(x), np.random.permutation(y)
    return batches(x, y, batch_size, shuffle=False)


@mistake(
    batches,
    "drawn-with-replacement",
    "Some samples come up more than once in an epoch, and others not at all.",
    hint="Independent random indices can repeat. What kind of random sequence cannot?",
)
def drawn_with_replacement(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    order = np.random.choice(len(x), len(x)) if shuffle else np.arange(len(x))
    return batches(x[order], y[order], batch_size, shuffle=False)


@mistake(
    batches,
    "shuffled-in-place",
    "To shuffle, you write into the arrays that you were given.",
    hint="The caller still needs its data as it was. What else could you put in a random order?",
)
def shuffled_in_place(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    if shuffle:
        order = np.random.permutation(len(x))
        x[:], y[:] = x[order], y[order]
    return batches(x, y, batch_size, shuffle=False)


@mistake(
    batches,
    "never-shuffled",
    "Your batches keep the order of the data even when shuffle is set.",
    hint="np.random.permutation returns a new array and leaves its argument alone. Do you use it?",
)
def never_shuffled(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    return batches(x, y, batch_size, shuffle=False)


@mistake(
    batches,
    "always-shuffled",
    "You change the order of the samples even when shuffle is False.",
    hint="Predictions are matched to their samples by position. Where do you read the flag?",
)
def always_shuffled(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    return batches(x, y, batch_size, shuffle=True)


@mistake(
    batches,
    "same-shuffle-every-epoch",
    "You shuffle, but every call gives the same order.",
    hint="What does a generator do after it is given the same seed again?",
)
def same_shuffle(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    order = np.random.default_rng(42).permutation(len(x)) if shuffle else np.arange(len(x))
    return batches(x[order], y[order], batch_size, shuffle=False)


@mistake(
    batches,
    "cut-before-shuffling",
    "The order changes, but the same samples share a batch in every epoch.",
    hint="Imagine data that is sorted by class. Which must come first, cutting or shuffling?",
)
def cut_before_shuffling(x: Array, y: Array, batch_size: int, shuffle: bool = True) -> Batches:
    for x_batch, y_batch in batches(x, y, batch_size, shuffle=False):
        yield from batches(x_batch, y_batch, batch_size, shuffle)

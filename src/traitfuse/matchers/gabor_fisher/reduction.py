"""Fit kernel Fisher analysis, LDA or PCA.

All three work on coordinates in the span of some samples, the landmarks (Nyström's method), so
no matrix is as large as features × features or samples × samples.
"""

from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.blas import blas_threads
from traitfuse.core.compute import cores
from traitfuse.core.errors import BadInput
from traitfuse.matchers.gabor_fisher.kernels import gram, square_unit
from traitfuse.matchers.gabor_fisher.projection import Projection
from traitfuse.matchers.gabor_fisher.settings import GaborFisherSettings

LINEAR_LANDMARKS = 2048  # a linear model keeps none of them, so more cost only time to fit
NEGLIGIBLE = 1e-9  # of the largest eigenvalue; a direction with less is rounding error
DAMPING = 4.0  # times the most negative eigenvalue; more also blunts real detail
SAMPLES_A_BLOCK = 2048


@blas_threads(cores())
def fit_projection(
    codes: Array, classes: Sequence[str], settings: GaborFisherSettings
) -> Projection:
    labels = np.unique(classes, return_inverse=True)[1]
    if not labels.any():
        raise BadInput("a reduction needs images of two or more subjects")
    most = LINEAR_LANDMARKS if settings.is_linear else settings.landmarks
    landmarks = codes[np.sort(np.random.default_rng(0).permutation(len(codes))[:most])]
    basis = _basis(gram(landmarks, landmarks, settings))
    blocks = np.split(codes, range(SAMPLES_A_BLOCK, len(codes), SAMPLES_A_BLOCK))
    points = np.concatenate([gram(block, landmarks, settings) @ basis for block in blocks])
    centre = points.mean(axis=0)
    points -= centre

    axes = _axes(points, labels, settings, NEGLIGIBLE * float(centre @ centre))
    spreads = (points @ axes).std(axis=0)
    axes /= np.sqrt(np.mean(spreads**2)) if settings.distance == "minkowski" else spreads
    weights = basis @ axes
    if not settings.is_linear:
        return Projection(settings, weights, centre @ axes, landmarks)
    # For codes of length 1 the weights are near 1, where half precision is fine enough.
    weights = landmarks.T.astype(np.float32) @ weights.astype(np.float32)
    weights = (weights / square_unit(codes) ** 0.5).astype(np.float16)
    offset = codes.mean(axis=0) @ weights / square_unit(codes) ** 0.5
    return Projection(settings, weights, offset, None)


def _basis(products: Floats) -> Floats:
    """From a sample's kernel values to its coordinates.

    The tanh and fractional-power kernels have negative eigenvalues, which are dropped. Positive
    ones of that size are as doubtful, and would magnify noise if they were not damped.
    """
    values, vectors = np.linalg.eigh(products)
    kept = _clear(values)
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept] - DAMPING * min(values[0], 0)))


def _axes(points: Floats, labels: Array, settings: GaborFisherSettings, floor: float) -> Floats:
    """Directions of length 1, best first. Variances up to `floor` count as none."""
    variances, principal = _leading(points.T @ points / len(points), floor)
    if settings.reduction == "pca":
        return principal[:, : settings.dimensions]
    sizes = np.bincount(labels)
    if settings.reduction == "lda":  # Fisherfaces: no more than the within-class scatter's rank
        kept = max(len(points) - len(sizes), len(sizes) - 1)
        variances, principal = variances[:kept], principal[:, :kept]
    sums = np.zeros((len(sizes), points.shape[1]))
    np.add.at(sums, labels, points)
    # Between against total scatter has the same axes as between against within, and whitening the
    # total is stable even where each class is a single point.
    whiten = principal / np.sqrt(variances + settings.ridge * variances.sum())
    means = sums @ whiten / np.sqrt(sizes * len(points))[:, None]
    axes = whiten @ _leading(means.T @ means)[1][:, : settings.dimensions]
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


def _leading(matrix: Floats, floor: float = 0) -> tuple[Floats, Floats]:
    """The clearly positive eigenvalues of a symmetric matrix, falling, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = _clear(values, floor)
    return values[kept], vectors[:, kept]


def _clear(values: Floats, floor: float = 0) -> Array:
    kept = np.flatnonzero(values > max(NEGLIGIBLE * abs(values).max(), floor))[::-1]
    if not len(kept):
        raise BadInput("the training images do not differ, or this kernel cannot tell them apart")
    return kept

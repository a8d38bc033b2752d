"""The UNITO paper's other methods. All but FlowSOM are our own versions of their ideas.

Each takes the examples' parent events and labels, and returns a function that labels a new
sample's parent events.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import argrelmin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

Labeller = Callable[[np.ndarray], np.ndarray]


def _classifier(events: np.ndarray, labels: np.ndarray, *steps) -> Labeller:
    varied = len(set(labels)) > 1
    model = make_pipeline(StandardScaler(), *steps) if varied else DummyClassifier()
    return model.fit(events, labels).predict


def logistic(events: np.ndarray, labels: np.ndarray, degree: int) -> Labeller:
    """Above degree 1, a boundary can close around a population."""
    return _classifier(
        events, labels, PolynomialFeatures(degree), LogisticRegression(C=100, max_iter=200)
    )


def network(events: np.ndarray, labels: np.ndarray) -> Labeller:
    """A small network per event, as in DeepCyTOF. It gets about 2,000 steps."""
    epochs = int(np.clip(2000 * 200 / len(events), 20, 300))
    model = MLPClassifier((32, 16), learning_rate_init=0.01, max_iter=epochs, random_state=0)
    return _classifier(events, labels, model)


def self_organising_map(events: np.ndarray, labels: np.ndarray) -> Labeller:
    """The FlowSOM package's map. Each node takes its events' commonest label."""
    from flowsom.models import SOMEstimator

    side = int(np.clip(np.sqrt(len(events) / 5), 2, 15))
    scaler = StandardScaler().fit(events)
    som = SOMEstimator(xdim=side, ydim=side, seed=0).fit(scaler.transform(events))

    def nodes(events: np.ndarray) -> np.ndarray:
        return som.predict(scaler.transform(events)).astype(int)

    votes = np.zeros((side * side, labels.max() + 1))
    np.add.at(votes, (nodes(events), labels), 1)
    return lambda events: votes.argmax(axis=1)[nodes(events)]


def thresholds(events: np.ndarray, labels: np.ndarray, reach: float) -> Labeller:
    """Rectangles as in flowDensity: an edge goes to a density valley within `reach`, if any."""
    spans = np.ptp(np.quantile(events, [0.001, 0.999], axis=0), axis=0)
    boxes = {label: _box(events, labels == label) for label in np.unique(labels)}

    def label(events: np.ndarray) -> np.ndarray:
        found = np.zeros(len(events), int)
        for number, box in sorted(boxes.items(), reverse=True):
            edges = [
                [
                    _valley(events[:, axis], edge, spans[axis], reach)
                    for axis, edge in enumerate(side)
                ]
                for side in box
            ]
            found[((events >= edges[0]) & (events < edges[1])).all(axis=1) & (number > 0)] = number
        return found

    return label


def _box(events: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The rectangle with the fewest errors, an edge at a time."""
    box = np.quantile(events[inside], [0.01, 0.99], axis=0)
    for _ in range(2):
        for side, axis in np.ndindex(box.shape):
            sign = 1 - 2 * side
            box[side, axis] = -sign * np.inf
            kept = ((events >= box[0]) & (events <= box[1])).all(axis=1)
            order = np.argsort(sign * events[kept, axis])
            dropped = np.append(0, np.cumsum(1 - 2 * inside[kept][order])[:-1])
            if best := dropped.argmax():
                box[side, axis] = events[kept, axis][order][best - 1 : best + 1].mean()
    return box


def _valley(values: np.ndarray, edge: float, span: float, reach: float) -> float:
    if not np.isfinite(edge) or not span:
        return edge
    counts, ends = np.histogram(values, 200, (edge - span / 2, edge + span / 2))
    valleys = ends[argrelmin(gaussian_filter1d(counts.astype(float), 4))[0]] + span / 400
    return min(
        valleys[abs(valleys - edge) < reach * span], key=lambda v: abs(v - edge), default=edge
    )


# Each setting: its learner, whether it sees all of the tree's markers or only the plot's, and
# whether each sample's markers are first centred and scaled, in place of DeepCyTOF's calibration.
PEERS = {
    "logistic regression": [
        (partial(logistic, degree=1), True, False),
        (partial(logistic, degree=3), False, False),
    ],
    "DeepCyTOF-style": [(network, False, False), (network, True, True)],
    "FlowSOM": [(self_organising_map, False, False), (self_organising_map, True, False)],
    "flowDensity-style": [
        (partial(thresholds, reach=reach), False, False) for reach in (0.05, 0.15)
    ],
}

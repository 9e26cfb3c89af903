"""Ways to see a sample in part. Each works on probabilities u, and so suits any family."""

import numpy as np
import pandas as pd

from mlepipe.estimation.ranges import Ranges, just_below


def right_censored(u, random):
    limit = random.uniform(0, 1, len(u)) ** 2 * 0.9 + 0.1
    return np.minimum(u, limit), np.where(u <= limit, u, 1), 0, 1


def left_censored(u, random):
    limit = random.choice([0.25, 0.5, 0.7], len(u))
    return np.where(u <= limit, 0, u), np.maximum(u, limit), 0, 1


def inspected(u, random):
    visits = np.sort(random.uniform(0, 1, (4, len(u))), axis=0)
    lower, upper = np.where(visits < u, visits, 0), np.where(visits >= u, visits, 1)
    return lower.max(axis=0), upper.min(axis=0), 0, 1


def classes(u, random):
    edges = np.array([0, 0.1, 0.25, 0.4, 0.6, 0.75, 0.85, 0.95, 1])
    return edges[edges.searchsorted(u) - 1], edges[edges.searchsorted(u)], 0, 1


def current_status(u, random):
    visit = random.uniform(0.02, 0.98, len(u))
    return np.where(u <= visit, 0, visit), np.where(u <= visit, visit, 1), 0, 1


def truncated(u, random):
    return u, u, 0.3, 1


def delayed_entry(u, random):
    entry = random.uniform(0, 0.7, len(u))
    limit = np.minimum(entry + random.uniform(0.1, 0.8, len(u)), 1)
    return np.minimum(u, limit), np.where(u <= limit, u, 1), entry, 1


def right_truncated(u, random):
    return u, u, 0, random.uniform(0.2, 1, len(u))


def doubly_truncated(u, random):
    entry = random.uniform(-0.4, 0.8, len(u))
    return u, u, np.maximum(entry, 0), np.minimum(entry + 0.6, 1)


def mixture(u, random):
    """Exact, left-censored, right-censored and inspected rows, of which half enter late."""
    entry = random.uniform(0, 0.4, len(u)) * (random.random(len(u)) < 0.5)
    kinds = [(u, u), *(kind(u, random)[:2] for kind in (left_censored, right_censored, inspected))]
    lower, upper = np.array(kinds)[random.integers(4, size=len(u)), :, np.arange(len(u))].T
    return np.maximum(lower, entry), upper, entry, 1


SCHEMES = {
    scheme.__name__.replace("_", " "): scheme
    for scheme in (
        *(right_censored, left_censored, inspected, classes, current_status, truncated),
        *(delayed_entry, right_truncated, doubly_truncated, mixture),
    )
}


def observe(scheme, dist, n, seed=0):
    """n rows with the columns `lower`, `upper`, `entry` and `exit`, infinite where open."""
    random = np.random.default_rng(seed)
    u = random.random(4 * n + 50)
    lower, upper, entry, exit, _ = np.broadcast_arrays(*SCHEMES[scheme](u, random), u)
    shares = np.array([lower, upper, entry, exit])[:, (entry < u) & (u <= exit)][:, :n]
    ends = np.select([shares == 0, shares == 1], [-np.inf, np.inf], dist.ppf(shares))
    return pd.DataFrame(ends.T, columns=["lower", "upper", "entry", "exit"])


def as_ranges(*frames):
    """The ranges and the windows of these frames, each a group, and the number of groups."""
    rows = pd.concat(frames).astype(float)
    group = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    lower, upper = rows["lower"].to_numpy(), rows["upper"].to_numpy()
    weight, entry, exit = (
        np.zeros(len(rows)) + np.asarray(rows.get(name, default))
        for name, default in [("weight", 1), ("entry", -np.inf), ("exit", np.inf)]
    )
    ranges = Ranges(group, np.minimum(lower, just_below(upper, False)), upper, weight)
    return ranges, Ranges(group, entry, exit, weight), len(frames)

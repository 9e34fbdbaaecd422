"""The metrics by the names that users give them."""

from typing import Literal, get_args

from resight.domain.errors import InvalidInputError
from resight.matching.metrics.interface import Metric
from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.lfda import Lfda
from resight.matching.metrics.mirror_kmfa import MirrorKmfa
from resight.matching.metrics.plain import Plain
from resight.matching.metrics.xqda import Xqda

MetricName = Literal["kissme", "kissme-paper", "xqda", "lfda", "mirror-kmfa", "l1", "l2", "cosine"]
PAPER_COMPONENTS = 100


def metric_named(name: MetricName, components: int | None = None) -> Metric:
    """`components` is the PCA size before learning, which the plain metrics ignore.

    "l1" and "l2" are the same map: the caller chooses the norm in `set_distances`.
    """
    if components is not None and components < 1:
        raise InvalidInputError("invalid_components", "PCA needs at least one component")
    metrics: dict[MetricName, Metric] = {
        "kissme": Kissme(components),
        "kissme-paper": Kissme(components or PAPER_COMPONENTS),
        "xqda": Xqda(components),
        "lfda": Lfda(components),
        "mirror-kmfa": MirrorKmfa(components),
        "l1": Plain(normalised=False),
        "l2": Plain(normalised=False),
        "cosine": Plain(normalised=True),
    }
    if name not in metrics:
        detail = f"there is no metric {name!r}: use one of {', '.join(get_args(MetricName))}"
        raise InvalidInputError("unknown_metric", detail)
    return metrics[name]

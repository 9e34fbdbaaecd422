"""`resight adapt`"""

from resight.cli.remote import GalleryOption, JsonOption, connected, print_json
from resight.cli.terminal import err, out
from resight.domain.records import GalleryMetric


def adapt(
    gallery: GalleryOption = "default",
    metric: GalleryMetric = "kissme",
    as_json: JsonOption = False,
) -> None:
    """Refit a gallery's projection to its labelled identities, if that helps."""
    with connected() as client, err.status("Adapting"):
        result = client.adapt(gallery, metric)
    if as_json:
        print_json(result)
        return
    out.print(
        f"{'Applied' if result['applied'] else 'Not applied'}: {result['reason']}.", soft_wrap=True
    )
    for stage in ("before", "after"):
        if figures := result.get(stage):
            out.print(f"  {stage}: rank-1 {figures['rank1']}, mAP {figures['mAP']}")

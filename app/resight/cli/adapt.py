"""`resight adapt`"""

from resight.cli.remote import GalleryOption, JsonOption, connected, follow, print_json
from resight.cli.terminal import say
from resight.domain.records import GalleryMetric


def adapt(
    gallery: GalleryOption = "default",
    metric: GalleryMetric | None = None,
    as_json: JsonOption = False,
) -> None:
    """Refit a gallery's projection to what it holds, if that helps."""
    with connected() as client:
        job = client.start_adapt(gallery, metric=metric)
        result = follow(client, job, "Adapting", "The gallery is as it was.").result or {}
    if as_json:
        print_json(result)
        return
    say(f"{'Applied' if result['applied'] else 'Not applied'}: {result['reason'].rstrip('.')}.")
    for stage in ("before", "after"):
        if isinstance(figures := result.get(stage), dict):
            say(f"  {stage}: " + ", ".join(f"{name} {value}" for name, value in figures.items()))

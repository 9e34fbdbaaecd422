import json

from prometheus_client.parser import text_string_to_metric_families

from tests.calls import Gallery, connect, eventually, new_key
from tests.files import crops


def test_metrics_and_logs_tell_what_happened_and_hold_nothing_private(server):
    replica = getattr(server, "replicas", [server])[0]
    with connect(replica) as http:
        gallery, key = Gallery(http), new_key(http, "metrics")
        gallery.enrol(crops(0, frames=3), id="private-id", identity="private-name")
        gallery.get("/identities/private-name")
        answer = gallery.upload("/search", crops(0))
    with connect(replica, key["key"]) as prometheus:
        text = prometheus.get("/metrics").text
    samples = {
        (one.name, *one.labels.values()): one.value
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }
    stages = ("upload", "queue", "decode", "select", "histograms", "network", "project", "search")
    for stage in (*stages, "commit"):
        assert samples["resight_stage_seconds_sum", stage] > 0
    assert [one.split(";")[0] for one in answer.headers["server-timing"].split(", ")] == list(
        stages
    )
    assert samples["resight_request_seconds_count", "search_gallery", "200"] >= 1
    assert samples["resight_batch_frames_sum",] >= 4
    assert (samples["resight_queue_depth", "probes"], samples["resight_ready",]) == (0, 1)

    eventually(lambda: answer.headers["x-request-id"] in replica.log.read_text())
    log = replica.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    (own,) = [line for line in lines if line.get("request_id") == answer.headers["x-request-id"]]
    assert (own["operation"], own["status"], own["key_id"]) == ("search_gallery", 200, "admin")
    for private in ("private-", gallery.name, server.key, key["key"], "frame0.png"):
        assert private not in log + text

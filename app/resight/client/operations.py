"""Keys, the audit log, health and metrics."""

from collections.abc import Iterator

from resight.client.calls import Calls, Time, segment
from resight.client.results import AuditEntry, Key, NewKey
from resight.domain.access import Action, Role


class Operations(Calls):
    def create_key(
        self, name: str, roles: list[Role], *, galleries: list[str] | None = None
    ) -> NewKey:
        """Without `galleries`, it reaches all of them."""
        fields = {"name": name, "roles": roles, "galleries": galleries}
        return NewKey.model_validate(self._json("POST", "/v1/keys", fields, repeatable=False))

    def api_keys(self) -> Iterator[Key]:
        return self._pages(Key, "/v1/keys", None)

    def own_key(self) -> Key:
        return Key.model_validate(self._get("/v1/keys/me"))

    def revoke_key(self, key_id: str) -> None:
        self._connection.send("DELETE", f"/v1/keys/{segment('key', key_id)}", repeatable=True)

    def audit(
        self,
        *,
        gallery: str | None = None,
        key_id: str | None = None,
        action: Action | None = None,
        tracklet: str | None = None,
        after: Time | None = None,
        before: Time | None = None,
        limit: int | None = None,
    ) -> Iterator[AuditEntry]:
        """Newest first."""
        what = {"gallery": gallery, "key_id": key_id, "action": action, "tracklet": tracklet}
        return self._pages(AuditEntry, "/v1/audit", limit, after=after, before=before, **what)

    def alive(self) -> bool:
        return self._connection.succeeds("/healthz")

    def ready(self) -> bool:
        """Whether a search would be answered now."""
        return self._connection.succeeds("/readyz")

    def metrics(self) -> str:
        """One replica's, in Prometheus's text format."""
        return self._connection.send("GET", "/metrics", repeatable=True).text

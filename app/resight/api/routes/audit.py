"""The audit log."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from resight.api import responses
from resight.api.access import ActorDep
from resight.api.dependencies import Paging, ServiceDep
from resight.api.fields import GalleryName, Label, Time, TrackletId
from resight.domain.access import Action, Filter

router = APIRouter(tags=["audit"])


class AuditListing(Paging):
    gallery: GalleryName | None = None
    key_id: Label | None = None
    action: Action | None = None
    tracklet: TrackletId | None = None
    after: Time | None = None
    before: Time | None = None


@router.get("/audit", response_model=responses.Page[responses.AuditEntry])
def read_audit(
    service: ServiceDep, actor: ActorDep, listing: Annotated[AuditListing, Query()]
) -> Any:
    """Who searched, viewed, exported and erased what, newest first."""
    within = actor.key.narrowed(listing.gallery)
    wanted = Filter(within, **listing.model_dump(exclude={"gallery", "cursor", "limit"}))
    found = service.audit.page(wanted, listing.below(), listing.limit + 1)
    return listing.page(found, lambda one: one.id)

"""Models, and the jobs that change a gallery's model or projection."""

from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import BodyDep
from resight.api.dependencies import PagingDep, ServiceDep
from resight.api.openapi import takes
from resight.api.routes.jobs import STARTS_JOB, accepted
from resight.services import builds, galleries, jobs

router = APIRouter(tags=["models"])


@router.get("/models", response_model=responses.Page[responses.Model])
def list_models(service: ServiceDep, paging: PagingDep) -> Any:
    """In order of id. `resight models install` adds one."""
    manifests = {manifest.id: manifest for manifest in service.library.every()}
    default, after = service.default_model.manifest.id, paging.after_name()
    models = [
        responses.Model(id=name, descriptors=list(manifest.descriptors), default=name == default)
        for name, manifest in sorted(manifests.items())
        if name > after
    ]
    return paging.page(models, lambda one: one.id)


@router.post(
    "/galleries/{name}/adapt",
    openapi_extra=takes(requests.Adaptation, required=False),
    **STARTS_JOB,
)
def adapt_gallery(service: ServiceDep, actor: ActorDep, name: str, body: BodyDep) -> Any:
    """Refit the projection to the gallery, with its labels or without, unless that does worse."""
    metric, gallery = body.json(requests.Adaptation).metric, galleries.get(service, name)
    return accepted(jobs.start_model_job(service, actor, gallery, "adapt", metric=metric))


@router.post(
    "/galleries/{name}/rebuild",
    openapi_extra=takes(requests.Rebuilding, required=False),
    **STARTS_JOB,
)
def rebuild_gallery(service: ServiceDep, actor: ActorDep, name: str, body: BodyDep) -> Any:
    """Move the gallery to a model's descriptor and projection, from its kept frames."""
    gallery, asked = galleries.get(service, name), body.json(requests.Rebuilding)
    return accepted(builds.start_rebuild(service, actor, gallery, asked.model, asked.descriptor))


@router.post("/galleries/{name}/rollback", **STARTS_JOB)
def roll_gallery_back(service: ServiceDep, actor: ActorDep, name: str) -> Any:
    """Undo the last adaptation, rebuild or rollback. The tracklets stay as they are now."""
    return accepted(builds.start_rollback(service, actor, galleries.get(service, name)))

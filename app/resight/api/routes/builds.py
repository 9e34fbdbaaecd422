"""Models, and the jobs that change a gallery's model or projection."""

from typing import Any

from fastapi import APIRouter, Response

from resight.api import requests, responses
from resight.api.bodies import BodyDep
from resight.api.dependencies import PagingDep, ServiceDep
from resight.api.openapi import takes
from resight.domain.records import Job
from resight.services import adapt, builds, galleries

router = APIRouter(tags=["models and jobs"])
STARTS_JOB: dict[str, Any] = {"status_code": 202, "response_model": responses.Job}


@router.get("/models", response_model=responses.Page[responses.Model])
def list_models(service: ServiceDep, paging: PagingDep) -> Any:
    """In order of id. `resight models install` adds one."""
    manifests = {bundle.manifest.id: bundle.manifest for bundle in service.library.every()}
    default, after = service.default_model.manifest.id, paging.after(str)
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
def adapt_gallery(service: ServiceDep, name: str, body: BodyDep, response: Response) -> Any:
    """Refit the projection to the gallery's labelled identities, if held-out ones show a gain."""
    metric = body.json(requests.Adaptation).metric
    return _located(adapt.start(service, galleries.get(service, name), metric), response)


@router.post(
    "/galleries/{name}/rebuild",
    openapi_extra=takes(requests.Rebuilding, required=False),
    **STARTS_JOB,
)
def rebuild_gallery(service: ServiceDep, name: str, body: BodyDep, response: Response) -> Any:
    """Move the gallery to a model's descriptor and projection, from its kept frames."""
    gallery, asked = galleries.get(service, name), body.json(requests.Rebuilding)
    return _located(builds.start_rebuild(service, gallery, asked.model, asked.descriptor), response)


@router.post("/galleries/{name}/rollback", **STARTS_JOB)
def roll_gallery_back(service: ServiceDep, name: str, response: Response) -> Any:
    """Undo the last adaptation, rebuild or rollback. The tracklets stay as they are now."""
    return _located(builds.start_rollback(service, galleries.get(service, name)), response)


@router.get("/jobs/{job_id}", response_model=responses.Job)
def get_job(service: ServiceDep, job_id: str) -> Any:
    return service.jobs.get(job_id)


def _located(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job

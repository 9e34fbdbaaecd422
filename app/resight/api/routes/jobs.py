"""Following and cancelling jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from resight.api import responses
from resight.api.access import ActorDep
from resight.api.dependencies import Paging, ServiceDep
from resight.api.fields import GalleryName
from resight.domain.records import Job, JobState
from resight.services import jobs

router = APIRouter(prefix="/jobs", tags=["jobs"])
STARTS_JOB: dict[str, Any] = {"status_code": 202, "response_model": responses.Job}


class JobListing(Paging):
    gallery: GalleryName | None = None
    state: JobState | None = None


def accepted(job: Job, **headers: str) -> Response:
    content = responses.Job.model_validate(job).model_dump_json()
    return Response(content, 202, {"Location": f"/v1/jobs/{job.id}", **headers}, "application/json")


@router.get("", response_model=responses.Page[responses.Job])
def list_jobs(service: ServiceDep, actor: ActorDep, listing: Annotated[JobListing, Query()]) -> Any:
    """Newest first. A key that is not an admin's sees only the jobs that it started."""
    found = jobs.page(
        service, actor.key, listing.below(), listing.limit + 1, listing.gallery, listing.state
    )
    return listing.page(found, lambda one: one.number)


@router.get("/{job_id}", response_model=responses.Job)
def get_job(service: ServiceDep, actor: ActorDep, job_id: str) -> Any:
    return jobs.get(service, actor.key, job_id)


@router.post("/{job_id}/cancel", response_model=responses.Job)
def cancel_job(service: ServiceDep, actor: ActorDep, job_id: str) -> Any:
    """It changes nothing from now on. Tracks of a video that are already enrolled stay."""
    return jobs.cancel(service, actor.key, job_id)

"""The pages' server. Airflow leaves a plugin's routes open to anyone, so the app itself demands the login."""

from airflow.api_fastapi.core_api.security import get_user
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from bucketload.errors import BucketloadError
from bucketload_airflow.ui import forms, pages
from bucketload_airflow.ui.rendering import page

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)
app.include_router(pages.router)
app.include_router(forms.router)


@app.exception_handler(HTTPException)
def explain_refusal(request: Request, error: HTTPException) -> Response:
    return page(
        "refusal", error.status_code, status=error.status_code, reason=error.detail, **_way_back(request)
    )


@app.exception_handler(RequestValidationError)
def explain_bad_address(request: Request, error: RequestValidationError) -> Response:
    reason = "; ".join(f"`{it['loc'][-1]}`: {it['msg']}" for it in error.errors())
    return page("refusal", 400, status=400, reason=reason, **_way_back(request))


@app.exception_handler(BucketloadError)
def explain_warehouse(request: Request, error: BucketloadError) -> Response:
    return page("unavailable", 503, error=error, **_way_back(request))


def _way_back(request: Request) -> dict[str, str | None]:
    """A form is sent to its page's address, with one more step."""
    return {"form_page": request.url.path.rpartition("/")[0] if request.method == "POST" else None}

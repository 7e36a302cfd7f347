"""Annotated parameters that routes share."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPBearer

from app import limits
from app.api.requests import PLAIN, CourseId
from app.api.service import Service
from app.db.keys import Scope


class Allow(HTTPBearer):
    """Hands a route the service, if the key that the gate accepted has the scope."""

    def __init__(self, needed: Scope) -> None:
        super().__init__(scheme_name="key", description="A key from `coursecast keys create NAME --scope read`.")
        self.needed, self.enough = needed, {scope.value for scope in list(Scope)[list(Scope).index(needed) :]}

    async def __call__(self, request: Request) -> Service:  # type: ignore[override]
        if request.scope["key_scope"] not in self.enough:
            raise HTTPException(403, f"This needs a key with the scope `{self.needed}`.")
        service: Service = request.scope["state"]["service"]
        return service


READ = Allow(Scope.READ)
Monitoring = Annotated[Service, Depends(Allow(Scope.MONITOR))]
Reading = Annotated[Service, Depends(READ)]
Writing = Annotated[Service, Depends(Allow(Scope.WRITE))]
Administering = Annotated[Service, Depends(Allow(Scope.ADMIN))]

StudentId = Annotated[
    str,
    Path(
        min_length=1,
        max_length=limits.STUDENT_ID_LENGTH,
        pattern=PLAIN,
        openapi_examples={"demo": {"value": "S000001"}},
        description="As imported.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=1_000_000, description="How many to list, likeliest first.")]
PageSize = Annotated[int, Query(ge=1, le=limits.PAGE_SIZE, description="How many on a page.")]
After = Annotated[str, Query(max_length=limits.COURSE_ID_LENGTH, pattern=PLAIN, description="The last page's `next`.")]
Search = Annotated[str, Query(max_length=200, pattern=PLAIN, description="Text to find, in any letter case.")]
Named = Annotated[
    tuple[CourseId, ...],
    Query(description="Courses to answer for, whether or not they can be taken. Without any, the likely ones."),
]
Department = Annotated[str, Query(max_length=limits.TITLE_LENGTH, pattern=PLAIN, description="Only its courses.")]
Term = Annotated[
    str,
    Query(
        max_length=limits.CODE_LENGTH,
        pattern=PLAIN,
        description="Spelled as in the records. By default the coming term.",
    ),
]
Explain = Annotated[bool, Query(description="Add `because`: the past courses that moved each prediction most.")]

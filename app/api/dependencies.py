"""Annotated parameters that routes share."""

from typing import Annotated, Any

from fastapi import HTTPException, Path, Request, Security
from fastapi.security import HTTPBearer

from app import limits
from app.api.problems import invalid
from app.api.schemas.bodies import PLAIN
from app.api.service import Service
from app.db.keys import Scope


class Allow(HTTPBearer):
    """Hands a route the service, if the key that the middleware accepted has the scope."""

    def __init__(self, needed: Scope) -> None:
        super().__init__(scheme_name="key", description="A key from `coursecast keys create NAME --scope read`.")
        self.needed, self.enough = needed, {scope.value for scope in list(Scope)[list(Scope).index(needed) :]}

    async def __call__(self, request: Request) -> Service:  # type: ignore[override]
        if request.scope["key_scope"] not in self.enough:
            challenge = f'Bearer error="insufficient_scope", scope="{self.needed}"'
            raise HTTPException(
                403, f"This needs a key with the scope `{self.needed}`.", {"WWW-Authenticate": challenge}
            )
        # A route with parameters refuses unknown ones through its model. One with none would ignore them.
        if request.scope["query_string"] and not request.scope["route"].dependant.query_params:
            for name in request.query_params:
                raise invalid("this request takes no query parameters", "query", name)
        service: Service = request.scope["state"]["service"]
        return service


Monitoring = Annotated[Service, Security(Allow(Scope.MONITOR), scopes=[Scope.MONITOR])]
Reading = Annotated[Service, Security(Allow(Scope.READ), scopes=[Scope.READ])]
Writing = Annotated[Service, Security(Allow(Scope.WRITE), scopes=[Scope.WRITE])]
Administering = Annotated[Service, Security(Allow(Scope.ADMIN), scopes=[Scope.ADMIN])]


def _student_id(example: str) -> Any:
    return Path(
        min_length=1,
        max_length=limits.STUDENT_ID_LENGTH,
        pattern=PLAIN,
        openapi_examples={"demo": {"value": example}},
        description="As imported.",
    )


StudentId = Annotated[str, _student_id("S000001")]
# Run unchanged, an example that writes or erases must not touch the student whom the others ask about.
ChangedStudentId = Annotated[str, _student_id("EXAMPLE-1")]

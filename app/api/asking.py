"""Routes that put a question about one stored student."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from app.api.dependencies import READ, StudentId
from app.api.problems import documented
from app.api.service import Question

REMEMBERED_QUERIES = 256
LONGEST_REMEMBERED = 1000
_is_student_id = TypeAdapter(StudentId).validator.isinstance_python


class Ask(Response):
    """What such a route's function returns in place of a reply. It depends on the query string alone."""

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question


class _QuestionRoute(APIRoute):
    """A portal sends a few queries about many students, and FastAPI takes as long to read one as a model to answer it.

    So the meaning of a query string is kept. Answers never are.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        read, reply, questions = super().get_route_handler(), TypeAdapter(self.response_model), dict[bytes, Question]()

        async def answer(request: Request) -> Response:
            service, query, student_id = await READ(request), request["query_string"], request.path_params["student_id"]
            question = questions.get(query)
            if question is None or not _is_student_id(student_id):
                asked = await read(request)
                assert isinstance(asked, Ask)
                question = asked.question
                if len(questions) == REMEMBERED_QUERIES:
                    questions.clear()
                if len(query) <= LONGEST_REMEMBERED:
                    questions[query] = question
            found = await service.ask(student_id, question)
            return Response(reply.dump_json(reply.validate_python(found)), media_type="application/json")

        return answer


async def _student(student_id: StudentId) -> None:
    """Declares the id, for FastAPI to check and document."""


def question_router() -> APIRouter:
    return APIRouter(
        prefix="/v1/students/{student_id:path}",
        dependencies=[Depends(READ), Depends(_student)],
        responses=documented(),
        route_class=_QuestionRoute,
    )

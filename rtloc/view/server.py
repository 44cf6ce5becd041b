"""The page's server, and what the page can ask it for."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from rtloc.view.feed import Feed
from rtloc.view.hosting import hosting
from rtloc.view.review import Review
from rtloc.view.tape import encode

DEFAULT_PORT = 8556
JSON = "application/json"


@contextmanager
def serve(sink: Feed | Review, http: str | None = None) -> Iterator[str]:
    """Show `sink` on `http`, a HOST:PORT. Yields the page's URL."""
    with hosting(_application(sink), http, DEFAULT_PORT) as url:
        if isinstance(sink, Review):
            sink.is_private = urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
        yield url


def _application(sink: Feed | Review) -> Starlette:
    server = uuid.uuid4().hex  # a page that sees this change starts afresh

    async def news(request: Request) -> Response:
        answer = sink.news(request.path_params["since"]) | {"server": server}
        return Response(encode(answer), media_type=JSON)

    async def not_found(*_: object) -> Response:
        return PlainTextResponse("Not Found", 404)

    routes: list[BaseRoute] = [Route("/news/{since:int}", news)]
    if isinstance(sink, Review):
        routes += _review_routes(sink)
    routes.append(Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)))
    return Starlette(routes=routes, exception_handlers={IndexError: not_found})


def _review_routes(review: Review) -> list[Route]:
    def overview(request: Request) -> Response:
        return Response(encode(review.overview(**request.path_params)), media_type=JSON)

    def part(request: Request) -> Response:
        packed = review.part(**request.path_params)
        return Response(packed, headers={"content-encoding": "gzip"}, media_type=JSON)

    def clip(request: Request) -> Response:
        path = review.clip_path(**request.path_params)
        if not path.is_file():
            return PlainTextResponse("The clip has been deleted", 404)
        return FileResponse(path, media_type="audio/wav")

    return [
        Route("/recordings/{number:int}", overview),
        Route("/recordings/{number:int}/{part:int}", part),
        Route("/clips/{number:int}", clip),
    ]

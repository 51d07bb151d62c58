"""The page's server. It runs code and reads files as the user, so only that user's browser may talk to it."""

import secrets
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file, send_from_directory
from werkzeug.exceptions import HTTPException

from grape.errors import GrapeError
from grape.frontends.page.jobs import RESULT_FILE, Job
from grape.frontends.page.workbench import Workbench

MAX_UPLOAD_BYTES = 512 << 20
_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(bench: Workbench, token: str) -> Flask:
    """Everything is served under /TOKEN/."""
    app, page = Flask(__name__, static_folder=None), Blueprint("page", __name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.before_request
    def admit() -> None:
        # Another site can make the browser send requests here, also under a name of its own that leads here.
        port = request.environ["SERVER_PORT"]
        hosts = [f"{name}:{port}" for name in _NAMES]
        if port == "80":  # a browser leaves out the default port
            hosts += _NAMES
        if request.headers.get("Host") not in hosts:
            abort(403, "this page answers only as 127.0.0.1 or localhost")
        if request.origin not in (None, f"http://{request.headers['Host']}"):
            abort(403, "requests from other sites are refused")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "open the address that `grape ui` printed: it has the token")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(GrapeError)
    def refuse(error: GrapeError) -> Any:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> Any:
        too_large = (
            f"an upload can have {MAX_UPLOAD_BYTES >> 20} MB. Put a larger file in the folder, and choose it there"
        )
        return {"error": too_large if error.code == 413 else error.description}, error.code

    def job_of(number: int) -> Job:
        return bench.jobs[number] if number < len(bench.jobs) else abort(404)

    def settings() -> dict[str, Any]:
        return request.json if isinstance(request.json, dict) else abort(400)

    @page.get("/")
    @page.get("/<name>")
    def file(name: str = "index.html") -> Response:
        return send_from_directory("static", name)

    @page.get("/catalog")
    def catalog() -> Any:
        return bench.catalog()

    @page.post("/uploads")
    def upload() -> Any:
        return {"graph": bench.upload(request.files["graph"].filename or "graph", request.files["graph"].stream)}

    @page.post("/<any(describe, read, check, run):kind>")
    def start(kind: str) -> Any:
        return {"job": getattr(bench, kind)(settings(), request.args.get("tab", ""))}

    @page.get("/jobs")
    def overviews() -> Any:
        return bench.overviews(request.args.get("tab", ""))

    @page.get("/jobs/<int:number>")
    def details(number: int) -> Any:
        return bench.details(job_of(number), request.args.get("since", 0, int))

    @page.post("/jobs/<int:number>/cancel")
    def cancel(number: int) -> Any:
        job_of(number).cancel()
        return {}

    @page.get("/jobs/<int:number>/result.csv")
    def result(number: int) -> Response:
        path = job_of(number).folder / RESULT_FILE
        return send_file(path, as_attachment=True) if path.exists() else abort(404)

    app.register_blueprint(page, url_prefix=f"/{token}")
    return app

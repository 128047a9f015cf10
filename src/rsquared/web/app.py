"""The page's addresses, and the checks that every request must pass."""

import json
import mimetypes
import secrets
from typing import Any

from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from rsquared.errors import RSquaredError
from rsquared.render.html import style_sheet
from rsquared.web import fields
from rsquared.web.uploads import EXAMPLES, MOST_BYTES, Uploads
from rsquared.web.worker import Job, Worker

_HEADERS = {
    # Charts carry their styles and their images inside them.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LIMIT = f"{MOST_BYTES // 10**6} MB"
_TOO_LARGE = f"The page takes files of up to {_LIMIT}. The rsquared command reads files of any size."


def make_app(token: str, port: int, uploads: Uploads, worker: Worker) -> Flask:
    """Make the application. The token starts every path; a cookie would also be sent to this computer's other ports."""
    root = f"/{token}/"
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser will run
    app = Flask(__name__, static_url_path=f"{root}static")
    app.config.update(MAX_CONTENT_LENGTH=MOST_BYTES, MAX_FORM_MEMORY_SIZE=5_000_000)
    app.before_request(lambda: _check_request(root, port))
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(RSquaredError, _refusal)

    @app.get(root)
    def page() -> str:
        limit = {"bytes": MOST_BYTES, "text": _LIMIT, "refusal": _TOO_LARGE}
        return render_template(
            "page.html", examples=EXAMPLES, limit=limit, sections=fields.SECTIONS, label=fields.label_of
        )

    @app.get(f"{root}report.css")
    def report_style() -> Response:
        return Response(style_sheet(), mimetype="text/css")

    @app.post(f"{root}files")
    def upload() -> dict[str, str]:
        key, name = uploads.add(request.args["name"], request.stream, request.args.get("beside"))
        return {"key": key, "name": name}

    @app.delete(f"{root}files/<key>")
    def remove(key: str) -> tuple[str, int]:
        uploads.remove(key)
        return "", 204

    @app.post(f"{root}ask")
    def ask() -> Response:
        """Answer with a line of JSON for each event. To close the connection is to cancel the work."""
        folder, files = uploads.find(request.form.getlist("file"))
        events = worker.run(Job(folder, files, request.form.to_dict(flat=False)))
        return Response((json.dumps(event) + "\n" for event in events), mimetype="application/x-ndjson")

    return app


def _check_request(root: str, port: int) -> None:
    """Refuse a request that lacks the token, came by another site's name, or was made by another site's page."""
    host = request.headers.get("Host", "")
    suffix = "" if port == 80 else f":{port}"
    if not (
        secrets.compare_digest(request.path.encode()[: len(root)], root.encode())
        and host in (f"127.0.0.1{suffix}", f"localhost{suffix}")
        and request.headers.get("Origin") in (None, f"http://{host}")
    ):
        abort(403, 'Open the whole link that "rsquared serve" printed. It is new each time.')


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: Any) -> Response:
    if isinstance(error, RSquaredError):
        return Response(str(error), 400, mimetype="text/plain")
    message = _TOO_LARGE if isinstance(error, RequestEntityTooLarge) else error.description
    return Response(message, error.code, mimetype="text/plain")

"""The choice of methods that a page shows: only the FEMap, unless the URL asks for more."""

from collections.abc import Mapping

from flask import request

from webapp.studies.access import not_found


def shown_methods(names: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Return the entries of `names` to show, and the method that `?method=` selects."""
    method = request.args.get("method", "femap")
    if method not in names:
        not_found()
    if request.args.get("methods", "femap" if method == "femap" else "all") == "all":
        return dict(names), method
    return {"femap": names["femap"]}, "femap"

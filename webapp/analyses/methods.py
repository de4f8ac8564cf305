"""Which methods a page shows: the FEMap alone, until its address asks for more."""

from collections.abc import Mapping

from flask import request

from webapp.studies.access import not_found


def shown_methods(names: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Those of `names` that are shown, and the one that `?method=` chooses among them."""
    method = request.args.get("method", "femap")
    if method not in names:
        not_found()
    if request.args.get("methods", "femap" if method == "femap" else "all") == "all":
        return dict(names), method
    return {"femap": names["femap"]}, "femap"

"""Opening every kind of page that a logged-in person can reach, with its pictures and data."""

import html
import re

ADDRESS = re.compile(r'(?<![\w-])(?:href|src|data-[\w-]+|map|url)="(/[^"#]*)')
MADE_ON_REQUEST = re.compile(
    r"^/static|^/bootstrap|\.zip|\.femap|/(femap|timeline|sides|synchrony|results\S*)\.(svg|png)"
)
"""Figures, exports and model files are no pages."""


def browse(get, *addresses):
    """Follow links from the addresses, once for each kind. `get` gives an address's text."""
    waiting, kinds = list(addresses), set()
    while waiting:
        address = waiting.pop(0)
        kind = re.sub(r"[0-9a-f]{20}|\d+|(?<==)[^&]*", "*", address)
        if kind not in kinds and not MADE_ON_REQUEST.search(address):
            kinds.add(kind)
            waiting += map(html.unescape, ADDRESS.findall(get(address)))
    return kinds

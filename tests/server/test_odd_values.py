"""What PostgreSQL refuses and SQLite lets through."""

from tests.conftest import on_server
from tests.webapp.conftest import ada, lab, p01  # noqa: F401
from tests.webapp.lab import JSON
from tests.webapp.test_access import routes  # noqa: F401

FIELDS = {"name": "film", "code": "p02", "label": "pain", "expression": "pain", "visit": "first"}
NUMBERS = {"start": "3", "end": "4", "size": "9", "stamp": "1", "seed": "1", "face": "0"}
FINAL = ("remove", "logout", "erase", "withdraw", "split")  # or too slow to repeat


@on_server
def test_no_route_fails_on_a_zero_byte_or_a_huge_number(ada, routes):  # noqa: F811
    ordinary = FIELDS | NUMBERS | {"preset": "default"}
    odd = [dict.fromkeys(FIELDS, "a\0b"), dict.fromkeys(NUMBERS, "9" * 20), {"end": "9" * 12}]
    for endpoint, method, url, _ in routes:
        if not any(word in endpoint for word in FINAL):
            for values in odd[:1] if method == "GET" else odd:
                fields = {"data" if method == "POST" else "query_string": ordinary | values}
                assert ada.request(method, url, headers=JSON, **fields).status_code < 500, url

from contextlib import contextmanager

from sqlalchemy import event

from webapp.database import db
from webapp.evaluations.service import request_evaluation
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree
from webapp.status import status_of, statuses_due, store_status
from webapp.subjects.service import add_subject


@contextmanager
def counting_queries():
    queries = []

    def count(connection, cursor, statement, *others):
        queries.append(statement)

    event.listen(db.engine, "before_cursor_execute", count)
    yield queries
    event.remove(db.engine, "before_cursor_execute", count)


def store_all():
    for subject_id in statuses_due():
        store_status(subject_id)
    db.session.commit()
    db.session.expire_all()


def test_a_stored_status_is_the_computed_one_until_the_subject_changes(lab, p01):
    request_evaluation(p01)
    assert not statuses_due()  # while a job is under way
    lab.work()
    computed = status_of(p01)
    store_all()
    assert not statuses_due()
    assert computed.accuracy and status_of(p01) == computed and status_of(p01) is not computed

    Editor(current_tree(p01), None).undo()
    db.session.commit()
    assert statuses_due() == [p01.id]
    assert status_of(p01).unlabelled > computed.unlabelled


def test_a_cold_page_of_subjects_needs_no_query_for_each(lab, ada, p01, monkeypatch):
    counts = []
    for codes in (range(2), range(2, 30)):
        for code in codes:
            add_subject(p01.study, f"s{code}")
        store_all()
        monkeypatch.setattr("webapp.status._computed_status", None)  # as if nothing were cached
        with counting_queries() as queries:
            assert f"s{codes[-1]}" in ada.get(f"/studies/{p01.study_id}").text
        monkeypatch.undo()
        counts.append(len(queries))
    assert counts[0] == counts[1]

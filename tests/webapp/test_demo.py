from webapp.imports.demo import start_demo
from webapp.studies.service import own_study, rename
from webapp.subjects.service import add_subject


def test_a_drawn_face_never_joins_real_people(p01):
    rename(p01.study, {"name": "demo"})
    first, second = start_demo(None), start_demo(None)
    assert first.study is second.study is not p01.study


def test_new_subjects_are_led_away_from_drawn_ones_whatever_the_studys_name(ada, p01):
    def takes_new_subjects(study):
        return f"/studies/{study.id}/subjects/new" in ada.get(f"/studies/{study.id}").text

    drawn = start_demo(None).study
    rename(drawn, {"name": "Trying it out"})
    real = add_subject(own_study(None, "Demo"), "p02").study
    assert (takes_new_subjects(drawn), takes_new_subjects(real)) == (False, True)

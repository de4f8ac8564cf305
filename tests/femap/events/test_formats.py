"""Tables of events, as each program writes them."""

import io
import math
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from femap.events import Choice, Events, RecordingInfo, check_known, open_sheet, read_events

BIDS = (
    "onset\tduration\ttrial_type\tlabel\tpeak\n-1.5\t0\tcue\tn/a\tn/a\n2.0371\t2\tfilm\tnone\t0.3\n"
)
BORIS_AGGREGATED = """\
Observation id,Media file,Start time,Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s)
o1,T:/a/v.mp4,2000-01-01T00:00:00,Mum,film,STATE,1.250,3.500,2.250
o1,T:/a/v.mp4,2000-01-01T00:00:00,Mum,beep,POINT,2.000,2.000,NA
"""
BORIS_TABULAR = """\
Observation id,Source,Subject,Behavior,Behavior type,Time,Media file name
o1,player #1:E:/v.mp4,Mum,film,START,1.250,E:/v.mp4
o1,player #1:E:/v.mp4,Mum,beep,POINT,2.000,E:/v.mp4
o1,player #1:E:/v.mp4,Mum,film,STOP,3.500,E:/v.mp4
"""
BORIS_OLDER = """\
Observation id,o1,,,,,,,
,,,,,,,,
Media file(s),,,,,,,,
Player #1,E:/v.mp4,,,,,,,
Time offset (s),0.0,,,,,,,
independent variables,,,,,,,,
variable,value,,,,,,,
,,,,,,,,
Time,Media file path,Total length,FPS,Subject,Behavior,Behavioral category,Comment,Status
1.250,E:/v.mp4,60.0,25.0,Mum,film,,,START
2.000,E:/v.mp4,60.0,25.0,Mum,beep,,,POINT
3.500,E:/v.mp4,60.0,25.0,Mum,film,,,STOP
"""
EAF = """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="1250"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="3500"/>
</TIME_ORDER><TIER TIER_ID="shown"><ANNOTATION>
<ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">
<ANNOTATION_VALUE>film</ANNOTATION_VALUE>
</ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""
PSYCHOPY = """\ufeff\
kind,video,group,intro.started,pic.started,pic.stopped,participant,expName,psychopyVersion,
,,,0.5,,,007,faces,2024.1.4,
film,f.mp4,A,,1.25,3.5,007,faces,2024.1.4,
beep,b.mp4,B,,2.0,None,007,faces,2024.1.4,
"""
EPRIME = (
    "C:\\data\\faces-7-1.edat3\r\n"
    "ExperimentName\tSubject\tSession\tGroup\tName\tKind\tPic.Duration\tPic.OnsetTime\r\n"
    "faces\t7\t1\t1\tAl\tfilm\t2250\t1250\r\n"
    "faces\t7\t1\t1\tAl\tNULL\tNULL\tNULL\r\n"
    "faces\t7\t1\t1\tAl\tbeep\t0\t2000\r\n"
)
FILM, BEEP = (1.25, 2.25, "film"), (2.0, None, "beep")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **choice):
        (path := tmp_path / "events.txt").write_bytes(text.encode(encoding))
        return read_events(path, **choice)

    return read


def triples(events):
    own = events[["onset_s", "duration_s", "stimulus"]].itertuples(index=False)
    return [(onset, None if math.isnan(length) else length, name) for onset, length, name in own]


def test_bids_reads_the_same_from_a_file_a_dataframe_and_its_own_result(read):
    events = read(BIDS)
    assert triples(events) == [(-1.5, None, "cue"), (2.0371, 2, "film")]
    assert events.iloc[1, 3:].to_dict() == {"label": "none", "peak": 0.3}
    assert events.iloc[0, 3:].isna().all()
    for frame in (pd.read_csv(io.StringIO(BIDS), sep="\t"), events):
        pd.testing.assert_frame_equal(read_events(frame), events)
    chosen = read(BIDS, stimulus="label")
    assert read_events(chosen).stimulus.tolist() == ["event", "none"]


def test_bids_needs_no_trial_type_and_says_which_onsets_are_unknown(read):
    with pytest.warns(UserWarning, match="Row 3: left out for having no onset"):
        assert triples(read("onset\tduration\n1e-05\tn/a\nn/a\t1")) == [(1e-5, None, "event")]


def test_columns_that_say_whom_a_row_is_for_get_their_usual_names(read):
    events = read("Participant,Recording,Visit,name,start,end\nNA,a.mp4,1.0,x,0,1\n,,NA,y,1:00,61")
    assert events.iloc[0, 3:].to_dict() == {"subject": "NA", "visit": "1", "recording": "a.mp4"}
    assert events.iloc[1, 3:].isna().all() and triples(events)[1] == (60, 1, "y")
    pd.testing.assert_frame_equal(read_events(events), events)


@pytest.mark.parametrize("text", [BORIS_AGGREGATED, BORIS_TABULAR, BORIS_OLDER])
@pytest.mark.parametrize("separator", ",\t")
def test_boris(read, text, separator):
    events = read(text.replace(",", separator))
    assert triples(events) == [FILM, BEEP]
    assert set(events.table_Subject) == {"Mum"} and "subject" not in events
    assert events.recording.str.endswith("/v.mp4").all() and set(events.onset_clock) == {"video"}


def test_boris_observations_keep_to_their_own_videos(read):
    second = BORIS_TABULAR.partition("\n")[2].replace("v.mp4", "w.mp4")
    events = read(BORIS_TABULAR + second.replace("o1", "o2"))
    assert events.recording.tolist() == ["E:/v.mp4"] * 2 + ["E:/w.mp4"] * 2
    with pytest.raises(InputError, match="Row 5: the observation goes on in another video"):
        read(BORIS_TABULAR + second)


@pytest.mark.parametrize(
    "text",
    [
        "shown\t\t00:00:01.250\t1.25\t00:00:03.500\t3.5\t00:00:02.250\t2.25\tfilm",
        '"#file:///v.mp4 -- offset: 0, duration: 00:01:00.000"\n\nshown\tAl\t1.25\t3.5\t2.25\tfilm',
        "shown\t01\t1250\t3500\t2250\tfilm\tv.eaf\tC:/v.eaf",
        "shown\t00:00:01.250\t00:00:03.500\tfilm",
        "film\t\t1250\t00:00:01:06\t3500\t00:00:03:12\t",
        "Begin Time - msec\tEnd Time - msec\tDuration - msec\tshown\n1250\t3500\t2250\tfilm",
        "Begin Time - hh:mm:ss.ms\tDuration - ss.msec\tshown\n00:00:01.250\t2.25\tfilm",
        EAF,
    ],
)
def test_elan(read, text):
    assert triples(read(text)) == [FILM]


def test_of_elans_columns_for_tiers_one_is_chosen(read):
    text = (
        "Begin Time - ss.msec\tEnd Time - ss.msec\tshown\tsaid\n1.25\t3.5\tfilm\t\n2.0\t3.0\t\thm"
    )
    with pytest.raises(InputError, match=r"--stimulus.* shown, said"):
        read(text)
    assert triples(read(text, stimulus="shown")) == [FILM]


@pytest.mark.filterwarnings("ignore:Row .* no onset")
def test_a_logs_columns_are_chosen_and_only_its_participant_narrows_it(read):
    with pytest.raises(InputError, match=r"--onset.* It has: intro.started, pic.started\.$"):
        read(PSYCHOPY)
    events = read(PSYCHOPY, onset="pic.started", end="pic.stopped", stimulus="kind")
    assert triples(events) == [FILM, BEEP] and set(events.subject) == {"007"}
    assert events.table_group.tolist() == ["A", "B"] and "recording" not in events
    pd.testing.assert_frame_equal(read_events(events), events)

    events = read(EPRIME, "utf-16", onset="Pic.OnsetTime", duration="pic.duration", stimulus="Kind")
    assert triples(events) == [FILM, BEEP] and set(events.subject) == {"7"}
    assert "group" not in events


def test_a_plain_tables_name_comes_before_its_trial_type(read):
    events = read("name,start,end,trial_type\nfilm,1.25,3.5,pleasant")
    assert triples(events) == [FILM] and events.trial_type[0] == "pleasant"


def test_a_unit_is_chosen_or_stands_in_the_header(read):
    assert triples(read("t;d;what\n1250;2250;film", onset="t", duration="d", unit="ms")) == [
        (1.25, 2.25, "event")
    ]
    assert triples(read("name,onset_ms,Duration (s)\nfilm,1250,2.25")) == [FILM]
    assert triples(read("film\t1250\t3500\t", unit="ms")) == [FILM]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BIDS + "soon\t1\tx", "Row 4: The onset “soon” is not a time"),
        (BIDS + "\t1\tx", "Row 4: The onset “” is not a time"),
        (BIDS + "inf\t1\tx", "Row 4: The onset “inf” is not a time"),
        (BIDS + "1e99\t1\tx", r"Row 4: The onset \(1e99\) is too large"),
        (BIDS + "1\t-1\tx", r"Row 4: The duration \(-1\) is negative"),
        (BIDS + "1,250\t1\tx", "Row 4: .* could be 1.250 s or 1250 s"),
        ("name,start,end\nx,3,2", r"Row 2: The end \(2\) must come after"),
        ("name,start,end\nx,3,", "Row 2: The end “” is not a time"),
        ("name,start,end\n,1,2", "Row 2: The marker's name is empty"),
        ("name,label,start,end\nx,y,1,2", "two columns for the stimulus: name, label"),
        ("start,end\n1,2", "no column “name”"),
        ("when;what\n1,5;x", "no column “onset” .* It has: when, what"),
        ("what\tfrom\tto\tnote\nx\t1.5\t3.5\ty", "no column “onset”"),
        ("onset,duration\n", "a header but no rows"),
        (BORIS_TABULAR.replace("STOP", "POINT"), "Row 2: “film” has a START but no STOP"),
        (BORIS_TABULAR.replace("START", "POINT"), "Row 4: “film” has a STOP but no START"),
        (BORIS_TABULAR.replace("POINT", ""), "Row 3: “” is not START, STOP or POINT"),
        ("shown\t1\t3\tfilm", "seconds or milliseconds"),
        ("shown\t\t00:00:01:06\t00:00:03:12\tfilm", "Row 1: .* counts frames"),
        (EAF[:-9], "ELAN file cannot be read"),
        (EAF.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'), "document type"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("label", "code"), [("01", "01"), ("02", "sub-02"), ("P03", "p_03"), ("04", None), ("1", None)]
)
def test_a_label_in_a_files_name_finds_one_subject_or_is_refused(label, code):
    known = [
        RecordingInfo(c, c, "", "", ("a.mp4",)) for c in ("01", "sub-02", "p_03", "0_4", "04_")
    ]

    def named(name):
        return Events.read(open_sheet(BIDS.encode(), Choice()), Choice(), name)

    assert not named("clubsub-01.tsv").narrowed(known).whom
    if code:
        assert named(f"sub-{label}_task-a_events.tsv").narrowed(known).whom["subject"] == code
    else:
        with pytest.raises(InputError, match=f"sub-{label}"):
            check_known(named(f"sub-{label}_events.tsv"), known)


CELLS = st.sampled_from(["", "n/a", "0", "1.5", "-2", "1,5", "1:2", "STOP", "START", "x", '"', "/"])


@given(
    st.sampled_from([BIDS, BORIS_AGGREGATED, BORIS_TABULAR, "name,start,end", ""]),
    st.lists(st.lists(CELLS, max_size=8), max_size=4),
)
def test_any_table_gives_events_or_a_message(sample, rows):
    lines = [sample.partition("\n")[0].replace(",", "\t"), *map("\t".join, rows)]
    try:
        table = Events.read(open_sheet("\n".join(lines).encode(), Choice()), Choice())
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert all(e.stimulus and (e.duration is None or e.duration > 0) for e in table.rows)


JOKE, BANG = (5, 2, "joke"), (15, 2, "bang")
GORILLA = {"onset": "UTC Timestamp", "duration": "Reaction Time", "unit": "ms"}


@pytest.mark.filterwarnings("ignore:Row .* no onset", "ignore:The tiers")
@pytest.mark.parametrize(
    ("name", "choice", "expected"),
    [
        ("bids_two_spellings_events.tsv", {}, [(1, 2, "joke"), (5, 2, "bang")]),
        ("elan_origin.eaf", {}, [JOKE]),
        ("elan_child_tier.eaf", {}, [(1, 2, "joke"), (5, 2, "bang")]),
        ("elan_child_tier.eaf", {"tiers": "condition"}, [(1, 2, "joke"), (5, 2, "bang")]),
        ("elan_transcript.eaf", {"tiers": ["stimuli"]}, [(1, 2, "joke")]),
        ("elan_quote.txt", {}, [(1, 1, '"look'), (3, 1, "joke"), (5, 1, 'here"'), (7, 1, "bang")]),
        ("boris_offset.tsv", {}, [JOKE, (20, 2, "bang")]),
        ("boris_offset_not_found.tsv", {}, [JOKE, (55, 2, "bang")]),
        ("eprime_two_procedures.txt", {}, [(1, None, "joke"), (4, None, "bang")]),
        (
            "eprime_two_procedures.txt",
            {"onset": ["A.OnsetTime", "B.OnsetTime"], "stimulus": "Condition"},
            [(1, None, "joke"), (4, None, "bang")],
        ),
        ("eprime_dots.txt", {}, [(15, 2, "joke"), (25, 2, "bang")]),
        ("eprime_null.txt", {}, [(15, 2, "joke"), (25, 2, "bang")]),
        ("eprime_until_response.txt", {}, [(15, None, "joke"), (25, None, "bang")]),
        (
            "eprime_until_response.txt",
            {"end": "Picture.OffsetTime"},
            [(15, None, "joke"), (25, None, "bang")],
        ),
        ("decimal_commas.csv", {}, [(0.512, 1.988, "joke"), (12.345, 1.905, "bang")]),
        ("presentation.log", {}, [JOKE, BANG]),
        ("observer.txt", {}, [JOKE]),
        ("datavyu.csv", {}, [JOKE, BANG]),
        ("datavyu_clock.csv", {}, [JOKE]),
        ("subtitles.srt", {}, [JOKE, BANG]),
        ("audacity.txt", {}, [JOKE, BANG]),
        ("praat.TextGrid", {}, [JOKE]),
        (
            "opensesame.csv",
            {"onset": "time_picture", "stimulus": "condition", "unit": "ms"},
            [(5.00025, None, "joke"), (15.0005, None, "bang")],
        ),
        (
            "gorilla.csv",
            GORILLA | {"stimulus": "condition"},
            [(1767261605, 2, "joke"), (1767261615, 2, "bang")],
        ),
    ],
)
def test_each_programs_sample(test_data, name, choice, expected):
    events = read_events(test_data / "events" / name, **choice)
    assert triples(events) == expected
    pd.testing.assert_frame_equal(read_events(events), events, check_like=True, check_dtype=False)


def test_jspsych_logs_each_trials_end_and_starts_again_for_each_person(read):
    rows = ["stimulus,trial_type,trial_index,time_elapsed", f"{'x' * 200},html,0,5000"]
    events = read("\n".join([*rows, "joke.png,image,1,7000", ",preload,0,900"]))
    assert triples(events) == [(0, 5, "x" * 200), (5, 2, "joke.png"), (0, 0.9, "preload")]


def jspsych_log(trials, plugin="image-keyboard-response", columns="rt"):
    """A log whose first trial ends at 1 s. Each of `trials` is its pause, length and cells."""
    rows, end = [f"trial_type,trial_index,time_elapsed,{columns}", f"{plugin},0,1000,null"], 1000
    for index, (pause, length, cells) in enumerate(trials, 1):
        rows.append(f"{plugin},{index},{(end := end + pause + length)},{cells}")
    return "\n".join(rows)


@pytest.mark.parametrize(
    ("log", "onsets"),
    [
        pytest.param(
            jspsych_log([(500, rt, rt) for rt in (900, 400, 1300)] + [(500, 2000, "null")]),
            [1.5, 2.9, 3.8, 5.6],
            id="responses end the trials, and one times out",
        ),
        pytest.param(
            jspsych_log([(0, 900, 900), (0, 400, 400), (0, 3000, 700), (0, 1300, 1300)]),
            [1, 1.9, 2.3, 5.3],
            id="a trial of fixed length among those that responses end",
        ),
        pytest.param(
            jspsych_log([t for rt in (900, 400, 1300) for t in [(0, 1000, ""), (500, rt, rt)]]),
            [1, 2.5, 3.4, 4.9, 5.3, 6.8],
            id="only the fixation cross is followed by a pause",
        ),
        pytest.param(
            jspsych_log([(0, 2000, rt) for rt in (900, 400, 1300)]),
            [1, 3, 5],
            id="responses do not end the trials",
        ),
        pytest.param(
            jspsych_log([(0, 2000 + rt, rt) for rt in (900, 400, 1300)], "video-button-response"),
            [1, 3.9, 6.3],
            id="responses are timed from a film's end",
        ),
        pytest.param(
            jspsych_log([(300, 2000, 2000), (700, 2000, 2000)], columns="trial_duration"),
            [1.3, 4],
            id="the length is logged",
        ),
        pytest.param(
            jspsych_log([(0, 2000, 750), (750, 2000, 0)], columns="post_trial_gap"),
            [1, 3.75],
            id="the gap is logged",
        ),
    ],
)
def test_a_pause_between_jspsych_trials_is_no_part_of_either(read, log, onsets):
    assert read(log).onset_s[1:].tolist() == onsets


def test_presentations_second_table_and_audacitys_frequencies_are_no_events(read):
    log = (
        "Scenario - a\n\nTrial\tEvent Type\tCode\tTime\tTTime\tDuration\n\n"
        "1\tSound\tfilm\t12500\t0\t22500\n1\tPulse\t9\t13000\t0\n\n"
        "Event Type\tCode\tType\tResponse\tRT\tRT Uncertainty\tTime\nSound\tfilm\thit\t1\t5\t1\t9"
    )
    assert triples(read(log)) == [FILM]
    assert triples(read("1.250000\t3.500000\tfilm\n\\\t20.0\t900.0\n2.000000\t2.000000\tbeep")) == [
        FILM,
        BEEP,
    ]


def test_older_boris_gives_its_offset_above_the_header_and_live_coding_is_a_log(read):
    shifted = read(BORIS_OLDER.replace("Time offset (s),0.0", "Time offset (s),1.0"))
    assert shifted.onset_s.tolist() == [0.25, 1]
    live = "Observation id,Observation type,Behavior,Start (s),Stop (s)\no,Live,film,1.25,3.5"
    assert "onset_clock" not in read(live)


@pytest.mark.parametrize("times", [("0.5", "0.501", "0.502"), ("0.9", "0.3", "1.4")])
def test_a_time_from_the_routines_start_is_refused_as_an_onset(read, times):
    rows = [f"{10 * n + 10},{time},7,2024" for n, time in enumerate(times)]
    log = "\n".join(["pic.started,beep.started,participant,psychopyVersion", *rows])
    with pytest.raises(InputError, match="counts from each routine's start"):
        read(log, onset="beep.started")
    assert read(log, onset="pic.started").onset_s.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%d.%m.%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
    ],
)
def test_dates_with_times_count_from_1970(read, form):
    start = pd.Timestamp("2027-03-04 23:59:59.250")
    cells = (f"{moment:{form}}" for moment in (start, start + pd.Timedelta(seconds=2.25)))
    assert triples(read(f"start,end,name\n{','.join(cells)},film")) == [
        (start.timestamp(), 2.25, "film")
    ]


def test_each_column_takes_the_role_and_unit_that_it_is_given(read):
    text = "ID,File,t,len,what,junk,self\np1,f.png,1250,2.25,film,x,3"
    roles = {"subject": "ID", "onset": "t", "duration": "len", "stimulus": "what"}
    events = read(text, **roles, further="File", ignore="junk", unit={"t": "ms"})
    assert triples(events) == [FILM]
    assert events.iloc[0, 3:].to_dict() == {"subject": "p1", "table_File": "f.png", "self": 3}
    with pytest.raises(InputError, match="The role is “colour”"):
        read(text, colour="ID")


def test_ratings_with_decimal_commas_are_numbers(read):
    assert read("name;start;end;rating\na;12,345;14;3,5").iloc[0].tolist() == [
        12.345,
        1.655,
        "a",
        3.5,
    ]


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        (lambda: "<a>" * 10**6, "nested more than 20 deep"),
        (lambda: "<a/>" * (6 * 10**6), "more than 1,500,000 tags"),
        (lambda: f'<TIER TIER_ID="{"x" * (24 * 10**6)}"/>', "longer than 10,000 characters"),
        (lambda: f'<TIER TIER_ID="{"x" * 5000}"/>', "tier's name is longer"),
    ],
)
def test_an_outsize_elan_file_is_refused_in_little_memory(inside, cause):
    data = EAF.replace("<TIME_ORDER>", inside() + "<TIME_ORDER>").encode()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            open_sheet(data, Choice())
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@given(
    st.sampled_from(
        [
            EAF,
            "1\n00:00:05,000 --> 00:00:07,000\njoke\n",
            "5.000000\t7.000000\tjoke\n",
            'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n1\n'
            '"IntervalTier"\n"a"\n0\n9\n1\n5\n7\n"joke"\n',
        ]
    ),
    st.integers(0, 500),
    st.integers(0, 20),
    CELLS,
)
def test_a_damaged_annotation_file_gives_events_or_a_message(text, at, lost, added):
    damaged = text[: at % len(text)] + added + text[at % len(text) + lost :]
    try:
        assert Events.read(open_sheet(damaged.encode(), Choice()), Choice()).rows
    except InputError as error:
        assert str(error).endswith(".")


def test_a_filtered_jspsych_log_needs_a_duration(read):
    log = "stimulus,rt,trial_type,trial_index,time_elapsed\nfilm,2250,image,3,3500"
    with pytest.raises(InputError, match="Row 2: Trial 2 is not in the row before"):
        read(log)
    assert triples(read(log, duration="rt")) == [FILM]


def test_one_date_settles_whether_days_come_first(read):
    events = read("onset,name\n12/03/2027 23:59:59,a\n13/03/2027 00:00:01,b")
    assert events.onset_s.diff()[1] == 2


def test_a_textgrids_signs_exponents_and_quotes(read):
    grid = (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = -1\nxmax = 9\n'
        'tiers? <exists>\nsize = 1\nitem []:\n item [1]:\n class = "IntervalTier"\n name = "a"\n'
        "xmin = -1\nxmax = 9\nintervals: size = 2\nintervals [1]:\nxmin = -0.5\nxmax = 5e-01\n"
        'text = "item [2]: ""3"""\nintervals [2]:\nxmin = 0.5\nxmax = 9\ntext = ""\n'
    )
    assert triples(read(grid, "utf-16")) == [(-0.5, 1, 'item [2]: "3"')]

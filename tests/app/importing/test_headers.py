import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.importing.forms import TRANSCRIPT
from app.importing.headers import map_columns
from models.errors import CoursecastError

USUAL = {
    "student_id": ["student id", "student number", "EMPLID", "SPRIDEN ID", "STC PERSON ID"],
    "course_id": ["course id", "course code", "STC COURSE NAME"],
    "grade": ["grade", "final grade", "CRSE GRADE OFF", "SHRTCKG GRDE CODE FINAL"],
    "term": ["term", "semester", "STRM", "SHRTCKN TERM CODE", "STC TERM"],
    "credits": ["credits", "credit hours", "UNT TAKEN"],
}


@given(st.data())
def test_usual_headers_in_any_case_spacing_and_order(data):
    def typed(name):
        case = data.draw(st.sampled_from([str.lower, str.upper, str.title]))
        return case(name.replace(" ", data.draw(st.sampled_from(["", " ", "_", "-", ".", "  "]))))

    named = {field: typed(data.draw(st.sampled_from(names))) for field, names in USUAL.items()}
    headers = data.draw(st.permutations([*named.values(), "Name", "Date of birth", "Gender"]))
    assert map_columns(headers, TRANSCRIPT.fields, {}, None) == {
        field: [headers.index(n)] for field, n in named.items()
    }


@given(st.lists(st.text(max_size=6) | st.sampled_from([name for names in USUAL.values() for name in names])))
def test_no_column_is_read_as_two_fields(headers):
    try:
        columns = [column for chosen in map_columns(headers, TRANSCRIPT.fields, {}, None).values() for column in chosen]
    except CoursecastError as error:
        assert "--column" in str(error) or "Rename" in str(error)
    else:
        assert len(columns) == len(set(columns))


def test_rival_columns_are_not_chosen_between():
    with pytest.raises(CoursecastError, match="'Mark', 'Score'"):
        map_columns(["Student", "Course", "Mark", "Score"], TRANSCRIPT.fields, {}, None)


def test_a_named_column_wins():
    assert map_columns(["Grade", "Nota"], TRANSCRIPT.fields, {"grade": "nota"}, None) == {"grade": [1]}

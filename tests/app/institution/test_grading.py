import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.institution.grading import Grading
from models.data.records import Scale

POINTS = {"A+": 4.0, "A": 4.0, "A-": 3.7, "B+": 3.3, "B-": 2.7, "C": 2.0, "D-": 0.7, "F": 0.0}


def numeric(worst, best, pass_mark, **codes):
    return Grading(scale=Scale(worst=worst, best=best, pass_mark=pass_mark, letters=False), codes=codes)


@given(st.sampled_from(list(POINTS)), st.sampled_from("-\u2013\u2212\u2010"), st.booleans(), st.sampled_from(["", " "]))
def test_letters_as_typed(grade, dash, lower, gap):
    typed = gap + gap.join(grade.lower() if lower else grade).replace("-", dash) + gap
    assert Grading().meaning(typed) == (POINTS[grade], "failed" if grade == "F" else "passed")


@given(st.integers(0, 100), st.sampled_from(".,"))
def test_numbers_with_either_decimal_mark(tenths, mark):
    found = numeric(0, 10, 5).meaning(f"{tenths // 10}{mark}{tenths % 10}")
    assert found == (tenths / 10, "passed" if tenths >= 50 else "failed")


@given(st.text(max_size=8) | st.floats().map(str))
def test_any_text_is_on_the_scale_or_refused(text):
    try:
        points, _ = numeric(-3, 12, 2).meaning(text)
    except ValueError as error:
        assert str(error).startswith("is ")
    else:
        assert points is None or -3 <= points <= 12


@pytest.mark.parametrize(
    ("codes", "status"),
    [
        ("P S CR", "passed"),
        ("NP U NC", "failed"),
        ("W WP", "withdrawn"),
        (" I IP NR", "in_progress"),
        ("AU", "audit"),
        ("TR", "transfer"),
    ],
)
def test_codes_have_no_points(codes, status):
    assert {Grading().meaning(code) for code in codes.split(" ")} == {(None, status)}


def test_a_scale_where_one_is_best():
    assert [numeric(5, 1, 4).meaning(grade)[1] for grade in ("1", "4,0", "4.3")] == ["passed", "passed", "failed"]


def test_own_codes_win():
    assert numeric(0, 4, 0.7, P=2.0, W="failed").meaning("p") == (2.0, "passed")
    assert numeric(0, 4, 0.7, P=2.0, W="failed").meaning("w") == (None, "failed")


def test_numbers_are_not_guessed_to_be_letters_nor_letters_numbers():
    with pytest.raises(ValueError, match="scale is letters"):
        Grading().meaning("3.7")
    with pytest.raises(ValueError, match="not a known grade"):
        numeric(0, 100, 50).meaning("B")


def test_the_valid_grades_are_named():
    grading = Grading(scale=Scale(worst=0, best=10, pass_mark=5, letters=False), codes={"mh": 10})
    assert grading.forms.startswith("a number from 0 to 10, or a code such as MH, P, NP, W")

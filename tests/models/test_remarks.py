"""What a test found, and what an answer supposes or lacks, reaches the person who reads it."""

from copy import deepcopy

import pytest

from models.advice.outcomes import Outcomes
from models.advice.outreach import contacts, reasons
from models.advice.paths import path_through
from models.advice.remarks import about_answer, about_outreach
from models.artifacts.card import model_card
from models.data.records import YEAR, Record
from models.tasks.findings import model_warnings
from models.tasks.paths import PathTask
from tests.models.planted import COMING, NOW, adviser_of, row


def with_quality(forecaster, task, **changed):
    forecaster = deepcopy(forecaster)
    quality = forecaster.manifest.quality
    quality[task] = quality["grades"].model_copy(update=changed | {"served_by": "blend"})
    return forecaster


def path_remarks(forecaster, record, core, idle=()):
    adviser = adviser_of(deepcopy(forecaster))
    task, index = adviser.forecaster.need(PathTask), adviser.vocabulary.index
    task.share[0, [index[course] for course in core]] = 0.9
    task.runs[:, [index[course] for course in idle]] = False
    return " ".join(path_through(adviser, adviser.read([record]), "")["remarks"])


def subject(name):
    return [f"{name} {level}0{number}" for level in range(1, 5) for number in range(4)]


def test_a_lost_test_is_said_where_no_base_can_answer_instead(forecaster):
    scores = {"blend": {"recall": 0.2}, "base": {"recall": 0.7}}
    lost = with_quality(forecaster, "path", scores=scores, clearly_worse=True)
    warning = "path lost to its base (recall 0.200 against 0.700)."
    assert warning in model_warnings(lost.manifest)
    assert warning in model_card(lost.manifest)
    assert "did worse than" in about_answer(adviser_of(lost), ["path"], COMING)[0]


def test_a_call_list_in_about_random_order_says_so(forecaster):
    weak = with_quality(forecaster, "progress", scores={"blend": {"return_auc": 0.53}}, students=500)
    assert "only 53% of the time" in " ".join(about_outreach(adviser_of(weak), "stop_out", ""))


@pytest.mark.parametrize(
    ("error", "students", "in_model", "in_reply"), [(0.18, 500, 1, 1), (0.18, 30, 1, 0), (0.02, 500, 0, 0)]
)
def test_chances_that_were_off_in_their_test_say_so(forecaster, error, students, in_model, in_reply):
    scores = {"blend": {"calibration_error": error}}
    tested = with_quality(forecaster, "progress", scores=scores, students=students, clearly_worse=False)
    assert sum(own.startswith("progress: Its chances are off") for own in model_warnings(tested.manifest)) == in_model
    assert sum("off by 18%" in own for own in about_answer(adviser_of(tested), ["progress"], COMING)) == in_reply


def test_outreach_tells_of_a_poor_test_and_of_what_it_cannot_order_or_filter_by(forecaster):
    scores = {"blend": {"calibration_error": 0.18}}
    adviser = adviser_of(with_quality(forecaster, "progress", scores=scores, students=500, clearly_worse=False))
    *doubts, order, major = about_outreach(adviser, "setback", "ART")
    assert "off by 18%" in " ".join(doubts)
    assert "No term is running" in order
    assert "no declared majors" in major
    assert about_outreach(adviser, "stop_out", "") == doubts


def test_the_card_says_what_leaving_a_member_out_costs(forecaster):
    cost = forecaster.manifest.quality["grades"].cost_of_leaving_out["rbm"]
    assert f"rbm {cost:+.1%}" in model_card(forecaster.manifest)


def test_a_path_says_when_much_of_the_core_no_longer_runs(forecaster):
    assert "no longer run" not in path_remarks(forecaster, Record(), subject("ART"), idle=["ART 100"])
    assert "no longer run" in path_remarks(forecaster, Record(), subject("ART"), idle=subject("ART")[:8])


def test_a_path_says_why_it_is_long_for_someone_with_a_graduates_credits(forecaster):
    senior = Record([row(course) for course in subject("ART")])
    assert "may not be required" in path_remarks(forecaster, senior, subject("BIO"))
    assert "may not be required" not in path_remarks(forecaster, Record(), subject("BIO"))
    assert "No degrees are on record" in path_remarks(forecaster, senior, [])


@pytest.mark.parametrize(
    ("later_rows", "term", "expected"),
    [
        ([], NOW, ["failed 1 of 1 course last term"]),
        ([row("ART 101", "in_progress"), row("ART 102", "audit")], NOW, ["failed 1 of 2 courses last term"]),
        ([], NOW - 2 * YEAR, ["not enrolled in the latest term", "failed 1 of 1 course in 2016090"]),
        ([row("ART 200", "in_progress")], NOW - 2 * YEAR, ["is back after a break", "failed 1 of 1 course in 2016090"]),
    ],
)
def test_an_old_result_is_not_called_last_terms(forecaster, later_rows, term, expected):
    adviser = adviser_of(forecaster)
    (contact,) = contacts(adviser, {"1": Record([row("ART 100", "failed", term), *later_rows])})
    assert reasons(adviser, contact, str)[: len(expected)] == expected


@pytest.mark.parametrize("empty_terms", [[], [NOW - YEAR]])
def test_nobody_is_back_from_a_term_that_the_records_lack(forecaster, monkeypatch, empty_terms):
    monkeypatch.setattr(forecaster.manifest.calendar, "empty_terms", empty_terms)
    adviser = adviser_of(forecaster)
    (contact,) = contacts(adviser, {"1": Record([row("ART 100", term=NOW - 2 * YEAR), row("ART 200")])})
    assert ("is back after a break" in reasons(adviser, contact, str)) == (not empty_terms)


def test_no_pass_is_certain(forecaster):
    adviser = adviser_of(forecaster)
    cases = adviser.read([Record([row(f"ART {level}0{n}", points=10.0) for level in (1, 2, 3) for n in range(4)])])
    chances = Outcomes(adviser, cases, adviser.named(cases, ["ART 400"])).passes().columns["pass_probability"]
    assert 0.99 < chances[0] <= 0.998

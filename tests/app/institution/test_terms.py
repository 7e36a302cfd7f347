import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.institution.terms import TermRules

SEASONS = [("Winter", "WI"), ("Spring", "SP"), ("Summer", "SU"), ("Fall", "FA")]
SPELLINGS = ["{name} {year}", "{year} {name}", "{year}{code}", "{code}{year}", "{year}/{code}", "{name} '{short}"]
terms = st.tuples(st.integers(1970, 2040), st.integers(0, 3))
typing = st.sampled_from([str, str.lower, str.upper, lambda text: f" {text.replace(' ', '  ')} "])


def spell(term, form):
    name, code = SEASONS[term[1]]
    return form.format(name=name, code=code, year=term[0], short=f"{term[0] % 100:02}")


def in_order(labels, **settings):
    return sorted(labels, key=TermRules(**settings).settle(labels).place)


@given(st.lists(terms, min_size=1, unique=True), st.sampled_from(SPELLINGS), typing)
def test_named_terms_sort_by_time(chosen, form, typed):
    labels = [typed(spell(term, form)) for term in sorted(chosen)]
    assert in_order(labels[::-1], seasons={"Winter": 1}) == labels


@given(terms, st.sampled_from(SPELLINGS), typing)
def test_every_spelling_is_the_same_term(term, form, typed):
    rules = TermRules().settle(["Fall 2016"])
    assert rules.label(rules.place(typed(spell(term, form)))) == spell(term, "{name} {year}")


@given(st.lists(terms, min_size=1, unique=True), st.sampled_from(["{}{}0", "{}{}", "{}-{}", "{}.{}", "{}/{}"]))
def test_numeric_codes_sort_by_time_and_get_no_season_name(chosen, form):
    labels = [form.format(year, ordinal + 1) for year, ordinal in sorted(chosen)]
    rules = TermRules().settle(labels)
    assert sorted(set(labels), key=rules.place) == labels
    for label in labels:
        assert rules.place(rules.label(rules.place(label))) == rules.place(label)
        assert not any(map(str.isalpha, rules.label(rules.place(label))))


@given(st.text(max_size=30) | st.text("0123456789 -/.fallspr²", max_size=12))
def test_any_text_is_a_term_or_a_value_error(label):
    for known in (["Fall 2016"], ["2016-1"], ["2237", "2241"], [label]):
        try:
            place = TermRules().settle(known).place(label)
        except ValueError as error:
            assert "invalid literal" not in str(error)
        else:
            assert 0 < place < 2**31


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (["2237", "2241", "2244", "2247"], {}),
        (["2018-19 Fall", "2018-19 Spring", "2018-19 Summer", "2019-20 Fall"], {}),
        (["2018-19", "2019-20"], {}),
        (["Summer I 2020", "Summer II 2020", "Fall 2020"], {}),
        (["2020-01-15", "2020-09-01", "2021-01-14"], {}),
        (["15/01/2020", "01/09/2020", "14/01/2021"], {}),
        (["01/15/2020", "09/01/2020", "01/14/2021"], {}),
        (["Freshman", "Sophomore", "Junior"], {"order": ["Freshman", "Sophomore", "Junior"], "per_year": 1}),
        (["Michaelmas 2020", "Lent 2021"], {"seasons": {"Michaelmas": 10, "Lent": 1}}),
        (["Fall 2021", "Spring 2021"], {"year_is": "end"}),
        (["2", "9", "10"], {"per_year": 2}),
        (["WS 21/22", "SS 22", "WS22/23", "SoSe 2023", "Wintersemester 2023/2024"], {}),
        (["99-1", "99-2", "00-1"], {}),
        (["18/19", "19/20"], {}),
        (["2021FA", "2022SP", "2022S1", "2022S2", "2022FA"], {"seasons": {"S1": 6, "S2": 7}}),
        (["2021 Winter 1", "2021 Winter 2", "2022 Summer 1", "2022 Winter 1"], {"seasons": {"Winter": 9}}),
    ],
)
def test_order(labels, settings):
    assert in_order(labels[::-1], **settings) == labels


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["01/02/2020", "01/09/2020"], "day-first or month-first"),
        (["1", "2", "3"], "per_year"),
        (["Fall 2016", "Spring 2017", "2017-2"], "cannot be put in order"),
        (["Fall 2016", "Harvest 2016"], "unknown season"),
        (["S2016", "F2016"], "unknown season"),
        (["2021FA", "2022SP", "2022S1", "2022S2"], "`S1 = 6` under"),
        (["2021 Winter 1", "2022 Summer 1", "2022 Winter 1"], "`Winter = 9`"),
        (["Winter 2021", "Summer 2022", "Winter 2022", "Summer 2023"], "`Winter = 9`"),
    ],
)
def test_ambiguous_terms_name_the_cause(labels, cause):
    with pytest.raises(ValueError, match=cause):
        in_order(labels)


@pytest.mark.parametrize(
    ("season", "terms"),
    [
        ("Fall", ["2024-08-26", "2025-01-13"]),
        ("Spring", ["2025-01-13", "2024-08-26"]),
        ("Summer", ["Summer II 2024", "Fall 2024"]),
        ("10", ["202410", "202420"]),
    ],
)
def test_a_catalogues_season_covers_its_terms_alone(season, terms):
    rules = TermRules().settle(terms)
    assert [rules.place(term) % 1000 in rules.seasons_named(season) for term in terms] == [True, False]


@pytest.mark.parametrize("labels", [["1910", "1920", "1930", "2010"], ["2101", "2102", "2103", "2201"]])
def test_codes_with_two_digits_for_the_term(labels):
    rules = TermRules().settle(labels)
    places = [rules.place(label) for label in labels]
    assert [place // 1000 - places[0] // 1000 for place in places] == [0, 0, 0, 1]
    assert list(map(rules.label, places)) == labels


@pytest.mark.parametrize(
    ("places", "settings"),
    [
        ({"2023-09-04": 2023080, "2024-01-15": 2024010, "2024-08-26": 2024080}, {}),
        ({"2023-12-29": 2023120, "2025-01-03": 2024120, "2024-06-01": 2024060}, {}),
        ({"2024-05-15": 2024050, "2024-07-01": 2024070, "2024-08-20": 2024080}, {}),
        ({"2023-05-20": 2023050, "2023-06-25": 2023050, "2023-12-10": 2023120, "2024-02-02": 2023120}, {"per_year": 2}),
        ({f"2024-{month:02}-{day}": 2024000 + month * 10 for month in range(1, 13) for day in (10, 25)}, {}),
    ],
)
def test_dates_group_into_terms(places, settings):
    rules = TermRules(**settings).settle(places)
    assert {label: rules.place(label) for label in places} == places
    assert all(rules.place(rules.label(place)) == place for place in places.values())

import csv
import json
import re
import shutil
import statistics
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

from sb3_foodcollector.studies.documents import Section, to_csv, to_html, to_markdown

FORMAT_1 = Path(__file__).parent / "format_1"
"""A study's records as the first release wrote them. Every later one must read them: never regenerate it."""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text)


def markdown_page(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def stored_results(arm):
    run_ids = json.loads((FORMAT_1 / "study.json").read_bytes())["arms"][arm]
    return [json.loads((FORMAT_1 / "runs" / run_id / "result.json").read_bytes()) for run_id in run_ids]


@pytest.fixture(scope="module")
def report(new_bench):
    return new_bench().report(FORMAT_1)


def test_a_study_of_format_1_gives_its_scores_with_students_intervals(report):
    scores = [result["figures"]["J_mean"] for result in stored_results("slow")]
    mean, interval = statistics.mean(scores), stats.ttest_1samp(scores, 0).confidence_interval()
    (row,) = (row for row in rows_of(report / "arms.csv") if (row["arm"], row["figure"]) == ("slow", "J_mean"))
    assert [float(row[name]) for name in ("mean", "low", "high")] == pytest.approx([mean, *interval])
    (comparison,) = rows_of(report / "comparisons.csv")
    other = statistics.mean(result["figures"]["J_mean"] for result in stored_results("<b>=1+1"))
    assert float(comparison["difference"]) == pytest.approx(other - mean)


def test_steps_to_a_return_are_read_off_the_curves(report):
    points = [row for row in rows_of(report / "curves.csv") if (row["arm"], row["seed"]) == ("<b>=1+1", "0")]
    first = next(row for row in points if row["episodes"] == "100" and float(row["return"]) >= 25)
    (run,) = (row for row in rows_of(report / "runs.csv") if (row["arm"], row["seed"]) == ("<b>=1+1", "0"))
    assert (run["steps_to_25"], run["steps_to_400"]) == (first["steps"], "")


def test_the_page_is_self_contained_and_the_markdown_says_the_same(report):
    page = Page((report / "report.html").read_text("utf-8"))
    markdown = markdown_page((report / "report.md").read_text("utf-8"))
    assert page.texts[2:] == markdown.texts  # After the title and the style.
    assert len(page.addresses) == len(markdown.addresses) > 0
    assert all(address.startswith("data:image/png;base64,") for address in page.addresses)
    assert all((report / address).read_bytes().startswith(b"\x89PNG") for address in markdown.addresses)
    assert any("scored on CartPole-v1" in text for text in page.texts)


def test_a_name_with_markup_and_a_formula_stays_text(report):
    html, markdown = ((report / name).read_text("utf-8") for name in ("report.html", "report.md"))
    for page in (Page(html), markdown_page(markdown)):
        assert "<b>=1+1" in page.texts
        assert "b" not in page.tags
    assert {row["arm"] for row in rows_of(report / "runs.csv")} == {"slow", "<b>=1+1", "'=1+1 $_$"}


PIECES = [*"\\`*_[]()<>&|#!~$@:;=+-. a1\"'", "**", "__", "<b>", "&amp;", "http://a.b", "](x)", "{{ 1 }}"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(lambda pieces: " ".join("".join(pieces).split()))


@given(st.lists(names.filter(bool), min_size=8, max_size=8))
def test_any_name_stays_text(texts):
    sections = [Section(texts[0], [f"Arm {texts[1]}"], [texts[2:5], texts[5:]])]
    expected = [texts[0], f"Arm {texts[1]}", *texts[2:]]
    assert markdown_page(to_markdown(sections)).texts == expected
    assert Page(to_html(sections)).texts[2:] == expected
    line = to_csv([texts]).decode("utf-8-sig")
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in next(csv.reader([line])))
    assert not re.search(r";\s*[=+\-@]", line)


def test_a_negative_number_stays_a_number():
    assert to_csv([[-1.5, "-1.5"]]).decode("utf-8-sig") == '-1.5,"\'-1.5"\r\n'


def test_a_study_with_nothing_finished_has_a_report_that_says_so(bench):
    bench.folder.mkdir()
    shutil.copy(FORMAT_1 / "study.json", bench.folder)
    out = bench.report()
    assert "0 of 9 runs are finished" in (out / "report.md").read_text("utf-8")
    assert [row["verdict"] for row in rows_of(out / "comparisons.csv")] == ["too few seeds"]


def test_runs_from_different_software_are_pointed_out(bench, report):
    shutil.copytree(FORMAT_1, bench.folder)
    path = next(bench.folder.glob("runs/*/result.json"))
    path.write_text(path.read_text().replace('"torch": "', '"torch": "0.'))
    assert "not all made with the same software" in (bench.report() / "report.md").read_text("utf-8")
    assert "not all made with the same software" not in (report / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "not a study's folder"), ('{"format_v', "is damaged"), ('{"format_version": 99}', "Upgrade")],
)
def test_an_unreadable_folder_is_refused_with_the_remedy(bench, content, message):
    bench.folder.mkdir()
    if content:
        (bench.folder / "study.json").write_text(content)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        bench.report()

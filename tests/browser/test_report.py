"""Drives report.html in Chromium. QUOTASIM names the binary, and CHROMIUM the browser if it is not `chromium`."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)>"
# Pods an hour. Each takes a core for a day, under a quota of 48 cores: over two an hour, the rest are refused.
TEAMS = {"app-9": 1, "app-10": 4, "数据": 60, MARKUP: 10, "=1+1": 2}
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def report(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("report")
    rows = ["time,namespace,cpu,duration"]
    for team, rate in TEAMS.items():
        rows += [f"{3600 * pod // rate},{team},1,1d" for pod in range(24 * rate)]
    (folder / "trace.csv").write_text("\n".join(rows), encoding="utf-8")
    scenario = {
        "duration": "1d",
        "seeds": 1,
        "nodes": {"general": {"count": 10, "cpu": 32, "memory": "64Gi"}},
        "teams": {team: {"quota": {"requests.cpu": 48}} for team in TEAMS},
        "workloads": {"history": {"trace": "trace.csv"}},
        "variants": {"fewer-nodes": {"nodes.general.count": 5}},
        "expect": [{"metric": "denial_rate", "max": "1%"}],
    }
    (folder / "scenario.json").write_text(json.dumps(scenario))
    subprocess.run([os.environ["QUOTASIM"], "run", "scenario.json", "--out", "out"], cwd=folder, check=True)
    return folder / "out/report.html"


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser: Browser, report: Path) -> Iterator[Page]:
    """The open report. A test fails if the page logs anything, throws, or asks for anything but itself."""
    page = browser.new_page()
    seen: list[str] = []
    page.on("console", lambda message: seen.append(message.text))
    page.on("pageerror", lambda error: seen.append(error.message))
    page.on("request", lambda request: seen.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert seen == [report.as_uri()]


def shown_teams(page: Page) -> list[str]:
    return page.locator("#teams tbody tr:visible td:first-child").all_text_contents()


def sort_by(page: Page, column: str) -> None:
    page.locator("#teams thead").get_by_role("button", name=column).click()


def test_the_worst_teams_come_first(page: Page) -> None:
    assert shown_teams(page)[:3] == ["数据", MARKUP, "app-10"]


def test_numbers_sort_by_value_in_both_directions(page: Page) -> None:
    busiest_first = sorted(TEAMS, key=lambda team: -TEAMS[team])
    sort_by(page, "Pods submitted")
    assert shown_teams(page) == busiest_first
    sort_by(page, "Pods submitted")
    assert shown_teams(page) == busiest_first[::-1]


def test_names_sort_as_people_count(page: Page) -> None:
    sort_by(page, "Team")
    assert [team for team in shown_teams(page) if team.startswith("app")] == ["app-9", "app-10"]


def test_the_filter_finds_teams_and_causes(page: Page) -> None:
    for wanted, teams in [("APP", {"app-9", "app-10"}), ("requests.cpu", {"数据", MARKUP, "app-10"}), ("none", set())]:
        page.get_by_label("Filter").fill(wanted)
        assert set(shown_teams(page)) == teams
        expect(page.locator("#matches")).to_have_text(f"{len(teams)} of 5 teams")
    page.get_by_label("Filter").fill("")
    assert len(shown_teams(page)) == 5


def test_a_team_has_a_view_even_after_sorting(page: Page) -> None:
    sort_by(page, "Team")
    page.get_by_role("button", name=MARKUP).click()
    view = page.get_by_role("dialog")
    expect(view.get_by_role("heading", level=2)).to_have_text(MARKUP)
    expect(view).to_contain_text("192 of 240 requests (80%) were refused")
    expect(view.locator(".course .use").first).to_be_visible()
    expect(view.get_by_role("row", name="Pods denied")).to_contain_text("192")
    assert page.locator("img").count() == 0
    view.get_by_role("button", name="Close").click()
    expect(view).to_be_hidden()


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_is_cut_off(page: Page, width: int) -> None:
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    clipped = """texts => texts.filter((text) => {
        const [inner, outer] = [text, text.ownerSVGElement].map((part) => part.getBoundingClientRect());
        return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom;
    }).map((text) => text.textContent)"""
    assert page.locator("figure svg:visible").count() == page.locator("figure").count() == 6
    assert page.locator("figure svg:visible text").evaluate_all(clipped) == []


def test_print_shows_every_team_and_no_controls(page: Page) -> None:
    page.emulate_media(media="print")
    expect(page.get_by_label("Filter")).to_be_hidden()
    expect(page.locator("#teams .scroll")).to_have_css("max-height", "none")
    assert len(shown_teams(page)) == 5

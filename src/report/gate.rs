//! What `check` found, as rows, JUnit and Markdown.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::titles::{counted, printable};
use super::words::{amount, expected, figure, got, risk, subject, was_and_now};
use crate::study::{Drift, Results, Verdict};
use crate::{Error, Result};

/// A pull request's comment, or a job's summary, has a limit on its size.
const MOST_MARKDOWN_ROWS: usize = 100;

/// An expectation, or a row of the baseline.
pub(super) struct Check<'a> {
    pub holds: bool,
    variant: &'a str,
    subject: String,
    expected: String,
    got: String,
    risk: String,
}

impl<'a> Check<'a> {
    pub(super) const HEADER: [&'static str; 6] = ["", "variant", "figure", "expected", "got", "seeds outside"];

    fn of_verdict(it: &'a Verdict) -> Self {
        let (subject, expected, got, risk) = (subject(it), expected(it), got(it), risk(it));
        Self { holds: it.holds(), variant: &it.variant, subject, expected, got, risk }
    }

    fn of_drift(it: &'a Drift) -> Self {
        let (was, got) = was_and_now(it);
        let allowed = amount(if it.allowed < 1e-9 { 0.0 } else { it.allowed }, it.key.unit());
        let expected = format!("{was} ± {allowed}");
        Self { holds: it.holds(), variant: &it.variant, subject: figure(&it.key), expected, got, risk: String::new() }
    }

    /// Every expectation and each row that moved, failures first.
    pub(super) fn worth_showing(results: &'a Results) -> Vec<Self> {
        let moved = results.drifts.iter().filter(|drift| !drift.holds()).map(Self::of_drift);
        let mut checks: Vec<_> = results.verdicts.iter().map(Self::of_verdict).chain(moved).collect();
        checks.sort_by_key(|check| check.holds);
        checks
    }

    pub(super) fn cells(&self) -> [&str; 6] {
        [if self.holds { "ok" } else { "FAILED" }, self.variant, &self.subject, &self.expected, &self.got, &self.risk]
    }

    fn into_case(self, scenario: &str) -> TestCase {
        let mut status = TestCaseStatus::success();
        if !self.holds {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(printable(&format!("expected {}, got {}", self.expected, self.got)));
        }
        let mut case = TestCase::new(printable(&self.subject), status);
        case.set_classname(printable(&format!("{scenario}.{}", self.variant)));
        case
    }
}

/// `1 of 3 expectations failed; 0 of 120 rows of the baseline moved`.
pub(super) fn score(results: &Results) -> String {
    let failed = results.verdicts.iter().filter(|verdict| !verdict.holds()).count();
    let moved = results.drifts.iter().filter(|drift| !drift.holds()).count();
    let parts = [
        (failed, results.verdicts.len(), "expectation", "failed"),
        (moved, results.drifts.len(), "row", "of the baseline moved"),
    ];
    let parts = parts.into_iter().filter(|&(_, all, ..)| all > 0);
    let parts = parts.map(|(some, all, noun, verb)| format!("{some} of {} {verb}", counted(all as f64, noun)));
    parts.collect::<Vec<_>>().join("; ")
}

/// A test case for each expectation, and for each row of the baseline.
pub fn junit(results: &Results) -> Result<String> {
    // Two expectations may bound one figure, and CI systems tell cases apart by name.
    let named = |check: Check<'_>| {
        Check { subject: format!("{} {}", check.subject, check.expected), ..check }.into_case(&results.name)
    };
    let verdicts: Vec<_> = results.verdicts.iter().map(|verdict| named(Check::of_verdict(verdict))).collect();
    let drifts: Vec<_> = results.drifts.iter().map(|drift| Check::of_drift(drift).into_case(&results.name)).collect();
    let mut report = Report::new(printable(&results.name));
    for (name, cases) in [("expectations", verdicts), ("baseline", drifts)] {
        if !cases.is_empty() {
            let mut suite = TestSuite::new(name);
            suite.add_test_cases(cases);
            report.add_test_suite(suite);
        }
    }
    report.to_string().map_err(Error::new)
}

/// A summary for a pull request or a CI job's page.
pub fn markdown(results: &Results) -> String {
    let verdict = if results.all_holds() { "passed" } else { "failed" };
    let mut text = format!("## {}: {verdict}\n\n{}, on {}.\n\n", escaped(&results.name), score(results), results.seeds);
    let row = |cells: [&str; 6]| format!("| {} |\n", cells.map(escaped).join(" | "));
    let checks = Check::worth_showing(results);
    if !checks.is_empty() {
        text.extend([row(Check::HEADER), row(["---"; 6])]);
        text.extend(checks.iter().take(MOST_MARKDOWN_ROWS).map(|check| row(check.cells())));
        text.push('\n');
    }
    if checks.len() > MOST_MARKDOWN_ROWS {
        text.push_str(&format!("And {} more.\n\n", checks.len() - MOST_MARKDOWN_ROWS));
    }
    text.extend(results.notes.iter().map(|note| format!("- Note: {}\n", escaped(note))));
    text
}

/// Text that Markdown shows as it is. An underscore inside a word, as in a metric's name, means nothing to it.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = printable(text).chars().collect();
    let is_word = |index: usize| letters.get(index).is_some_and(|letter| letter.is_alphanumeric());
    let escape = |(index, &letter): (usize, &char)| {
        let is_inside_word = is_word(index.wrapping_sub(1)) && is_word(index + 1);
        let is_markup = "\\`*[]<>|&~#!$@".contains(letter) || letter == '_' && !is_inside_word;
        is_markup.then_some('\\').into_iter().chain([letter])
    };
    letters.iter().enumerate().flat_map(escape).collect()
}

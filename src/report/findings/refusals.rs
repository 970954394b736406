//! Who was refused, by what, from when and by how much, and whether more quota would help.

use super::{Finding, Tone, ran_out, when};
use crate::manifest::{QuotaKey, measured_resource, requested_resource};
use crate::metrics::{Metric, Reason, Unit};
use crate::report::focus::{DENIED, Figures, Focus, Obstacle, SUBMITTED, Standing};
use crate::report::titles::{amount_of, counted, listed};
use crate::report::words::{amount, number, unseen_risk};

/// The most teams that get a finding of their own.
const MOST_TEAMS: usize = 4;

pub(super) fn all(focus: &Focus) -> Vec<Finding> {
    let refused: Vec<_> = focus.teams.iter().filter(|team| !team.obstacles.is_empty()).collect();
    let (few, rest) = refused.split_at(refused.len().min(MOST_TEAMS));
    let mut findings = vec![overview(focus, refused.len())];
    findings.extend(few.iter().flat_map(|team| refusals(focus, team)));
    if !rest.is_empty() {
        let names = listed(rest.iter().map(|team| team.name.as_str()));
        let finding = Tone::Trouble.says(format!("Requests were also refused for {names}."));
        let misled = rest.iter().filter(|team| team.obstacles.iter().any(|it| it.first.key.reason != Reason::Quota));
        let misled = Some(listed(misled.map(|team| team.name.as_str()))).filter(|names| !names.is_empty());
        findings.push(
            finding
                .and("The table of teams gives the cause for each.".to_owned())
                .and(misled.map(|names| format!("More quota would not cure all that was refused for {names}."))),
        );
    }
    findings
}

/// All that there is to say about one team.
pub(crate) fn of_team(focus: &Focus, team: &Standing) -> Vec<Finding> {
    let mut findings = refusals(focus, team);
    if team.waited > 0.0 {
        let waited = counted(team.waited, "Pod-hour");
        findings.push(Tone::Trouble.says(format!("Its admitted Pods spent {waited} waiting for a node.")));
    }
    if team.claims_waited() > 0.0 {
        let waited = amount(team.claims_waited(), Unit::Seconds);
        findings.push(Tone::Trouble.says(format!("Its claims waited {waited} on average.")));
    }
    if findings.is_empty() {
        findings.push(Tone::Fine.says("Nothing was refused, and no Pod waited for a node."));
    }
    findings
}

fn overview(focus: &Focus, teams_refused: usize) -> Finding {
    let [submitted, denied] = [SUBMITTED, DENIED].map(|metrics| focus.cluster.sum(metrics));
    let seeds = focus.results.seeds.count;
    if teams_refused > 0 {
        let who = match focus.teams.len() {
            1 => "The team".to_owned(),
            all if all == teams_refused => "Every team".to_owned(),
            all => format!("{teams_refused} of {}", counted(all as f64, "team")),
        };
        let unserved = focus.total(Metric::UnservedRate);
        let lost = format!("Refusals and waiting left {} of requests unserved.", amount(unserved, Unit::Fraction));
        return Tone::Neutral
            .says(format!("{who} had requests refused."))
            .and(format!("In all, {} refused at least once.", share_of(focus.cluster, denied)))
            .and((unserved > 0.0).then_some(lost));
    }
    if submitted == 0.0 {
        return Tone::Neutral.says("Nothing was submitted during the run.");
    }
    let risk = (seeds > 1).then(|| {
        let risk = amount(unseen_risk(seeds), Unit::Fraction);
        format!("None in {seeds} seeds still allows a risk of up to {risk} that such a run has a refusal.")
    });
    let admitted = format!("Every request ({}) was admitted when it was made.", number(submitted));
    Tone::Fine.says("Nothing was refused.").and(admitted).and(risk)
}

/// `190 of 1,891 requests (10%) were`.
fn share_of(figures: Figures, part: f64) -> String {
    let [submitted, denied] = [SUBMITTED, DENIED].map(|metrics| figures.sum(metrics));
    // A ratio of means is a little off the mean of ratios that the tables show, so scale that where it counts the same.
    let rate = figures.mean(Metric::DenialRate, "").filter(|_| figures.sum(&[Metric::ObjectsSubmitted]) == 0.0);
    let share = Some(rate.map_or(part / submitted, |rate| rate * part / denied)).filter(|share| share.is_finite());
    let share = share.map_or_default(|share| format!(" ({})", amount(share, Unit::Fraction)));
    format!("{} of {}{share} {}", number(part), counted(submitted, "request"), if part == 1.0 { "was" } else { "were" })
}

/// One finding for the team's quotas, and one for each other rule that refused it.
fn refusals(focus: &Focus, team: &Standing) -> Vec<Finding> {
    let (quotas, rules): (Vec<_>, Vec<_>) = team.obstacles.iter().partition(|it| it.first.key.reason == Reason::Quota);
    let by_quota = quotas.split_first().map(|(main, others)| by_quota(focus, team, main, others));
    by_quota.into_iter().chain(rules.into_iter().map(|rule| by_rule(team, rule))).collect()
}

fn by_quota(focus: &Focus, team: &Standing, main: &Obstacle, others: &[&Obstacle]) -> Finding {
    let (baseline, key) = (focus.baseline, &main.first.key);
    let since = match team.runway.iter().find(|it| it.key.resource == format!("{}/{}", key.quota, key.key)) {
        Some(runway) => ran_out(runway, &baseline.clock, focus.results.seeds.count),
        None => when(main.first.first, &baseline.clock),
    };
    let lacked = amount(main.short_by, Unit::of_resource(&key.key));
    let others = Some(listed(others.iter().map(|it| format!("{} ({})", it.name(), counted(it.objects, "request")))));
    let (tone, tolerated) = match team.is_tolerated {
        true => (Tone::Neutral, Some("That is within its expectation.".to_owned())),
        false => (Tone::Trouble, None),
    };
    tone.says(format!("{} is blocked by its quota on {}.", team.name, key.key))
        .and(format!("{} refused by it.", share_of(team.figures, main.objects)))
        .and(tolerated)
        .and(format!("The quota first ran out {since}, and fell short by up to {lacked} for a single request."))
        .and(others.filter(|keys| !keys.is_empty()).map(|keys| format!("The team was also refused on {keys}.")))
        .and(room_for_more(focus, team, &key.key))
}

/// Whether the cluster could have taken what more of a quota key would let in.
fn room_for_more(focus: &Focus, team: &Standing, key: &str) -> Option<String> {
    const CAUTION: &str = "so more quota alone may turn refusals into waiting";
    let (baseline, resource) = (focus.baseline, measured_resource(key));
    let (place, spare) = match QuotaKey::of(key) {
        QuotaKey::ClassStorage(class) => {
            (format!("class {class}"), baseline.mean(None, Metric::ClassHeadroomMin, &format!("{class}/{resource}"))?)
        }
        _ => ("the cluster".to_owned(), baseline.mean(None, Metric::HeadroomMin, requested_resource(key)?)?),
    };
    let mut waits = [Metric::BlockedByCapacity, Metric::PvcWaitMean].into_iter();
    Some(if spare <= 0.0 {
        format!("At times {place} ran out of {resource} too, {CAUTION}.")
    } else if waits.any(|wait| team.figures.mean(wait, "") > Some(0.0)) {
        format!("Some of what was admitted also had to wait, {CAUTION}.")
    } else {
        format!("At its fullest, {place} still had {} to spare.", amount_of(spare, resource))
    })
}

fn by_rule(team: &Standing, rule: &Obstacle) -> Finding {
    let remedy = match rule.first.key.reason {
        Reason::LimitRange => "change what is requested, or the LimitRange",
        Reason::MustSpecify => "set requests and limits, or add a LimitRange with defaults",
        Reason::NoCoveringQuota => "the team needs a quota that covers this scope or resource",
        Reason::Quota | Reason::Invalid => "mend the objects",
    };
    Tone::Trouble
        .says(format!("{} is blocked by {}.", team.name, rule.name()))
        .and(format!("That refused {}. More quota would not help: {remedy}.", counted(rule.objects, "request")))
        .and(format!("Kubernetes says: {}", rule.first.message))
}

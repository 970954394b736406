//! A recording can be scaled, repeated, cut, renamed and resampled.

use std::collections::BTreeSet;

use quotasim::Time;

use crate::support::{replay, requests, timetable};

const TRACE: &str = "time,namespace,name,duration,end\n,web,old,,\n1h,web,a,4h,\n3h,ml,b,,30h\n20h,ml,c,,\n";

fn played(keys: &str) -> Vec<String> {
    timetable(&replay(TRACE, keys).unwrap(), 1)
}

#[test]
fn a_window_begins_with_what_was_alive() {
    assert_eq!(played("window: {from: 2h, to: 20h}"), ["web/old 0s ..", "web/a 0s +3h", "ml/b 1h ..1d4h"]);
    let dated = "time,namespace,name\n2027-01-01,a,x\n2027-01-03,a,y\n2027-01-05,a,z\n";
    let plan = replay(dated, "window: {from: 2027-01-02, to: 3d}").unwrap();
    assert_eq!(timetable(&plan, 1), ["a/x 0s ..", "a/y 1d .."]);
    assert_eq!(plan.clock.start.unwrap().to_string(), "2027-01-02T00:00:00Z");
}

#[test]
fn a_repeat_keeps_the_time_of_day_and_does_not_pile_up_what_never_ends() {
    let first = ["web/old 0s ..", "web/a 1h +4h", "ml/b 3h ..1d6h", "ml/c 20h ..1d20h"];
    let second = ["web/a-copy1 1d1h +4h", "ml/b-copy1 1d3h ..2d6h", "ml/c-copy1 1d20h .."];
    assert_eq!(played("repeat: 2"), [&first[..], &second].concat());
    assert_eq!(played("repeat: {times: 2, every: 1w}")[4], "web/a-copy1 7d1h +4h");
}

#[test]
fn teams_are_chosen_and_renamed() {
    assert_eq!(played("only: [web], rename: {web: shop}"), ["shop/old 0s ..", "shop/a 1h +4h"]);
    let plan = replay(TRACE, "except: [web]").unwrap();
    assert_eq!((plan.teams.len(), requests(&plan, 1).len()), (1, 2));
    let is_noted = |keys| {
        let notes = replay(TRACE.replace("1h,web", "1h,Web"), keys).unwrap().notes;
        notes.iter().any(|note| note.ends_with("Web and web"))
    };
    assert!(is_noted("") && !is_noted("rename: {Web: web}"));
}

#[test]
fn a_scale_holds_for_each_team_and_a_larger_one_only_adds() {
    let rows: String = (0..2000).map(|row| format!("{row},t{},p{row}\n", row % 2)).collect();
    let mut before = BTreeSet::new();
    for scale in [0.0, 0.25, 1.0, 1.5, 3.1] {
        let scaled = requests(&replay(format!("time,namespace,name\n{rows}"), &format!("scale: {scale}")).unwrap(), 1);
        let of_team = scaled.iter().filter(|request| request.blueprint.team == "t0").count();
        assert!((of_team as f64 - 1000.0 * scale).abs() <= 5.0, "{scale}: {of_team}");
        let count = scaled.len();
        let names: BTreeSet<_> = scaled.into_iter().map(|request| request.name).collect();
        assert!(names.len() == count && names.is_superset(&before));
        before = names;
    }
}

#[test]
fn each_seed_draws_its_own_whole_days() {
    // A day's team tells which day it was.
    let rows: String = (0..5 * 24).map(|hour| format!("{hour}h30m,day{},10m\n", hour / 24)).collect();
    let plan = replay(format!("time,namespace,duration\n{rows}"), "resample: days").unwrap();
    let days = |seed| {
        let drawn = requests(&plan, seed);
        assert!((0..).zip(&drawn).all(|(hour, it)| it.arrival.time == Time::HOUR * hour + Time::MINUTE * 30));
        assert!(
            drawn.len() == 120
                && drawn.chunks(24).all(|day| day.iter().all(|it| it.blueprint.team == day[0].blueprint.team))
        );
        drawn.into_iter().step_by(24).map(|request| request.blueprint.team).collect::<Vec<_>>()
    };
    assert_eq!(days(1), days(1));
    let draws: BTreeSet<_> = (0..10).map(days).collect();
    assert!(draws.len() > 8 && draws.iter().flatten().collect::<BTreeSet<_>>().len() == 5);
}

#[test]
fn an_impossible_change_is_refused() {
    for (keys, cause) in [
        ("only: [wbe]", "did you mean `web`?"),
        ("window: {from: 5d}", "no request is made inside the window"),
        ("window: {from: 2027-01-01}", "the recording has none"),
        ("repeat: {times: 2, every: 1h}", "cannot be repeated every 1h"),
        ("resample: days", "not two whole blocks"),
        ("scale: -1", "scale"),
        ("with_cluster: true", "holds no nodes"),
    ] {
        let error = replay(TRACE, keys).unwrap_err().to_string();
        assert!(error.contains(cause), "{keys}: {error}");
    }
}

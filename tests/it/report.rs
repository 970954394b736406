//! The findings, the charts and the page, from small traces whose outcome can be worked out by hand.

use crate::support::Sandbox;

const CHARTS: [&str; 5] = ["contention", "denials", "headroom", "teams", "waits"];

/// Runs one day of `trace` on the cluster that `settings` describe.
fn run(settings: &str, trace: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let frame = "start: 2027-01-04T00:00:00Z\nduration: 1d\nseeds: 1\nworkloads: {history: {trace: trace.csv}}";
    sandbox.write("scenario.yaml", format!("{frame}\n{settings}"));
    sandbox.write("trace.csv", format!("time,namespace,cpu,duration\n{trace}"));
    let outcome = sandbox.quotasim(&[&["run", "scenario.yaml", "--out", "out"], flags].concat());
    assert_eq!(outcome.status, 0, "{outcome:?}");
    sandbox
}

/// The text of a page's findings.
fn findings(sandbox: &Sandbox, folder: &str) -> String {
    let page = sandbox.read(&format!("{folder}/report.html"));
    let list = page.split_once("<ul class=\"findings\">").unwrap().1.split_once("</ul>").unwrap().0;
    list.split('<')
        .map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text))
        .collect::<String>()
        .replace("&#39;", "'")
}

#[track_caller]
fn assert_says(text: &str, sentences: &[&str]) {
    for sentence in sentences {
        assert!(text.contains(sentence), "no `{sentence}` in:\n{text}");
    }
}

const SIXTEEN_CORES: &str = "nodes: {general: {count: 1, cpu: 16, memory: 32Gi}}\n";
/// With 4 cores of quota, the last of web's Pods finds 1 left and asks for 3.
const ONE_TOO_MANY: &str = "0,web,1,1d\n0,web,1,1d\n0,web,1,1d\n0,db,1,1d\n21600,web,3,1h\n";

fn two_teams(more: &str) -> String {
    format!(
        "{SIXTEEN_CORES}teams: {{web: {{quota: {{requests.cpu: 4}}}}, db: {{quota: {{requests.cpu: 10}}}}}}\n{more}"
    )
}

#[test]
fn findings_say_who_is_blocked_by_what_from_when_and_what_is_idle() {
    assert_says(
        &findings(&run(&two_teams(""), ONE_TOO_MANY, &[]), "out"),
        &[
            "1 of 2 teams had requests refused.",
            "web is blocked by its quota on requests.cpu. 1 of 4 requests (25%) was refused",
            "first ran out on 2027-01-04 06:00, and fell short by up to 2 cores",
            "still had 12 cores to spare",
            "75% of the cluster's cpu stood idle",
            "db (cpu: 1 core of 10 cores)",
        ],
    );
}

#[test]
fn more_quota_does_not_help_pods_that_wait_for_a_node() {
    let sandbox = run(SIXTEEN_CORES, "0,web,16,2h\n0,db,4,1h\n", &[]);
    assert_says(
        &findings(&sandbox, "out"),
        &[
            "Nothing was refused.",
            "Admitted Pods spent 2 Pod-hours waiting for a node.",
            "fell on db (100%)",
            "lacked 4 cores",
            "More quota would not help",
        ],
    );
}

#[test]
fn more_quota_does_not_help_pods_that_a_quota_cannot_count() {
    let sandbox = run("teams: {web: {quota: {limits.memory: 1Ti}}}", "0,web,1,1h\n", &[]);
    let text = findings(&sandbox, "out");
    assert_says(&text, &["blocked by missing requests or limits", "More quota would not help", "must specify"]);
    assert!(!text.contains("blocked by its quota"), "{text}");
}

#[test]
fn findings_lead_with_expectations_and_variants() {
    let more =
        "variants: {roomy: {teams.web.quota.requests.cpu: 6}}\nexpect: [{team: web, metric: denial_rate, max: 1%}]";
    let sandbox = run(&two_teams(more), ONE_TOO_MANY, &[]);
    assert_says(
        &findings(&sandbox, "out"),
        &[
            "The baseline fails 1 of 1 expectation. Denial rate (web) is 25%, and should be at most 1%.",
            "Denial rate (web) goes from 25% to 0%.",
        ],
    );
    assert_says(&sandbox.read("out/charts/variants.svg"), &["roomy", "25%", "expectation"]);
}

#[test]
fn sizing_leads_with_the_recommendation() {
    let sandbox = run(&two_teams("expect: [{team: web, metric: denial_rate, max: 1%}]"), ONE_TOO_MANY, &[]);
    sandbox.quotasim(&["size", "scenario.yaml", "--vary", "teams.web.quota.requests.cpu=1..20", "--out", "sized"]);
    assert_says(&findings(&sandbox, "sized"), &["set teams.web.quota.requests.cpu to 6 (now 4)"]);
}

#[test]
fn a_sweep_draws_a_curve_and_two_draw_a_grid() {
    let quota = ["--sweep", "teams.web.quota.requests.cpu=2,4,6"];
    let one = run(&two_teams(""), ONE_TOO_MANY, &quota);
    assert_says(&findings(&one, "out"), &["Denial rate ranges from 0% (at 6) to 40% (at 2)."]);
    assert_says(&one.read("out/charts/sweep.svg"), &["<circle", "teams.web.quota.requests.cpu"]);
    let two = run(&two_teams(""), ONE_TOO_MANY, &[quota, ["--sweep", "teams.db.quota.requests.cpu=0,1"]].concat());
    assert_says(&two.read("out/charts/sweep.svg"), &["\n60%\n", "\n40%\n", "\n20%\n", "\n0%\n"]);
}

#[test]
fn an_empty_chart_says_why() {
    let sandbox = run(SIXTEEN_CORES, "0,web,1,1h\n", &[]);
    let reasons = [
        ("contention", "No admitted Pod had to wait"),
        ("denials", "Nothing was refused"),
        ("headroom", "No team has a quota"),
        ("waits", "No Pod waited"),
    ];
    for (chart, reason) in reasons {
        assert_says(&sandbox.read(&format!("out/charts/{chart}.svg")), &[reason]);
    }
}

#[test]
fn hostile_names_stay_text() {
    let names = ["</script><img src=x>", "=1+1", "../../up", "数据平台", "odd\u{ffff}", "]]><!--&amp;"];
    let trace: String = names.iter().map(|name| format!("0,{name},1,1h\n0,{name},1,1h\n")).collect();
    let teams: serde_json::Map<_, _> =
        names.map(|name| (name.into(), serde_json::json!({"quota": {"pods": 1}}))).into_iter().collect();
    let teams = serde_json::Value::from(teams).to_string().replace('\u{ffff}', "\\uffff");
    let sandbox = run(&format!("name: \"bell\\a\"\nteams: {teams}"), &trace, &[]);

    for chart in CHARTS {
        let svg = sandbox.read(&format!("out/charts/{chart}.svg"));
        assert!(!["<img", "<!--", "\u{7}", "\u{ffff}"].iter().any(|markup| svg.contains(markup)), "{chart}");
    }
    let shown = ["&lt;/script&gt;&lt;img src=x&gt;", "=1+1", "../../up", "数据平台", "odd\u{fffd}", "&amp;amp;"];
    assert_says(&sandbox.read("out/charts/contention.svg"), &shown);
    let page = sandbox.read("out/report.html");
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("</script").count(), 2);
    assert_says(&page, &[">=1+1</button>", ">../../up</button>", ">数据平台</button>"]);
    assert_eq!(std::fs::read_dir(sandbox.path("out/charts")).unwrap().count(), CHARTS.len());
}

#[test]
fn five_hundred_teams_show_as_the_worst_few_in_a_small_page() {
    let trace: String = (0..500).map(|team| format!("{team},team-{team},1,1d\n")).collect();
    let sandbox = run("teams: {team-499: {quota: {pods: 0}}}", &trace, &[]);
    assert_says(&sandbox.read("out/charts/contention.svg"), &["493 other teams"]);
    assert_says(&sandbox.read("out/charts/teams.svg"), &["team-499", "485 other teams"]);
    let page = sandbox.read("out/report.html");
    assert_eq!(page.matches("<button data-view").count(), 500);
    assert!(page.len() < 3_000_000);
}

#[test]
fn png_is_on_request() {
    let sandbox = run("", "86399,web,1,1h\n", &["--png"]);
    for chart in CHARTS {
        assert!(std::fs::read(sandbox.path(&format!("out/charts/{chart}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
    assert!(!run("", "0,web,1,1h\n", &[]).path("out/charts/contention.png").exists());
}

#[test]
fn findings_name_the_workload_that_ran_short() {
    let sandbox = Sandbox::new();
    let template = "{metadata: {labels: {app: api}}, spec: {containers: [{name: api, image: api}]}}";
    let spec = format!("{{replicas: 3, selector: {{matchLabels: {{app: api}}}}, template: {template}}}");
    let head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api, namespace: web}";
    sandbox.write("api.yaml", format!("{head}\nspec: {spec}"));
    sandbox.write("scenario.yaml", "duration: 1d\nseeds: 1\nmanifests: [api.yaml]\nteams: {web: {quota: {pods: 2}}}");
    sandbox.quotasim(&["run", "scenario.yaml", "--out", "out"]);
    assert_says(
        &findings(&sandbox, "out"),
        &["24 replica-hours short. Refused at admission (100%): Deployment/api in web."],
    );
}

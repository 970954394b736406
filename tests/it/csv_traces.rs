//! A CSV trace gives the same requests however it was saved, or an error that names the cause.

use std::io::Write;

use proptest::prelude::*;
use quotasim::manifest::ZONE_LABEL;
use quotasim::size::Size;
use quotasim::workload::Life;

use crate::support::{Sandbox, replay, requests, timetable};

const CLEAN: &str = "time,namespace,name,cpu,memory,duration\n0,web,a,0.5,1Gi,1200.5\n90,ml,b,1500,512Mi,60\n";
const GIB: i64 = 1000 << 30;

fn assert_reads_as_clean(trace: impl AsRef<[u8]>, keys: &str) {
    let shown = String::from_utf8_lossy(trace.as_ref()).into_owned();
    let plan = replay(trace, keys).unwrap_or_else(|error| panic!("{shown}\n{error}"));
    assert_eq!(timetable(&plan, 1), ["web/a 0s +20m500ms", "ml/b 1m30s +1m"], "{shown}");
    let sizes: Vec<_> = requests(&plan, 1).iter().map(|request| request.arrival.size).collect();
    assert_eq!(sizes, [Size([500, GIB, 0, 0]), Size([1_500_000, GIB / 2, 0, 0])], "{shown}");
}

#[test]
fn the_way_that_a_file_was_saved_does_not_matter() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let quoted: String = CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    for trace in [
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n \n,,,\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("time,namespace", "Time,NAMESPACE"),
        CLEAN.replace("1500", "\"1,500\"").replace("1200.5", "1.2005E+03"),
        CLEAN.replace("memory", "Memory (GiB)").replace("1Gi", "1").replace("512Mi", "0.5"),
        CLEAN.replace("1Gi", "1 GiB").replace(",60", ",0:01:00"),
        format!("\u{feff}sep=,\nPods, by time\n\nExported by,me\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        european.replace("1500", "1.500"),
        european.replace("1200,5", "1\u{a0}200,5"),
        european,
        quoted,
    ] {
        assert_reads_as_clean(trace, "");
    }
    assert_reads_as_clean(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "");
    let member = |text: &str| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        packed.finish().unwrap()
    };
    assert_reads_as_clean([member(&CLEAN[..50]), member(&CLEAN[50..])].concat(), "");
}

#[test]
fn dates_count_from_the_earliest_in_any_common_spelling() {
    for (first, second) in [
        ("2027-01-13T10:00:00Z", "2027-01-13T15:31:30+05:30"),
        ("2027-01-13 10:00", "2027-01-13 10:01:30.000"),
        ("2027-01-13 10:00:00 +0000 UTC", "2027-01-13 10:01:30 UTC"),
        ("2027/01/13 10:00", "2027/01/13 11:01:30 +0100"),
        ("13.01.2027 10:00", "13.01.2027 10:01:30"),
        ("13/01/2027 10:00", "13/01/2027 10:01:30"),
        ("1/13/2027 10:00 AM", "1/13/2027 10:01:30 AM"),
        ("\"Jan 13, 2027 10:00\"", "\"Wed, 13 Jan 2027 10:01:30 GMT\""),
        ("1799834400", "1799834490.0"),
    ] {
        let trace = CLEAN.replace("\n0,", &format!("\n{first},")).replace("\n90,", &format!("\n{second},"));
        assert_reads_as_clean(&trace, "");
        assert_eq!(replay(trace, "").unwrap().clock.start.unwrap().to_string(), "2027-01-13T10:00:00Z");
    }
}

#[test]
fn a_mapping_gives_headers_units_layouts_and_zones() {
    let trace = "At;App;Kind;name;milli;MB;ms\n01/02/27 11:00:00;web;x;a;500;1.024;1200500\n\
                 01/02/27 11:01:30;ml;y;b;1500000;512;60000\n";
    let keys = "columns: {namespace: app, kind: null, cpu: {from: milli, unit: m}, duration: {from: ms, unit: ms}, \
                memory: {from: MB, unit: Mi, decimal: comma}, \
                time: {from: At, format: '%d/%m/%y %H:%M:%S', time_zone: Europe/Paris}}";
    assert_reads_as_clean(trace, keys);
    let plan = replay(trace, keys).unwrap();
    assert_eq!(plan.clock.start.unwrap().to_string(), "2027-02-01T10:00:00Z");
    assert!(plan.notes.contains(&"columns left unused in trace: Kind".into()), "{:?}", plan.notes);
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_at_its_line() {
    let with_row =
        |row: &str| format!("Title\r\n\r\ntime,namespace,cpu,memory,end,\r\n1,a,1,1Gi,5,\"x\r\ny\"\r\n\r\n{row}");
    for (row, cause) in [
        ("2,a,1,512,5", "`512` has no unit"),
        ("2,a,1,512m,5", "thousandths of a byte"),
        ("2,a,1,4GB,5", "`GB` is ambiguous"),
        ("2,a,\"1,234\",1Gi,5", "could be 1234 or 1.234"),
        ("2,a,-1,1Gi,5", "negative"),
        ("2,a,NaN,1Gi,5", "`NaN` is not a number"),
        ("2,a,1,9Ei,5", "too large"),
        ("01/02/2027,a,1,1Gi,", "day or the month"),
        ("2027-01-02,a,1,1Gi,", "mixed"),
        ("9,a,1,1Gi,5", "ends before it begins"),
        ("2,,1,1Gi,5", "no namespace"),
        ("2,a\u{1b}[0m,1,1Gi,5", "control character"),
        ("2,a,1,1G", "4 cells"),
        ("2,a,0,5,1Gi,5,6", "7 cells"),
        ("2,\"a,1,1Gi,5\n3,a,1,1Gi,5", "not closed"),
    ] {
        let error = replay(with_row(row), "").unwrap_err().to_string();
        assert!(error.contains("trace:7: ") && error.contains(cause) && error.contains("help:"), "{row}: {error}");
    }
    for (trace, cause) in [
        (&b""[..], "no rows"),
        (b"when,namespace\n1,a\n", "no `time` column among: when, namespace"),
        (b"time,Time,namespace\n", "two columns"),
        (b"time;namespace;cpu\n1;a;1.234\n", "ambiguous"),
        (b"time,namespace\n1,caf\xe9\n", "another encoding"),
        (b"t\0i\0m\0e\0", "UTF-16"),
        (b"namespace,time\na,1\nTotal,1\n", "totals"),
    ] {
        let error = replay(trace, "").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn rows_are_put_in_order_and_what_began_earlier_is_there_at_the_start() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        "time,name,duration,end\n2027-01-02,late,,\n2027-01-01 06:00,tie-1,1h,\n2027-01-01 06:00,tie-2,,\n\
         2026-12-31,job,25h,\n2026-12-31,over,24h,\n2026-12-30,service,,2027-01-01 02:00\n,always,,\n",
    );
    let scenario = "{start: 2027-01-01T00:00:00Z, duration: 1d, workloads: {w: {trace: t.csv, team: a}}}";
    let plan = sandbox.load(scenario).unwrap().plan(&[]).unwrap();
    assert_eq!(
        timetable(&plan, 1),
        ["a/always 0s ..", "a/service 0s ..2h", "a/job 0s +1h", "a/tie-1 6h +1h", "a/tie-2 6h .."]
    );
    assert!(requests(&plan, 1).iter().all(|request| request.arrival.counted));
}

#[test]
fn columns_describe_pods_and_claims() {
    let trace = "time,namespace,kind,cpu,limits.cpu,limits.memory,nvidia.com/gpu,storage,class,priority_class,deadline,\
                 node_selector,tolerations,spread,labels\n\
                 0,a,Pod,1,2,1Gi,2,10Gi,gold,high,1h,disk=ssd,gpu=yes:NoSchedule,zone:2,app=x\n\
                 0,a,,,,,0,5Gi,,,,,,,\n";
    let [pod, claim] = &requests(&replay(trace, "").unwrap(), 1)[..] else { panic!() };
    assert_eq!((pod.arrival.size, pod.arrival.storage), (Size([1000, GIB, 2000, GIB]), 10 * GIB));
    let expected = serde_json::json!({
        "metadata": {"labels": {"app": "x"}},
        "spec": {
            "containers": [{"name": "main", "resources": {
                "requests": {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "2"},
                "limits": {"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": "2"},
            }}],
            "priorityClassName": "high",
            "activeDeadlineSeconds": 3600,
            "nodeSelector": {"disk": "ssd"},
            "tolerations": [{"key": "gpu", "operator": "Equal", "value": "yes", "effect": "NoSchedule"}],
            "topologySpreadConstraints": [{
                "maxSkew": 2, "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {"app": "x"}},
            }],
        },
    });
    assert_eq!(serde_json::to_value(&pod.blueprint.pod).unwrap(), expected);
    assert_eq!(pod.blueprint.claim.as_ref().unwrap().spec.storage_class_name.as_deref(), Some("gold"));
    assert!(claim.blueprint.pod.is_none() && claim.arrival.storage == 5 * GIB);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_row_keeps_its_own_amounts_in_few_blueprints(
        rows in prop::collection::vec((0..50_i64, 0..3_u8, 1..9000_i64, 1..9000_i64, 0..99_999_i64), 1..60),
    ) {
        let line = |&(time, team, cpu, memory, life): &_| format!("{time},t{team},{cpu}m,{memory}Mi,{}\n", life as f64 / 1e3);
        let plan = replay(format!("time,namespace,cpu,memory,duration\n{}", rows.iter().map(line).collect::<String>()), "").unwrap();
        let read = requests(&plan, 1).into_iter().map(|it| {
            let Life::Runs(life) = it.arrival.life else { panic!() };
            let [cpu, memory, ..] = it.arrival.size.0;
            (it.arrival.time.seconds() as i64, it.blueprint.team[1..].parse().unwrap(), cpu, memory / (1000 << 20), life.micros() / 1000)
        });
        let mut sorted = rows.clone();
        sorted.sort_by_key(|row| row.0);
        prop_assert_eq!(read.collect::<Vec<_>>(), sorted);
        prop_assert!(plan.workloads[0].blueprints().len() <= 3);
    }

    #[test]
    fn no_cell_makes_the_reader_panic(cells in prop::collection::vec("[-0-9.,:/eE TZ\"é’\r]{0,12}|1e-?[0-9]{1,3}", 3)) {
        if let Err(error) = replay(format!("time;cpu;duration\n{}", cells.join(";")), "team: a") {
            prop_assert!(error.to_string().contains("help:"), "{error}");
        }
    }
}

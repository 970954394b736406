//! `quotasim import` writes plain tables that replay as their source does.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::support::{Sandbox, project, replay, timetable};

#[test]
fn an_imported_audit_log_has_the_same_requests_at_the_same_times() {
    let log = project("scenarios/recorded/audit.jsonl.gz");
    let imported = Sandbox::new().quotasim(&["import", log.to_str().unwrap()]);
    assert!(imported.status == 0 && imported.stderr.contains("no column for:"), "{imported:?}");
    let window = "window: {from: 2027-01-02T13:27:27Z}";
    let [direct, by_csv] =
        [std::fs::read(log).unwrap(), imported.stdout.clone().into()].map(|trace| replay(trace, window));
    assert_eq!(timetable(&by_csv.unwrap(), 1), timetable(&direct.unwrap(), 1));
    assert!(imported.stdout.contains(",search,reindex,Pod,1,4Gi,"));
}

#[test]
fn a_file_is_replaced_only_by_force_and_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "Time;Name;CPU;Duration\n2;=1+1;0,5;1m\n-5;early;2;15\n");
    let arguments = ["import", "in.csv", "--team", "a", "--out", "new/out.csv", "--force"];
    assert_eq!([6, 6, 7].map(|count| sandbox.quotasim(&arguments[..count]).status), [0, 2, 0]);
    let expected = "time,namespace,name,kind,cpu,memory,storage,class,duration,end\n,a,early,Pod,2,,,,10,\n2,a,'=1+1,Pod,500m,,,,60,\n";
    assert_eq!(sandbox.read("new/out.csv"), expected);
    assert_eq!(timetable(&replay(expected, "").unwrap(), 1), ["a/early 0s +10s", "a/=1+1 2s +1m"]);
}

#[test]
fn a_bearer_token_is_sent_and_never_printed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (stream, _) = listener.accept().unwrap();
        let request: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        let body = serde_json::json!({"status": "error", "error": request.join(" ")}).to_string();
        write!(&stream, "HTTP/1.1 401 Unauthorized\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        body
    });
    let sandbox = Sandbox::new();
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotasim"));
    command.args(["import", "prometheus", "--url", &url, "--from", "1d"]).current_dir(sandbox.path(""));
    let output = command.env("PROMETHEUS_TOKEN", "sesame").env("NO_PROXY", "127.0.0.1").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && stderr.contains("401") && !stderr.contains("sesame"), "{stderr}");
    assert!(server.join().unwrap().contains("Bearer sesame"));
    assert!(!sandbox.path("trace.csv").exists());
}

#[test]
#[ignore = "needs the server that .ci/prometheus starts"]
fn a_real_prometheus_gives_a_trace_nodes_and_quotas() {
    let (sandbox, url) = (Sandbox::new(), std::env::var("TEST_PROMETHEUS_URL").unwrap());
    let arguments = ["import", "prometheus", "--url", &url, "--from", "2025-01-01", "--to", "2025-01-09"];
    let imported = sandbox.quotasim(&arguments);
    assert!(imported.status == 0 && imported.stderr.contains("largest limits of their quotas: web"), "{imported:?}");
    let trace = [
        "time,namespace,name,kind,cpu,memory,storage,class,duration,end,nvidia.com/gpu,priority_class",
        ",web,api,Pod,2,1Gi,,,,,,",
        "2025-01-01T00:10:00Z,ml,train,Pod,4,,,,1800,,1,low",
        "2025-01-01T01:40:00Z,web,db-0,Pod,1,,,,,2025-01-01T03:20:00Z,,",
        "2025-01-01T06:40:00Z,web,data,PVC,,,10Gi,gold,,2025-01-01T08:20:00Z,,",
        "2025-01-01T08:20:00Z,web,data,PVC,,,20Gi,gold,,2025-01-01T10:00:00Z,,",
        "2025-01-08T22:00:00Z,web,db-0,Pod,3,,,,,,,",
    ];
    assert_eq!(sandbox.read("trace.csv").lines().collect::<Vec<_>>(), trace);
    assert_eq!(sandbox.read("nodes.csv"), "name,cpu,memory,nvidia.com/gpu,pods\nn1,7910m,32Gi,2,110\n");
    assert_eq!(sandbox.read("quotas.csv"), "namespace,requests.cpu\nweb,6\n");
    sandbox
        .load("{nodes: {all: {file: nodes.csv}}, quotas: {file: quotas.csv}, workloads: {w: {trace: trace.csv}}}")
        .unwrap();

    let elsewhere = sandbox.quotasim(&[&arguments[..], &["--force", "--label", "cluster=\"}) or vector(1"]].concat());
    assert!(elsewhere.status == 2 && elsewhere.stderr.contains("no Pods or claims"), "{elsewhere:?}");
}

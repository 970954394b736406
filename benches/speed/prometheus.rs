//! A stand-in for Prometheus, with the history of Pods that start evenly over a day and each run for ten minutes.

use std::io::{BufRead, BufReader, BufWriter, Result, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

const FROM: u32 = 1_790_000_000;
const DAY: u32 = 86_400;
const LIFE: u32 = 600;

/// Serves until the process ends, and gives the arguments that import from it.
pub fn serve(pods: u32) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || listener.incoming().try_for_each(|stream| answer(&stream?, pods)));
    Ok(format!("prometheus --url http://{address} --from {FROM} --to {} --out history --force", FROM + DAY))
}

fn answer(stream: &TcpStream, pods: u32) -> Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let request = lines.collect::<String>();
    let number = |name: &str| -> Option<u32> { request.split(name).nth(1)?.split('&').next()?.parse().ok() };
    let [start, end, step] = ["start=", "end=", "step="].map(|name| number(name).expect("a range query"));
    let resources: &[&str] = match request {
        _ if request.contains("kube_pod_container_resource_requests") => &["cpu", "memory"],
        _ if request.contains("kube_pod_created") || request.contains("kube_pod_start_time") => &[""],
        _ => &[],
    };
    let (mut out, mut comma) = (BufWriter::new(stream), "");
    write!(out, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{{\"data\":{{\"result\":[")?;
    for (index, resource) in (0..pods).flat_map(|index| resources.iter().map(move |&resource| (index, resource))) {
        let created = FROM + (u64::from(index) * u64::from(DAY) / u64::from(pods)) as u32;
        let value = match resource {
            "cpu" => 1 + index % 4,
            "memory" => 1 << (28 + index % 3),
            _ => created,
        };
        let times = (start..=end).step_by(step as usize).filter(|time| (created..created + LIFE + step).contains(time));
        let values: Vec<_> = times.map(|time| (time, value.to_string())).collect();
        if !values.is_empty() {
            let (namespace, pod) = (format!("team-{}", index % 50), format!("pod-{index}"));
            let labels =
                json!({"namespace": namespace, "pod": pod, "uid": pod, "container": "app", "resource": resource});
            write!(out, "{}{}", std::mem::replace(&mut comma, ","), json!({"metric": labels, "values": values}))?;
        }
    }
    write!(out, "]}}}}")?;
    out.flush()
}

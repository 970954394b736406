//! A file as a shard, a trace in any format, a table of nodes, quotas or demand, or a baseline.

#![no_main]

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use quotasim::Result;
use quotasim::report::{self, Format};
use quotasim::scenario::Scenario;
use quotasim::study::Shard;
use quotasim::workload::{Trace, TraceOptions};
use quotasim_fuzz::{accept, simulate, write};

const SCENARIOS: [&str; 4] = [
    "{nodes: {a: {count: 1, cpu: 4, memory: 8Gi}}, workloads: {w: {trace: data, team: t, on_denied: retry}}}",
    "{workloads: {w: {trace: data, with_cluster: true, repeat: 2, scale: 1.5}}}",
    "{duration: 1h, nodes: {a: {file: data}}}",
    "{duration: 1h, quotas: {file: data}}",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"quotasim shard") {
        return accept(merge(data));
    }
    let path = write("data", data);
    if let Ok(trace) = Trace::read(&path, &TraceOptions { team: Some("t".into()), ..TraceOptions::default() }) {
        report::write_trace(&trace, &mut io::sink()).unwrap();
        SCENARIOS[..2].iter().for_each(|scenario| accept(run(scenario)));
    } else if !data.starts_with(b"{") {
        SCENARIOS[2..].iter().for_each(|scenario| accept(run(scenario)));
        accept(report::read_summary(&path).map(drop));
    }
});

fn run(scenario: &str) -> Result<()> {
    simulate(Scenario::load(&write("scenario.yaml", scenario), &[])?.plan(&[])?)
}

/// All after the first line is packed here, or the checksum would stop every mutation.
fn merge(data: &[u8]) -> Result<()> {
    let (line, rest) = data.split_at(data.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let mut packed = GzEncoder::new(line.to_vec(), Compression::none());
    packed.write_all(rest).unwrap();
    let folder = write("shard.bin", packed.finish().unwrap()).with_file_name("");
    let results = Shard::<(Format, bool)>::merge(&[folder], &mut io::sink())?;
    _ = (report::studied(&results), report::summary(&results, Format::default()));
    Ok(())
}

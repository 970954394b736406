//! Does a command's work through the library, as a program that uses it would, and writes no files.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;

use quotasim::Time;
use quotasim::engine::{Preview, Request, Simulation};
use quotasim::report::write_trace;
use quotasim::scenario::Scenario;
use quotasim::study::{self, Axis, Options, Study, Vary, Watch};
use quotasim::workload::{Prometheus, Trace, TraceOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Follows as much of a command line as the benchmarks write.
pub fn run(words: &[String]) -> Result<()> {
    let after = |word: &str| words.iter().skip_while(|other| *other != word).nth(1).map(String::as_str);
    let value = |word: &str| after(word).ok_or(format!("nothing follows `{word}`"));
    let scenario = || Scenario::load(Path::new(&words[1]), &[]);
    let options = Options {
        seeds: after("--seeds").map(str::parse).transpose()?,
        jobs: Some(1),
        sweep: after("--sweep").map(Axis::parse).transpose()?.into_iter().collect(),
        ..Options::default()
    };
    match words[0].as_str() {
        "run" if words.contains(&"--events".into()) => {
            keep(Simulation::new(scenario()?.plan(&[])?)?.run_with_events(1, &mut |event| drop(black_box(event)))?);
        }
        "run" => keep(Study::new(&scenario()?, &options)?.run(Watch::default())?),
        "size" => keep(study::size(&scenario()?, &[Vary::parse(value("--vary")?)?], &options, &|| {})?),
        "apply" => keep(preview(value("-f")?)?),
        "capacity" => {
            let (cluster, pods) = (preview(value("-f")?)?, Request::read_all(Path::new(value("--pod")?), "default")?);
            keep((cluster.capacity(pods[0].manifest().ok_or("no Pod is given")?)?, cluster));
        }
        "import" if words[1] == "prometheus" => {
            let date = |flag| -> Result<_> { Ok(jiff::Timestamp::from_second(value(flag)?.parse()?)?) };
            let (url, from, to) = (value("--url")?.into(), date("--from")?, date("--to")?);
            convert(Prometheus { url, token: None, from, to, step: Time::MINUTE, labels: Vec::new() }.fetch()?.trace)?;
        }
        "import" => convert(Trace::read(Path::new(&words[1]), &TraceOptions::default())?)?,
        other => return Err(format!("`{other}` is not timed through the library").into()),
    }
    Ok(())
}

fn preview(file: &str) -> Result<Preview> {
    let requests = Request::read_all(Path::new(file), "default")?;
    let mut preview = Preview::new(requests.iter(), Vec::new())?;
    requests.iter().for_each(|request| drop(black_box(preview.submit(request))));
    keep(requests);
    Ok(preview)
}

fn convert(trace: Trace) -> Result<()> {
    Ok(write_trace(&trace, &mut std::io::sink()).map(keep)?)
}

/// Makes sure that an answer is worked out, and leaves it to the end of the process as the commands do.
fn keep<T>(answer: T) {
    std::mem::forget(black_box(answer));
}

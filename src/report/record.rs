//! `run.json`: what was run. It has no date, host or path, so the same inputs give the same bytes.

use std::io::{self, Write};

use serde_json::json;

use crate::study::{Results, Variant};

pub(super) fn write(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let variant = |Variant { name, changes, clock, .. }: &Variant| {
        json!({
            "name": name,
            "changes": changes,
            "start": clock.start,
            "duration": clock.duration.seconds(),
            "warmup": clock.warmup.seconds(),
            "resolution": clock.interval.seconds(),
        })
    };
    let sizing = results.sizing.as_ref();
    let record = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "scenario": results.name,
        "inputs": results.inputs,
        "overrides": results.overrides,
        "seeds": results.seeds,
        "variants": results.variants.iter().map(variant).collect::<Vec<_>>(),
        "sweep": results.sweep,
        "sizing": sizing.map(|it| json!({"found": it.found, "evaluations": it.evaluations, "guarantee": it.guarantee})),
        "notes": results.notes,
    });
    serde_json::to_writer_pretty(&mut *out, &record)?;
    writeln!(out)
}

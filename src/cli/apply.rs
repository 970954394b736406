//! `quotasim apply`: what would Kubernetes say to these objects, now?

use std::fmt::Write as _;

use serde_json::{Map, Value, json};

use super::cluster_files::{ClusterFiles, Format};
use super::{Answer, Console};
use crate::Result;
use crate::engine::{PodReport, Preview, QuotaReport, Request, Response, Shortage};

/// Say what Kubernetes would answer to manifests, and what they leave of each quota
#[derive(clap::Args)]
#[command(after_help = "Example:\n  helm template shop ./chart | quotasim apply -n web -f cluster.yaml -f -")]
pub(super) struct Arguments {
    #[command(flatten)]
    cluster: ClusterFiles,
    /// Show what each container adds to a Pod's charge
    #[arg(long)]
    explain: bool,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<Answer> {
    let (preview, files) = &mut *arguments.cluster.open()?;
    let (is_json, total) = (arguments.cluster.output == Format::Json, files.iter().map(Vec::len).sum::<usize>());
    let (mut text, mut answered, mut refusals, mut shortages) = (String::new(), 0, 0, Vec::new());
    for file in files.iter() {
        for (position, request) in file.iter().enumerate() {
            let response = preview.submit(request);
            let is_operation = request.manifest().is_none();
            // An export alone is reported as it stands.
            if is_operation || (position + 1 == file.len() && !file.iter().all(Request::is_export)) {
                preview.settle()?;
            }
            (answered, refusals) = (answered + 1, refusals + usize::from(response.is_refusal()));
            if answered == total {
                shortages = preview.shortages();
            }
            let explanation =
                request.manifest().filter(|_| arguments.explain).map_or_default(|manifest| preview.explain(manifest));
            if is_json {
                let state = (is_operation || answered == total).then_some((&mut *preview, shortages.as_slice()));
                _ = writeln!(text, "{}", json_line(&response, &explanation, state));
            } else if !request.is_export() || !explanation.is_empty() {
                _ = writeln!(text, "{}", kubectl_line(&response));
                explanation.iter().for_each(|line| _ = writeln!(text, "    {line}"));
            }
        }
    }
    if is_json {
        console.output(|out| out.write_all(text.as_bytes()))?;
    } else {
        write_state(&mut text, preview, files, &shortages);
        console.say(text.trim_matches('\n'))?;
    }
    preview.notes().iter().for_each(|note| console.note(note));
    Ok(Answer::yes_if(refusals == 0 && shortages.is_empty()))
}

fn json_line(response: &Response, explanation: &[String], state: Option<(&mut Preview, &[Shortage])>) -> Value {
    let mut line = json!({"code": response.code, "message": response.is_refusal().then_some(&response.message)});
    if !explanation.is_empty() {
        line["explanation"] = json!(explanation);
    }
    if let Some((preview, shortages)) = state {
        let used = |quota: &QuotaReport| {
            quota
                .keys
                .iter()
                .filter_map(|(key, used, _)| Some((key.to_string(), json!((*used)?))))
                .collect::<Map<_, _>>()
        };
        line["used"] =
            preview.quotas().iter().map(|quota| (format!("{}/{}", quota.namespace, quota.name), used(quota))).collect();
        line["pods"] = serde_json::to_value(preview.pods()).unwrap_or_default();
        if !shortages.is_empty() {
            line["short"] = json!(shortages);
        }
    }
    line
}

fn kubectl_line(response: &Response) -> String {
    let status = match response.code {
        ..400 => return response.message.clone(),
        400 => "BadRequest",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "AlreadyExists",
        422 => "Invalid",
        _ => "InternalError",
    };
    format!("Error from server ({status}): {}", response.message)
}

fn write_state(text: &mut String, preview: &mut Preview, files: &[Vec<Request>], shortages: &[Shortage]) {
    const MOST_LISTED: usize = 20;
    let exported: Vec<_> =
        files.iter().flatten().filter(|request| request.is_export()).filter_map(Request::manifest).collect();
    if !exported.is_empty() {
        _ = writeln!(text, "{} exported objects were taken as they are.", exported.len());
    }
    preview.quotas().iter().for_each(|quota| describe(text, quota));
    text.push('\n');
    if exported.len() == files.iter().map(Vec::len).sum::<usize>() {
        for manifest in exported {
            let (namespace, name) = (&manifest.object.metadata.namespace, &manifest.object.metadata.name);
            for (key, computed, recorded) in preview.disagreements(manifest) {
                _ = writeln!(
                    text,
                    "{namespace}/{name}: the objects add up to {key}={computed}, but the quota records {recorded}"
                );
            }
        }
    }
    let waiting = if preview.has_nodes() { preview.waiting_pods() } else { Vec::new() };
    for PodReport { namespace, name, message, .. } in waiting.iter().take(MOST_LISTED) {
        _ = writeln!(text, "Pod {namespace}/{name} is Pending: {}", message.as_deref().unwrap_or_default());
    }
    if waiting.len() > MOST_LISTED {
        _ = writeln!(text, "{} more Pods are Pending; `-o json` lists them all.", waiting.len() - MOST_LISTED);
    }
    for Shortage { namespace, workload, wanted, running, outdated, reason, lacks } in shortages {
        _ = match wanted.saturating_sub(*running) {
            0 => write!(text, "{namespace}/{workload} cannot finish its rollout"),
            short => write!(text, "{namespace}/{workload} is {short} short: {running} of {wanted} Pods run"),
        };
        _ = if *outdated > 0 { writeln!(text, ", with {outdated} still of the old template") } else { writeln!(text) };
        _ = writeln!(text, "    {reason}");
        lacks.iter().for_each(|(key, amount)| _ = writeln!(text, "    its next Pod needs {amount} more {key}"));
    }
}

/// A quota as `kubectl describe quota` lays it out.
fn describe(text: &mut String, quota: &QuotaReport) {
    let mut rows = vec![
        ["Name:".into(), quota.name.to_string(), String::new()],
        ["Namespace:".into(), quota.namespace.to_string(), String::new()],
    ];
    let scopes = quota.scopes.iter().map(|scope| match scope.operator.as_str() {
        "Exists" => scope.scope_name.to_string(),
        operator => format!("{} {operator} {}", scope.scope_name, scope.values.join(",")).trim_end().to_owned(),
    });
    rows.extend(
        scopes.reduce(|all, scope| format!("{all}, {scope}")).map(|scopes| ["Scopes:".into(), scopes, String::new()]),
    );
    let heading = rows.len();
    rows.extend([["Resource", "Used", "Hard"], ["--------", "----", "----"]].map(|row| row.map(String::from)));
    rows.extend(
        quota
            .keys
            .iter()
            .map(|(key, used, hard)| [key.to_string(), used.unwrap_or_default().to_string(), hard.to_string()]),
    );
    let width =
        |rows: &[[String; 3]], column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let (first, second) = (width(&rows, 0), width(&rows[heading..], 1));
    text.push('\n');
    for [key, used, hard] in &rows {
        _ = writeln!(text, "{}", format!("{key:first$}  {used:second$}  {hard}").trim_end());
    }
}

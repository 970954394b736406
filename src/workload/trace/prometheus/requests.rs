//! Joins the series of each Pod and claim into one request.

use std::collections::BTreeMap;

use super::client::{Client, Series};
use super::{Prometheus, Resources, amount, latest};
use crate::manifest::{CPU, ClaimSpec, ClaimTemplate, Container, MEMORY, PodSpec, PodTemplate, STORAGE};
use crate::workload::trace::history::{Entry, History};
use crate::workload::trace::{Trace, TraceOptions};
use crate::{Error, Name, Place, Result, Time};

/// A name is used again, as by a StatefulSet; a uid never is.
const POD: [&str; 3] = ["namespace", "pod", "uid"];
const CLAIM: [&str; 2] = ["namespace", "persistentvolumeclaim"];
/// The step for values that do not change, whose times do not matter.
const COARSE: Time = Time::HOUR;

type Specs = BTreeMap<[Name; 3], PodSpec>;

/// The requests in a history whose series stop at `end`.
pub(super) fn read(client: &mut Client, server: &Prometheus, end: Time, names: &Resources) -> Result<Trace> {
    let mut history = History::new(&TraceOptions::default(), &Place::named("Prometheus"));
    add_pods(client, &mut history, server, end, names)?;
    add_claims(client, &mut history, server, end)?;
    let mut trace = history.finish()?;
    if trace.requests.is_empty() {
        return Err(Error::new("Prometheus has no Pods or claims in that time")
            .remedy("check --from, --to and --label, and that it scrapes kube-state-metrics (kube_pod_created)"));
    }
    trace.begins = Some(server.span().0);
    Ok(trace.sorted())
}

fn add_pods(
    client: &mut Client,
    history: &mut History,
    server: &Prometheus,
    end: Time,
    names: &Resources,
) -> Result<()> {
    let created = client.series(("kube_pod_created", ""), POD, server.step)?;
    let finished = client.series(("kube_pod_status_phase", "phase=~\"Succeeded|Failed\""), POD, server.step)?;
    let started = client.series(("kube_pod_start_time", ""), POD, COARSE)?;
    let completed = client.series(("kube_pod_completion_time", ""), POD, COARSE)?;
    let deleted = client.series(("kube_pod_deletion_timestamp", ""), POD, COARSE)?;
    let mut specs = specs(client, names)?;
    for (pod @ [namespace, name, _], stretches) in &created {
        let date = |series: &Series<3>| series.get(pod).map(|all| Time::from_seconds_f64(latest(all).value));
        let (asked, last_seen) = (Time::from_seconds_f64(stretches[0].value), latest(stretches).last);
        // The completion time appears as soon as any one container ends, so only the phase says that the Pod has.
        let finish = finished.get(pod).map(|all| date(&completed).map_or(all[0].first, |time| time.min(all[0].first)));
        if finish.is_some_and(|finish| finish <= server.span().0) {
            continue;
        }
        // A Pod that is deleted before its work is done has a grace period, and passes through those phases too.
        let is_completed =
            finished.get(pod).is_some_and(|all| date(&deleted).is_none_or(|time| time > all[0].first + Time::MINUTE));
        let spec = specs.remove(pod).unwrap_or_else(|| PodSpec::of_one_container(Default::default()));
        let blueprint = history.templates.of_pod(namespace, PodTemplate { spec, ..PodTemplate::default() });
        let (placed, ended) = (date(&started), finish.or((last_seen < end).then_some(last_seen)));
        history.entries.push(Entry {
            placed,
            ended,
            completed: is_completed,
            ..Entry::new(name.clone(), blueprint, asked)
        });
    }
    Ok(())
}

fn specs(client: &mut Client, names: &Resources) -> Result<Specs> {
    let mut specs = Specs::new();
    for (is_init, prefix) in [(false, "kube_pod_container"), (true, "kube_pod_init_container")] {
        for part in ["requests", "limits"] {
            let labels = ["namespace", "pod", "uid", "container", "resource"];
            let series = client.series((&format!("{prefix}_resource_{part}"), ""), labels, COARSE)?;
            for ([namespace, pod, uid, name, label], stretches) in series {
                let spec = specs.entry([namespace, pod, uid]).or_default();
                let resources =
                    &mut container(if is_init { &mut spec.init_containers } else { &mut spec.containers }, name)
                        .resources;
                let (list, resource) =
                    (if part == "limits" { &mut resources.limits } else { &mut resources.requests }, names.of(&label));
                list.set(&resource, amount(&resource, latest(&stretches).value));
            }
        }
    }
    let sidecars = ("kube_pod_init_container_info", "restart_policy=\"Always\"");
    for [namespace, pod, uid, name] in
        client.series(sidecars, ["namespace", "pod", "uid", "container"], COARSE)?.into_keys()
    {
        container(&mut specs.entry([namespace, pod, uid]).or_default().init_containers, name).restart_policy =
            "Always".into();
    }
    for (resource, metric) in [(CPU, "kube_pod_overhead_cpu_cores"), (MEMORY, "kube_pod_overhead_memory_bytes")] {
        for (pod, stretches) in client.series((metric, ""), POD, COARSE)? {
            specs.entry(pod).or_default().overhead.set(resource, amount(resource, latest(&stretches).value));
        }
    }
    let classes = client.series(
        ("kube_pod_info", "priority_class!=\"\""),
        ["namespace", "pod", "uid", "priority_class"],
        COARSE,
    )?;
    for [namespace, pod, uid, class] in classes.into_keys() {
        specs.entry([namespace, pod, uid]).or_default().priority_class_name = class;
    }
    Ok(specs)
}

fn container(containers: &mut Vec<Container>, name: Name) -> &mut Container {
    let index = containers.iter().position(|container| container.name == name).unwrap_or_else(|| {
        containers.push(Container { name, ..Container::default() });
        containers.len() - 1
    });
    &mut containers[index]
}

/// A claim's series have no uid, so it is a new one if its creation time changes.
fn add_claims(client: &mut Client, history: &mut History, server: &Prometheus, end: Time) -> Result<()> {
    let sizes =
        client.series(("kube_persistentvolumeclaim_resource_requests_storage_bytes", ""), CLAIM, server.step)?;
    let created = client.series(("kube_persistentvolumeclaim_created", ""), CLAIM, server.step)?;
    let classes =
        client.series(("kube_persistentvolumeclaim_info", ""), [CLAIM[0], CLAIM[1], "storageclass"], COARSE)?;
    let classes: BTreeMap<_, _> =
        classes.into_keys().map(|[namespace, name, class]| ([namespace, name], class)).collect();
    for (claim @ [namespace, name], sizes) in &sizes {
        let class = classes.get(claim).filter(|class| !class.is_empty() && *class != "<none>");
        let mut lives = created.get(claim).cloned().unwrap_or_default();
        lives.dedup_by(|later, earlier| (later.value == earlier.value).then(|| earlier.last = later.last).is_some());
        let lives: Vec<_> = match lives.is_empty() {
            true => vec![(sizes[0].first, sizes[0].first, latest(sizes).last)],
            false => lives.iter().map(|life| (Time::from_seconds_f64(life.value), life.first, life.last)).collect(),
        };
        for (created, first, last) in lives {
            let mut own: Vec<_> = sizes.iter().filter(|size| size.first <= last && size.last >= first).collect();
            own.dedup_by_key(|size| size.value);
            for (index, size) in own.iter().enumerate() {
                let spec = ClaimSpec::of(amount(STORAGE, size.value), class.cloned());
                let blueprint =
                    history.templates.of_claim(namespace, ClaimTemplate { spec, ..ClaimTemplate::default() });
                let ended = own.get(index + 1).map(|next| next.first).or((last < end).then_some(last));
                let asked = if index == 0 { created } else { size.first };
                history.entries.push(Entry {
                    ended,
                    counted: index == 0,
                    ..Entry::new(name.clone(), blueprint, asked)
                });
            }
        }
    }
    Ok(())
}

//! Turns recorded Pods and claims into blueprints: what was asked for, without what a cluster then made of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::de::DeserializeOwned;

use super::Kind;
use crate::manifest::{ClaimTemplate, Metadata, PodSpec, PodTemplate, read_fields};
use crate::workload::Blueprint;
use crate::workload::trace::{Trace, TraceOptions};
use crate::{Error, Name, Result};

/// Labels that differ for every Job or Pod, and would give each a blueprint of its own.
const OWN_LABELS: [&str; 7] = [
    "controller-uid",
    "job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/job-completion-index",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];

const MOST_RECENT: usize = 256;

type Template = (Name, Option<Arc<PodTemplate>>, Option<Arc<ClaimTemplate>>);

pub(crate) struct Templates {
    known: IndexSet<Template, FxBuildHasher>,
    /// A controller sends the very same text for each replica and each retry.
    recent: FxHashMap<Box<str>, (Name, u32)>,
    team: Name,
    keeps_nodes: bool,
    notes: BTreeSet<&'static str>,
}

impl Templates {
    pub(super) fn new(options: &TraceOptions) -> Self {
        let team = options.team.clone().unwrap_or("default".into());
        Self {
            known: IndexSet::default(),
            recent: FxHashMap::default(),
            team,
            keeps_nodes: options.with_cluster,
            notes: BTreeSet::new(),
        }
    }

    pub(super) fn of_object(&mut self, kind: Kind, namespace: &Name, json: &str) -> Result<u32> {
        if let Some((_, blueprint)) = self.recent.get(json).filter(|(known, _)| known == namespace) {
            return Ok(*blueprint);
        }
        let blueprint = match kind {
            Kind::Pod => self.of_pod(namespace, parse(json)?),
            Kind::Claim => self.of_claim(namespace, parse(json)?),
        };
        if self.recent.len() == MOST_RECENT {
            self.recent.clear();
        }
        self.recent.insert(json.into(), (namespace.clone(), blueprint));
        Ok(blueprint)
    }

    pub(crate) fn of_pod(&mut self, namespace: &Name, pod: PodTemplate) -> u32 {
        let PodTemplate { metadata: Metadata { mut labels, .. }, mut spec } = pod;
        let affinity = &spec.affinity;
        let terms = affinity.pod_affinity.terms().chain(affinity.pod_anti_affinity.terms()).count();
        if terms == 0 && spec.topology_spread_constraints.is_empty() {
            labels.retain(|key, _| !OWN_LABELS.contains(&key.as_str()));
        }
        (spec.priority, spec.preemption_policy, spec.node_name) = Default::default();
        self.free_from_cluster(&mut spec);
        let pod = PodTemplate { metadata: Metadata { labels, ..Metadata::default() }, spec };
        self.intern(namespace, Some(Arc::new(pod)), None)
    }

    /// Takes out what names other objects, or waits for an operation that no trace can replay.
    fn free_from_cluster(&mut self, spec: &mut PodSpec) {
        if spec.volumes.drain(..).any(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some()) {
            self.notes
                .insert("recorded Pods and claims are replayed apart: no Pod waits for a claim or follows its zone");
        }
        if spec.scheduling_gates.drain(..).count() > 0 {
            self.notes.insert("the scheduling gates of recorded Pods are open from the start");
        }
        let required = &mut spec.affinity.node_affinity.required;
        let mut terms = required.iter().flat_map(|selector| &selector.node_selector_terms);
        if !self.keeps_nodes && terms.any(|term| !term.match_fields.is_empty()) {
            *required = None;
            self.notes.insert("recorded Pods that name their node, as a DaemonSet's do, can go to any node");
        }
    }

    pub(crate) fn of_claim(&mut self, namespace: &Name, claim: ClaimTemplate) -> u32 {
        let mut spec = claim.spec;
        spec.storage_class_name = claim.metadata.annotations.storage_class.or(spec.storage_class_name);
        (spec.volume_name, spec.selector) = Default::default();
        self.intern(namespace, None, Some(Arc::new(ClaimTemplate { spec, ..ClaimTemplate::default() })))
    }

    fn intern(&mut self, namespace: &Name, pod: Option<Arc<PodTemplate>>, claim: Option<Arc<ClaimTemplate>>) -> u32 {
        let team = if namespace.is_empty() { &self.team } else { namespace };
        self.known.insert_full((team.clone(), pod, claim)).0 as u32
    }

    /// Whether the first asks for the same amounts as the second. Defaults that only the second has are no change.
    pub(super) fn have_same_size(&self, old: u32, new: u32) -> bool {
        match (&self.known[old as usize], &self.known[new as usize]) {
            ((_, Some(old), _), (_, Some(new), _)) => old.spec.containers.iter().all(|old| {
                let mut same_name = new.spec.containers.iter().filter(|new| new.name == old.name);
                same_name.all(|new| {
                    let pairs = [
                        (&old.resources.requests, &new.resources.requests),
                        (&old.resources.limits, &new.resources.limits),
                    ];
                    pairs.iter().all(|(old, new)| old.iter().all(|(name, amount)| new.milli(name) == amount.milli()))
                })
            }),
            ((.., Some(old)), (.., Some(new))) => old.spec.storage().milli() == new.spec.storage().milli(),
            _ => false,
        }
    }

    pub(super) fn move_into(self, trace: &mut Trace) {
        trace.notes.extend(self.notes.into_iter().map(String::from));
        trace.blueprints =
            self.known.into_iter().map(|(team, pod, claim)| Blueprint { team, pod, claim, object: None }).collect();
    }
}

/// Reads part of an object from its JSON.
pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    // Nulls are rare, and so are errors: only they take the slow way.
    serde_json::from_str(json).or_else(|_| {
        let mut value = serde_json::from_str(json).map_err(Error::new)?;
        crate::manifest::drop_nulls(&mut value);
        read_fields(&value)
    })
}

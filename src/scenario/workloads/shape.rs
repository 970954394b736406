//! What a synthetic workload creates, and for how long: `pod`, `pvc`, `template` and `duration`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::pod::{self, read_request};
use crate::input::Node;
use crate::manifest::{
    Body, ClaimSpec, ClaimTemplate, Manifest, Metadata, Object, PodTemplate, STORAGE, SYSTEM_PRIORITIES,
};
use crate::plan::Plan;
use crate::scenario::distribution;
use crate::scenario::files::{Files, existing};
use crate::workload::Blueprint;
use crate::workload::synthetic::{Drawn, Shape};
use crate::{Error, Name, Result};

/// What shapes can refer to, and what there is to say about them.
pub(super) struct Context<'a> {
    files: &'a Files,
    priorities: BTreeSet<Name>,
    classes: BTreeSet<Name>,
    pub notes: Vec<String>,
}

impl<'a> Context<'a> {
    pub(super) fn new(plan: &Plan, files: &'a Files) -> Self {
        let mut priorities = BTreeSet::from(SYSTEM_PRIORITIES.map(|(name, _)| Name::from(name)));
        let mut classes: BTreeSet<Name> = plan.storage.iter().map(|class| class.name.clone()).collect();
        for Manifest { object, .. } in &plan.objects {
            match &object.body {
                Body::PriorityClass(_) => _ = priorities.insert(object.metadata.name.clone()),
                Body::StorageClass(_) => _ = classes.insert(object.metadata.name.clone()),
                Body::Volume(volume) => _ = classes.insert(volume.spec.storage_class_name.clone()),
                _ => {}
            }
        }
        Self { files, priorities, classes, notes: Vec::new() }
    }

    fn note(&mut self, note: String) {
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }
}

pub(super) fn read(node: &Node, team: &Name, share: f64, context: &mut Context<'_>) -> Result<(Shape, Blueprint)> {
    let mut shape = Shape { share, ..Shape::default() };
    let mut blueprint = Blueprint { team: team.clone(), ..Blueprint::default() };
    if let Some(brief) = node.child("pod") {
        check_name(brief.child("priority"), "priority class", &context.priorities)?;
        blueprint.pod = Some(Arc::new(pod::read(brief, node.key(), &mut shape)?));
    }
    if let Some(brief) = node.child("pvc") {
        // With no classes at all, storage is left out of the question, and a class only matters to quotas.
        check_name(brief.child("class").filter(|_| !context.classes.is_empty()), "storage class", &context.classes)?;
        blueprint.claim = Some(Arc::new(read_claim(brief, &mut shape)?));
    }
    for template in node.child("template").map_or(&[][..], Node::items) {
        for manifest in read_template(template, context.files)?.iter() {
            add_template(&manifest.object, &mut blueprint).map_err(|error| template.blame(error))?;
        }
    }
    match blueprint.object.as_deref() {
        None if blueprint.pod.is_none() && blueprint.claim.is_none() => {
            return Err(node
                .error("the workload creates nothing")
                .remedy("give it a `pod`, `pvc`, `template` or `trace`"));
        }
        Some(object) if matches!(object.group(), "apps" | "batch") || object.kind == "ReplicationController" => {
            context.note(format!("each {} of workload `{}` is counted, but makes no Pods", object.kind, node.key()));
        }
        _ => {}
    }
    match node.child("duration") {
        Some(duration) if duration.as_text() == Some("forever") => {}
        Some(duration) => shape.duration = Some(distribution::seconds(duration)?),
        None => {
            context.note(format!("workload `{}` has no `duration`, so what it creates stays to the end", node.key()))
        }
    }
    Ok((shape, blueprint))
}

fn check_name(node: Option<&Node>, what: &str, known: &BTreeSet<Name>) -> Result<()> {
    node.map_or(Ok(()), |node| node.among(what, known).map(drop))
}

fn read_claim(node: &Node, shape: &mut Shape) -> Result<ClaimTemplate> {
    let written = node.fields(&[STORAGE, "class", "attributes_class"])?.required(STORAGE)?;
    let (storage, drawn) = read_request(written)?;
    if storage.is_zero() {
        return Err(written.error("a claim cannot be empty").remedy("give a size above zero"));
    }
    shape.storage = drawn.map(|request| Drawn { request, limit_ratio: None });
    let spec = ClaimSpec {
        volume_attributes_class_name: node.get("attributes_class")?,
        ..ClaimSpec::of(storage, node.get("class")?)
    };
    Ok(ClaimTemplate { spec, ..ClaimTemplate::default() })
}

/// An object written in place, or those of a file.
fn read_template(node: &Node, files: &Files) -> Result<Arc<Vec<Manifest>>> {
    if node.is_map() {
        return Ok(Arc::new(vec![Manifest::from_value(node.place().clone(), node.to_json())?]));
    }
    files.read(&existing(node)?, String::new(), Manifest::read_all)
}

fn add_template(object: &Object, blueprint: &mut Blueprint) -> Result<()> {
    // What ties an exported object to its cluster and its owner does not belong to its copies.
    let Metadata { labels, annotations, .. } = object.metadata.clone();
    let metadata = Metadata { labels, annotations, ..Metadata::default() };
    let was_taken = match &object.body {
        Body::Pod(pod) => {
            let mut spec = pod.spec.clone();
            if object.exists() {
                spec.node_name = Name::default();
            }
            blueprint.pod.replace(Arc::new(PodTemplate { metadata, spec })).is_some()
        }
        Body::Claim(claim) => {
            let spec = ClaimSpec { volume_name: Name::default(), ..claim.spec.clone() };
            blueprint.claim.replace(Arc::new(ClaimTemplate { metadata, spec })).is_some()
        }
        _ => {
            let metadata =
                Metadata { name: object.metadata.name.clone(), namespace: blueprint.team.clone(), ..metadata };
            blueprint.object.replace(Arc::new(Object { metadata, ..object.clone() })).is_some()
        }
    };
    if was_taken || (blueprint.object.is_some() && (blueprint.pod.is_some() || blueprint.claim.is_some())) {
        return Err(Error::new(format!("this {} is one object too many", object.kind))
            .remedy("an arrival is a Pod, a claim, a Pod with a claim, or one other object; add another workload"));
    }
    Ok(())
}

//! The brief forms of where a Pod may run.

use crate::input::Node;
use crate::manifest::{
    LabelSelector, Labels, PodAffinity, PodTemplate, PodTerm, SpreadConstraint, Toleration, WeightedPodTerm,
    read_fields,
};
use crate::workload::brief;
use crate::{Name, Result};

pub(super) const KEYS: [&str; 5] = ["selector", "tolerations", "spread", "affinity", "anti_affinity"];
/// The label by which a workload's Pods find one another.
const WORKLOAD_LABEL: &str = "workload";

/// A rule about the Pods in each zone, on each node, or in each part of another topology.
struct Rule {
    topology_key: Name,
    pods: Option<LabelSelector>,
    is_required: bool,
}

pub(super) fn read(node: &Node, workload: &Name, pod: &mut PodTemplate) -> Result<()> {
    let items = |key| node.child(key).map_or(&[][..], Node::items);
    pod.spec.node_selector = node.get("selector")?.unwrap_or_default();
    for item in items("tolerations") {
        pod.spec.tolerations.extend(read_tolerations(item).map_err(|error| error.at(item.place()))?);
    }
    let own = Labels::from([(WORKLOAD_LABEL.into(), workload.clone())]);
    if ["spread", "affinity", "anti_affinity"].iter().any(|key| node.child(key).is_some()) {
        pod.metadata.labels.extend(own.clone());
    }
    for item in items("spread") {
        let rule = read_rule(item, &own, &["over", "with", "required", "max_skew"])?;
        pod.spec.topology_spread_constraints.push(SpreadConstraint {
            max_skew: item.get_within("max_skew", 1..=1_000_000)?.unwrap_or(1),
            topology_key: rule.topology_key,
            when_unsatisfiable: if rule.is_required { "DoNotSchedule" } else { "ScheduleAnyway" }.into(),
            label_selector: rule.pods,
            ..SpreadConstraint::default()
        });
    }
    pod.spec.affinity.pod_affinity = read_affinity(items("affinity"), &own)?;
    pod.spec.affinity.pod_anti_affinity = read_affinity(items("anti_affinity"), &own)?;
    Ok(())
}

/// As a taint is written, with what does not matter left out, or as Kubernetes writes a toleration.
fn read_tolerations(node: &Node) -> Result<Vec<Toleration>> {
    if !node.is_map() {
        return brief::tolerations(node.text()?);
    }
    node.fields(&["key", "operator", "value", "effect", "tolerationSeconds"])?;
    Ok(vec![read_fields(&node.to_json())?])
}

fn read_affinity(items: &[Node], own: &Labels) -> Result<PodAffinity> {
    let mut affinity = PodAffinity::default();
    for item in items {
        let Rule { topology_key, pods, is_required } = read_rule(item, own, &["over", "with", "required"])?;
        let term = PodTerm { label_selector: pods, topology_key, ..PodTerm::default() };
        if is_required {
            affinity.required.push(term);
        } else {
            affinity.preferred.push(WeightedPodTerm { weight: 100, pod_affinity_term: term });
        }
    }
    Ok(affinity)
}

/// `zone`, `node` or a label key; or a map with that under `over`.
fn read_rule(node: &Node, own: &Labels, keys: &[&str]) -> Result<Rule> {
    let over = if node.is_map() { node.fields(keys)?.required("over")? } else { node };
    let match_labels = node.get("with")?.unwrap_or_else(|| own.clone());
    Ok(Rule {
        topology_key: brief::topology_key(over.text()?).into(),
        pods: Some(LabelSelector { match_labels, ..LabelSelector::default() }),
        is_required: node.get("required")?.unwrap_or(true),
    })
}

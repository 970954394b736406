//! A DaemonSet: one Pod on each node that suits it.

use std::sync::Arc;

use super::maker::{Maker, Order};
use super::{Identity, Standing};
use crate::cluster::{Detail, Id, NodeId, NodeSet, NodeState, PodId, PodState, TemplateId};
use crate::manifest::{CountOrPercent, PodTemplate, ReplicatedSpec, Toleration};
use crate::world::{Backoff, World};

/// The conditions of a node that every DaemonSet's Pods put up with.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

#[derive(Clone, Debug)]
pub(super) struct DaemonSet {
    pub maker: Maker,
    pub spec: Box<ReplicatedSpec>,
    /// The nodes that should have a Pod, and those that may keep one.
    wanted: NodeSet,
    kept: NodeSet,
    /// Whether any Pod may be outdated, finished or on a node that may not keep it.
    needs_review: bool,
    /// The nodes that had a Pod at the last review or have been given one since, and how many Pods that makes.
    covered: (NodeSet, u32),
    outdated: u32,
}

impl DaemonSet {
    pub fn new(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> Self {
        world.changed_nodes.get_or_insert_default();
        let template = add_template(world, identity, spec);
        let maker = Maker::new(world, identity, identity.name.clone(), template, None);
        let (wanted, kept, covered) = Default::default();
        Self { maker, spec: Box::new(spec.clone()), wanted, kept, needs_review: true, covered, outdated: 0 }
    }

    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        if spec.template.pod != self.spec.template.pod {
            self.maker.template = add_template(world, identity, spec);
        }
        self.maker.set_min_ready(world, identity, spec.min_ready_seconds);
        (*self.spec, self.needs_review) = (spec.clone(), true);
        world.cluster.nodes.iter().for_each(|(node, _)| _ = self.note_node(world, node));
    }

    /// Whether its Pod selects a node, and tolerates the node's taints with these effects.
    pub fn suits(&self, world: &World, node: NodeId, effects: &[&str]) -> bool {
        let (node, pod) = (&world.cluster.nodes[node], &world.templates.all[self.maker.template].pod.spec);
        node.is_selected(&pod.node_selector, pod.affinity.node_affinity.required.as_ref())
            && node.is_tolerated(&pod.tolerations, effects)
    }

    /// Looks at a node that has come, changed or gone, and says whether that makes a difference.
    pub fn note_node(&mut self, world: &World, id: NodeId) -> bool {
        let state = world.cluster.nodes[id].state;
        let is_kept = state != NodeState::Absent && self.suits(world, id, &["NoExecute"]);
        let is_wanted = state == NodeState::Ready && self.suits(world, id, &["NoExecute", "NoSchedule"]);
        let before = (self.wanted.contains(id), self.kept.contains(id));
        self.wanted.set(id, is_wanted);
        self.kept.set(id, is_kept);
        self.needs_review |= before.1 && !is_kept;
        before != (is_wanted, is_kept)
    }

    pub fn standing(&self, world: &World) -> Standing<'_> {
        Standing { outdated: self.outdated, ..self.maker.standing(world, self.wanted.len() as u32) }
    }

    pub fn sync(&mut self, world: &mut World, stirs: u32) {
        let owner = &world.cluster.owners[self.maker.owner];
        let mut old = Vec::new();
        if self.needs_review
            || owner.pods().len() as u32 != self.covered.1
            || owner.tally.succeeded + owner.tally.failed > 0
        {
            old = self.review(world);
        }
        let mut bare = self.wanted.clone();
        bare.remove_all(&self.covered.0);
        let mut nodes: Vec<NodeId> = bare.iter().collect();
        let doomed = self.plan_update(world, &old, &mut nodes);
        let order = |made: u32| {
            let node = nodes[made as usize];
            let detail = Detail { target: Some(node), revision: self.spec.template.hash, ..Detail::default() };
            Order { serial: Some(node.index() as u32), run: None, detail: Some(Box::new(detail)) }
        };
        let made = self.maker.create_all(world, nodes.len() as u32, stirs, Backoff::USUAL, order);
        nodes[..made as usize].iter().for_each(|&node| self.covered.0.set(node, true));
        self.covered.1 += made;
        if made as usize == nodes.len() {
            doomed.into_iter().for_each(|pod| world.delete_pod(pod));
        }
    }

    /// Deletes the Pods that should not be there, notes which nodes have one, and gives the outdated with their nodes.
    fn review(&mut self, world: &mut World) -> Vec<(PodId, NodeId)> {
        let mut old = Vec::new();
        self.covered = Default::default();
        for id in world.cluster.owners[self.maker.owner].pods().collect::<Vec<_>>() {
            let (pod, ticket) = (&world.cluster.pods[id], world.cluster.pods[id].ticket);
            let Some(&Detail { target: Some(node), revision, .. }) = pod.detail.as_deref() else { continue };
            if pod.state.has_ended() || !self.kept.contains(node) {
                world.delete_pod(id);
            } else if revision != self.spec.template.hash && self.spec.update_strategy.kind != "OnDelete" {
                old.push((id, node));
            }
            if world.has_pod(id, ticket) {
                self.covered.0.set(node, true);
                self.covered.1 += 1;
            }
        }
        (self.outdated, self.needs_review) = (old.len() as u32, !old.is_empty());
        old
    }

    /// The outdated Pods to delete now. With a surge, it also adds the nodes that get their new Pod first.
    fn plan_update(&self, world: &World, old: &[(PodId, NodeId)], nodes: &mut Vec<NodeId>) -> Vec<PodId> {
        if old.is_empty() {
            return Vec::new();
        }
        let (rolling, wanted) = (&self.spec.update_strategy.rolling_update, self.wanted.len() as u32);
        let (pods, tally) = (&world.cluster.pods, world.cluster.owners[self.maker.owner].tally);
        let (ready, unready): (Vec<_>, Vec<_>) = old
            .iter()
            .filter(|(pod, _)| pods[*pod].state.is_active())
            .partition(|(pod, _)| pods[*pod].state == PodState::Ready);
        let mut doomed: Vec<PodId> = unready.iter().map(|&(pod, _)| pod).collect();
        let surge = rolling.max_surge.map_or(0, |surge| surge.rounded_up(wanted));
        if surge == 0 {
            let most = rolling.max_unavailable.unwrap_or(CountOrPercent::Count(1)).rounded_up(wanted).max(1);
            doomed.extend(
                ready
                    .iter()
                    .take(most.saturating_sub(wanted.saturating_sub(tally.ready)) as usize)
                    .map(|&(pod, _)| pod),
            );
            return doomed;
        }
        let [mut renewed, mut renewed_and_ready]: [NodeSet; 2] = Default::default();
        for pod in self.maker.active(world).map(|pod| &pods[pod]) {
            if let Some(&Detail { target: Some(node), .. }) =
                pod.detail.as_deref().filter(|detail| detail.revision == self.spec.template.hash)
            {
                renewed.set(node, true);
                renewed_and_ready.set(node, pod.state == PodState::Ready);
            }
        }
        doomed.extend(ready.iter().filter(|&&(_, node)| renewed_and_ready.contains(node)).map(|&(pod, _)| pod));
        let under_way = ready.iter().filter(|&&(_, node)| renewed.contains(node)).count();
        nodes.extend(
            ready
                .iter()
                .map(|&(_, node)| node)
                .filter(|&node| !renewed.contains(node))
                .take((surge as usize).saturating_sub(under_way)),
        );
        doomed
    }
}

fn add_template(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> TemplateId {
    let mut pod = PodTemplate::clone(&spec.template.pod);
    let network = pod.spec.host_network.then_some(("network-unavailable", "NoSchedule"));
    pod.spec.tolerations.extend(TOLERATED.into_iter().chain(network).map(|(condition, effect)| Toleration {
        key: format!("node.kubernetes.io/{condition}").into(),
        operator: "Exists".into(),
        effect: effect.into(),
        ..Toleration::default()
    }));
    world.add_template(identity.team, Arc::new(pod), None)
}

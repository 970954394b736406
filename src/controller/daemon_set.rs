//! A DaemonSet: one Pod on each node that suits it.

use std::sync::Arc;

use super::maker::{Maker, Order};
use super::roster::{self, Roster};
use super::{Identity, Standing};
use crate::cluster::{Detail, Id, Mention, NodeId, NodeSet, NodeState, Pod, PodState, TemplateId};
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
    roster: Roster,
    nodes: Box<Nodes>,
}

/// The nodes by what they had at the last look.
#[derive(Clone, Debug, Default)]
struct Nodes {
    /// Any Pod, and one that is to be replaced.
    covered: NodeSet,
    outdated: NodeSet,
    /// An active Pod that is to be replaced, and one of the current template: each unready, then ready.
    old: [NodeSet; 2],
    new: [NodeSet; 2],
}

impl DaemonSet {
    pub fn new(world: &mut World, identity: &Identity, spec: &ReplicatedSpec) -> Self {
        world.changed_nodes.get_or_insert_default();
        let template = add_template(world, identity, spec);
        let maker = Maker::new(world, identity, identity.name.clone(), template, None);
        let (roster, (wanted, kept, nodes)) = (Roster::new(world, maker.owner), Default::default());
        Self { maker, spec: Box::new(spec.clone()), wanted, kept, roster, nodes }
    }

    pub fn update(&mut self, world: &mut World, identity: &Identity, spec: &ReplicatedSpec) {
        if spec.template.pod != self.spec.template.pod {
            self.maker.template = add_template(world, identity, spec);
        }
        self.maker.set_min_ready(world, identity, spec.min_ready_seconds);
        *self.spec = spec.clone();
        self.roster.revisit_all();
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
        self.roster.revisit((before.1 && !is_kept).then_some(id.index() as u32));
        before != (is_wanted, is_kept)
    }

    pub fn standing(&self, world: &World) -> Standing<'_> {
        Standing { outdated: self.nodes.outdated.len() as u32, ..self.maker.standing(world, self.wanted.len() as u32) }
    }

    pub fn sync(&mut self, world: &mut World, stirs: u32) {
        while let Some(seat) = self.roster.next_changed(world) {
            self.look_at(world, NodeId::from_index(seat as usize));
        }
        let mut nodes: Vec<NodeId> = self.wanted.without(&self.nodes.covered).iter().collect();
        let replaced = self.plan_update(world, &mut nodes);
        // A node can have two outdated Pods, if a rollout has overtaken a surge. The ready one waits for its successor.
        let unready = self.nodes.old[0].iter().flat_map(|node| self.outdated_on(world, node, false));
        let ready = replaced.into_iter().flat_map(|node| self.outdated_on(world, node, true));
        let doomed: Vec<_> = unready.chain(ready).collect();
        let order = |made: u32| {
            let node = nodes[made as usize];
            let detail = Detail { target: Some(node), revision: self.spec.template.hash, ..Detail::default() };
            Order { serial: Some(node.index() as u32), run: None, detail: Some(Box::new(detail)) }
        };
        if self.maker.create_all(world, nodes.len() as u32, stirs, Backoff::USUAL, order) as usize == nodes.len() {
            doomed.into_iter().for_each(|pod| roster::delete(world, pod));
        }
    }

    /// Deletes a node's Pods that should not be there, and notes what the others are.
    fn look_at(&mut self, world: &mut World, node: NodeId) {
        let (mut is_covered, mut is_outdated, mut old, mut new) = (false, false, [false; 2], [false; 2]);
        for id in self.roster.at(node.index() as u32).into_iter().map(|pod| pod.id) {
            let pod = &world.cluster.pods[id];
            if !pod.is_daemon() {
                continue;
            }
            is_covered = true;
            if pod.state.has_ended() || !self.kept.contains(node) {
                world.delete_pod(id);
                continue;
            }
            let is_old = self.is_outdated(pod);
            is_outdated |= is_old;
            let age = if is_old { &mut old } else { &mut new };
            age[usize::from(pod.state == PodState::Ready)] |= pod.state.is_active();
        }
        self.nodes.covered.set(node, is_covered);
        self.nodes.outdated.set(node, is_outdated);
        for (sets, has) in [(&mut self.nodes.old, old), (&mut self.nodes.new, new)] {
            sets.iter_mut().zip(has).for_each(|(set, has)| set.set(node, has));
        }
    }

    fn is_outdated(&self, pod: &Pod) -> bool {
        self.spec.update_strategy.kind != "OnDelete"
            && pod.detail.as_ref().is_some_and(|detail| detail.revision != self.spec.template.hash)
    }

    fn outdated_on(&self, world: &World, node: NodeId, is_ready: bool) -> impl Iterator<Item = Mention> {
        self.roster.at(node.index() as u32).into_iter().filter(move |pod| {
            let pod = &world.cluster.pods[pod.id];
            self.is_outdated(pod) && (pod.state == PodState::Ready) == is_ready
        })
    }

    /// The nodes whose ready, outdated Pod goes now. With a surge, it adds to `nodes` those that get a new Pod first.
    fn plan_update(&self, world: &World, nodes: &mut Vec<NodeId>) -> Vec<NodeId> {
        let Nodes { outdated, old: [_, ready], new: [starting, started], .. } = &*self.nodes;
        if outdated.is_empty() {
            return Vec::new();
        }
        let (rolling, wanted) = (&self.spec.update_strategy.rolling_update, self.wanted.len() as u32);
        let surge = rolling.max_surge.map_or(0, |surge| surge.rounded_up(wanted));
        if surge == 0 {
            let most = rolling.max_unavailable.unwrap_or(CountOrPercent::Count(1)).rounded_up(wanted).max(1);
            let unavailable = wanted.saturating_sub(world.cluster.owners[self.maker.owner].tally.ready);
            return ready.iter().take(most.saturating_sub(unavailable) as usize).collect();
        }
        let unreplaced = ready.without(started);
        let untouched = unreplaced.without(starting);
        nodes.extend(untouched.iter().take((surge as usize).saturating_sub(ready.len() - untouched.len())));
        ready.without(&unreplaced).iter().collect()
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

//! Why a Pod has no node: as one cause for the statistics, or in the scheduler's own sentence.

use std::collections::BTreeMap;

use super::Scheduler;
use super::filter::{Stage, Wish};
use crate::cluster::{Cause, Cluster, NodeSet, PodId, ResourceId};

impl Stage {
    fn cause(self) -> Cause {
        match self {
            Self::Resources => Cause::Resources,
            Self::Cordon => Cause::Cordon,
            Self::Reachable | Self::Taints => Cause::Taints,
            Self::Named | Self::Selector => Cause::Selector,
            Self::Ports => Cause::Ports,
            Self::BoundVolumes | Self::UnboundVolumes => Cause::VolumeZone,
            Self::SpreadLabel | Self::Spread => Cause::Spread,
            Self::Affinity | Self::AntiAffinity | Self::OthersAntiAffinity => Cause::Affinity,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Named => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Self::Cordon => "node(s) were unschedulable",
            Self::Reachable | Self::Taints => "node(s) had untolerated taint(s)",
            Self::Selector => "node(s) didn't match Pod's node affinity/selector",
            Self::Ports => "node(s) didn't have free ports for the requested pod ports",
            Self::Resources => "node(s) exceed max volume count",
            Self::BoundVolumes => "node(s) didn't match PersistentVolume's node affinity",
            Self::UnboundVolumes => "node(s) didn't find available persistent volumes to bind",
            Self::SpreadLabel => "node(s) didn't match pod topology spread constraints (missing required label)",
            Self::Spread => "node(s) didn't match pod topology spread constraints",
            Self::Affinity => "node(s) didn't match pod affinity rules",
            Self::AntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Self::OthersAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
        }
    }
}

impl Scheduler {
    /// The filter that rules out the last of the nodes that have room for a Pod, or resources if none has.
    pub fn cause(&mut self, cluster: &Cluster, pod: PodId, wish: Wish) -> Cause {
        let (filters, reachable) = (&self.filters[wish.filters], self.tests.nodes(self.tests.reachable));
        if wish.target.is_some() || (wish.is_fixed(filters) && reachable.is_within(self.tests.nodes(filters.fixed))) {
            return Cause::Resources;
        }
        let mut roomy = self.scan.all_with_room(reachable, &cluster.request_of(pod), &cluster.nodes);
        let mut cause = roomy.is_empty().then_some(Cause::Resources);
        self.narrow(wish, &mut roomy, |stage, left| cause = cause.or_else(|| left.is_empty().then(|| stage.cause())));
        cause.unwrap_or(Cause::Resources)
    }

    /// The nodes that a Pod could have if they were empty.
    pub(super) fn suitable_nodes(&self, wish: Wish) -> &NodeSet {
        self.tests.nodes(self.filters[wish.filters].fixed)
    }

    /// The nodes that have all proved too full for a Pod, if this is the first time that they have.
    pub fn first_shortage(&mut self, wish: Wish) -> Option<&NodeSet> {
        let has_run_out = self.has_run_out.entry(self.filters[wish.filters].fixed);
        (wish.target.is_none() && !std::mem::replace(has_run_out, true)).then(|| self.suitable_nodes(wish))
    }

    /// Each node's first reason for turning a Pod down, counted and listed as the scheduler lists them.
    pub fn reasons(&self, cluster: &Cluster, pod: PodId, wish: Wish) -> String {
        let request = cluster.request_of(pod);
        let mut nodes = self.tests.nodes(self.tests.present).clone();
        let (mut counts, mut left) = (BTreeMap::<String, usize>::new(), nodes.len());
        self.narrow(wish, &mut nodes, |stage, nodes| {
            if stage == Stage::Resources {
                for node in nodes.iter() {
                    let mut lacks = Vec::new();
                    cluster.nodes.for_each_lack(node, &request, |resource| match resource {
                        ResourceId::VOLUMES => {}
                        ResourceId::PODS => lacks.push("Too many pods".into()),
                        _ => lacks.push(format!("Insufficient {}", cluster.resources[resource])),
                    });
                    left -= usize::from(!lacks.is_empty());
                    lacks.into_iter().for_each(|lack| *counts.entry(lack).or_default() += 1);
                }
                nodes.retain(|node| cluster.nodes.fits(node, &request));
            }
            *counts.entry(stage.reason().into()).or_default() += left - nodes.len();
            left = nodes.len();
        });
        let mut reasons: Vec<String> =
            counts.iter().filter(|&(_, &count)| count > 0).map(|(reason, count)| format!("{count} {reason}")).collect();
        reasons.sort();
        reasons.join(", ")
    }
}

//! How a settled cluster stands: its quotas, its Pods, and the workloads that did not get theirs.

use serde::Serialize;

use super::Preview;
use crate::admission::quota::Denial;
use crate::cluster::{OwnerId, PodId, PodState};
use crate::controller::Standing;
use crate::manifest::{Manifest, Phase, ScopeRequirement};
use crate::{Name, Quantity};

/// A ResourceQuota and its use.
#[derive(Clone, Debug)]
pub struct QuotaReport {
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// Its scopes and its scope selector together.
    pub scopes: Vec<ScopeRequirement>,
    /// Each key with what is used and what is allowed. A key that Kubernetes cannot count has no use.
    pub keys: Vec<(Name, Option<Quantity>, Quantity)>,
}

/// A Pod and where it is.
#[derive(Clone, Debug, Serialize)]
pub struct PodReport {
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// Its topmost owner, as `Kind/name`.
    pub owner: Option<Name>,
    /// Its phase.
    pub phase: Phase,
    /// Its node.
    pub node: Option<Name>,
    /// Why it is not placed.
    pub message: Option<String>,
}

/// A workload that was accepted, and cannot get its Pods or finish its rollout.
#[derive(Clone, Debug, Serialize)]
pub struct Shortage {
    /// Its namespace.
    pub namespace: Name,
    /// `Kind/name`.
    pub workload: Name,
    /// The replicas that it wants.
    pub wanted: u32,
    /// Those that run.
    pub running: u32,
    /// The Pods that are still of an earlier template.
    pub outdated: u32,
    /// The API server's or the scheduler's message about its next Pod.
    pub reason: String,
    /// What each exceeded quota key lacks for that Pod.
    pub lacks: Vec<(Name, Quantity)>,
}

impl Preview {
    /// Every quota, by namespace and name.
    pub fn quotas(&self) -> Vec<QuotaReport> {
        let (cluster, ledger) = (&self.plane.world.cluster, &self.plane.world.ledger);
        let mut reports = Vec::new();
        for (id, team) in cluster.teams.iter() {
            for (_, quota) in ledger.quotas_of(id) {
                let keys = quota.lines.iter().map(|&id| (id, &ledger.lines[id]));
                let keys = keys.map(|(id, line)| {
                    (line.key.clone(), self.plane.tracks(&line.key).then(|| ledger.booked(id)), line.hard)
                });
                reports.push(QuotaReport {
                    namespace: team.name.clone(),
                    name: quota.name.clone(),
                    scopes: quota.scopes.clone(),
                    keys: keys.collect(),
                });
            }
        }
        reports.sort_by(|one, other| one.namespace.cmp(&other.namespace));
        reports
    }

    /// Every Pod, by namespace and name.
    pub fn pods(&mut self) -> Vec<PodReport> {
        self.pods_where(|_| true)
    }

    /// The Pods that wait for a node, in the same order.
    pub fn waiting_pods(&mut self) -> Vec<PodReport> {
        self.pods_where(PodState::is_waiting)
    }

    fn pods_where(&mut self, test: fn(PodState) -> bool) -> Vec<PodReport> {
        let pods = self.plane.world.cluster.pods.iter().filter(|(_, pod)| test(pod.state));
        let pods: Vec<PodId> = pods.map(|(id, _)| id).collect();
        let mut reports: Vec<PodReport> = pods.into_iter().map(|pod| self.pod(pod)).collect();
        reports.sort_by(|one, other| (&one.namespace, &one.name).cmp(&(&other.namespace, &other.name)));
        reports
    }

    fn pod(&mut self, id: PodId) -> PodReport {
        let (mut phase, world) = (self.plane.phase_of(id), &mut self.plane.world);
        let mut message = world.cluster.pods[id].state.is_waiting().then(|| world.why_waiting(id));
        let (cluster, pod) = (&world.cluster, &world.cluster.pods[id]);
        let named = pod.detail.as_ref().and_then(|detail| detail.node_name.clone());
        let node = world.node_of(id).map(|node| cluster.nodes[node].name.clone()).or(named);
        if pod.state.is_placed() && node.is_none() {
            (phase, message) = (Phase::Pending, Some("no nodes available to schedule pods".into()));
        }
        let owner =
            (pod.owner != OwnerId::NOBODY).then(|| cluster.workloads[cluster.owners[pod.owner].workload].clone());
        PodReport {
            namespace: cluster.teams[cluster.profile_of(id).team].name.clone(),
            name: cluster.pod_name(id),
            owner,
            phase,
            node,
            message,
        }
    }

    /// The workloads that fall short, leaving out those that only an export speaks of.
    pub fn shortages(&mut self) -> Vec<Shortage> {
        let given = self.plane.controllers.all().filter(|(_, identity)| self.plane.was_given(identity));
        let standings: Vec<_> = given
            .filter_map(|(id, identity)| {
                Some((identity.clone(), self.plane.controllers.standing(&self.plane.world, id)?))
            })
            .collect();
        let world = &mut self.plane.world;
        let mut shortages = Vec::new();
        for (identity, Standing { wanted, pods, refusal, outdated }) in standings {
            if pods.ready >= wanted && refusal.is_none() && pods.waiting == 0 {
                continue;
            }
            let is_own = |pod: &crate::cluster::Pod| {
                world.cluster.workloads[world.cluster.owners[pod.owner].workload] == identity.label
                    && world.cluster.profiles[pod.profile].team == identity.team
            };
            let waiting =
                || world.cluster.pods.iter().find(|(_, pod)| pod.state.is_waiting() && is_own(pod)).map(|(id, _)| id);
            let (reason, lacks) = match &refusal {
                Some((what, denial)) => {
                    (world.word(*what, denial, &format!("{}-*", identity.name)), lacks(&world.ledger, denial))
                }
                None => (waiting().map_or_else(|| "it is paused".into(), |pod| world.why_waiting(pod)), Vec::new()),
            };
            let namespace = world.cluster.teams[identity.team].name.clone();
            shortages.push(Shortage {
                namespace,
                workload: identity.label,
                wanted,
                running: pods.ready,
                outdated,
                reason,
                lacks,
            });
        }
        shortages
    }

    /// For an exported quota, each key whose computed use differs from the recorded: key, computed and recorded.
    pub fn disagreements(&mut self, manifest: &Manifest) -> Vec<(Name, Quantity, Quantity)> {
        self.plane.disagreements(&manifest.object)
    }
}

fn lacks(ledger: &crate::admission::quota::Ledger, denial: &Denial) -> Vec<(Name, Quantity)> {
    let Denial::Exceeded(_, keys) = denial else { return Vec::new() };
    let lines = keys.iter().map(|&(line, asked)| (&ledger.lines[line], asked));
    lines.map(|(line, asked)| (line.key.clone(), Quantity::new(asked - line.room, line.hard.family()))).collect()
}

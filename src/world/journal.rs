//! The record of what happens to each object, kept only on request.

use super::World;
use crate::Name;
use crate::cluster::{ClaimId, NodeId, OwnerId, PodId, TeamId};
use crate::metrics::Event;

/// What an entry is about.
pub(crate) enum Subject {
    Pod(PodId),
    Claim(ClaimId),
    /// An object that does not exist, or is only counted.
    Request {
        team: TeamId,
        owner: OwnerId,
        kind: &'static str,
        name: Name,
        message: String,
    },
}

impl World {
    #[inline(always)]
    pub fn log(&mut self, what: &'static str, subject: Subject) {
        if self.journal.is_some() {
            self.write_entry(what, subject);
        }
    }

    pub fn log_node(&mut self, what: &'static str, node: NodeId) {
        if let Some(journal) = &mut self.journal {
            let (name, (team, workload, message)) = (self.cluster.nodes[node].name.clone(), Default::default());
            journal.push(Event {
                time: self.now,
                what,
                kind: "Node".into(),
                team,
                workload,
                node: name.clone(),
                name,
                message,
            });
        }
    }

    #[cold]
    fn write_entry(&mut self, what: &'static str, subject: Subject) {
        let (team, workload, kind, name, node, message) = match subject {
            Subject::Pod(pod) => {
                let message = if what == "waiting" { self.why_waiting(pod) } else { String::new() };
                let (team, owner) = (self.cluster.profile_of(pod).team, self.cluster.pods[pod].owner);
                (
                    team,
                    self.cluster.owners[owner].workload,
                    "Pod",
                    self.cluster.pod_name(pod),
                    self.cluster.pods[pod].node,
                    message,
                )
            }
            Subject::Claim(id) => {
                let claim = &self.storage.claims[id];
                (claim.team, claim.workload, "PersistentVolumeClaim", self.claim_name(id), None, String::new())
            }
            Subject::Request { team, owner, kind, name, message } => {
                (team, self.cluster.owners[owner].workload, kind, name, None, message)
            }
        };
        let cluster = &self.cluster;
        let (team, workload) = (cluster.teams[team].name.clone(), cluster.workloads[workload].clone());
        let node = node.map_or_default(|node| cluster.nodes[node].name.clone());
        let event = Event { time: self.now, what, kind: kind.into(), team, workload, name, node, message };
        self.journal.get_or_insert_default().push(event);
    }
}

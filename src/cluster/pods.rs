//! Pods. Each is a few numbers of its own beside a profile that it shares with its like.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::format_smolstr;

use super::{ClaimId, NodeId, OwnerId, PodId, ProfileId, QueueId, Request, ResourceId, TariffId, TeamId, WorkloadId};
use crate::manifest::{LabelSelector, Phase, PodTemplate};
use crate::size::Size;
use crate::{Name, Time};

/// Amounts of the resources other than cpu and memory.
pub(crate) type Extras = SmallVec<(ResourceId, i64), 1>;

/// A Pod as admission left it, with all that follows from that worked out once. What every Pod needs comes first.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Profile {
    pub team: TeamId,
    pub tariff: TariffId,
    pub padding: [i64; 2],
    pub extras: Box<[(ResourceId, i64)]>,
    /// How long after its placement it is stopped; [`Time::NEVER`] if it is not.
    pub deadline: Time,
    pub priority: i32,
    /// How many of its Pods are ready.
    pub ready: u32,
    pub preempts: bool,
    /// Whether it has gates, volumes or a node, and so cannot go straight to the scheduler.
    pub has_conditions: bool,
    /// How long it may take to shut down.
    pub grace: Time,
    pub pod: Arc<PodTemplate>,
    /// Selects the other Pods of its controller, from which the scheduler spreads it by default.
    pub siblings: Option<Arc<LabelSelector>>,
    /// The tariff of one that has finished, once there has been one.
    pub finished_tariff: Option<TariffId>,
    /// The whole Pod's amounts, for one that brings none of its own.
    pub size: Size,
}

impl Profile {
    /// What one of its Pods takes of a node.
    #[inline(always)]
    #[expect(clippy::manual_div_ceil, reason = "the sum cannot overflow, and takes half the instructions")]
    pub fn request(&self, size: Size) -> Request<'_> {
        let bytes = ((size.0[Size::MEMORY] as u64 + 999) / 1000) as i64;
        Request { main: [size.0[Size::CPU], bytes], padding: self.padding, extras: &self.extras }
    }
}

/// Why an admitted Pod has no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// No node has room. Each cause up to `Affinity` means that one has, and that filter rules it out.
    Resources,
    Cordon,
    Taints,
    Selector,
    Ports,
    VolumeZone,
    Spread,
    Affinity,
    /// A claim is missing or unbound, or its class is full.
    Storage,
    Gates,
    /// Its victims are still shutting down.
    Preemption,
}

impl Cause {
    /// The names in results, in the order of the variants.
    pub const NAMES: [&str; 11] = [
        "resources",
        "cordon",
        "taints",
        "selector",
        "ports",
        "volume_zone",
        "spread",
        "affinity",
        "storage",
        "gates",
        "preemption",
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodState {
    /// Admitted, and in no queue: new, or held back by a gate or a claim.
    Held,
    Queued(QueueId),
    /// It has preempted, and its room on the node is kept for it.
    Nominated,
    Starting,
    Ready,
    /// Deleted, and charged in full until it is gone.
    Terminating,
    /// It counts only as an object. `Unknown` is a deleted Pod that its lost node cannot confirm the end of.
    Finished(Phase),
}

impl PodState {
    pub const STUCK: Self = Self::Finished(Phase::Unknown);

    /// Whether the Pod has succeeded or failed.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Finished(phase) if phase.is_finished())
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Held | Self::Queued(_) | Self::Nominated)
    }

    pub fn is_placed(self) -> bool {
        matches!(self, Self::Starting | Self::Ready | Self::Terminating)
    }

    /// Whether the Pod takes room on its node, if it has one.
    pub fn takes_room(self) -> bool {
        self.is_placed() || self == Self::Nominated
    }

    /// Whether a controller counts the Pod as one of its replicas.
    pub fn is_active(self) -> bool {
        !matches!(self, Self::Terminating | Self::Finished(_))
    }
}

/// It is aligned so that it never spans a third cache line.
#[derive(Clone, Debug)]
#[repr(align(32))]
pub(crate) struct Pod {
    pub size: Size,
    /// When it was first asked for while it waits, and when it was placed after that.
    pub since: Time,
    /// How long it runs once placed, or the instant that it ends at if it `is_service`.
    pub life: Time,
    pub is_service: bool,
    /// Whether its node is lost.
    pub is_cut_off: bool,
    pub profile: ProfileId,
    /// Its place in the order of admission, which also tells it from earlier holders of its id.
    pub ticket: u32,
    pub owner: OwnerId,
    /// Its number among its owner's Pods.
    pub serial: u32,
    pub node: Option<NodeId>,
    pub state: PodState,
    /// Set while it is measured as waiting.
    pub cause: Option<Cause>,
    /// Whether it is in the statistics.
    pub counted: bool,
    /// Whether a controller is told of its changes.
    pub managed: bool,
    /// Whether its run ends in failure.
    pub fails: bool,
    pub detail: Option<Box<Detail>>,
}

/// What an ordinary Pod does without.
#[derive(Clone, Debug, Default)]
pub(crate) struct Detail {
    pub name: Option<Name>,
    /// The only node that it may go to, for a DaemonSet's Pod.
    pub target: Option<NodeId>,
    /// The node that it names, bypassing the scheduler.
    pub node_name: Option<Name>,
    pub claims: SmallVec<ClaimId, 2>,
    /// The claims that it mounts and that do not exist yet.
    pub awaited: Vec<Name>,
    /// How often the claims that it brings along have been refused.
    pub refusals: u32,
    /// The hash of the template that a StatefulSet or a DaemonSet made it from.
    pub revision: u64,
    /// Whether it takes the place of a workload's evicted Pod.
    pub is_replacement: bool,
}

impl Pod {
    /// How long it runs once placed.
    #[inline]
    pub fn runs(&self) -> Time {
        if self.is_service { Time::NEVER } else { self.life }
    }

    /// Whether it is a DaemonSet's.
    pub fn is_daemon(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.target.is_some())
    }

    pub fn claims(&self) -> &[ClaimId] {
        self.detail.as_ref().map_or(&[], |detail| &detail.claims)
    }
}

/// What asks for Pods and claims: a workload of the scenario, or a controller. What changes most comes first.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Owner {
    pub tally: Tally,
    /// How often its Pods have changed since the controller last looked.
    pub stirs: u32,
    /// Whether it is among those that wait for their turn to look.
    pub is_queued: bool,
    /// Whether the controller has nothing to do until the next stir, and no use for news of Pods that were shutting down.
    pub is_content: bool,
    /// Whether the controller has asked to be told which of its Pods change.
    pub is_told: bool,
    /// Whether a workload's evicted Pods are asked for again.
    pub restarts: bool,
    /// How many times in a row the controller has been refused, and when it next looks unprompted.
    pub failures: u32,
    pub workload: WorkloadId,
    pub wake_at: Time,
    /// How long a controller's Pod takes from placement to readiness.
    pub startup: Time,
    /// A controller's Pods, each after its ticket, and so oldest first.
    pub(super) pods: VecDeque<(u32, PodId)>,
    /// When each Pod was displaced that has not been made up for yet, oldest first.
    pub displaced: VecDeque<(TeamId, Time)>,
    /// The Pods that have come, changed or gone, if it `is_told`.
    pub news: Vec<Mention>,
    /// How long a Pod takes to stop, if less than its grace period.
    pub shutdown: Time,
    pub prefix: Name,
    /// Finds the names of objects that are not simply numbered.
    pub names: Option<Arc<dyn Fn(u32) -> Name + Send + Sync>>,
}

/// Names a Pod that may be gone by now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mention {
    pub id: PodId,
    pub ticket: u32,
    pub serial: u32,
}

/// A controller's Pods by state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub waiting: u32,
    pub starting: u32,
    pub ready: u32,
    pub terminating: u32,
    pub succeeded: u32,
    pub failed: u32,
    /// Of the Pods on lost nodes, those that are starting and those that have been deleted.
    pub cut_off: u32,
    pub abandoned: u32,
}

impl Tally {
    pub fn of(&mut self, state: PodState) -> &mut u32 {
        match state {
            PodState::Held | PodState::Queued(_) | PodState::Nominated => &mut self.waiting,
            PodState::Starting => &mut self.starting,
            PodState::Ready => &mut self.ready,
            PodState::Terminating | PodState::STUCK => &mut self.terminating,
            PodState::Finished(Phase::Succeeded) => &mut self.succeeded,
            PodState::Finished(_) => &mut self.failed,
        }
    }

    pub fn active(self) -> u32 {
        self.waiting + self.starting + self.ready
    }
}

impl Owner {
    /// A controller's Pods, oldest first.
    pub fn pods(&self) -> impl DoubleEndedIterator<Item = PodId> + ExactSizeIterator {
        self.pods.iter().map(|&(_, pod)| pod)
    }

    #[inline]
    pub fn mention(&mut self, id: PodId, &Pod { ticket, serial, .. }: &Pod) {
        if self.is_told {
            self.news.push(Mention { id, ticket, serial });
        }
    }

    pub fn list(&mut self, id: PodId, pod: &Pod) {
        self.mention(id, pod);
        match (pod.ticket, id) {
            entry if self.pods.back().is_none_or(|&last| last < entry) => self.pods.push_back(entry),
            entry => self.pods.insert(self.pods.partition_point(|&other| other < entry), entry),
        }
        *self.tally.of(pod.state) += 1;
    }

    pub fn unlist(&mut self, id: PodId, pod: &Pod) {
        self.mention(id, pod);
        self.pods.remove(self.pods.binary_search(&(pod.ticket, id)).expect("an owner lists its Pods"));
        *self.tally.of(pod.state) -= 1;
    }

    /// Names are made only when someone asks.
    pub fn name_of(&self, serial: u32) -> Name {
        self.names.as_ref().map_or_else(|| format_smolstr!("{}-{serial}", self.prefix), |names| names(serial))
    }
}

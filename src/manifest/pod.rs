//! Pods and their containers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Affinity, ClaimTemplate, Labels, Metadata, Requirements, ResourceList, SpreadConstraint, Toleration, fields,
};
use crate::Name;

fields! {
    pub struct Pod {
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodTemplate {
        pub metadata: Metadata,
        pub spec: PodSpec,
    }

    pub struct PodSpec {
        pub containers: Vec<Container>,
        pub init_containers: Vec<Container>,
        pub resources: Requirements,
        pub overhead: ResourceList,
        pub runtime_class_name: Name,
        pub priority_class_name: Name,
        pub priority: Option<i32>,
        pub preemption_policy: Option<Name>,
        pub active_deadline_seconds: Option<i64>,
        pub termination_grace_period_seconds: Option<i64>,
        pub restart_policy: Name,
        pub scheduler_name: Name,
        pub scheduling_gates: Vec<Named>,
        pub node_name: Name,
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
        pub affinity: Affinity,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub host_network: bool,
        pub volumes: Vec<Volume>,
        pub resource_claims: Vec<Named>,
    }

    pub struct Named {
        pub name: Name,
    }

    pub struct Container {
        pub name: Name,
        pub resources: Requirements,
        pub restart_policy: Name,
        pub ports: Vec<ContainerPort>,
    }

    pub struct ContainerPort {
        pub container_port: u16,
        pub host_port: u16,
        #[serde(rename = "hostIP")]
        pub host_ip: Name,
        pub protocol: Name,
    }

    pub struct Volume {
        pub name: Name,
        pub persistent_volume_claim: Option<ClaimReference>,
        pub ephemeral: Option<EphemeralVolume>,
    }

    pub struct ClaimReference {
        pub claim_name: Name,
    }

    pub struct EphemeralVolume {
        pub volume_claim_template: ClaimTemplate,
    }

    pub struct PodStatus {
        pub phase: Phase,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<Condition>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        pub kind: Name,
        pub status: Name,
        pub reason: Name,
    }

    pub struct ContainerStatus {
        pub name: Name,
        pub resources: Option<Requirements>,
        pub allocated_resources: ResourceList,
        pub state: ContainerState,
    }

    pub struct ContainerState {
        pub running: Option<Present>,
    }

    /// A field that matters only by being there.
    pub struct Present {}
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

impl Phase {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

impl PodSpec {
    pub fn tolerates_cordon(&self) -> bool {
        let (key, effect) = ("node.kubernetes.io/unschedulable".into(), "NoSchedule".into());
        let cordon = super::Taint { key, effect, ..Default::default() };
        self.tolerations.iter().any(|toleration| toleration.tolerates(&cordon))
    }

    /// A Pod of one container, named `main`.
    pub fn of_one_container(resources: Requirements) -> Self {
        Self {
            containers: vec![Container { name: "main".into(), resources, ..Container::default() }],
            ..Self::default()
        }
    }

    /// The containers, then the init containers.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }

    /// The volumes that stand for a claim, an existing one or one made for the Pod.
    pub fn claim_volumes(&self) -> impl Iterator<Item = &Volume> {
        self.volumes.iter().filter(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some())
    }

    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.containers.iter_mut().chain(&mut self.init_containers)
    }
}

impl Container {
    /// Whether this init container keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Condition {
    pub fn holds(conditions: &[Self], kind: &str) -> bool {
        conditions.iter().any(|condition| condition.kind == kind && condition.status == "True")
    }
}

//! Nodes.

use super::{ResourceList, fields};
use crate::Name;

fields! {
    pub struct Node {
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct NodeStatus {
        pub capacity: ResourceList,
        pub allocatable: ResourceList,
    }

    pub struct Taint {
        pub key: Name,
        pub value: Name,
        pub effect: Name,
    }

    pub struct CsiNode {
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<CsiNodeDriver>,
    }

    pub struct CsiNodeDriver {
        pub allocatable: VolumeCount,
    }

    pub struct VolumeCount {
        pub count: Option<u32>,
    }
}

impl NodeStatus {
    /// What Pods can have: `allocatable`, which defaults to `capacity`.
    pub fn offered(&self) -> &ResourceList {
        if self.allocatable.is_empty() { &self.capacity } else { &self.allocatable }
    }
}

impl CsiNode {
    /// The fewest volumes that any of the node's drivers can attach.
    pub fn volume_limit(&self) -> Option<u32> {
        self.spec.drivers.iter().filter_map(|driver| driver.allocatable.count).min()
    }
}

//! Services and device claims, which quotas count by more than their number.

use super::{Labels, fields};
use crate::Name;

fields! {
    pub struct Service {
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        #[serde(rename = "type")]
        pub kind: Name,
        pub selector: Labels,
        pub ports: Vec<ServicePort>,
        pub allocate_load_balancer_node_ports: Option<bool>,
    }

    pub struct ServicePort {
        pub name: Name,
        pub node_port: u16,
    }

    /// A ResourceClaim.
    pub struct DeviceClaim {
        pub spec: DeviceClaimSpec,
    }

    pub struct DeviceClaimSpec {
        pub devices: Devices,
    }

    pub struct Devices {
        pub requests: Vec<DeviceRequest>,
    }

    pub struct DeviceRequest {
        pub exactly: Option<DeviceCount>,
        pub first_available: Vec<DeviceCount>,
    }

    pub struct DeviceCount {
        pub device_class_name: Name,
        pub allocation_mode: Name,
        pub count: Option<u32>,
    }
}

impl ServiceSpec {
    pub fn has_node_ports(&self) -> bool {
        matches!(self.kind.as_str(), "NodePort" | "LoadBalancer")
    }

    /// Whether each port that names no node port is given one.
    pub fn allocates_node_ports(&self) -> bool {
        self.kind == "NodePort"
            || (self.kind == "LoadBalancer" && self.allocate_load_balancer_node_ports != Some(false))
    }
}

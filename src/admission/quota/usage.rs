//! What each kind of object adds to the keys of a quota.

use smol_str::format_smolstr;

use super::keys::slot_of;
use super::scope::Traits;
use crate::manifest::*;
use crate::size::Size;
use crate::{Name, Quantity};

const ONE: Quantity = Quantity::whole(1);
/// What a request for all devices is charged: the most that one claim can be given.
const ALL_DEVICES: u32 = 32;

/// An object as quotas see it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Usage {
    /// Its kind's resource name, such as `pods` or `jobs.batch`.
    pub resource: Name,
    /// By quota key.
    pub amounts: ResourceList,
    pub(super) traits: Traits,
    /// The compute keys that some containers say nothing about, each with their names.
    pub(super) unspecified: Vec<(&'static str, String)>,
}

impl Usage {
    /// An object that is only counted.
    pub fn of_count(resource: &str) -> Self {
        let mut amounts = ResourceList::default();
        let key = format_smolstr!("count/{resource}");
        if counted_resource(&key).is_some() {
            amounts.set(&key, ONE);
        }
        if PLAIN_COUNTS.contains(&resource) {
            amounts.set(resource, ONE);
        }
        Self { resource: resource.into(), amounts, traits: Traits::Other, unspecified: Vec::new() }
    }

    /// Any object but a Pod or a claim.
    pub fn of_object(resource: &str, body: &Body) -> Self {
        match body {
            Body::Service(service) => Self::of_service(&service.spec),
            Body::DeviceClaim(claim) => Self::of_devices(&claim.spec.devices),
            _ => Self::of_count(resource),
        }
    }

    /// A Pod that has not finished, and whose containers come to `total`.
    pub fn of_pod(spec: &PodSpec, total: &Requirements) -> Self {
        let (traits, amounts) = (Traits::of_pod(spec), compute_amounts(total));
        let mut usage = Self { resource: PODS.into(), amounts, traits, unspecified: Vec::new() };
        [PODS, "count/pods"].iter().for_each(|key| usage.amounts.set(key, ONE));
        for key in COMPUTE_KEYS.into_iter().filter(|_| spec.resources.is_empty()) {
            let (side, name) = key.split_once('.').unwrap_or(("requests", key));
            let is_silent = |Container { resources, .. }: &&Container| {
                if side == "limits" { &resources.limits } else { &resources.requests }.get(name).is_none()
            };
            let mut names: Vec<&str> =
                spec.all_containers().filter(is_silent).map(|silent| silent.name.as_str()).collect();
            if !names.is_empty() {
                names.sort_unstable();
                usage.unspecified.push((key, names.join(",")));
            }
        }
        usage
    }

    /// The same Pod once it has succeeded or failed.
    pub fn finished(&self) -> Self {
        let mut usage = self.clone();
        usage.amounts.retain(|key| key == "count/pods");
        usage
    }

    pub fn of_claim(class: &str, spec: &ClaimSpec, status: &ClaimStatus) -> Self {
        let mut usage = Self { traits: Traits::of_claim(spec, status), ..Self::of_count(CLAIMS) };
        let storage = spec.storage().max(status.allocated_resources.get(STORAGE).unwrap_or_default());
        let storage = Quantity::new(storage.ceil() * 1000, storage.family());
        usage.amounts.set("requests.storage", storage);
        if !class.is_empty() {
            usage.amounts.set(&format!("{class}{STORAGE_CLASS}requests.storage"), storage);
            usage.amounts.set(&format!("{class}{STORAGE_CLASS}{CLAIMS}"), ONE);
        }
        usage
    }

    fn of_service(spec: &ServiceSpec) -> Self {
        let mut usage = Self::of_count(SERVICES);
        let node_ports = spec.ports.iter().filter(|port| spec.allocates_node_ports() || port.node_port != 0).count();
        if spec.has_node_ports() {
            usage.amounts.set("services.nodeports", Quantity::whole(node_ports as i64));
        }
        if spec.kind == "LoadBalancer" {
            usage.amounts.set("services.loadbalancers", ONE);
        }
        usage
    }

    fn of_devices(devices: &Devices) -> Self {
        let mut usage = Self::of_count(DEVICE_CLAIMS);
        for request in &devices.requests {
            let mut worst = ResourceList::default();
            for DeviceCount { device_class_name, allocation_mode, count } in
                request.exactly.iter().chain(&request.first_available)
            {
                let count = if allocation_mode == "All" { ALL_DEVICES } else { count.unwrap_or(1) };
                worst.raise_to(
                    &[(format!("{device_class_name}{DEVICE_CLASS}"), Quantity::whole(count.into()))]
                        .into_iter()
                        .collect(),
                );
            }
            usage.amounts.add_all(&worst);
        }
        usage
    }

    /// The size of an object that has no amounts of its own.
    pub fn size(&self) -> Size {
        let mut size = Size::AS_TEMPLATE;
        for (slot, amount) in self.amounts.iter().filter_map(|(key, amount)| Some((slot_of(key)?, amount))) {
            size.0[slot] = amount.milli().clamp(0, i64::MAX.into()) as i64;
        }
        size
    }
}

/// Requests and limits under every key that counts them.
fn compute_amounts(total: &Requirements) -> ResourceList {
    let (mut amounts, mut key) = (ResourceList::default(), String::with_capacity(64));
    for (prefix, list) in [("", &total.requests), ("requests.", &total.requests), ("limits.", &total.limits)] {
        for (name, amount) in list.iter() {
            key.clear();
            key.extend([prefix, name]);
            if counted_resource(&key) == Some(PODS) {
                amounts.set(&key, amount);
            }
        }
    }
    amounts
}

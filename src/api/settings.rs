//! The kinds that are neither Pods nor claims: what each is checked for, and what it does to the world.

use std::sync::Arc;

use super::ControlPlane;
use super::store::{Entry, Handle, Key};
use crate::admission::{Refusal, limit_range, validation};
use crate::cluster::{Node, NodeId, NodeState};
use crate::controller;
use crate::manifest::*;
use crate::storage::Volume;

/// Stands for whichever node port the API server would allocate.
const SOME_NODE_PORT: u16 = 30_000;
/// The pool of nodes that are given one by one.
const NO_POOL: &str = "(manifests)";

impl ControlPlane {
    /// Gives an object its defaults, and validates it.
    pub(super) fn prepare(&self, object: &mut Arc<Object>, old: Option<&Object>) -> Result<(), Refusal> {
        let old_body = old.map(|old| &old.body);
        if matches!(object.body, Body::LimitRange(_) | Body::Service(_)) {
            match (&mut Arc::make_mut(object).body, old_body) {
                (Body::LimitRange(range), _) => limit_range::complete(&mut range.spec),
                (Body::Service(service), Some(Body::Service(old))) => {
                    allocate_node_ports(&mut service.spec, &old.spec.ports)
                }
                (Body::Service(service), _) => allocate_node_ports(&mut service.spec, &[]),
                _ => {}
            }
        }
        match (&object.body, old_body) {
            (Body::LimitRange(range), _) => validation::limit_range(&range.spec),
            (Body::Quota(quota), Some(Body::Quota(old))) => validation::quota(&quota.spec, Some(&old.spec)),
            (Body::Quota(quota), _) => validation::quota(&quota.spec, None),
            (Body::PriorityClass(class), Some(Body::PriorityClass(old))) if class.value != old.value => {
                Err(Refusal::invalid("value: Forbidden: may not be changed in an update."))
            }
            (Body::PriorityClass(class), None)
                if class.value > 1_000_000_000 && !object.exists() && !object.metadata.name.starts_with("system-") =>
            {
                Err(Refusal::invalid(
                    "value: Forbidden: maximum allowed value of a user defined priority is 1000000000",
                ))
            }
            (Body::PriorityClass(class), _) if class.global_default => match self.world.rules.default_priority() {
                Some((other, _)) if old.is_none() || *other != object.metadata.name => Err(Refusal::forbidden(
                    format_args!("PriorityClass {other} is already marked as default. Only one default can exist"),
                )),
                _ => Ok(()),
            },
            (body, old) => controller::validate(body, old),
        }
    }

    /// Makes a new or changed object take effect.
    pub(super) fn install(&mut self, key: &Key, object: &Object, handle: Handle) -> Handle {
        let (world, name, metadata) = (&mut self.world, &key.name, &object.metadata);
        match (&object.body, key.team) {
            (Body::Quota(quota), Some(team)) => {
                let id = if let Handle::Quota(id) = handle {
                    id
                } else {
                    world.ledger.add_quota(name.clone(), vec![team], false)
                };
                world.set_quota(id, Some(&quota.spec));
                return Handle::Quota(id);
            }
            (Body::LimitRange(range), Some(team)) => {
                _ = world.rules.team_mut(team).limit_ranges.insert(name.clone(), range.spec.clone())
            }
            (Body::Service(service), Some(team)) => world.scheduler.set_service(team, name, &service.spec.selector),
            (Body::Budget(budget), Some(team)) => world.scheduler.budgets.set(team, name, Some(&budget.spec)),
            (Body::PriorityClass(class), _) => {
                _ = world.rules.priorities_mut().insert(name.clone(), PriorityClass::clone(class))
            }
            (Body::RuntimeClass(class), _) => {
                _ = world.rules.runtimes_mut().insert(name.clone(), RuntimeClass::clone(class))
            }
            (body, Some(team)) if controller::is_controller(body) => {
                return Handle::Controller(self.controllers.put(world, team, name, object));
            }
            (Body::Definition(definition), _) => self.store.define(&definition.spec),
            (Body::Namespace(_), _) => self.install_namespace(metadata),
            (Body::Node(node), _) => self.install_node(metadata, node),
            (Body::StorageClass(class), _) => self.install_class(metadata, class),
            (Body::CsiNode(drivers), _) => {
                self.node_named(name)
                    .into_iter()
                    .for_each(|id| self.world.change_node(id, |node| node.volumes = drivers.volume_limit()));
            }
            (Body::Volume(volume), _) => {
                world
                    .storage
                    .available
                    .insert(name.clone(), Volume { spec: volume.spec.clone(), labels: metadata.labels.clone() });
                world.storage.classes.ids().for_each(|class| world.note_class(class));
            }
            (Body::Other {}, _) => world.notes.extend(self.store.unsimulated_effect(object)),
            _ => {}
        }
        Handle::None
    }

    /// Ends the effect of an object that has been deleted.
    pub(super) fn uninstall(&mut self, key: &Key, entry: &Entry) {
        let (world, name) = (&mut self.world, &key.name);
        match (&entry.object.body, key.team, entry.handle) {
            (_, _, Handle::Quota(quota)) => world.set_quota(quota, None),
            (_, _, Handle::Controller(id)) => self.controllers.delete(world, id),
            (Body::LimitRange(_), Some(team), _) => _ = world.rules.team_mut(team).limit_ranges.remove(name),
            (Body::Service(_), Some(team), _) => world.scheduler.set_service(team, name, &Labels::new()),
            (Body::Budget(_), Some(team), _) => world.scheduler.budgets.set(team, name, None),
            (Body::PriorityClass(_), ..) => _ = world.rules.priorities_mut().remove(name),
            (Body::RuntimeClass(_), ..) => _ = world.rules.runtimes_mut().remove(name),
            (Body::Volume(_), ..) => _ = world.storage.available.remove(name),
            (Body::Node(_), ..) => self.node_named(name).into_iter().for_each(|node| self.world.remove_node(node)),
            (Body::StorageClass(_), ..) => {
                let class = world.storage.class(name);
                world.storage.classes[class].undeclare();
                world.rules.touch();
            }
            (Body::Namespace(_), ..) => {
                let team = world.cluster.find_team(name);
                let claims =
                    world.storage.claims.iter().filter(|(_, claim)| Some(claim.team) == team && claim.name.is_some());
                claims.map(|(id, _)| id).collect::<Vec<_>>().into_iter().for_each(|claim| world.delete_claim(claim));
                // What is already gone needs no deleting.
                self.store.keys(|key, _| key.team == team).iter().for_each(|key| _ = self.delete(key));
            }
            _ => {}
        }
    }

    fn install_namespace(&mut self, metadata: &Metadata) {
        let world = &mut self.world;
        let is_new = world.cluster.find_team(&metadata.name).is_none();
        let team = world.cluster.team(&metadata.name);
        if world.cluster.teams[team].relabel(&metadata.labels) && !is_new {
            world.scheduler.note_team_labels(&world.cluster);
        }
        self.furnish(team);
    }

    fn install_class(&mut self, metadata: &Metadata, class: &StorageClass) {
        let is_default = metadata.annotations.is_default_class == "true";
        let id = self.world.storage.declare(&metadata.name, class, is_default);
        self.world.rules.touch();
        self.world.note_class(id);
        if is_default {
            self.assign_default_class(&metadata.name);
        }
    }

    fn install_node(&mut self, metadata: &Metadata, manifest: &crate::manifest::Node) {
        let known = self.node_named(&metadata.name).map(|id| &self.world.cluster.nodes[id]);
        if known.is_some_and(|old| {
            manifest.spec.taints.iter().any(|it| it.effect == "NoExecute" && !old.taints.contains(it))
        }) {
            self.world
                .notes
                .insert("A new NoExecute taint keeps Pods off its node, but evicts only DaemonSets' Pods.".into());
        }
        let (pool, volumes, state) =
            known.map_or((None, None, NodeState::Ready), |node| (Some(node.pool), node.volumes, node.state));
        let node = Node {
            name: metadata.name.clone(),
            pool: pool.unwrap_or_else(|| self.world.cluster.nodes.pools.intern(&NO_POOL.into())),
            labels: metadata.labels.clone(),
            taints: manifest.spec.taints.clone(),
            allocatable: manifest.status.offered().clone(),
            volumes,
            cordoned: manifest.spec.unschedulable,
            state,
        };
        self.world.put_node(node);
    }

    pub fn node_named(&self, name: &str) -> Option<NodeId> {
        let nodes = &self.world.cluster.nodes;
        nodes.find(name).filter(|&id| nodes[id].state != NodeState::Absent)
    }

    /// The entry for a node of a pool.
    pub(super) fn unnamed_node(&self, key: &Key) -> Option<Entry> {
        let node = &self.world.cluster.nodes[self.node_named(&key.name)?];
        let spec = NodeSpec { unschedulable: node.cordoned, taints: node.taints.clone() };
        let status = NodeStatus { allocatable: node.allocatable.clone(), ..NodeStatus::default() };
        let mut object =
            Object::new("v1", "Node", "", &key.name, Body::Node(Box::new(crate::manifest::Node { spec, status })));
        object.metadata.labels.clone_from(&node.labels);
        Some(Entry::new(Arc::new(object), Handle::None))
    }
}

/// A port keeps the node port that it was given for as long as the Service's type has them.
fn allocate_node_ports(spec: &mut ServiceSpec, before: &[ServicePort]) {
    // The API server drops this field when a Service stops being a load balancer.
    spec.allocate_load_balancer_node_ports.take_if(|_| spec.kind != "LoadBalancer");
    let (has_them, allocates) = (spec.has_node_ports(), spec.allocates_node_ports());
    for port in &mut spec.ports {
        let earlier = before.iter().find(|earlier| earlier.name == port.name).map_or(0, |earlier| earlier.node_port);
        let offered = [port.node_port, earlier, if allocates { SOME_NODE_PORT } else { 0 }];
        port.node_port = offered.into_iter().find(|&number| number != 0 && has_them).unwrap_or(0);
    }
}

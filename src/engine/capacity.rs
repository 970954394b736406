//! How many more of a Pod fit: in its team's quotas, and on the nodes.

use std::sync::Arc;

use serde::Serialize;

use super::Preview;
use super::preview::pod_of;
use crate::admission::quota::Denial;
use crate::cluster::{Detail, ProfileId, TariffId, TeamId};
use crate::manifest::{Body, ClaimReference, ClaimTemplate, Manifest, PodTemplate, ResourceList, Volume};
use crate::metrics::Asked;
use crate::size::Size;
use crate::world::{ClaimKindId, World};
use crate::{Name, Result};

/// The most copies that are tried.
const MOST_COPIES: u64 = 2_000_000;

/// What runs out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// A quota has no room for more.
    Quota,
    /// No node takes more.
    Nodes,
    /// Both at once.
    Both,
    /// Admission refuses the Pod whatever room there is.
    Admission,
}

/// How many more of a Pod fit.
#[derive(Clone, Debug, Serialize)]
pub struct Capacity {
    /// How many would be admitted and placed.
    pub fits: u64,
    /// What runs out first.
    pub bound_by: Bound,
    /// How many the quotas have room for, if any quota counts the Pod.
    pub quota_room: Option<u64>,
    /// The tightest quota key, as `quota/key`, or admission's message.
    pub quota_reason: Option<String>,
    /// How many the nodes have room for without preempting, if any were given.
    pub node_room: Option<u64>,
    /// The scheduler's message about the first that does not fit.
    pub node_reason: Option<String>,
    /// The Pod's namespace.
    pub namespace: Name,
    /// What the Pod requests, with its defaults.
    pub requests: ResourceList,
}

/// One replica: a Pod, and the claims that each has of its own.
struct Replica {
    profile: ProfileId,
    claims: Vec<ClaimKindId>,
}

impl Preview {
    /// How many more fit of a Pod, or of the Pod that a workload makes.
    pub fn capacity(&self, manifest: &Manifest) -> Result<Capacity> {
        let Manifest { place, object } = manifest;
        let mut plane = self.plane.clone();
        plane.is_strict = false;
        let team = plane.key_of(object).ok().and_then(|key| key.team);
        let Some((team, pod)) = team.zip(pod_of(object)) else {
            return Err(place
                .error(format!("a {} is no Pod and makes none", object.kind))
                .remedy("give a Pod, or a workload such as a Deployment"));
        };
        let world = &mut plane.world;
        let namespace = world.cluster.teams[team].name.clone();
        let mut capacity = Capacity {
            fits: 0,
            bound_by: Bound::Admission,
            quota_room: Some(0),
            quota_reason: None,
            node_room: None,
            node_reason: None,
            namespace,
            requests: ResourceList::default(),
        };
        let own_claims =
            if let Body::StatefulSet(set) = &object.body { &set.spec.volume_claim_templates[..] } else { &[] };
        let vetted =
            Replica::new(world, team, pod, own_claims).and_then(|replica| Ok((replica.quota_room(world)?, replica)));
        let (quota, replica) = match vetted {
            Ok(vetted) => vetted,
            Err((what, denial)) => {
                return Ok(Capacity {
                    quota_reason: Some(world.word(what, &denial, &object.metadata.name)),
                    ..capacity
                });
            }
        };
        capacity.requests = crate::admission::cost::total(&world.cluster.profiles[replica.profile].pod.spec).requests;
        (capacity.quota_room, capacity.quota_reason) = quota.unzip();
        (capacity.node_room, capacity.node_reason) = (!world.is_unbounded).then(|| replica.node_room(world)).unzip();
        (capacity.fits, capacity.bound_by) = match (capacity.quota_room, capacity.node_room) {
            (Some(quota), Some(nodes)) if quota == nodes => (quota, Bound::Both),
            (Some(quota), nodes) if nodes.is_none_or(|nodes| quota < nodes) => (quota, Bound::Quota),
            (_, Some(nodes)) => (nodes, Bound::Nodes),
            _ => {
                return Err(place
                    .error("nothing limits this Pod: there is no Node, and no quota counts it")
                    .remedy("give the cluster's nodes and quotas with -f, and the namespace with -n"));
            }
        };
        Ok(capacity)
    }
}

impl Replica {
    fn new(
        world: &mut World,
        team: TeamId,
        mut pod: PodTemplate,
        own_claims: &[ClaimTemplate],
    ) -> Result<Self, (Asked, Denial)> {
        let mut claims = own_claims.to_vec();
        let spec = &mut pod.spec;
        spec.volumes.retain(|volume| own_claims.iter().all(|claim| claim.metadata.name != volume.name));
        claims.extend(
            spec.volumes
                .extract_if(.., |volume| volume.ephemeral.is_some())
                .filter_map(|volume| Some(volume.ephemeral?.volume_claim_template)),
        );
        spec.volumes.extend(
            claims
                .iter()
                .map(|_| Volume { persistent_volume_claim: Some(ClaimReference::default()), ..Volume::default() }),
        );
        // A copy of a running Pod is not tied to that Pod's node.
        spec.node_name = Name::default();
        let template = world.add_template(team, Arc::new(pod), None);
        let (profile, _) = world.vet_pod(template, Size::AS_TEMPLATE).map_err(|denial| (Asked::Pod, denial))?;
        Ok(Self { profile, claims: claims.into_iter().map(|claim| world.claim_kind(team, Arc::new(claim))).collect() })
    }

    /// How many replicas the tightest quota key has room for, and its name.
    fn quota_room(&self, world: &mut World) -> Result<Option<(u64, String)>, (Asked, Denial)> {
        let profile = &world.cluster.profiles[self.profile];
        let mut parts: Vec<(Asked, TariffId, Size)> = vec![(Asked::Pod, profile.tariff, profile.size)];
        for &kind in &self.claims {
            let claim = world.vet_claim(kind, 0).map_err(|refusal| (Asked::Claim, refusal.into()))?;
            parts.push((Asked::Claim, claim.tariff, claim.size));
        }
        let mut costs = std::collections::BTreeMap::new();
        for (what, tariff, size) in parts {
            if let Err(denial @ Denial::Other(_)) = world.judge(tariff, &size, None) {
                return Err((what, denial));
            }
            world.ledger.charges(tariff, &size).for_each(|(line, amount)| *costs.entry(line).or_insert(0) += amount);
        }
        let ledger = &world.ledger;
        let tightest = costs
            .into_iter()
            .map(|(line, cost)| (ledger.lines[line].room.max(0) / cost, &ledger.lines[line]))
            .min_by_key(|&(room, _)| room);
        Ok(tightest.map(|(room, line)| {
            (room.min(u64::MAX.into()) as u64, format!("{}/{}", ledger.quotas[line.quota].name, line.key))
        }))
    }

    /// Places copies, with no regard to quota, until one is left waiting.
    fn node_room(&self, world: &mut World) -> (u64, String) {
        world.cluster.profiles[self.profile].preempts = false;
        let (ask, size) = (world.ask(), world.cluster.profiles[self.profile].size);
        for placed in 0..MOST_COPIES {
            let claims: smallvec::SmallVec<_, _> = self
                .claims
                .iter()
                .filter_map(|&kind| {
                    world.vet_claim(kind, 0).ok().map(|claim| world.add_claim(claim, None, &ask, false))
                })
                .collect();
            let pod = world.add_pod(
                self.profile,
                size,
                &ask,
                (!claims.is_empty()).then(|| Box::new(Detail { claims, ..Detail::default() })),
            );
            world.launch(pod);
            if world.cluster.pods[pod].state.is_waiting() {
                return (placed, world.why_waiting(pod));
            }
        }
        (MOST_COPIES, "at least so many; no more were tried".into())
    }
}

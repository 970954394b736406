//! Changes to single keys of a team's quotas, as the timeline and policies make them.

use std::sync::Arc;

use super::{ControlPlane, Key, Rejection};
use crate::admission::quota::Quota;
use crate::admission::validation;
use crate::cluster::TeamId;
use crate::manifest::{Body, Object, is_same_quota_key};
use crate::{Name, Quantity};

impl ControlPlane {
    /// The team's own quotas that have this key, or one that means the same.
    pub fn quotas_with(&self, team: TeamId, key: &str) -> impl Iterator<Item = &Quota> {
        let ledger = &self.world.ledger;
        let has_key =
            move |quota: &&Quota| quota.lines.iter().any(|&line| is_same_quota_key(&ledger.lines[line].key, key));
        ledger.quotas_of(team).map(|(_, quota)| quota).filter(|quota| !quota.is_shared).filter(has_key)
    }

    /// Sets one key of a quota, which is made if it does not exist.
    pub fn set_hard(&mut self, team: TeamId, name: &Name, key: &str, hard: Quantity) -> Result<(), Rejection> {
        let at = Key { resource: "resourcequotas".into(), team: Some(team), name: name.clone() };
        let new = || Object::new("v1", "ResourceQuota", "", name, Body::Quota(Box::default()));
        let mut object = self.entry(&at).map_or_else(new, |entry| Object::clone(&entry.object));
        if let Body::Quota(quota) = &mut object.body {
            let spelt = quota.spec.hard.names().find(|own| is_same_quota_key(own, key)).cloned();
            quota.spec.hard.set(spelt.as_deref().unwrap_or(key), hard);
            validation::quota(&quota.spec, None).map_err(|refusal| Rejection::of(&refusal, &object.kind, &at))?;
        }
        self.put(at, Arc::new(object));
        Ok(())
    }
}

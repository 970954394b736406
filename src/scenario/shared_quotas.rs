//! The `shared_quotas` section.

use super::import::Draft;
use super::{quotas, teams};
use crate::Result;
use crate::input::Node;
use crate::manifest::ResourceList;
use crate::plan::SharedQuota;

pub(super) fn read(draft: &Draft) -> Result<Vec<SharedQuota>> {
    let quota = |node: &Node| {
        let (teams, mut keys) = (teams::listed(node.required("teams")?, draft)?, node.clone());
        keys.remove("teams");
        let spec = quotas::read_spec(&keys, &ResourceList::default())?;
        Ok(SharedQuota { name: node.key().clone(), place: node.place().clone(), teams, spec })
    };
    draft.entries("shared_quotas")?.filter(|node| !node.is_null()).map(quota).collect()
}

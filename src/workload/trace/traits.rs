//! The part of a CSV row that many rows have in common, which becomes a blueprint.

use std::sync::Arc;

use super::brief;
use crate::input::{Column, Row};
use crate::manifest::{
    ClaimSpec, ClaimTemplate, Metadata, PodSpec, PodTemplate, Requirements, allows_overcommit, is_bytes,
    is_container_resource, is_extended,
};
use crate::workload::Blueprint;
use crate::{Error, Name, Quantity, Result};

/// The amounts that a request keeps for itself: those of a `Size`, in its order, then the claim's.
pub(super) const AMOUNTS: [&str; 5] = ["cpu", "memory", "limits.cpu", "limits.memory", "storage"];
const STORAGE: usize = 4;
/// The columns whose text goes into a blueprint.
pub(super) const TRAITS: [&str; 9] =
    ["namespace", "kind", "class", "priority_class", "deadline", "node_selector", "tolerations", "spread", "labels"];

pub(super) type Amounts = [Option<Quantity>; 5];

/// Whether a column holds the request or the limit of a resource.
pub(super) fn is_resource(name: &str) -> bool {
    is_container_resource(name.trim_prefix("limits."))
}

#[cold]
pub(super) fn above_limit(resource: &str) -> Error {
    Error::new(format!("the {resource} request is above its limit"))
        .remedy("Kubernetes refuses such a Pod: correct the row, or leave the limit empty")
}

/// The cells of a row that make its blueprint.
pub(super) struct Traits<'a> {
    pub(super) row: Row<'a>,
    pub(super) columns: &'a [Column],
}

impl Traits<'_> {
    pub(super) fn blueprint(&self, amounts: &Amounts, team: Option<&Name>) -> Result<Blueprint> {
        let team = self.name("namespace")?.or_else(|| team.cloned()).ok_or_else(|| {
            Error::new("this row has no namespace").remedy("fill it in, or give the workload a `team` for such rows")
        })?;
        let resources = self.resources(amounts)?;
        let storage = amounts[STORAGE].filter(|storage| !storage.is_zero());
        let asks_for_compute = resources.requests.iter().any(|(_, amount)| !amount.is_zero());
        let is_pod = match self.name("kind")?.map(|kind| kind.to_lowercase()).as_deref() {
            None => storage.is_none() || asks_for_compute,
            Some("pod") => true,
            Some("pvc" | "persistentvolumeclaim") if storage.is_some() && !asks_for_compute => false,
            Some("pvc" | "persistentvolumeclaim") => {
                return Err(Error::new("a claim needs `storage`, and can ask for nothing else")
                    .remedy("correct the row; a Pod with `storage` has a claim of its own"));
            }
            Some(other) => return Err(Error::unknown("kind", other, ["Pod", "PVC"])),
        };
        let class = self.name("class")?;
        let claim = storage.map(|storage| ClaimTemplate { spec: ClaimSpec::of(storage, class), ..Default::default() });
        let pod = is_pod.then(|| self.pod(resources)).transpose()?;
        Ok(Blueprint { team, pod: pod.map(Arc::new), claim: claim.map(Arc::new), object: None })
    }

    fn pod(&self, resources: Requirements) -> Result<PodTemplate> {
        let labels = self.parse("labels", brief::labels)?;
        let deadline = self.column("deadline").map_or(Ok(None), |column| self.row.span(column))?;
        let spec = PodSpec {
            priority_class_name: self.name("priority_class")?.unwrap_or_default(),
            active_deadline_seconds: deadline.map(|span| span.seconds().ceil() as i64).filter(|&seconds| seconds > 0),
            node_selector: self.parse("node_selector", brief::labels)?,
            tolerations: self.parse("tolerations", brief::tolerations)?,
            topology_spread_constraints: self.parse("spread", |text| brief::spread(text, &labels))?,
            ..PodSpec::of_one_container(resources)
        };
        Ok(PodTemplate { metadata: Metadata { labels, ..Metadata::default() }, spec })
    }

    fn resources(&self, amounts: &Amounts) -> Result<Requirements> {
        let mut given: Vec<_> = AMOUNTS.into_iter().zip(*amounts).take(STORAGE).collect();
        for column in self.columns.iter().filter(|column| is_resource(column.name())) {
            let resource = column.name().trim_start_matches("limits.");
            let amount = self.row.amount(column, is_bytes(resource))?;
            if is_extended(resource) && amount.is_some_and(|amount| amount.milli() % 1000 != 0) {
                let remedy = "Kubernetes gives out whole devices; count shares as a resource of their own";
                return Err(self.row.blame(column, Error::new("the amount is not a whole number").remedy(remedy)));
            }
            given.push((column.name(), amount.filter(|amount| !amount.is_zero())));
        }
        let mut resources = Requirements::default();
        for (name, amount) in given.into_iter().filter_map(|(name, amount)| Some((name, amount?))) {
            match name.strip_prefix("limits.") {
                // Exports write 0 for no limit.
                Some(_) if amount.is_zero() => {}
                Some(resource) => resources.limits.set(resource, amount),
                None => resources.requests.set(name, amount),
            }
        }
        resources.requests.fill_from(&resources.limits);
        for (resource, request) in resources.requests.iter() {
            if !allows_overcommit(resource) {
                resources.limits.set(resource, request);
            } else if resources.limits.get(resource).is_some_and(|limit| limit.milli() < request.milli()) {
                return Err(above_limit(resource));
            }
        }
        Ok(resources)
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name() == name)
    }

    fn name(&self, column: &str) -> Result<Option<Name>> {
        self.parse(column, |text| Ok((!text.is_empty()).then(|| text.into())))
    }

    fn parse<T: Default>(&self, column: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        let Some(column) = self.column(column) else { return Ok(T::default()) };
        parse(&self.row.text(column)?).map_err(|error| self.row.blame(column, error))
    }
}

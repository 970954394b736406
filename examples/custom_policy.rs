//! A quota policy of one's own, tried on a shipped scenario: `cargo run --example custom_policy`.

use std::path::Path;
use std::sync::Arc;

use quotasim::engine::Simulation;
use quotasim::metrics::Metric;
use quotasim::plan::{Change, ClusterView, Policy, QuotaPolicy};
use quotasim::scenario::Scenario;
use quotasim::{Place, Quantity, Time};

const KEY: &str = "requests.cpu";

/// Lets each team have all the cpu that the other teams are not using.
#[derive(Debug)]
struct WhateverIsFree;

impl QuotaPolicy for WhateverIsFree {
    fn decide(&self, cluster: &ClusterView) -> Vec<Change> {
        let quotas = || cluster.teams.iter().filter_map(|team| Some((team, team.key(KEY)?)));
        let free = quotas().fold(cluster.capacity.get("cpu").unwrap_or_default(), |free, (_, quota)| free - quota.used);
        let share = |used: Quantity| used + free.max(Quantity::ZERO);
        quotas()
            .map(|(team, quota)| Change::Quota { team: team.name.clone(), key: KEY.into(), hard: share(quota.used) })
            .collect()
    }
}

fn main() -> quotasim::Result<()> {
    let scenario = Scenario::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/quota-policies.yaml"), &[])?;
    let (fixed, mut moving) = (scenario.plan(&[])?, scenario.plan(&[])?);
    moving.policies.push(Policy {
        place: Place::named("WhateverIsFree"),
        teams: moving.teams.iter().map(|team| team.name.clone()).collect(),
        interval: Time::MINUTE,
        delay: Time::ZERO,
        rule: Arc::new(WhateverIsFree),
    });
    for (name, plan) in [("fixed quotas", fixed), ("whatever is free", moving)] {
        let figures = Simulation::new(plan)?.run(1)?.figures;
        for (_, rate) in figures.iter().filter(|(key, _)| key.team.is_none() && key.metric == Metric::DenialRate) {
            println!("{name}: {:.1}% denied", rate * 100.0);
        }
    }
    Ok(())
}

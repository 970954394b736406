//! Reads the meter at the end of a run, and names what it shows.

use indexmap::IndexMap;
use smol_str::format_smolstr;

use super::level::{Interval, Level};
use super::meter::Account;
use super::places::Region;
use super::{Asked, Column, FigureKey, Gauge, Measurements, Meter, Metric, Series, Unit};
use crate::admission::quota::Ledger;
use crate::cluster::{Cause, Cluster, ResourceId, TeamId};
use crate::manifest::{counted_resource, requested_resource};
use crate::storage::Storage;
use crate::{Name, Time};

/// A resource that results have rows for.
struct Reported<'a> {
    id: ResourceId,
    name: &'a Name,
    /// How many of the meter's units make one of the results'.
    scale: f64,
}

/// Collects the figures of one team, or of the cluster.
struct Sheet<'a> {
    figures: &'a mut Vec<(FigureKey, f64)>,
    team: Option<&'a Name>,
}

impl Sheet<'_> {
    fn put(&mut self, metric: Metric, resource: &str, value: impl Into<Option<f64>>) {
        let key = || FigureKey { team: self.team.cloned(), metric, resource: resource.into() };
        self.figures.extend(value.into().map(|value| (key(), value)));
    }
}

impl Meter {
    /// Ends the run.
    pub fn finish(mut self, cluster: &Cluster, ledger: &Ledger, storage: &Storage) -> Measurements {
        cluster.teams.ids().for_each(|team| _ = self.teams.entry(team));
        self.cut();
        self.for_each_level(Level::fold);
        self.sum_teams();
        self.observed.name_workloads(cluster);
        let span = self.now - self.measured_from.unwrap_or(0.0);
        let resources = self.reported(cluster);
        let mut figures = Vec::new();
        let teams = self.teams.iter().map(|(team, account)| (Some(team), account));
        for (team, account) in std::iter::once((None, &self.cluster)).chain(teams) {
            let sheet = &mut Sheet { figures: &mut figures, team: team.map(|team| &cluster.teams[team].name) };
            self.put_account(sheet, team, account, span);
            self.put_requests(sheet, account, &resources, span);
            match team {
                Some(team) => put_quota_room(sheet, team, ledger),
                None => self.put_cluster(sheet, cluster, storage, &resources, span),
            }
        }
        let mut series = vec![Series { team: None, columns: columns(&self.cluster, &resources) }];
        // Each account leaves its memory to the next one's series.
        for (team, account) in cluster.teams.values().zip(self.teams.values_mut().map(std::mem::take)) {
            series.push(Series { team: Some(team.name.clone()), columns: columns(&account, &resources) });
        }
        for ((team, metric, resource), figure) in std::mem::take(&mut self.observed.figures) {
            if !ALWAYS_WRITTEN.contains(&metric) {
                let key = FigureKey { team: team.map(|team| cluster.teams[team].name.clone()), metric, resource };
                figures.push((key, figure.value()));
            }
        }
        Measurements {
            figures,
            series,
            denials: self.denials.into_rows(cluster, ledger),
            waits: self.cluster.waits,
            notes: Vec::new(),
        }
    }

    /// Adds up what was counted for the teams alone.
    fn sum_teams(&mut self) {
        let all = &mut self.cluster;
        for team in self.teams.values() {
            for (sums, counts) in
                [(&mut all.submitted, team.submitted), (&mut all.denied, team.denied), (&mut all.served, team.served)]
            {
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
            all.denied_attempts += team.denied_attempts;
            all.waits.merge(&team.waits);
            all.claim_waits.merge(&team.claim_waits);
            all.refused.run.area += team.refused.run.area;
            all.flows.iter_mut().zip(&team.flows).for_each(|(sum, flow)| *sum = [sum[0] + flow[0], sum[1] + flow[1]]);
        }
    }

    fn reported<'a>(&self, cluster: &'a Cluster) -> Vec<Reported<'a>> {
        let is_used =
            |id| self.cluster.requested.get(id).is_some_and(|level| level.run.peak > 0.0 || level.limit() > 0.0);
        let resources = cluster
            .resources
            .iter()
            .filter(|&(id, _)| id <= ResourceId::STORAGE || (id != ResourceId::VOLUMES && is_used(id)));
        let scale = |id, name| if id == ResourceId::CPU { 1000.0 } else { Unit::of_resource(name).scale() };
        resources.map(|(id, name)| Reported { id, name, scale: scale(id, name) }).collect()
    }

    fn put_account(&self, sheet: &mut Sheet, team: Option<TeamId>, account: &Account, span: f64) {
        let [pod, claim, object] = [Asked::Pod, Asked::Claim, Asked::Object].map(|what| what as usize);
        let Account { submitted, denied, served, .. } = account;
        let asked = submitted[pod] + submitted[claim];
        let rate = |count: u64| count as f64 / asked.max(1) as f64;
        let observed =
            |metric| self.observed.figures.get(&(team, metric, Name::default())).map_or(0.0, |sum| sum.value());
        let plain = [
            (Metric::PodsSubmitted, submitted[pod] as f64),
            (Metric::PodsDenied, denied[pod] as f64),
            (Metric::PodsScheduled, served[pod] as f64),
            (Metric::PvcsSubmitted, submitted[claim] as f64),
            (Metric::PvcsDenied, denied[claim] as f64),
            (Metric::DeniedAttempts, account.denied_attempts as f64),
            (Metric::DenialRate, rate(denied[pod] + denied[claim])),
            (Metric::UnservedRate, rate(asked - served[pod] - served[claim] + account.cut_short)),
            (Metric::PendingPeak, account.pending.run.peak),
            (Metric::BlockedByQuota, account.refused.hours()),
            (Metric::BlockedByCapacity, account.pending.hours()),
            (Metric::Fragmentation, account.fragmented.hours()),
            (Metric::PodsPreempted, observed(Metric::PodsPreempted)),
            (Metric::PodsDisplaced, observed(Metric::PodsDisplaced)),
            (Metric::LostWork, observed(Metric::LostWork)),
        ];
        plain.into_iter().for_each(|(metric, value)| sheet.put(metric, "", value));
        if self.cluster.submitted[object] > 0 {
            sheet.put(Metric::ObjectsSubmitted, "", submitted[object] as f64);
            sheet.put(Metric::ObjectsDenied, "", denied[object] as f64);
        }
        sheet.put(Metric::ServedShare, "", served_share(account));
        sheet.put(Metric::WaitMean, "", account.waits.mean());
        sheet.put(Metric::WaitP95, "", account.waits.percentile(95).map(Time::seconds));
        sheet.put(Metric::PvcWaitMean, "", account.claim_waits.mean());
        sheet.put(Metric::TimeAtQuota, "", team.map(|_| account.at_quota.mean(span)));
        for (cause, level) in Cause::NAMES.iter().zip(&account.waiting).filter(|(_, level)| level.run.peak > 0.0) {
            sheet.put(Metric::WaitingByCause, cause, level.hours());
        }
        if self.cluster.spending.iter().any(|level| level.run.peak > 0.0) {
            let [nodes, storage] = cost(account);
            [("", nodes + storage), ("nodes", nodes), ("storage", storage)]
                .into_iter()
                .for_each(|(part, cost)| sheet.put(Metric::Cost, part, cost));
            let shares = || self.teams.values().flat_map(cost).sum::<f64>();
            sheet.put(Metric::IdleCost, "", team.is_none().then(|| (nodes + storage - shares()).max(0.0)));
        }
    }

    fn put_requests(&self, sheet: &mut Sheet, account: &Account, resources: &[Reported], span: f64) {
        let unused = Level::default();
        for &Reported { id, name, scale } in resources {
            let level = account.requested.get(id).unwrap_or(&unused);
            sheet.put(Metric::RequestedMean, name, level.mean(span) / scale);
            sheet.put(Metric::RequestedPeak, name, level.run.peak / scale);
            if sheet.team.is_some() {
                sheet.put(Metric::Utilisation, name, level.utilisation(span));
            } else if level.run.limit_area > 0.0 || level.limit() > 0.0 {
                let pools = self.places.pools.values().filter_map(|pool| pool.placed.get(id));
                let placed: f64 = if id == ResourceId::STORAGE {
                    self.places.classes.values().map(|class| class.mean(span)).sum()
                } else {
                    pools.map(|pool| pool.mean(span)).sum()
                };
                let quotas: f64 = self
                    .teams
                    .values()
                    .filter_map(|team| team.requested.get(id))
                    .map(|level| level.mean_limit(span))
                    .sum();
                sheet.put(Metric::HeadroomMin, name, level.least_room().map(|room| room / scale));
                sheet.put(Metric::Utilisation, name, placed / level.mean_limit(span));
                sheet.put(Metric::CapacityMean, name, level.mean_limit(span) / scale);
                sheet.put(Metric::Oversubscription, name, quotas / level.mean_limit(span));
            }
        }
    }

    fn put_cluster(&self, sheet: &mut Sheet, cluster: &Cluster, storage: &Storage, resources: &[Reported], span: f64) {
        let mut put_region = |name: &Name, region: &Region, [utilisation, headroom, stranded]: [Metric; 3]| {
            for &Reported { id, name: resource, scale } in resources {
                if let Some((level, share)) =
                    region.placed.get(id).and_then(|level| Some((level, level.utilisation(span)?)))
                {
                    let subject = format_smolstr!("{name}/{resource}");
                    sheet.put(utilisation, &subject, share);
                    sheet.put(headroom, &subject, level.least_room().map(|room| room / scale));
                    sheet.put(
                        stranded,
                        &subject,
                        region.stranded.get(id).map_or(0.0, |level| level.mean(span).max(0.0) / scale),
                    );
                }
            }
        };
        for (pool, region) in self.places.pools.iter() {
            put_region(
                &cluster.nodes.pools[pool],
                region,
                [Metric::PoolUtilisation, Metric::PoolHeadroomMin, Metric::PoolStranded],
            );
        }
        for (zone, region) in self.places.zones.iter() {
            put_region(
                &cluster.nodes.zones[zone],
                region,
                [Metric::ZoneUtilisation, Metric::ZoneHeadroomMin, Metric::ZoneStranded],
            );
        }
        for (class, level) in self.places.classes.iter() {
            let subject = format_smolstr!("{}/storage", storage.classes[class].name);
            sheet.put(Metric::ClassUtilisation, &subject, level.utilisation(span));
            sheet.put(
                Metric::ClassHeadroomMin,
                &subject,
                level.least_room().map(|room| room / Unit::Gibibytes.scale()),
            );
        }
        let pools =
            || self.places.pools.iter().map(|(pool, region)| (&cluster.nodes.pools[pool], region.nodes.hours()));
        sheet.put(Metric::NodeHours, "", pools().map(|(_, hours)| hours).reduce(|sum, hours| sum + hours));
        for (pool, region) in self.places.pools.iter() {
            sheet.put(Metric::NodesPeak, &cluster.nodes.pools[pool], region.nodes.run.peak);
        }
        let shares: Vec<f64> = self.teams.values().filter_map(served_share).collect();
        let (sum, squares) =
            shares.iter().fold((0.0, 0.0), |(sum, squares), share| (sum + share, squares + share * share));
        sheet.put(Metric::Fairness, "", (squares > 0.0).then(|| sum * sum / (shares.len() as f64 * squares)));
        pools().for_each(|(pool, hours)| sheet.put(Metric::NodeHours, pool, hours));
    }
}

/// The observed metrics that every team has a row for, zeros included.
const ALWAYS_WRITTEN: [Metric; 3] = [Metric::PodsDisplaced, Metric::PodsPreempted, Metric::LostWork];

fn served_share(account: &Account) -> Option<f64> {
    let admitted = account.requested.get(ResourceId::PODS).map_or(0.0, Level::hours);
    let cut_short = account.cut_short_by / Time::HOUR.micros() as f64;
    let asked = admitted + account.refused.hours() + account.stuck.hours() + cut_short;
    (asked > 0.0).then(|| (admitted - account.pending.hours() - account.cut_off.hours()) / asked)
}

fn cost(account: &Account) -> [f64; 2] {
    [0, 1].map(|part| account.spending[part].hours().max(0.0))
}

/// The least room under each key of a team's quotas: by resource if it holds down requests, and else by key.
fn put_quota_room(sheet: &mut Sheet, team: TeamId, ledger: &Ledger) {
    let mut tightest = IndexMap::<&str, i128>::new();
    for line in
        ledger.all_lines_of(team).filter(|line| line.least_room < i128::MAX && counted_resource(&line.key).is_some())
    {
        let room = tightest.entry(requested_resource(&line.key).unwrap_or(&line.key)).or_insert(line.least_room);
        *room = line.least_room.min(*room);
    }
    for (resource, room) in tightest {
        sheet.put(Metric::HeadroomMin, resource, room as f64 / 1000.0 / Unit::of_resource(resource).scale());
    }
}

fn columns(account: &Account, resources: &[Reported]) -> Vec<(Column, Vec<f64>)> {
    let mut columns = Vec::new();
    let mut put = |resource: &str, gauge, values: Vec<f64>| {
        if values.iter().any(|&value| if gauge == Gauge::Limit { !value.is_nan() } else { value != 0.0 }) {
            columns.push((Column { resource: resource.into(), gauge }, values));
        }
    };
    let course = |level: &Level, part: fn(&Interval) -> f64, scale: f64| {
        level.history.iter().map(|interval| part(interval) / scale).collect()
    };
    put("", Gauge::Submitted, account.flows.iter().map(|flow| flow[0]).collect());
    put("", Gauge::Denied, account.flows.iter().map(|flow| flow[1]).collect());
    put("", Gauge::PendingMean, course(&account.pending, |interval| interval.mean, 1.0));
    put("", Gauge::PendingPeak, course(&account.pending, |interval| interval.peak, 1.0));
    for (Reported { name, scale, .. }, level) in
        resources.iter().filter_map(|resource| Some((resource, account.requested.get(resource.id)?)))
    {
        put(name, Gauge::RequestedMean, course(level, |interval| interval.mean, *scale));
        put(name, Gauge::RequestedPeak, course(level, |interval| interval.peak, *scale));
        put(name, Gauge::Limit, course(level, |interval| interval.limit, *scale));
    }
    columns
}

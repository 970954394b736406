//! Counts refusals by who was refused and by what. Only the first of each kind is put into words.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smol_str::format_smolstr;

use super::{Asked, DenialKey, DenialTally, Meter, Metric, Reason, Unit};
use crate::admission::quota::{Denial, Ledger, LineId};
use crate::cluster::{Cluster, TeamId, WorkloadId};
use crate::{Name, Time};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Blame {
    Key(LineId),
    Other(Reason, Name),
}

/// A refusal, as the one who asked reports it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refused {
    pub team: TeamId,
    pub workload: WorkloadId,
    pub what: Asked,
    /// How many objects it is the first refusal of.
    pub objects: u32,
    pub attempts: u32,
    /// Whether they are in the statistics.
    pub counted: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Denials(IndexMap<(TeamId, WorkloadId, Blame), Option<DenialTally>, FxBuildHasher>);

impl Meter {
    pub fn deny(&mut self, refused: Refused, denial: &Denial, ledger: &Ledger, message: impl Fn() -> String) {
        let Refused { team, workload, what, objects, attempts, counted } = refused;
        let (now, is_measuring, account) =
            (Time::from_micros(self.now as i64), self.is_measuring(), self.teams.entry(team));
        if counted || !is_measuring {
            account.flow[1] += f64::from(objects);
        }
        if counted {
            account.denied[what as usize] += u64::from(objects);
            account.denied_attempts += u64::from(attempts);
        }
        let mut tally = |blame: Blame, lack: i128| {
            let entry = self.denials.0.entry((team, workload, blame));
            let is_new = matches!(entry, indexmap::map::Entry::Vacant(_));
            if let (tally, true) = (entry.or_default(), counted) {
                let tally = tally.get_or_insert_with(|| DenialTally {
                    objects: 0,
                    attempts: 0,
                    short_by: 0.0,
                    first: now,
                    message: message(),
                });
                tally.objects += u64::from(objects);
                tally.attempts += u64::from(attempts);
                tally.short_by = tally.short_by.max(lack.min(i64::MAX.into()) as i64 as f64);
            }
            is_new
        };
        match denial {
            Denial::Other(refusal) => drop(tally(Blame::Other(refusal.reason, refusal.quota.clone()), 0)),
            Denial::Exceeded(_, keys) => {
                let lines =
                    keys.iter().filter(|&&(line, asked)| tally(Blame::Key(line), asked - ledger.lines[line].room));
                for line in lines.map(|&(line, _)| &ledger.lines[line]).collect::<Vec<_>>() {
                    self.run_out(
                        Some(team),
                        Metric::QuotaRunsOut,
                        &format_smolstr!("{}/{}", ledger.quotas[line.quota].name, line.key),
                    );
                }
            }
        }
    }
}

impl Denials {
    pub fn into_rows(self, cluster: &Cluster, ledger: &Ledger) -> Vec<(DenialKey, DenialTally)> {
        let mut rows = IndexMap::<DenialKey, DenialTally, FxBuildHasher>::default();
        for ((team, workload, blame), mut tally) in self.0.into_iter().filter_map(|(key, tally)| Some((key, tally?))) {
            let (reason, quota, key) = match blame {
                Blame::Key(line) => (
                    Reason::Quota,
                    ledger.quotas[ledger.lines[line].quota].name.clone(),
                    ledger.lines[line].key.clone(),
                ),
                Blame::Other(reason, quota) => (reason, quota, Name::default()),
            };
            tally.short_by /= 1000.0 * Unit::of_resource(&key).scale();
            let (team, workload) = (cluster.teams[team].name.clone(), cluster.workloads[workload].clone());
            // A quota that was deleted and made again has the same name.
            rows.entry(DenialKey { team, workload, reason, quota, key })
                .and_modify(|row| {
                    (row.objects, row.attempts, row.short_by) =
                        (row.objects + tally.objects, row.attempts + tally.attempts, row.short_by.max(tally.short_by))
                })
                .or_insert(tally);
        }
        rows.into_iter().collect()
    }
}

//! Follows a Deployment's rollout, and says how it ended.

use smol_str::format_smolstr;

use super::{Identity, Standing};
use crate::admission::quota::Denial;
use crate::metrics::{Fold, Metric, Unit};
use crate::world::World;
use crate::{Name, Time};

#[derive(Clone, Debug)]
pub(super) struct Rollout {
    began: Time,
    /// The fewest outdated Pods and the most ready new ones so far, and when either last improved.
    best: (u32, u32),
    progressed: Time,
    longest_lull: Time,
    /// Whether the Deployment was paused at the last look, which stops the clock of its progress deadline.
    is_paused: bool,
    /// Whether a Pod was refused or had to wait for a node.
    was_held_up: bool,
    availability: f64,
    /// The most that each quota key lacked, in thousandths.
    lacked: Vec<(Name, i128)>,
}

impl Rollout {
    pub fn new(now: Time) -> Self {
        Self {
            began: now,
            best: (u32::MAX, 0),
            progressed: now,
            longest_lull: Time::ZERO,
            is_paused: false,
            was_held_up: false,
            availability: 1.0,
            lacked: Vec::new(),
        }
    }

    pub fn follow(&mut self, world: &World, standing: &Standing, is_paused: bool) {
        let Standing { wanted, pods, refusal, outdated } = standing;
        let best = (self.best.0.min(*outdated), self.best.1.max(pods.ready.saturating_sub(*outdated)));
        if std::mem::replace(&mut self.is_paused, is_paused) {
            self.progressed = world.now();
        }
        if best != self.best || is_paused {
            self.longest_lull = self.longest_lull.max(world.now() - self.progressed);
            (self.best, self.progressed) = (best, world.now());
        }
        self.was_held_up |= refusal.is_some() || pods.waiting > 0;
        if pods.ready < *wanted {
            self.availability = self.availability.min(f64::from(pods.ready) / f64::from(*wanted));
        }
        if let Some((_, Denial::Exceeded(_, keys))) = refusal {
            for (line, asked) in keys
                .iter()
                .map(|&(line, asked)| (&world.ledger.lines[line], asked))
                .filter(|(line, asked)| *asked > line.room)
            {
                match self.lacked.iter_mut().find(|(key, _)| *key == line.key) {
                    Some((_, most)) => *most = (asked - line.room).max(*most),
                    None => self.lacked.push((line.key.clone(), asked - line.room)),
                }
            }
        }
    }

    pub fn finish(self, world: &mut World, identity: &Identity, deadline: Time) {
        let is_slow = self.was_held_up || self.longest_lull > deadline;
        self.report(world, identity, if is_slow { Metric::RolloutsSlow } else { Metric::RolloutsFinished });
    }

    /// Ends a rollout that is not complete. One that was paused or still making progress has no outcome.
    pub fn abandon(self, world: &mut World, identity: &Identity, deadline: Time) {
        if !self.is_paused && world.now() - self.progressed >= deadline {
            self.report(world, identity, Metric::RolloutsStalled);
        }
    }

    fn report(&self, world: &mut World, identity: &Identity, outcome: Metric) {
        for metric in [Metric::RolloutsFinished, Metric::RolloutsSlow, Metric::RolloutsStalled] {
            identity.observe(world, metric, Fold::Sum, f64::from(metric == outcome));
        }
        identity.observe(world, Metric::RolloutDuration, Fold::Mean, (world.now() - self.began).seconds());
        identity.observe(world, Metric::RolloutAvailability, Fold::Min, self.availability);
        for (key, lack) in &self.lacked {
            let (subject, lack) =
                (format_smolstr!("{}/{key}", identity.label), *lack as f64 / 1000.0 / Unit::of_resource(key).scale());
            world.meter.observe(Some(identity.team), Metric::RolloutQuotaShort, &subject, Fold::Max, lack);
        }
    }
}

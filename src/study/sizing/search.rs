//! The search for the least values. It knows nothing of scenarios: it proposes points, and is told how they fare.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::knob::{Kind, Knob, wants_more};
use crate::metrics::FigureKey;
use crate::study::Verdict;
use crate::{Name, Result};

/// The most evaluations spent on trading one pool's nodes for another's.
const MOST_TRADES: usize = 600;
/// A pool of up to this many nodes is tried at every smaller size.
const FINE_TRADES: i128 = 64;

/// For each knob, the number of a value in its grid.
pub(super) type Point = Vec<i128>;

/// Whether the knob at an index may be to blame.
type Suspect<'a> = &'a dyn Fn(usize, &Knob) -> bool;

/// The seeds that the search runs on, or as many others to confirm its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sample {
    Own,
    Fresh,
}

/// How a point fared.
pub(super) struct Outcome {
    /// The verdicts that do not hold.
    pub failures: Vec<Verdict>,
    /// Each team and quota key that refused something.
    pub refusals: BTreeSet<(Name, Name)>,
}

/// Where a search ended.
pub(super) struct Answer {
    pub point: Point,
    /// The point before fresh seeds had their say.
    pub unconfirmed: Point,
    /// The seeds on which the point fails, if it does.
    pub fails_on: Option<Sample>,
    pub evaluations: usize,
    /// Whether the trading of nodes was stopped before it had tried everything.
    pub was_cut_short: bool,
}

pub(super) struct Search<'a> {
    knobs: &'a [Knob],
    evaluate: &'a dyn Fn(&Point, Sample) -> Result<Outcome>,
    known: BTreeMap<(Point, Sample), Rc<Outcome>>,
    point: Point,
}

impl<'a> Search<'a> {
    /// Quotas go first, with capacity at its top: they decide what is admitted, and so what capacity must hold.
    pub(super) fn run(knobs: &'a [Knob], evaluate: &'a dyn Fn(&Point, Sample) -> Result<Outcome>) -> Result<Answer> {
        let point = knobs.iter().map(|knob| knob.grid.top()).collect();
        let mut search = Self { knobs, evaluate, known: BTreeMap::new(), point };
        for round in search.quota_rounds() {
            search.lower(&round)?;
        }
        let mut capacity: Vec<_> = (0..knobs.len()).filter(|&knob| knobs[knob].team().is_none()).collect();
        capacity.sort_by(|&a, &b| search.price(b).total_cmp(&search.price(a)));
        capacity.iter().try_for_each(|&knob| search.lower(&[knob]))?;
        search.mend()?;
        // A mix that fails only on its cost may yet be traded for one that does not.
        let is_enough = !search.outcome(&search.point.clone(), Sample::Own)?.failures.iter().any(wants_more);
        let was_cut_short = is_enough && !search.trade(&capacity)?;
        let holds = search.outcome(&search.point.clone(), Sample::Own)?.failures.is_empty();
        let unconfirmed = search.point.clone();
        let fails_on =
            if holds { search.raise_until_it_holds(&[Sample::Fresh, Sample::Own])? } else { Some(Sample::Own) };
        Ok(Answer { evaluations: search.known.len(), point: search.point, unconfirmed, fails_on, was_cut_short })
    }

    fn outcome(&mut self, point: &Point, sample: Sample) -> Result<Rc<Outcome>> {
        let key = (point.clone(), sample);
        if let Some(outcome) = self.known.get(&key) {
            return Ok(outcome.clone());
        }
        let outcome = Rc::new((self.evaluate)(point, sample)?);
        self.known.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// Each team's first key, then each team's second, and so on. One simulation serves all the teams of a round.
    fn quota_rounds(&self) -> Vec<Vec<usize>> {
        let (mut rounds, mut seen) = (Vec::<Vec<usize>>::new(), BTreeMap::<&Name, usize>::new());
        for (index, team) in self.knobs.iter().enumerate().filter_map(|(index, knob)| Some((index, knob.team()?))) {
            let round = seen.entry(team).or_default();
            rounds.resize_with(rounds.len().max(*round + 1), Vec::new);
            rounds[*round].push(index);
            *round += 1;
        }
        rounds
    }

    /// Lowers each of the knobs of a round as far as it will go.
    fn lower(&mut self, round: &[usize]) -> Result<()> {
        let start = self.outcome(&self.point.clone(), Sample::Own)?;
        let failed_anyway: BTreeSet<&FigureKey> = start.failures.iter().map(|verdict| &verdict.key).collect();
        let mut floors = vec![0; round.len()];
        while self.narrow(round, &mut floors, &failed_anyway, i128::midpoint)? {}
        if round.len() > 1 {
            // Teams share nodes, so one may have failed only because of what was being tried for another.
            floors.fill(0);
            self.narrow(round, &mut floors, &failed_anyway, |_, high| high - 1)?;
            while self.narrow(round, &mut floors, &failed_anyway, i128::midpoint)? {}
        }
        Ok(())
    }

    /// Probes between each knob's floor and its value, and moves one of the two there. False if all have met.
    fn narrow(
        &mut self,
        round: &[usize],
        floors: &mut [i128],
        failed_anyway: &BTreeSet<&FigureKey>,
        probe: fn(i128, i128) -> i128,
    ) -> Result<bool> {
        let open: Vec<_> = round.iter().zip(floors).filter(|(knob, floor)| **floor < self.point[**knob]).collect();
        if open.is_empty() {
            return Ok(false);
        }
        let mut trial = self.point.clone();
        open.iter().for_each(|(knob, floor)| trial[**knob] = probe(**floor, trial[**knob]));
        let outcome = self.outcome(&trial, Sample::Own)?;
        for (&index, floor) in open {
            let knob = &self.knobs[index];
            let is_too_low = outcome.failures.iter().filter(|verdict| wants_more(verdict)).any(|verdict| {
                let is_own = knob.team().is_none_or(|team| verdict.key.team.as_ref() == Some(team));
                let is_new = !failed_anyway.contains(&verdict.key);
                is_own && knob.shows_in(verdict.key.metric) || is_new && (is_own || round.len() == 1)
            });
            if is_too_low { *floor = trial[index] + 1 } else { self.point[index] = trial[index] }
        }
        Ok(true)
    }

    /// Makes up for what the bisections overlooked. A rise that mends nothing is taken back, since it would mislead.
    fn mend(&mut self) -> Result<()> {
        let start = self.point.clone();
        let failed = self.outcome(&start, Sample::Own)?.failures.len();
        self.raise_until_it_holds(&[Sample::Own])?;
        if self.outcome(&self.point.clone(), Sample::Own)?.failures.len() >= failed {
            self.point = start;
        }
        Ok(())
    }

    /// Raises the knobs that are to blame, by ever longer strides. Gives the sample that still fails, if one does.
    fn raise_until_it_holds(&mut self, samples: &[Sample]) -> Result<Option<Sample>> {
        let start = self.point.clone();
        'trial: loop {
            for &sample in samples {
                let outcome = self.outcome(&self.point.clone(), sample)?;
                if outcome.failures.is_empty() {
                    continue;
                }
                let wanting = outcome.failures.iter().filter(|verdict| wants_more(verdict));
                let blamed: BTreeSet<_> = wanting.flat_map(|verdict| self.to_blame(verdict, &outcome)).collect();
                if blamed.is_empty() {
                    return Ok(Some(sample));
                }
                for knob in blamed {
                    let stride = (self.point[knob] - start[knob]).max(1);
                    self.point[knob] = (self.point[knob] + stride).min(self.knobs[knob].grid.top());
                }
                continue 'trial;
            }
            return Ok(None);
        }
    }

    /// The knobs likeliest to mend a failure, among those that can still go up.
    fn to_blame(&self, verdict: &Verdict, outcome: &Outcome) -> Vec<usize> {
        let shows = |knob: &Knob| knob.shows_in(verdict.key.metric);
        let is_of_team =
            |knob: &Knob| knob.team().is_some_and(|it| verdict.key.team.as_ref().is_none_or(|of| of == it));
        let has_refused = |knob: &Knob| {
            let Some(team) = knob.team() else { return false };
            let refusals = outcome.refusals.range((team.clone(), Name::default())..);
            refusals.take_while(|(refused, _)| refused == team).any(|(_, key)| knob.is_key(key))
        };
        let suspects: [Suspect<'_>; 6] = [
            &|_, knob| is_of_team(knob) && shows(knob) && has_refused(knob),
            &|_, knob| is_of_team(knob) && verdict.key.team.is_some() && knob.is_key(&verdict.key.resource),
            // A pool that the cheapest mix does without stays out of it while another can grow.
            &|index, knob| knob.team().is_none() && shows(knob) && self.point[index] > 0,
            &|_, knob| knob.team().is_none() && shows(knob),
            &|_, knob| is_of_team(knob) && has_refused(knob),
            &|_, knob| knob.team().is_none(),
        ];
        let can_rise = || self.knobs.iter().enumerate().filter(|&(index, knob)| self.point[index] < knob.grid.top());
        let matching = |suspect: &Suspect<'_>| -> Vec<usize> {
            can_rise().filter(|&(index, knob)| suspect(index, knob)).map(|(index, _)| index).collect()
        };
        suspects.iter().map(matching).find(|knobs| !knobs.is_empty()).unwrap_or_default()
    }

    /// The price of one more step of a knob; zero if it has none.
    fn price(&self, knob: usize) -> f64 {
        if let Kind::Nodes { price: Some(price) } = self.knobs[knob].kind { price } else { 0.0 }
    }

    /// Trades nodes between priced pools for as long as that saves money. False if it ran out of evaluations.
    fn trade(&mut self, capacity: &[usize]) -> Result<bool> {
        let pools: Vec<_> = capacity.iter().copied().filter(|&knob| self.price(knob) > 0.0).collect();
        let limit = self.known.len() + MOST_TRADES;
        loop {
            let before = self.point.clone();
            for (&seller, &buyer) in
                pools.iter().flat_map(|a| pools.iter().map(move |b| (a, b))).filter(|(a, b)| a != b)
            {
                let mut sold = 1;
                while sold <= self.point[seller] {
                    if self.known.len() >= limit {
                        return Ok(false);
                    }
                    let stride = (self.point[seller] / FINE_TRADES).clamp(1, sold);
                    sold = if self.try_trade(seller, sold, buyer)? { 1 } else { sold + stride };
                }
            }
            if self.point == before {
                return Ok(true);
            }
        }
    }

    /// Gives up some of one pool for as much of another as costs less, and keeps the trade if all still holds.
    fn try_trade(&mut self, seller: usize, sold: i128, buyer: usize) -> Result<bool> {
        let affordable = (sold as f64 * self.price(seller) / self.price(buyer) * (1.0 - 1e-9)) as i128;
        let mut trial = self.point.clone();
        trial[seller] -= sold;
        trial[buyer] = trial[buyer].saturating_add(affordable).min(self.knobs[buyer].grid.top());
        let holds = !self.outcome(&trial, Sample::Own)?.failures.iter().any(wants_more);
        if holds {
            self.point = trial;
            self.lower(&[buyer])?;
            self.lower(&[seller])?;
        }
        Ok(holds)
    }
}

//! Every Pod and claim in a list, and Kubernetes' rules worked out from that list alone.

use quotasim::Time;

use super::case::{Amounts, CPU, Case, MEMORY, Quota, Rule, STORAGE, Workload};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Unasked,
    Refused,
    /// Admitted, and not yet seen by the scheduler.
    Admitted,
    Waiting,
    /// Waiting for its victims to leave this node.
    Nominated(usize),
    Running(usize),
    Terminating(usize),
    Bound,
    Gone,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub is_pod: bool,
    pub workload: usize,
    pub amounts: Amounts,
    pub asked: Time,
    pub runs: Time,
    /// Whether it is in the statistics.
    pub counted: bool,
    pub stage: Stage,
    pub refusals: u32,
    pub was_preempted: bool,
    /// Its place in the order of admission.
    pub turn: Option<usize>,
    /// When it was placed or bound.
    pub served: Option<Time>,
    /// When its wait ended, in service or in its removal.
    pub waited_until: Option<Time>,
    /// When something must next happen to it.
    pub due: Time,
}

impl Object {
    pub fn is_charged(&self) -> bool {
        !matches!(self.stage, Stage::Unasked | Stage::Refused | Stage::Gone)
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.stage, Stage::Waiting | Stage::Nominated(_))
    }

    pub fn node(&self) -> Option<usize> {
        if let Stage::Running(node) | Stage::Terminating(node) = self.stage { Some(node) } else { None }
    }
}

pub fn total<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Amounts {
    objects.into_iter().fold([0; 5], |sum, object| std::array::from_fn(|i| sum[i] + object.amounts[i]))
}

/// The objects that are charged at one moment.
pub struct State<'a> {
    pub case: &'a Case,
    pub objects: Vec<&'a Object>,
}

impl<'a> State<'a> {
    pub fn new(case: &'a Case, objects: &'a [Object]) -> Self {
        Self { case, objects: objects.iter().filter(|object| object.is_charged()).collect() }
    }

    pub fn workload(&self, object: &Object) -> &'a Workload {
        &self.case.workloads[object.workload]
    }

    pub fn those(&self, test: impl Fn(&Object) -> bool) -> impl Iterator<Item = &'a Object> {
        self.objects.iter().copied().filter(move |object| test(object))
    }

    fn counts(&self, quota: &Quota, object: &Object) -> bool {
        let workload = self.workload(object);
        workload.team == quota.team && quota.priority.is_none_or(|only| object.is_pod && only == workload.priority)
    }

    pub fn used(&self, quota: &Quota) -> Amounts {
        total(self.those(|object| self.counts(quota, object)))
    }

    /// The quotas that have no room for a new object.
    pub fn exceeded_by(&self, object: &Object) -> Vec<&'static str> {
        let is_exceeded = |quota: &&Quota| {
            let used = self.used(quota);
            self.counts(quota, object)
                && (0..5).any(|i| quota.hard[i].is_some_and(|hard| used[i] + object.amounts[i] > hard))
        };
        self.case.quotas.iter().filter(is_exceeded).map(|quota| quota.name).collect()
    }

    pub fn class_holds(&self, claim: &Object) -> bool {
        let class = self.workload(claim).class.unwrap();
        let bound = total(self.those(|other| other.stage == Stage::Bound && self.workload(other).class == Some(class)));
        bound[STORAGE] + claim.amounts[STORAGE] <= self.case.classes[class]
    }

    /// Whether a Pod's claim, if it has one, is bound or can be bound with it.
    fn has_storage(&self, pod: &Object) -> bool {
        let mut claims = self.those(|claim| !claim.is_pod && claim.name == pod.name);
        claims.all(|claim| {
            claim.stage == Stage::Bound || (self.workload(pod).class == Some(1) && self.class_holds(claim))
        })
    }

    /// The other Pods that take room, or have it kept for them, each with its node.
    pub fn residents(&self, pod: &Object, with_nominees: bool) -> Vec<(&'a Object, usize)> {
        let node = |other: &Object| match other.stage {
            Stage::Nominated(node) if with_nominees => Some(node),
            _ => other.node(),
        };
        self.those(|other| other.name != pod.name).filter_map(|other| Some((other, node(other)?))).collect()
    }

    /// The filters that no further Pod could make a node pass.
    pub fn has_room(&self, pod: &Object, node: usize, residents: &[(&Object, usize)]) -> bool {
        let (own, offers) = (self.workload(pod), self.case.nodes[node].offers);
        let used = total(residents.iter().filter(|resident| resident.1 == node).map(|resident| resident.0));
        let clashes = |&(other, at): &(&Object, usize)| {
            let avoids = |one: &Object, other: &Object| {
                matches!(self.workload(one).rule, Rule::Avoids { workload, zonal }
                    if workload == other.workload
                        && self.workload(one).team == self.workload(other).team
                        && self.domain(at, zonal) == self.domain(node, zonal))
            };
            let shares_port = at == node && [own.rule, self.workload(other).rule] == [Rule::HostPort; 2];
            avoids(pod, other) || avoids(other, pod) || shares_port
        };
        (0..5).all(|i| used[i] + pod.amounts[i] <= offers[i])
            && (own.tolerates || !self.case.nodes[node].is_tainted)
            && self.has_storage(pod)
            && !residents.iter().any(clashes)
    }

    pub fn fits(&self, pod: &Object, node: usize, residents: &[(&Object, usize)]) -> bool {
        let siblings = || residents.iter().filter(|(other, _)| other.workload == pod.workload);
        let is_in_company = match self.workload(pod).rule {
            Rule::Spreads { zonal } => {
                let live = || siblings().filter(|(other, _)| !matches!(other.stage, Stage::Terminating(_)));
                let count =
                    |node| live().filter(|&&(_, at)| self.domain(at, zonal) == self.domain(node, zonal)).count();
                (0..self.case.nodes.len()).all(|other| count(node) <= count(other))
            }
            Rule::OneZone => {
                siblings().count() == 0 || siblings().any(|&(_, at)| self.domain(at, true) == self.domain(node, true))
            }
            _ => true,
        };
        is_in_company && self.has_room(pod, node, residents)
    }

    pub fn feasible(&self, pod: &Object) -> Vec<usize> {
        let residents = self.residents(pod, true);
        (0..self.case.nodes.len()).filter(|&node| self.fits(pod, node, &residents)).collect()
    }

    /// Whether a Pod would fit a node from which all of lower priority were taken.
    pub fn could_preempt(&self, pod: &Object, node: usize) -> bool {
        let (priority, mut residents) = (self.workload(pod).priority, self.residents(pod, true));
        residents.retain(|&(other, at)| at != node || self.workload(other).priority >= priority);
        priority != 2 && self.fits(pod, node, &residents)
    }

    /// kube-scheduler's NodeResourcesFit and NodeResourcesBalancedAllocation.
    pub fn score(&self, pod: &Object, node: usize) -> i64 {
        let (used, offers) =
            (total(self.those(|other| other.node() == Some(node)).chain([pod])), self.case.nodes[node].offers);
        let fit = |i: usize| 100 * if self.case.packs { used[i] } else { offers[i] - used[i] } / offers[i];
        let share = |i: usize| used[i] as f64 / offers[i] as f64;
        (fit(CPU) + fit(MEMORY)) / 2 + ((1.0 - (share(CPU) - share(MEMORY)).abs() / 2.0) * 100.0) as i64
    }

    fn domain(&self, node: usize, zonal: bool) -> usize {
        if zonal { self.case.nodes[node].zone } else { node }
    }
}

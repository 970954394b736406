//! Follows a run event by event, and objects to whatever the rules do not allow or call for.

use std::cmp::Reverse;

use quotasim::Time;
use quotasim::metrics::Event;
use quotasim::workload::Life;

use super::case::{Case, END, Rule};
use super::recount::Recount;
use super::state::{Object, Stage, State};
use crate::support::Request;

pub struct Referee<'a> {
    case: &'a Case,
    now: Time,
    objects: Vec<Object>,
    admissions: usize,
    /// The Pods that have just been preempted, with their nodes.
    victims: Vec<(usize, usize)>,
    /// When a Pod last had room kept for it.
    nominated: Time,
    recount: Recount<'a>,
}

impl<'a> Referee<'a> {
    pub fn new(case: &'a Case, requests: &[Request]) -> Self {
        let mut objects = Vec::new();
        for Request { name, arrival, .. } in requests {
            let (workload, Life::Runs(runs)) = (name[1..2].parse().unwrap(), arrival.life) else {
                panic!("{name} has an end")
            };
            let source: &super::case::Workload = &case.workloads[workload];
            let object = |is_pod, amounts| Object {
                name: name.clone(),
                is_pod,
                workload,
                amounts,
                asked: arrival.time,
                runs,
                counted: arrival.counted && arrival.time >= case.warmup,
                stage: Stage::Unasked,
                refusals: 0,
                was_preempted: false,
                turn: None,
                served: None,
                waited_until: None,
                due: arrival.time,
            };
            let [cpu, memory, ..] = arrival.size.0;
            objects.extend(source.class.map(|_| object(false, [0, 0, 0, 0, (arrival.storage / 1000) >> 30])));
            objects.extend(source.has_pod.then(|| object(true, [cpu, (memory / 1000) >> 20, 1, source.gpus, 0])));
        }
        Self {
            case,
            now: Time::ZERO,
            objects,
            admissions: 0,
            victims: Vec::new(),
            nominated: Time::NEVER,
            recount: Recount::new(case),
        }
    }

    pub fn see(&mut self, event: &Event) {
        self.advance(event.time);
        let is_pod = event.kind == "Pod";
        let index = self.objects.iter().position(|it| it.is_pod == is_pod && it.name == event.name).unwrap();
        let node = self.case.nodes.iter().position(|node| node.name == event.node);
        if self.objects.iter().any(|object| matches!(object.stage, Stage::Nominated(_))) {
            self.nominated = self.now;
        }
        self.judge(index, event, node);
        self.follow(index, event, node);
        self.recount.observe(&self.objects, self.now, self.now);
    }

    /// Ends the run, and gives the figures that it should have.
    pub fn finish(mut self) -> Recount<'a> {
        self.advance(END);
        self.recount.count(&self.objects);
        self.recount
    }

    fn advance(&mut self, to: Time) {
        assert!(to >= self.now, "time runs backwards");
        if to > self.now {
            self.judge_rest(to);
            self.recount.observe(&self.objects, self.now, to);
            self.now = to;
        }
    }

    /// When an instant is over, nothing is overdue and nothing waits that could go on.
    fn judge_rest(&self, until: Time) {
        let (state, now) = (State::new(self.case, &self.objects), self.now);
        self.objects.iter().for_each(|object| assert!(object.due >= until, "nothing became of {object:?}"));
        assert!(self.victims.is_empty(), "Pods were preempted for nobody at {now}");
        for &object in &state.objects {
            let is_blocked = match object.stage {
                Stage::Admitted if object.is_pod => false,
                Stage::Admitted => state.workload(object).class == Some(1) || !state.class_holds(object),
                Stage::Waiting => {
                    let mut nodes = 0..self.case.nodes.len();
                    state.feasible(object).is_empty() && !nodes.any(|node| state.could_preempt(object, node))
                }
                Stage::Nominated(node) => {
                    // It looks again only when room is freed, and not when others' placements open a domain.
                    (state.feasible(object).is_empty() || state.workload(object).rule != Rule::None)
                        && state.objects.iter().any(|it| it.stage == Stage::Terminating(node))
                }
                _ => true,
            };
            assert!(is_blocked, "after {now}, this waits for nothing: {object:?}");
        }
    }

    fn judge(&self, index: usize, event: &Event, node: Option<usize>) {
        let (state, object) = (State::new(self.case, &self.objects), &self.objects[index]);
        let (is_due, is_asking) = (object.due == self.now, matches!(object.stage, Stage::Unasked | Stage::Refused));
        let (workload, is_admitted) = (state.workload(object), object.stage == Stage::Admitted);
        let is_right = match event.what {
            "admitted" => is_asking && is_due && state.exceeded_by(object).is_empty(),
            "denied" => {
                let is_named = |quota: &&str| event.message.contains(&format!("exceeded quota: {quota},"));
                is_asking && is_due && state.exceeded_by(object).iter().any(is_named)
            }
            "dropped" => is_asking && is_due && workload.retry.is_none(),
            "gave_up" => is_asking && workload.retry.is_some_and(|(_, give_up)| self.now == object.asked + give_up),
            "waiting" => {
                let victim_is_fair = |&(victim, at): &(usize, usize)| {
                    Some(at) == node && state.workload(&self.objects[victim]).priority < workload.priority
                };
                (is_admitted || object.is_pending())
                    && self.victims.iter().all(victim_is_fair)
                    && node.is_none_or(|node| state.could_preempt(object, node))
            }
            "scheduled" if !is_admitted && !object.is_pending() => false,
            // The events do not tell the moment at which room that was kept is given back.
            "scheduled" if self.nominated == self.now => {
                state.has_room(object, node.unwrap(), &state.residents(object, false))
            }
            "scheduled" => is_best_placement(&state, object, node.unwrap()),
            "bound" => {
                let is_ahead = |other: &Object| {
                    !other.is_pod
                        && other.stage == Stage::Admitted
                        && other.turn < object.turn
                        && state.workload(other).class == Some(0)
                };
                let is_in_turn =
                    workload.class == Some(1) || !state.those(is_ahead).any(|other| state.class_holds(other));
                is_admitted && state.class_holds(object) && is_in_turn
            }
            "preempted" | "terminating" => matches!(object.stage, Stage::Running(_)),
            "ended" if workload.has_pod && !object.is_pod => !self.objects[index + 1].is_charged(),
            "ended" => object.is_charged() && is_due,
            _ => false,
        };
        assert!(is_right, "{event:?}\nis wrong for {object:?}");
    }

    fn follow(&mut self, index: usize, event: &Event, node: Option<usize>) {
        let (now, object) = (self.now, &mut self.objects[index]);
        let workload = &self.case.workloads[object.workload];
        let is_own_claim = workload.has_pod && !object.is_pod;
        match event.what {
            "admitted" => {
                self.admissions += 1;
                (object.stage, object.turn, object.due) = (Stage::Admitted, Some(self.admissions), Time::NEVER);
                // A claim that waits for its Pod has nothing of its own to wait for.
                if !object.is_pod && workload.class == Some(1) {
                    object.served = Some(now);
                }
            }
            "denied" => {
                let due = workload.retry.map_or(now, |(delay, give_up)| (now + delay).min(object.asked + give_up));
                (object.stage, object.due, object.refusals) = (Stage::Refused, due, object.refusals + 1);
                if is_own_claim {
                    (self.objects[index + 1].stage, self.objects[index + 1].due) = (Stage::Refused, due);
                }
            }
            "dropped" | "gave_up" => {
                self.recount.note_dropped(object, now);
                for part in self.objects.iter_mut().filter(|part| part.name == event.name) {
                    assert!(!part.is_charged(), "{part:?} outlives its request");
                    (part.stage, part.due) = (Stage::Gone, Time::NEVER);
                }
            }
            "waiting" => {
                object.stage = node.map_or(Stage::Waiting, Stage::Nominated);
                self.victims.clear();
            }
            "scheduled" | "bound" => {
                object.stage = node.map_or(Stage::Bound, Stage::Running);
                object.served.get_or_insert(now);
                object.due = if is_own_claim { Time::NEVER } else { now + object.runs };
            }
            "preempted" => {
                object.was_preempted = true;
                self.recount.note_preempted(object, now);
                self.victims.push((index, node.unwrap()));
            }
            "terminating" => {
                (object.stage, object.due) = (Stage::Terminating(node.unwrap()), object.due.min(now + workload.grace))
            }
            _ => {
                (object.stage, object.due, object.waited_until) = (Stage::Gone, Time::NEVER, Some(now));
                if object.is_pod && workload.class.is_some() {
                    self.objects[index - 1].due = now;
                }
            }
        }
    }
}

/// Whether the node will do, no other scores higher, and no Pod that is ahead in the queue would fit anywhere.
fn is_best_placement(state: &State, pod: &Object, node: usize) -> bool {
    let rank = |pod: &Object| (Reverse(state.workload(pod).priority), pod.turn);
    // A Pod whose way another placement or a binding opens has been tried before that, and comes round again.
    let is_ahead = |other: &Object| {
        let workload = state.workload(other);
        let is_plain = workload.class.is_none() && !matches!(workload.rule, Rule::Spreads { .. } | Rule::OneZone);
        other.stage == Stage::Waiting && is_plain && rank(other) < rank(pod)
    };
    let feasible = state.feasible(pod);
    feasible.contains(&node)
        && feasible.iter().all(|&other| state.score(pod, other) <= state.score(pod, node))
        && state.those(is_ahead).all(|other| state.feasible(other).is_empty())
}

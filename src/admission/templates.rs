//! Pods as they are asked for, each resolved once to the profile that admission makes of it.

use std::sync::Arc;

use super::quota::{Ledger, Usage};
use super::{Refusal, Rules, cost};
use crate::Quantity;
use crate::cluster::{Cluster, Extras, Interner, Profile, ProfileId, ResourceId, Table, TeamId, TemplateId};
use crate::manifest::{CPU, LabelSelector, MEMORY, Metadata, PodSpec, PodTemplate, Requirements};
use crate::size::Size;
use crate::time::Time;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub team: TeamId,
    pub pod: Arc<PodTemplate>,
    siblings: Option<Arc<LabelSelector>>,
    /// How many Pods of it a controller wants, which disruption budgets go by.
    pub desired: u32,
    /// The version of the rules that it was resolved under.
    version: u32,
    resolved: Option<Result<Resolved, Refusal>>,
}

#[derive(Clone, Debug)]
struct Resolved {
    profile: ProfileId,
    size: Size,
    /// The verdict on a Pod with the template's own amounts.
    verdict: Result<(), Refusal>,
    /// A copy to write other amounts into, if they must be judged.
    scratch: Option<Box<PodSpec>>,
}

/// A template whose Pods cost just their size, which nothing bounds but their own limits.
#[derive(Clone, Copy, Debug)]
struct Plain {
    /// The version of the rules that this holds under.
    version: u32,
    profile: ProfileId,
    size: Size,
}

/// What tells one profile from another: its team, its Pod, and the selector of its siblings.
type ProfileKey = (TeamId, Arc<PodTemplate>, Option<Arc<LabelSelector>>);

#[derive(Clone, Default)]
pub(crate) struct Templates {
    pub all: Table<TemplateId, Template>,
    plain: Table<TemplateId, Option<Plain>>,
    profiles: Interner<ProfileId, ProfileKey>,
}

impl Templates {
    pub fn add(&mut self, team: TeamId, pod: Arc<PodTemplate>, siblings: Option<Arc<LabelSelector>>) -> TemplateId {
        self.all.push(Template { team, pod, siblings, desired: 0, version: 0, resolved: None })
    }

    /// What [`Templates::admit`] would give, if that follows from the Pods that it has admitted before.
    #[inline(always)]
    pub fn recall(&self, id: TemplateId, size: Size, rules: &Rules) -> Option<(ProfileId, Size)> {
        let plain = self.plain.get(id)?.as_ref().filter(|plain| plain.version == rules.version())?;
        let size = size.or(plain.size);
        size.is_within_limits().then_some((plain.profile, size))
    }

    /// The profile that a template's Pods are likely to get.
    #[inline(always)]
    pub fn last_profile(&self, id: TemplateId) -> Option<ProfileId> {
        Some(self.plain.get(id)?.as_ref()?.profile)
    }

    /// Takes a Pod through all of admission but quota, and gives its profile and its whole size.
    #[inline(never)]
    pub fn admit(
        &mut self,
        id: TemplateId,
        size: Size,
        rules: &Rules,
        ledger: &mut Ledger,
        cluster: &mut Cluster,
    ) -> Result<(ProfileId, Size), Refusal> {
        let resolved = match self.all[id].resolved.take().filter(|_| self.all[id].version == rules.version()) {
            Some(resolved) => resolved,
            None => self.resolve(id, rules, ledger, cluster),
        };
        let template = &mut self.all[id];
        template.version = rules.version();
        let resolved = template.resolved.insert(resolved).as_mut().map_err(|refusal| refusal.clone())?;
        if size == Size::AS_TEMPLATE {
            return resolved.verdict.clone().map(|()| (resolved.profile, resolved.size));
        }
        let completed = &cluster.profiles[resolved.profile].pod.spec;
        let spec = resolved.scratch.get_or_insert_with(|| Box::new(completed.clone()));
        write_size(spec, size, &template.pod.spec, completed);
        rules.check(template.team, spec)?;
        Ok((resolved.profile, Size::of(&cost::total(spec))))
    }

    fn resolve(
        &mut self,
        id: TemplateId,
        rules: &Rules,
        ledger: &mut Ledger,
        cluster: &mut Cluster,
    ) -> Result<Resolved, Refusal> {
        let Template { team, pod, siblings, .. } = self.all[id].clone();
        let mut spec = pod.spec.clone();
        rules.complete(team, &mut spec)?;
        let verdict = rules.check(team, &spec);
        let is_plain = verdict.is_ok()
            && rules.limit_ranges(team).next().is_none()
            && spec.all_containers().count() == 1
            && Size::of(&cost::total(&spec)) == Size::of(&pod.spec.containers[0].resources);
        let metadata = Metadata { labels: pod.metadata.labels.clone(), ..Metadata::default() };
        let profile = self.profile(team, PodTemplate { metadata, spec }, siblings, ledger, cluster);
        let size = cluster.profiles[profile].size;
        *self.plain.entry(id) = is_plain.then_some(Plain { version: rules.version(), profile, size });
        Ok(Resolved { profile, size, verdict, scratch: None })
    }

    /// The profile of a Pod that admission has completed.
    pub fn profile(
        &mut self,
        team: TeamId,
        pod: PodTemplate,
        siblings: Option<Arc<LabelSelector>>,
        ledger: &mut Ledger,
        cluster: &mut Cluster,
    ) -> ProfileId {
        let pod = Arc::new(pod);
        let (id, is_new) = self.profiles.add((team, pod.clone(), siblings.clone()));
        if is_new {
            let spec = &pod.spec;
            let (total, scored) = (cost::total(spec), cost::scored_requests(spec));
            let padding = [(ResourceId::CPU, CPU), (ResourceId::MEMORY, MEMORY)].map(|(resource, name)| {
                let [scored, real] =
                    [&scored, &total.requests].map(|list| resource.amount_of(list.get(name).unwrap_or_default()));
                scored - real
            });
            let profile = Profile {
                team,
                siblings,
                tariff: ledger.tariff(team, Usage::of_pod(spec, &total)),
                finished_tariff: None,
                size: Size::of(&total),
                padding,
                extras: extras(spec, &total, cluster).into_boxed_slice(),
                priority: spec.priority.unwrap_or(0),
                preempts: spec.preemption_policy.as_deref() != Some("Never"),
                has_conditions: !spec.scheduling_gates.is_empty()
                    || !spec.node_name.is_empty()
                    || spec.claim_volumes().next().is_some(),
                deadline: spec.active_deadline_seconds.map_or(Time::NEVER, Time::from_seconds),
                grace: Time::from_seconds(spec.termination_grace_period_seconds.unwrap_or(30).max(0)),
                ready: 0,
                pod,
            };
            cluster.profiles.push(profile);
        }
        id
    }
}

fn extras(spec: &PodSpec, total: &Requirements, cluster: &mut Cluster) -> Extras {
    let mut extras = Extras::new();
    for (name, amount) in
        total.requests.iter().filter(|(name, amount)| !matches!(name.as_str(), CPU | MEMORY) && !amount.is_zero())
    {
        let resource = cluster.resources.intern(name);
        extras.push((resource, resource.amount_of(amount)));
    }
    extras.extend(Some((ResourceId::VOLUMES, spec.claim_volumes().count() as i64)).filter(|&(_, count)| count > 0));
    extras
}

/// Gives the first container a Pod's own amounts. A request that was `asked` for only as a limit follows the limit.
fn write_size(spec: &mut PodSpec, size: Size, asked: &PodSpec, completed: &PodSpec) {
    let (Some(target), Some(asked), Some(completed)) =
        (spec.containers.first_mut(), asked.containers.first(), completed.containers.first())
    else {
        return;
    };
    let (target, completed) = (&mut target.resources, &completed.resources);
    for (name, request, limit) in Size::RESOURCES {
        let request = if asked.resources.requests.get(name).is_some() { request } else { limit };
        for (list, usual, own) in [
            (&mut target.requests, &completed.requests, size.0[request]),
            (&mut target.limits, &completed.limits, size.0[limit]),
        ] {
            if let Some(usual) = usual.get(name) {
                list.set(name, if own == 0 { usual } else { Quantity::new(own.into(), usual.family()) });
            }
        }
    }
}

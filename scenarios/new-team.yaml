# Can I take on this team without hurting the others? A variant adds the team and its work; a second adds a node too.
#
#   quotasim run scenarios/new-team.yaml
#
# The existing teams' Pods arrive at the same moments in every variant, so what changes for them is the newcomer's doing.
name: new-team
duration: 7d
seeds: 20

nodes:
  general: {count: 4, cpu: 8, memory: 32Gi}

teams:
  web:
    quota: {requests.cpu: 20}
  data:
    quota: {requests.cpu: 16}

workloads:
  builds:
    team: web
    arrivals: {rate: 12/h, daily: {peak: "14:00", ratio: 3}}
    pod: {cpu: 1, memory: 2Gi}
    duration: {lognormal: {median: 30m, p95: 2h}}
  queries:
    team: data
    arrivals: {rate: 4/h}
    pod: {cpu: 2, memory: 8Gi}
    duration: {exponential: 1h}

variants:
  with-ml: &with-ml
    teams.ml: {quota: {requests.cpu: 12}}
    workloads.training:
      team: ml
      arrivals: {rate: 16/d}
      pod: {cpu: 4, memory: 16Gi}
      duration: {exponential: 3h}
      on_denied: retry
  with-ml-and-a-node:
    <<: *with-ml
    nodes.general.count: 5

expect:
  - {variant: baseline, team: web, metric: wait_p95, max: 1m}
  - {variant: with-ml-and-a-node, team: web, metric: wait_p95, max: 1m}

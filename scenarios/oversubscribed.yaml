# Three quotas of 16 cores on 32 cores of nodes. Kubernetes allows it, and then it is first come, first served.
#
# While the teams peak apart, nobody notices. A release makes them peak together: Pods pass their quota,
# and wait for a node.
name: oversubscribed
duration: 7d
seeds: 10

nodes:
  general: {count: 4, cpu: 8, memory: 32Gi}

teams:
  api: &team
    quota: {requests.cpu: 16}
  search: *team
  mobile: *team

bursts:
  release: {rate: 3/w, duration: 3h, factor: 3}

workloads:
  api-builds: &builds
    team: api
    arrivals: {rate: 8/h, bursts: release}
    pod: {cpu: 1, memory: 2Gi}
    duration: {lognormal: {median: 30m, p95: 90m}}
  search-builds: {<<: *builds, team: search}
  mobile-builds: {<<: *builds, team: mobile}

variants:
  no-releases: {bursts.release.factor: 1}
  no-oversubscription: {teams.*.quota.requests.cpu: 10}

expect:
  - {variant: baseline, metric: pod_hours_blocked_by_capacity, min: 10}
  - {variant: no-releases, metric: wait_p95, max: 1s}
  - {variant: no-oversubscription, metric: pod_hours_blocked_by_capacity, max: 0}

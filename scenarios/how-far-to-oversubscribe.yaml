# How far can I oversubscribe? Four quotas of 12 cores add up to exactly the 48 cores of the nodes. Larger quotas
# refuse less, until Pods that pass them start to wait for a node.
#
#   quotasim run scenarios/how-far-to-oversubscribe.yaml --sweep 'teams.*.quota.requests.cpu=14,16,18,20,24'
name: how-far-to-oversubscribe
duration: 7d
seeds: 10

nodes:
  general: {count: 6, cpu: 8, memory: 32Gi}

teams:
  api: &team
    quota: {requests.cpu: 12}
  search: *team
  mobile: *team
  data: *team

workloads:
  api-builds: &builds
    team: api
    arrivals: {rate: 10/h, daily: {peak: "14:00", ratio: 2}}
    pod: {cpu: 1, memory: 2Gi}
    duration: {exponential: 50m}
  search-builds: {<<: *builds, team: search}
  mobile-builds: {<<: *builds, team: mobile}
  data-builds: {<<: *builds, team: data}

expect:
  - {metric: wait_p95, max: 1m}

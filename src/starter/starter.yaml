# A scenario: a cluster, the teams that share it, and what they ask for. Change it to look like yours.
#
#   quotasim run scenario.yaml      what happens, and what changes in each variant
#   quotasim check scenario.yaml    whether the expectations hold
#   quotasim size scenario.yaml --vary teams.web.quota.requests.cpu=1..32
#
# To start from a real cluster instead: quotasim init --from snapshot.yaml
name: starter
duration: 14d
seeds: 20                # independent runs; more give narrower intervals

# manifests: [cluster/*.yaml]    # any Kubernetes objects: quotas, LimitRanges, Nodes, a snapshot

nodes:
  general: {count: 4, cpu: 8, memory: 32Gi, price: 0.38}    # the price is for a node-hour

storage:
  standard: {capacity: 2Ti, default: true}

teams:                   # a team is a namespace, and `quota` is a ResourceQuota in it
  web:
    quota: {requests.cpu: 14, requests.memory: 48Gi}
  data:
    quota: {requests.cpu: 16, requests.memory: 64Gi, requests.storage: 1Ti}

workloads:
  builds:
    team: web
    arrivals:
      rate: 20/h                          # at random, with this mean over the week
      daily: {peak: "14:00", ratio: 4}    # the busiest hour has 4 times the quietest
      weekly: {sat: 0.2, sun: 0.2}
    pod: {cpu: 1, memory: 2Gi}            # requests
    duration: {lognormal: {median: 10m, p95: 45m}}
    on_denied: drop                       # as for a bare Pod
  training:
    team: data
    arrivals: {rate: 1/h}
    pod: {cpu: 4, memory: 16Gi}
    pvc: {storage: 100Gi}                 # a claim that lives as long as its Pod
    duration: {exponential: 2h}
    on_denied: retry                      # as a Job does
  # history: {trace: trace.csv}           # or replay what really happened

variants:                # each runs beside the baseline, on the same arrivals
  more-for-web: {teams.web.quota.requests.cpu: 20}
  three-nodes: {nodes.general.count: 3}

expect:
  - {team: web, metric: denial_rate, max: 5%}
  - {variant: baseline, team: web, metric: wait_p95, max: 1m}

# Fixed quotas beside the three policies. One team is busy by day and the other by night.
#
# Proportional quotas hand out more than the cluster has, elastic ones follow each team, and provisioning buys
# nodes for every quota that it raises. Compare denials, waiting and cost.
name: quota-policies
duration: 8d
warmup: 1d
seeds: 5

nodes:
  general: {count: 4, cpu: 16, memory: 64Gi, price: 0.8}
teams:
  web: {quota: {requests.cpu: 32}}
  batch: {quota: {requests.cpu: 32}}

workloads:
  builds: &builds
    team: web
    arrivals: {rate: 25/h, daily: {peak: "14:00", ratio: 8}}
    pod: {cpu: 2, memory: 4Gi}
    duration: {lognormal: {median: 25m, p95: 1h}}
    on_denied: {retry: {delay: 1m, give_up: 1h}}
  reports: {<<: *builds, team: batch, arrivals: {rate: 25/h, daily: {peak: "02:00", ratio: 8}}}

variants:
  proportional:
    policies: {shares: {proportional: {weights: {web: 1, batch: 1}, keys: [requests.cpu], oversubscription: 1.75}}}
  elastic:
    policies: {follow: {interval: 2m, elastic: {floor: {requests.cpu: 16}, ceiling: {requests.cpu: 60}, headroom: 50%}}}
  provisioning:
    policies: {grow: {delay: 5m, provisioning: {pool: general, ceiling: {requests.cpu: 64}}}}

expect:
  - {variant: baseline, metric: denial_rate, min: 25%}
  - {variant: proportional, metric: denial_rate, max: 10%}
  - {variant: elastic, metric: denial_rate, max: 10%}
  - {variant: provisioning, metric: cost, min: 900}

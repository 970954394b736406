# How many nodes, and at what cost? A large node is cheaper for each core, but comes in bigger steps, and it alone
# can take the nightly job.
#
#   quotasim size scenarios/node-mix.yaml --vary nodes.small.count=0..30 --vary nodes.large.count=0..8
name: node-mix
duration: 7d
seeds: 10

nodes:
  small: {count: 10, cpu: 4, memory: 16Gi, price: 0.20}    # for a node-hour
  large: {count: 3, cpu: 16, memory: 64Gi, price: 0.68}

teams:
  ci: {}
  data: {}

workloads:
  builds:
    team: ci
    arrivals: {rate: 30/h, daily: {peak: "14:00", ratio: 3}}
    pod: {cpu: 1, memory: 3Gi}
    duration: {lognormal: {median: 30m, p95: 2h}}
  nightly:
    team: data
    arrivals: {every: 1d, start: 2h}
    pod: {cpu: 12, memory: 48Gi}
    duration: 3h

expect:
  - {team: ci, metric: wait_p95, max: 1m}
  - {team: data, metric: wait_mean, max: 1h}

# `testing` is held to 1 core and 1 GiB, and `production` may use any amount.
#
# Without the quota, a burst of tests fills the nodes and production waits.
name: testing-and-production
duration: 3d
seeds: 10

nodes:
  general: {count: 3, cpu: 4, memory: 8Gi}

teams:
  production: {}
  testing:
    quota: {requests.cpu: 1, requests.memory: 1Gi}
    # Under a quota on cpu, a Pod that requests none is refused. A LimitRange gives it a request.
    limit_range:
      default_request: {cpu: 250m, memory: 256Mi}

workloads:
  requests:
    team: production
    arrivals: {rate: 20/h}
    pod: {cpu: 500m, memory: 1Gi}
    duration: {exponential: 30m}
  tests:
    team: testing
    arrivals: {rate: 6/d, batch: 30}    # a whole suite at once
    pod: {}
    duration: {uniform: [10m, 20m]}
    on_denied: {retry: 10m}

variants:
  no-quota: {teams.testing.quota: null}

expect:
  - {variant: baseline, team: production, metric: wait_mean, max: 1s}
  - {variant: baseline, team: testing, metric: requested_peak, resource: cpu, max: 1}
  - {team: production, metric: denial_rate, max: 0}

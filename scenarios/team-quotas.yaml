# What quota should each team get? All three were given the same 24 cores, whatever they run.
#
#   quotasim size scenarios/team-quotas.yaml --vary 'teams.*.quota.requests.cpu=1..64'
#
# There are no nodes, so only the quotas hold anything back.
name: team-quotas
duration: 7d
seeds: 20

teams:
  web: &team
    quota: {requests.cpu: 24}
  data: *team
  docs: *team

workloads:
  previews:
    team: web
    arrivals: {rate: 10/h, daily: {peak: "14:00", ratio: 3}}
    pod: {cpu: 500m, memory: 1Gi}
    duration: {lognormal: {median: 40m, p95: 3h}}
  queries:
    team: data
    arrivals: {rate: 4/h}
    pod: {cpu: 2, memory: 8Gi}
    duration: {exponential: 1h}
  site-builds:
    team: docs
    arrivals: {rate: 2/h}
    pod: {cpu: 1, memory: 1Gi}
    duration: {exponential: 20m}

expect:
  - {team: "*", metric: denial_rate, max: 1%}

# Two teams share 16 cores and 32 GiB. Team A may request 10 cores and 20 GiB, team B 4 cores and 10 GiB,
# and 2 cores and 2 GiB stay in reserve.
#
# The quotas add up to less than the cluster, so it never runs out. The price is that team B is refused at its
# daily peak while cores stand idle.
name: two-teams
duration: 7d
seeds: 10

nodes:
  general: {count: 4, cpu: 4, memory: 8Gi}

teams:
  team-a:
    quota: {requests.cpu: 10, requests.memory: 20Gi}
  team-b:
    quota: {requests.cpu: 4, requests.memory: 10Gi}

workloads:
  builds:
    team: team-a
    arrivals: {rate: 24/h, daily: {peak: "11:00", ratio: 3}}
    pod: {cpu: 500m, memory: 1Gi}
    duration: {lognormal: {median: 15m, p95: 1h}}
  reports:
    team: team-b
    arrivals: {rate: 4/h, daily: {peak: "16:00", ratio: 4}}
    pod: {cpu: 1, memory: 2Gi}
    duration: {exponential: 30m}

variants:
  spend-the-reserve: {teams.team-b.quota: {requests.cpu: 6, requests.memory: 12Gi}}

expect:
  - {team: team-a, metric: denial_rate, max: 1%}
  - {variant: baseline, metric: headroom_min, resource: cpu, stat: p5, min: 2}
  - {variant: spend-the-reserve, team: team-b, metric: denial_rate, max: 5%}

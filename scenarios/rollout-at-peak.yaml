# A quota that covers the autoscaler's maximum, and nothing for a rollout's surge.
#
# At night the shop rolls out in minutes. At its afternoon peak it has 20 replicas on a quota of 20 cores: the
# surge Pods are refused, and the rollout hangs until demand falls.
name: rollout-at-peak
start: 2027-01-04T00:00:00Z
duration: 7d
seeds: 5

manifests: [manifests/shop.yaml]
nodes:
  general: {count: 4, cpu: 8, memory: 32Gi}
teams:
  web:
    quota: {requests.cpu: 20}

controllers:
  web/Deployment/shop:
    startup: 45s
    demand: {cpu: 11, daily: {peak: "14:00", ratio: 4}, noise: 5%}

timeline:
  release: {at: 13h, every: 1d, rollout: web/Deployment/shop}

variants:
  at-night: {timeline.release.at: 2h}
  room-to-surge: {teams.web.quota.requests.cpu: 30}

expect:
  - {variant: baseline, metric: rollout_duration, min: 2h}
  - {variant: at-night, metric: rollout_duration, max: 10m}
  - {variant: room-to-surge, metric: rollouts_finished, min: 7}

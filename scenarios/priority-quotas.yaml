# One team with a quota for each priority class, so that not everything can be urgent.
#
# Urgent Pods preempt the others when the nodes are full. The quota on `high` bounds the harm that they do.
name: priority-quotas
duration: 7d
seeds: 10

nodes:
  general: {count: 3, cpu: 8, memory: 32Gi}

priorities:
  high: 1000
  medium: {value: 500, default: true}
  low: {value: 0, preempts: false}

teams:
  platform:
    quotas:
      pods-high: {priority: high, requests.cpu: 8, pods: 10}
      pods-medium: {priority: medium, requests.cpu: 12, pods: 20}
      pods-low: {priority: low, requests.cpu: 20, pods: 40}

workloads:
  hotfixes:
    team: platform
    arrivals: {rate: 2/h}
    pod: {cpu: 2, memory: 4Gi, priority: high}
    duration: {exponential: 30m}
  builds:
    team: platform
    arrivals: {rate: 12/h, daily: {peak: "14:00", ratio: 3}}
    pod: {cpu: 1, memory: 2Gi}    # gets the default class
    duration: {lognormal: {median: 20m, p95: 1h}}
  backfill:
    team: platform
    arrivals: {rate: 7/h}
    pod: {cpu: 1, memory: 2Gi, priority: low}
    duration: {exponential: 2h}

expect:
  - {metric: denial_rate, max: 5%}
  - {metric: pods_preempted, min: 1}

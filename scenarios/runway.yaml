# When do we run out? Services and their volumes grow by a tenth a month, against fixed quotas, nodes and storage.
#
#   quotasim run scenarios/runway.yaml
name: runway
start: 2027-01-04
duration: 1y
seeds: 30

nodes:
  general: {count: 12, cpu: 16, memory: 64Gi}
storage:
  ssd: {capacity: 6Ti}

teams:
  shop:
    quota: {requests.cpu: 120}
  search:
    quota: {requests.cpu: 150}

workloads:
  shop-services:
    team: shop
    arrivals: {rate: 2/d, growth: 10%/30d}
    pod: {cpu: 1, memory: 4Gi}
    duration: {exponential: 30d}
  search-indexes:
    team: search
    arrivals: {rate: 1/d, growth: 10%/30d}
    pod: {cpu: 2, memory: 8Gi}
    pvc: {storage: 100Gi, class: ssd}
    duration: {exponential: 20d}

expect:
  - {metric: pool_runs_out, resource: general, stat: p5, min: 90d}
  - {team: "*", metric: quota_runs_out, stat: p5, min: 90d}

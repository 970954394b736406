# Does the cluster survive losing a zone for four hours?
#
# With six nodes it does not: two zones cannot hold the service. With nine, or with an autoscaler, the service is
# back within minutes. The database's third replica waits for its zone whatever is done, as its volume is there.
name: zone-loss
duration: 12h
warmup: 1h
seeds: 5

manifests: [manifests/zonal.yaml]
nodes:
  general: {count: 6, cpu: 8, memory: 32Gi, zones: [a, b, c], price: 0.4}
storage:
  disk: {binding: WaitForFirstConsumer}
teams:
  web: {quota: {requests.cpu: 50}}

timeline:
  outage: {at: 4h, lose_zone: {zone: a, for: 4h}}

variants:
  nine-nodes: {nodes.general.count: 9}
  autoscaled: {nodes.general.autoscale: {min: 6, max: 9}}

expect:
  - {variant: baseline, team: web, metric: recovery_max, min: 3h}
  - {variant: nine-nodes, team: web, metric: recovery_max, max: 10m}
  - {variant: autoscaled, team: web, metric: recovery_max, max: 15m}
  - {variant: nine-nodes, team: data, metric: recovery_max, min: 4h}

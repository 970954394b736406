# A small scenario with most features on, for the fuzzer to change.
start: 2027-01-04
duration: 1h
warmup: 5m
nodes:
  a: {count: 2, cpu: 4, memory: 8Gi, zones: [a, b], price: 1, failures: {mtbf: 1h, mttr: 10m}}
  b: {cpu: 2, memory: 4Gi, autoscale: {min: 0, max: 3, delay: 1m, idle: 2m}, spot: {lifetime: 30m, notice: 2m, replace: 3m}}
storage:
  disk: {capacity: 10Gi, default: true, price: 0.1}
priorities: {high: 1000}
teams:
  t: {quota: {requests.cpu: 6, requests.storage: 8Gi}, limit_range: {default_request: {cpu: 100m}}}
  u: {quota: {pods: 9}, inject: {cpu: 100m}}
shared_quotas:
  all: {teams: [t, u], pods: 20}
policies:
  p: {interval: 10m, delay: 1m, elastic: {floor: {requests.cpu: 2}, ceiling: {requests.cpu: 8}, headroom: 25%}}
workloads:
  w:
    team: t
    arrivals: {rate: 9/h, batch: 2, growth: 1%/d, daily: {peak: 9h, ratio: 2}, bursts: {every: 20m, duration: 1m, factor: 2}}
    pod: {cpu: {uniform: [1, 2]}, memory: 1Gi, priority: high}
    pvc: {storage: 1Gi}
    duration: {lognormal: {median: 5m, p95: 20m}}
    on_denied: {retry: {delay: 1m, factor: 2, give_up: 20m}}
    on_evicted: restart
manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: d, namespace: u}
    spec:
      replicas: 3
      strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 25%}}
      selector: {matchLabels: {app: d}}
      template:
        metadata: {labels: {app: d}}
        spec: {terminationGracePeriodSeconds: 30, containers: [{name: c, resources: {requests: {cpu: 500m}}}]}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: d, namespace: u}
    spec:
      scaleTargetRef: {kind: Deployment, name: d}
      minReplicas: 2
      maxReplicas: 6
      metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: c, namespace: u}
    spec:
      schedule: "*/20 * * * *"
      startingDeadlineSeconds: 100
      jobTemplate:
        spec:
          parallelism: 2
          completions: 3
          backoffLimit: 2
          activeDeadlineSeconds: 900
          ttlSecondsAfterFinished: 60
          template: {spec: {restartPolicy: Never, containers: [{name: c}]}}
controllers:
  u/Deployment/d: {startup: 10s, shutdown: 5s, demand: {cpu: 1, noise: 5%, step: 10m}}
  u/CronJob/c: {run_time: {exponential: 2m}, failure_rate: 20%}
timeline:
  roll: {at: 10m, every: 30m, rollout: u/Deployment/d}
  scale: {rate: 1/h, scale: {target: u/Deployment/d, replicas: 4}}
  more: {at: 20m, quota: {team: t, requests.cpu: 7}}
  add: {at: 25m, add_nodes: {pool: a, count: 1}}
  drain: {at: 15m, drain: {pool: a, count: 1, for: 5m}}
  upgrade: {at: 30m, upgrade: {pool: a, surge: 1, takes: 3m, timeout: 10m}}
  outage: {at: 45m, lose_zone: {zone: a, for: 10m}}

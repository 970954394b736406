# Two teams share 16 GPUs on tainted nodes.
#
# Small jobs spread over both nodes, and a job of 8 GPUs then waits although 8 are free in all.
# `pod_hours_fragmentation` measures that, and a scheduler that packs nodes ends it.
name: gpus
duration: 30d
seeds: 10

nodes:
  general: {count: 2, cpu: 16, memory: 64Gi, price: 0.77}
  gpu:
    count: 2
    cpu: 96
    memory: 768Gi
    nvidia.com/gpu: 8
    taints: [nvidia.com/gpu=present:NoSchedule]
    price: 32

teams:
  research:
    quota: {requests.nvidia.com/gpu: 8}    # a device is limited by its `requests.` key alone
  product:
    quota: {requests.nvidia.com/gpu: 8}

workloads:
  training:
    team: research
    arrivals: {rate: 1/d}
    pod: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8, tolerations: nvidia.com/gpu}
    duration: {lognormal: {median: 4h, p95: 12h}}
    on_denied: {retry: {delay: 15m, give_up: 2d}}
  experiments:
    team: product
    arrivals: {rate: 1/h}
    pod: {tolerations: nvidia.com/gpu}
    shapes:
      - {weight: 4, pod: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 1}}
      - {weight: 1, pod: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 2}}
    duration: {exponential: 2h}

variants:
  packed: {scheduler.scoring: MostAllocated}

expect:
  - {team: "*", metric: requested_peak, resource: nvidia.com/gpu, max: 8}
  - {variant: baseline, team: research, metric: pod_hours_fragmentation, min: 10}
  - {team: product, metric: denial_rate, max: 5%}

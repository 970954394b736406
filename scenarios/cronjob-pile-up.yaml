# A CronJob in a namespace that a nightly batch fills for four hours.
#
# With `concurrencyPolicy: Allow`, a Job is made every five minutes and none gets its Pod; when the batch ends
# they all start at once. With `Forbid`, one Job waits and the other times are skipped.
name: cronjob-pile-up
duration: 3d
seeds: 5

manifests: [manifests/export-job.yaml]
nodes:
  general: {count: 2, cpu: 16, memory: 64Gi}
teams:
  data:
    quota: {requests.cpu: 16}

workloads:
  nightly:
    team: data
    arrivals: {every: 1d, start: 1h4m}
    pod: {cpu: 16, memory: 32Gi}
    duration: 4h
    on_denied: retry

controllers:
  data/CronJob/export: {run_time: {lognormal: {median: 90s, p95: 3m}}, failure_rate: 2%}

variants:
  forbid: {manifests: [manifests/export-job-forbid.yaml]}

expect:
  - {variant: baseline, metric: jobs_active_peak, min: 45}
  - {variant: forbid, metric: jobs_active_peak, max: 1}

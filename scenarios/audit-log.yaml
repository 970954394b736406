# Three minutes of a real cluster's audit log, replayed on the nodes and under the quotas that the log shows.
# Five teams share 12 nodes; four of them hit a quota. docs/recordings.md says how to record your own.
name: audit-log

workloads:
  history:
    trace: recorded/audit.jsonl.gz   # logged with recorded/audit-policy.yaml, without its reads
    with_cluster: true               # the log's nodes, quotas and LimitRanges too

variants:
  more-for-checkout: {teams.checkout.quota.requests.cpu: 12}
  half-as-busy-again: {workloads.history.scale: 1.5}

# Preview environments cost little cpu, but each takes a load balancer, and each release leaves a Secret behind.
#
# A `template` can be any object that a quota counts. With no nodes, only the quotas are simulated.
name: object-counts
duration: 30d
seeds: 10

teams:
  previews:
    quota:
      services.loadbalancers: 8
      secrets: 200
      count/certificates.cert-manager.io: 10

manifests:
  # A quota tracks a custom kind only if it is defined.
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: certificates.cert-manager.io}
    spec: {group: cert-manager.io, scope: Namespaced, names: {kind: Certificate, plural: certificates}}

workloads:
  load-balancers:
    team: previews
    arrivals: {rate: 6/d, weekly: {sat: 0, sun: 0}}
    template:
      apiVersion: v1
      kind: Service
      spec: {type: LoadBalancer, ports: [{port: 443}]}
    duration: {exponential: 1d}
  certificates:
    team: previews
    arrivals: {rate: 4/d}
    template: {apiVersion: cert-manager.io/v1, kind: Certificate}
    duration: {exponential: 1d}
  release-history:
    team: previews
    arrivals: {every: 3h}
    template: {apiVersion: v1, kind: Secret}
    duration: forever

expect:
  # Eight Secrets a day use up 200 in 25 days.
  - {team: previews, metric: quota_runs_out, resource: quota/secrets, min: 25d}
  - {team: previews, metric: objects_denied, min: 40}

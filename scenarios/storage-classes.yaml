# Gold storage is fast and scarce, bronze is cheap. Each team has a quota on each class.
#
# A claim over its team's quota is refused. One within its quota waits if the class is full.
name: storage-classes
duration: 90d
seeds: 10

storage:
  gold: {capacity: 800Gi, price: 0.17}    # for a GiB-month
  bronze: {capacity: 10Ti, price: 0.04, default: true}

teams:
  databases:
    quota:
      gold.storageclass.storage.k8s.io/requests.storage: 500Gi
      bronze.storageclass.storage.k8s.io/requests.storage: 100Gi
  analytics:
    quota:
      gold.storageclass.storage.k8s.io/requests.storage: 500Gi
      requests.storage: 5Ti
      persistentvolumeclaims: 60

workloads:
  clones:
    team: databases
    arrivals: {rate: 2/d}
    pvc: {storage: {choice: {20Gi: 3, 100Gi: 1}}, class: gold}
    duration: {exponential: 4d}
  scratch:
    team: analytics
    arrivals: {rate: 6/d, growth: 10%/30d}
    shapes:
      - weight: 4
        pvc: {storage: {pareto: {min: 20Gi, alpha: 1.5}, max: 1Ti}}
        duration: {exponential: 7d}
      - weight: 1
        pvc: {storage: 100Gi, class: gold}
        duration: {exponential: 2d}

variants:
  more-gold: {storage.gold.capacity: 1000Gi}

expect:
  - {team: "*", metric: denial_rate, max: 15%}
  - {variant: more-gold, metric: pvc_wait_mean, max: 0}

# Quotas by VolumeAttributesClass: one storage class, sold at three speeds.
#
# Each quota counts only the claims of its class, so gold runs out while copper has room.
name: volume-attributes
duration: 60d
seeds: 10

storage:
  standard: {default: true}

teams:
  databases:
    quotas:
      pvcs-gold: {attributes_class: gold, requests.storage: 10Gi, persistentvolumeclaims: 5}
      pvcs-silver: {attributes_class: silver, requests.storage: 20Gi, persistentvolumeclaims: 10}
      pvcs-copper: {attributes_class: copper, requests.storage: 30Gi, persistentvolumeclaims: 15}

workloads:
  volumes:
    team: databases
    arrivals: {rate: 12/d}
    pvc: {storage: 2Gi}
    duration: {exponential: 1d}
    shapes:
      - pvc: {attributes_class: gold}
      - pvc: {attributes_class: silver}
      - pvc: {attributes_class: copper}

expect:
  # Erlang B for 4 erlangs on 5, 10 and 15 places gives 19.9%, 0.5% and 0.0%, which is 6.8% in all.
  - {metric: denial_rate, min: 5.5%, max: 8%}

# The Pod is sized by the LimitRange, and limits.memory runs out long before the nodes do.
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {kubernetes.io/hostname: node-a}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: {kubernetes.io/hostname: node-b}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: team}
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 200m, memory: 256Mi}
      default: {cpu: 500m, memory: 768Mi}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute, namespace: team}
spec:
  hard: {requests.cpu: "6", limits.cpu: "16", limits.memory: 12Gi, pods: "30"}
---
apiVersion: v1
kind: Pod
metadata: {name: existing, namespace: team}
spec:
  nodeName: node-a
  containers:
    - name: main
      image: app
      resources:
        requests: {cpu: 300m}

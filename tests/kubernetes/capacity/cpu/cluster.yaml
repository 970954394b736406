# Each node keeps a remainder of cpu too small for the Pod, and the largest node is tainted.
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
  capacity: {cpu: 3920m, memory: 16Gi, pods: "110"}
  allocatable: {cpu: 3920m, memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: {kubernetes.io/hostname: node-b}
status:
  capacity: {cpu: 7910m, memory: 32Gi, pods: "110"}
  allocatable: {cpu: 7910m, memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels: {kubernetes.io/hostname: node-c}
status:
  capacity: {cpu: "2", memory: 8Gi, pods: "110"}
  allocatable: {cpu: "2", memory: 8Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-d
  labels: {kubernetes.io/hostname: node-d}
spec:
  taints: [{key: dedicated, value: batch, effect: NoSchedule}]
status:
  capacity: {cpu: "16", memory: 64Gi, pods: "110"}
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute, namespace: team}
spec:
  hard: {requests.cpu: "40", pods: "50"}
---
apiVersion: v1
kind: Pod
metadata: {name: existing, namespace: team}
spec:
  nodeName: node-b
  containers:
    - name: main
      image: app
      resources:
        requests: {cpu: 2500m, memory: 4Gi}

apiVersion: v1
kind: Pod
metadata: {name: web, namespace: team}
spec:
  containers:
    - name: main
      image: app
    - name: proxy
      image: proxy
      resources:
        limits: {cpu: 100m, memory: 128Mi}

apiVersion: v1
kind: Pod
metadata: {name: web, namespace: team}
spec:
  containers:
    - name: main
      image: app
      resources:
        requests: {cpu: 700m, memory: 512Mi}

apiVersion: batch/v1
kind: CronJob
metadata: {name: export, namespace: data}
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Allow
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: export, image: export, resources: {requests: {cpu: 1, memory: 1Gi}}}

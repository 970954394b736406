# Joins the shards into results/ on the same claim. Apply it once `quotasim-shards` is complete.
apiVersion: batch/v1
kind: Job
metadata:
  name: quotasim-merge
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: quotasim
          image: quotasim:0.1.0
          workingDir: /study
          command: [sh, -c, "exec quotasim merge shards/* --out results"]
          resources:
            requests: {cpu: 1, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: study, mountPath: /study}
      volumes:
        - name: study
          persistentVolumeClaim: {claimName: quotasim-study}

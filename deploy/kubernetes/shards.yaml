# Runs a study in 8 shards. The claim `quotasim-study` must be ReadWriteMany, and hold scenario.yaml and its files.
# To change the number of shards, change `completions` and the 8 in `--shard` together.
apiVersion: batch/v1
kind: Job
metadata:
  name: quotasim-shards
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # Bad input is the same for every shard and every try.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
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
          command: [quotasim, run, scenario.yaml]
          args: ["--jobs=2", "--shard=$(JOB_COMPLETION_INDEX)/8", "--out=shards/$(JOB_COMPLETION_INDEX)"]
          resources:
            requests: {cpu: 2, memory: 2Gi}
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

"""One workload a case, changed at random under a quota.

Two ReplicaSets never compete for the same room, since either could win. Nothing depends on which
ordinals of a Parallel StatefulSet, or which nodes of a DaemonSet, got the Pods that a quota allowed.
Each revision requests its own amount of memory, so `used` shows how many Pods each has. Workloads
select their own case's nodes, so that cases can be recorded side by side.
"""

from .log import GPU, INSTANT, Json, Log, claim_spec, container

RETRY = 4  # Seconds in which every controller tries again, given --min-resync-period=1s.
ROOM = {"cpu": "256", "memory": "1Ti", "pods": "110", GPU: "64"}
AMPLE = 100  # Pods: more than any workload here asks for.


class Controllers(Log):
    def __init__(self, seed: int) -> None:
        super().__init__("controllers", seed)
        self.pool = {"pool": self.namespace}
        self.cpu = 50 * self.between(2, 10)
        self.revision = 0
        self.node(f"node-{seed}", ROOM, self.pool)

    def template(self, cpu: int | None = None, gpus: int = 0, **spec: object) -> Json:
        """The next revision's Pod template."""
        requests = {"cpu": f"{cpu or self.cpu}m", "memory": f"{1024 + 32**self.revision}Ki"}
        self.revision += 1
        containers = [container("main", requests, {GPU: str(gpus)} if gpus else None)]
        pod = {"nodeSelector": self.pool, "containers": containers} | spec
        return {"metadata": {"labels": {"app": "app"}}, "spec": pod}

    def room_for(self, pods: int) -> Json:
        return {"requests.cpu": f"{pods * self.cpu + self.between(0, self.cpu - 1)}m"}

    def quota(self, hard: Json) -> None:
        self.create("ResourceQuota", "quota", 0.5, spec={"hard": {"requests.memory": "100Gi"} | hard})

    def set_quota(self, hard: Json) -> None:
        self.patch("ResourceQuota", "quota", RETRY, spec={"hard": hard})

    def start(self, kind: str, **spec: object) -> None:
        selector = {"matchLabels": {"app": "app"}}
        self.create(kind, "app", RETRY, spec={"selector": selector, "template": self.template()} | spec)

    def change(self, kind: str, **spec: object) -> None:
        self.patch(kind, "app", RETRY, spec=spec)

    def rolling(self) -> Json:
        bounds: list[tuple[int | str, int | str]] = [
            *((1, 0), (2, 0), (0, 1), (1, 1), (3, 2)),
            *(("25%", "25%"), ("50%", 0), ("10%", "40%"), ("100%", "10%")),
        ]
        surge, unavailable = self.pick(bounds)
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}

    def other_than(self, number: int, low: int, high: int) -> int:
        return self.pick([other for other in range(low, high + 1) if other != number])


def rollouts(log: Controllers) -> None:
    """Scaling, then a rollout to Pods of another size, twice over. Each ends with ample quota."""
    replicas = log.between(3, 7)
    log.quota(log.room_for(log.between(2, 8)))
    log.start("Deployment", replicas=replicas, strategy={"type": "Recreate"} if log.chance(0.25) else log.rolling())
    for _ in range(2):
        replicas = log.other_than(replicas, 2, 8)
        log.change("Deployment", replicas=replicas)
        log.set_quota(log.room_for(replicas + log.between(0, 1)))
        log.cpu = max(50, log.cpu + 50 * log.between(-1, 5))
        log.change("Deployment", template=log.template())
        log.set_quota(log.room_for(AMPLE))
    log.delete("Deployment", "app", RETRY)


def stalled_rollout(log: Controllers) -> None:
    """Scaling while the new Pods lack something that the old ones do not need."""
    replicas = log.between(4, 10)
    by_quota = log.chance(0.6)
    log.quota({f"requests.{GPU}": str(log.between(0, 2)), "count/replicasets.apps": "5"})
    log.start("Deployment", replicas=replicas, strategy=log.rolling())
    template = log.template(gpus=1) if by_quota else log.template(nodeSelector=log.pool | {"disk": "ssd"})
    log.change("Deployment", template=template)
    for _ in range(4):
        replicas = log.other_than(replicas, 3, 14)
        log.change("Deployment", replicas=replicas)
    if by_quota:
        log.set_quota({f"requests.{GPU}": str(AMPLE)})
    else:
        log.patch("Node", f"node-{log.seed}", RETRY, metadata={"labels": {"disk": "ssd"}})
    log.change("Deployment", replicas=log.other_than(replicas, 0, 6))


def rollout_in_a_full_quota(log: Controllers) -> None:
    """Scaling a rollout that has no room to surge: up, where neither side gains a Pod, or down."""
    replicas = log.between(5, 9)
    log.quota(log.room_for(replicas))
    strategy = {"rollingUpdate": {"maxSurge": log.pick([1, 2, "25%", "50%"]), "maxUnavailable": 0}}
    log.start("Deployment", replicas=replicas, strategy=strategy)
    log.change("Deployment", template=log.template())
    for _ in range(2):
        log.change("Deployment", replicas=replicas + log.between(1, 6))
    log.change("Deployment", replicas=replicas - log.between(1, 3))
    log.set_quota(log.room_for(AMPLE))


def ordered_set(log: Controllers) -> None:
    storage_class = f"disk-{log.seed}"
    log.create("StorageClass", storage_class, INSTANT, provisioner="disk.example.com")
    log.quota(log.room_for(log.between(2, 4)) | {"requests.storage": f"{log.between(6, 14)}Gi"})
    replicas = log.between(2, 5)
    log.start(
        "StatefulSet",
        replicas=replicas,
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim_spec("2Gi", storage_class)}],
        persistentVolumeClaimRetentionPolicy={"whenDeleted": log.pick(["Retain", "Delete"])},
    )
    for step in log.some(["scale", "scale", "scale", "cpu", "storage", "update", "delete"], 7, 7):
        if step == "scale":
            replicas = log.other_than(replicas, 1, 6)
            log.change("StatefulSet", replicas=replicas)
        elif step == "cpu":
            log.set_quota(log.room_for(log.between(2, 7)))
        elif step == "storage":
            log.set_quota({"requests.storage": f"{log.between(8, 16)}Gi"})
        elif step == "update":
            log.change("StatefulSet", template=log.template(log.cpu + 50 * log.between(0, 3)))
        else:
            log.delete("Pod", "app-0", RETRY)
    log.delete("StatefulSet", "app", RETRY)


def parallel_set(log: Controllers) -> None:
    replicas = log.between(3, 6)
    log.quota(log.room_for(log.between(1, replicas - 1)))
    log.start("StatefulSet", replicas=replicas, podManagementPolicy="Parallel")
    log.change("StatefulSet", replicas=replicas + 2)
    log.set_quota(log.room_for(replicas))
    log.set_quota(log.room_for(replicas + 2))
    log.change("StatefulSet", template=log.template(log.cpu + 50 * log.between(0, 4)))
    log.change("StatefulSet", replicas=0)


def daemons(log: Controllers) -> None:
    names = [f"node-{log.seed}-{i}" for i in range(log.between(3, 5))]
    taints = [{"key": "dedicated", "effect": "NoSchedule"}]
    specs: list[Json] = [{}, {}, {"unschedulable": True}, {"taints": taints}]
    for name in names:
        log.node(name, ROOM, log.pool, spec=log.pick(specs))
    log.quota(log.room_for(log.between(1, 2)))
    log.start("DaemonSet")
    log.node(f"node-{log.seed}-late", ROOM, log.pool, RETRY)
    log.set_quota(log.room_for(3))
    log.set_quota(log.room_for(AMPLE))
    changes: list[Json] = [
        {"metadata": {"labels": {"pool": None}}},
        {"spec": {"taints": taints}},
        {"spec": {"taints": None}},
    ]
    for name, change in zip(log.some(names, 3, 3), changes, strict=True):
        log.patch("Node", name, RETRY, **change)
    log.change("DaemonSet", template=log.template(tolerations=[{"key": "dedicated", "operator": "Exists"}]))
    log.delete("DaemonSet", "app", RETRY)


def job(log: Controllers) -> None:
    log.quota(log.room_for(log.between(1, 4)) | {"count/pods": str(log.between(4, 7))})
    parallelism, suspended = log.between(2, 6), False
    spec = {"parallelism": parallelism, "completions": log.between(4, 9)}
    log.create("Job", "app", RETRY, spec=spec | {"template": log.template(restartPolicy="Never")})
    for step in log.some(["scale", "scale", "quota", "quota", "suspend", "suspend"], 6, 6):
        if step == "scale":
            parallelism = log.other_than(parallelism, 1, 8)
            log.change("Job", parallelism=parallelism)
        elif step == "quota":
            log.set_quota(log.room_for(log.between(2, 8)))
        else:
            suspended = not suspended
            log.change("Job", suspend=suspended)
    log.delete("Job", "app", RETRY)


STORIES = [rollouts, stalled_rollout, ordered_set, job, stalled_rollout, daemons, rollout_in_a_full_quota, parallel_set]


def generate(seed: int) -> Log:
    log = Controllers(seed)
    STORIES[seed % len(STORIES)](log)
    return log

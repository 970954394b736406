"""Ever larger Pods against a few full nodes.

The last tie-break among victims and among nodes is the start time, which counts in seconds. The
load is pinned with nodeName and starts over a second apart, so no tie is left to chance. Each
preemptor is deleted again, since one that needs no victim may land on any of several nodes.
"""

from .log import GPU, HOSTNAME, INSTANT, REQUIRED, Json, Log, container

PRIORITIES = {"scavenger": -10, "low": 10, "medium": 100, "high": 1000}
APPS = ["web", "db", "cache"]
APART = 1.1


def requests(log: Log, quarters: int, gpus: bool) -> list[Json]:
    """A container of so many quarters of a node's cpu, and about as much of its memory."""
    amounts = {"cpu": str(quarters), "memory": f"{1024 * quarters + 256 * log.between(-3, 3)}Mi"}
    return [container("main", amounts, {GPU: "1"} if gpus and log.chance(0.3) else None)]


def fill(log: Log, node: str, gpus: bool) -> None:
    for quarters in log.pick([[1, 1, 1, 1], [2, 1, 1], [1, 1, 2], [1, 2, 1], [2, 2], [1, 3]]):
        spec: Json = {"nodeName": node, "containers": requests(log, quarters, gpus)}
        if name := log.pick([None, "scavenger", "low", "low", "low", "medium", "medium", "high"]):
            spec["priorityClassName"] = name
        log.create("Pod", log.fresh_name("load"), APART, metadata={"labels": {"app": log.pick(APPS)}}, spec=spec)


def preempt(log: Log, quarters: int, gpus: bool) -> None:
    priority = log.pick(["low", "medium", "medium", "high", "high", "high", "high", "patient"])
    spec: Json = {"priorityClassName": priority, "containers": requests(log, quarters, gpus)}
    if log.chance(0.25):
        spec["nodeSelector"] = {"pool": log.pick(["even", "odd"])}
    if log.chance(0.3):
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": log.pick(APPS)}}}
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
    name = log.fresh_name("preemptor")
    log.create("Pod", name, 1, spec=spec)
    log.delete("Pod", name, 0.5)


def generate(seed: int) -> Log:
    log = Log("preemption", seed)
    for name, value in PRIORITIES.items():
        log.create("PriorityClass", name, INSTANT, value=value)
    log.create("PriorityClass", "patient", value=2000, preemptionPolicy="Never")
    gpus = log.chance(0.3)
    room = {"cpu": "4", "memory": "5Gi", "pods": "110"} | ({GPU: "2"} if gpus else {})
    nodes = [f"node-{i}" for i in range(log.between(3, 5))]
    for i, node in enumerate(nodes):
        log.node(node, room, {"pool": "odd" if i % 2 else "even"})
    if log.chance(0.4):
        log.create("ResourceQuota", "quota", spec={"hard": {"requests.cpu": str(4 * len(nodes) + 1)}})
    for node in log.some(nodes, len(nodes), len(nodes)):
        fill(log, node, gpus)
    for app in log.some(APPS, 1, 2) if seed % 4 else []:
        budget = {"minAvailable": log.between(2, 5), "selector": {"matchLabels": {"app": app}}}
        log.create("PodDisruptionBudget", app, 1, spec=budget)
    for quarters in (1, 2, 2, 3, 4, 4):
        preempt(log, quarters, gpus)
    return log

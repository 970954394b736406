"""What the generators share: a log under construction, and its seeded choices."""

import copy
import random
from collections.abc import Sequence
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "example.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
INSTANT = 0.02  # The `settle` of an operation that no controller reacts to.

GROUPS = {
    "CronJob": "batch",
    "DaemonSet": "apps",
    "Deployment": "apps",
    "Job": "batch",
    "PodDisruptionBudget": "policy",
    "PriorityClass": "scheduling.k8s.io",
    "ResourceClaim": "resource.k8s.io",
    "RuntimeClass": "node.k8s.io",
    "StatefulSet": "apps",
    "StorageClass": "storage.k8s.io",
}
CLUSTER_SCOPED = {"Namespace", "Node", "PriorityClass", "RuntimeClass", "StorageClass"}


class Log:
    """An operation log in a namespace of its own. The name seeds every choice."""

    def __init__(self, kind: str, seed: int) -> None:
        self.seed = seed
        self.namespace = f"{kind}-{seed}"
        self.random = random.Random(self.namespace)
        self.operations: list[Json] = []
        self.create("Namespace", self.namespace, settle=1)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def some(self, choices: Sequence[T], low: int, high: int) -> list[T]:
        return self.random.sample(choices, min(len(choices), self.between(low, high)))

    def fresh_name(self, prefix: str) -> str:
        return f"{prefix}-{len(self.operations)}"

    def add(self, verb: str, kind: str, name: str, settle: float | None, fields: Json, subresource: str = "") -> None:
        metadata = {"name": name} if kind in CLUSTER_SCOPED else {"name": name, "namespace": self.namespace}
        version = f"{GROUPS[kind]}/v1" if kind in GROUPS else "v1"
        body = {"apiVersion": version, "kind": kind, "metadata": {}} | copy.deepcopy(fields)
        body["metadata"] = metadata | fields.get("metadata", {})
        operation = {"verb": verb, "subresource": subresource, "settle": settle, "object": body}
        self.operations.append({field: value for field, value in operation.items() if value})

    def create(self, kind: str, name: str, settle: float | None = None, **fields: Any) -> None:
        self.add("create", kind, name, settle, fields)

    def patch(self, kind: str, name: str, settle: float | None = None, subresource: str = "", **fields: Any) -> None:
        self.add("patch", kind, name, settle, fields, subresource)

    def delete(self, kind: str, name: str, settle: float | None = None, **fields: Any) -> None:
        self.add("delete", kind, name, settle, fields)

    def node(self, name: str, room: Json, labels: Json, settle: float = INSTANT, **fields: Any) -> None:
        metadata = {"labels": {HOSTNAME: name} | labels}
        self.create("Node", name, settle, metadata=metadata, status={"allocatable": room, "capacity": room}, **fields)


def container(name: str, requests: Json | None = None, limits: Json | None = None) -> Json:
    resources = {field: amounts for field, amounts in (("requests", requests), ("limits", limits)) if amounts}
    return {"name": name, "image": "app"} | ({"resources": resources} if resources else {})


def claim_spec(size: str, storage_class: str | None) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return spec | ({} if storage_class is None else {"storageClassName": storage_class})

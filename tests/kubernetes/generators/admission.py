"""Random objects against random quotas, in a cluster with no nodes.

A case spells bytes in one family (Mi or M), since a recount adds in random order. Each LimitRange
bound names one resource, since errors within a bound come in random order. Nothing lowers a charge
in a way that Kubernetes notices only at its next recount: names are never reused, a Service changes
only its type, and a Pod shrinks only along with its container statuses. Cluster-wide objects carry
the seed and none is a default, so that cases can be recorded side by side.
"""

from collections.abc import Callable

from .log import GPU, HOSTNAME, PREFERRED, REQUIRED, Json, Log, claim_spec, container

TIERS = ["gold", "silver", "copper"]
DEVICE_CLASSES = ["gpu.example.com", "nic.example.com"]
SERVICE_TYPES = ["ClusterIP", "NodePort", "LoadBalancer"]
POD_SCOPES = ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"]
COMPUTE_KEYS = [f"{prefix}{name}" for name in ("cpu", "memory") for prefix in ("", "requests.", "limits.")]
THEMES = ["compute", "scopes", "storage", "objects", "extended", "resize"]


class Admission(Log):
    def __init__(self, seed: int) -> None:
        super().__init__("admission", seed)
        self.theme = THEMES[seed % len(THEMES)]
        self.unit = self.pick(["Mi", "M"])
        self.priorities = [f"{name}-{seed}" for name in ("low", "high")]
        self.classes = [f"{name}-{seed}" for name in ("growing", "fixed")]
        self.runtime = f"sandbox-{seed}"
        self.quotas: dict[str, list[str]] = {}  # The keys that each may have.
        self.made: list[tuple[str, str]] = []  # Asked for, that is: some were denied.
        self.sizes: dict[str, int] = {}

    def cpu(self, millicores: int) -> str:
        return f"{millicores}m" if self.chance(0.7) else f"{millicores / 1000:g}"

    def size(self, steps: int) -> str:
        """A number of bytes, in steps of an eighth of a Gi or G."""
        if steps % 2 == 0 and self.chance(0.4):
            return f"{steps / 8:g}{self.unit.replace('M', 'G')}"
        return f"{steps * (128 if self.unit == 'Mi' else 125)}{self.unit}"

    def recent(self, kind: str) -> str | None:
        names = [name for made, name in self.made if made == kind]
        return self.pick(names[-4:]) if names else None

    def make(self, kind: str, prefix: str, **fields: Json) -> str:
        name = self.fresh_name(prefix)
        self.add("create", kind, name, None, fields)
        self.made.append((kind, name))
        return name

    def hard(self, key: str) -> str:
        if key.endswith("cpu"):
            return self.cpu(50 * self.between(50, 220))
        if key.endswith("memory"):
            return self.size(self.between(30, 110))
        if key.endswith("storage"):
            return self.size(8 * self.between(8, 30))
        if "hugepages" in key:
            return f"{2 * self.between(8, 40)}Mi"
        if key.endswith("devices"):
            return str(self.pick([6, 10, 36, 44]))
        return str(self.between(5, 12) if key.endswith(("pods", "gpu", "claims")) else self.between(2, 5))

    def unscoped_keys(self) -> list[str]:
        storage = ["requests.storage", "persistentvolumeclaims"]
        by_class = [f"{name}.storageclass.storage.k8s.io/{key}" for name in self.classes for key in storage]
        counted = ["secrets", "configmaps", "services", "replicationcontrollers", "resourcequotas"]
        grouped = ["jobs.batch", "cronjobs.batch", "deployments.apps", "resourceclaims.resource.k8s.io"]
        return {
            "storage": [*storage, *by_class, "count/persistentvolumeclaims"],
            "objects": [
                *counted,
                *(f"count/{name}" for name in ["secrets", "services", "serviceaccounts", *grouped]),
                *("services.nodeports", "services.loadbalancers"),
                *(f"{name}.deviceclass.resource.k8s.io/devices" for name in DEVICE_CLASSES),
            ],
            "extended": [
                *(f"{prefix}ephemeral-storage" for prefix in ("", "requests.", "limits.")),
                *("hugepages-2Mi", "requests.hugepages-2Mi", f"requests.{GPU}", f"limits.{GPU}", "count/pods"),
            ],
        }.get(self.theme, [*COMPUTE_KEYS, "pods", "count/pods"])

    def class_expression(self, scope: str, values: list[str]) -> Json:
        operator = self.pick(["In", "In", "NotIn", "Exists", "DoesNotExist"])
        expression: Json = {"scopeName": scope, "operator": operator}
        return expression | ({"values": self.some(values, 1, 2)} if operator.endswith("In") else {})

    def scope(self) -> tuple[Json, list[str]]:
        """A quota's scopes, and the keys that they allow."""
        if self.theme == "storage":
            selector = {"matchExpressions": [self.class_expression("VolumeAttributesClass", TIERS)]}
            return {"scopeSelector": selector}, ["requests.storage", "persistentvolumeclaims"]
        plain = self.pick(POD_SCOPES)
        priority = self.class_expression("PriorityClass", self.priorities)
        specs: list[Json] = [
            {"scopes": [plain]},
            {"scopeSelector": {"matchExpressions": [priority]}},
            {"scopeSelector": {"matchExpressions": [{"scopeName": plain, "operator": "Exists"}, priority]}},
            {"scopes": [plain], "scopeSelector": {"matchExpressions": [priority]}},
        ]
        return self.pick(specs), ["pods", "count/pods"] + ([] if plain == "BestEffort" else COMPUTE_KEYS)

    def create_quota(self) -> None:
        scoped = self.quotas and self.theme != "objects" and self.chance(0.9 if self.theme == "scopes" else 0.65)
        spec, keys = self.scope() if scoped else ({}, self.unscoped_keys())
        name = self.fresh_name("quota")
        chosen = self.some(keys, len(keys) // 3 + 1, len(keys) // 2 + 1)
        self.create("ResourceQuota", name, spec={"hard": {key: self.hard(key) for key in chosen}} | spec)
        self.quotas[name] = keys

    def change_quota(self) -> None:
        name = self.pick(list(self.quotas))
        if self.chance(0.25) and len(self.quotas) < 4:
            self.create_quota()
        elif self.chance(0.15) and len(self.quotas) > 1:
            self.delete("ResourceQuota", name)
            del self.quotas[name]
        else:
            # One key is always set, since Kubernetes leaves the status of a quota with none alone.
            first, *rest = self.some(self.quotas[name], 1, 3)
            hard = {first: self.hard(first)} | {key: None if self.chance(0.4) else self.hard(key) for key in rest}
            self.patch("ResourceQuota", name, spec={"hard": hard})

    def create_limit_range(self) -> None:
        each: Json = {
            "type": "Container",
            "default": {"cpu": self.cpu(50 * self.between(8, 14)), "memory": self.size(self.between(5, 8))},
        }
        if self.chance(0.7):
            each["defaultRequest"] = {"cpu": self.cpu(50 * self.between(3, 6)), "memory": self.size(2)}
        bounds = {"min": {"cpu": "100m"}, "max": {"memory": self.size(8)}, "maxLimitRequestRatio": {"cpu": "5"}}
        limits = [each | dict(self.some(list(bounds.items()), 0, 3))]
        if self.chance(0.4):
            limits.append({"type": "Pod", "max": {"cpu": self.cpu(100 * self.between(15, 25))}})
        if self.theme == "storage":
            ends = {"min": {"storage": self.size(6)}, "max": {"storage": self.size(44)}}
            limits.append({"type": "PersistentVolumeClaim"} | ends)
        self.create("LimitRange", "limits", spec={"limits": limits})

    def sized_container(self, name: str) -> Json:
        cpu, memory = self.between(1, 9), self.between(1, 5)
        requests = {"cpu": self.cpu(50 * cpu), "memory": self.size(memory)}
        limits = {"cpu": self.cpu(50 * (cpu + self.between(0, 6))), "memory": self.size(memory + self.between(0, 4))}
        if self.chance(0.15):
            shapes: list[tuple[Json, Json]] = [({}, {}), (requests, {}), ({}, limits), ({"cpu": "0"}, limits)]
            requests, limits = self.pick(shapes)
        if self.theme == "extended":
            if self.chance(0.5):
                requests["ephemeral-storage"] = self.size(self.between(4, 20))
            if self.chance(0.5):
                limits["ephemeral-storage"] = self.size(self.between(20, 32))
            if self.chance(0.4):
                limits[GPU] = str(self.between(1, 2))
            if "memory" in limits and self.chance(0.4):
                limits["hugepages-2Mi"] = f"{2 * self.between(1, 6)}Mi"
        return container(name, requests, limits)

    def cross_namespace_affinity(self) -> Json:
        places: list[Json] = [{}, {"namespaces": ["other"]}, {"namespaceSelector": {}}]
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "web"}}} | self.pick(places)
        rule = {REQUIRED: [term]} if self.chance(0.5) else {PREFERRED: [{"weight": 1, "podAffinityTerm": term}]}
        return {self.pick(["podAffinity", "podAntiAffinity"]): rule}

    def create_pod(self) -> None:
        spec: Json = {"containers": [self.sized_container(f"c{i}") for i in range(self.pick([1, 1, 2]))]}
        if self.chance(0.12):
            spec["containers"] = [container("c0")]
        elif self.chance(0.35):
            spec["initContainers"] = [
                self.sized_container(f"i{i}") | ({"restartPolicy": "Always"} if self.chance(0.5) else {})
                for i in range(self.between(1, 3))
            ]
        if self.theme != "extended" and self.chance(0.18):
            whole = {
                "requests": {"cpu": self.cpu(100 * self.between(8, 12)), "memory": self.size(self.between(9, 12))},
                "limits": {"cpu": self.cpu(100 * self.between(12, 18)), "memory": self.size(self.between(12, 16))},
            }
            spec["resources"] = dict(self.some(list(whole.items()), 1, 2))
        if self.chance(0.5):
            spec["priorityClassName"] = self.pick(self.priorities)
        if self.chance(0.25):
            spec["runtimeClassName"] = self.runtime
        if self.chance(0.3):
            spec["activeDeadlineSeconds"] = 86400
        if self.chance(0.25):
            spec["affinity"] = self.cross_namespace_affinity()
        self.make("Pod", "pod", spec=spec)

    def change_pod(self) -> None:
        if not (name := self.recent("Pod")):
            return
        if self.chance(0.4):
            self.patch("Pod", name, spec={"activeDeadlineSeconds": 3600})
        else:
            phase = self.pick(["Running", "Succeeded", "Failed"])
            self.patch("Pod", name, subresource="status", status={"phase": phase})
            if phase != "Running":
                self.made.remove(("Pod", name))

    def resize_pod(self) -> None:
        """Creates a Burstable Pod, resizes it and reports what the kubelet made of that."""

        def sized(steps: int) -> Json:
            requests = {"cpu": self.cpu(50 * steps), "memory": self.size(2)}
            return container("c0", requests, {"cpu": self.cpu(50 * steps + 100), "memory": self.size(3)})

        def report(actual: Json, **status: list[Json]) -> None:
            running = actual | {"imageID": "app", "ready": True, "restartCount": 0, "state": {"running": {}}}
            fields = {"phase": "Running", "containerStatuses": [running]} | status
            self.patch("Pod", name, subresource="status", status=fields)

        steps = self.between(4, 8)
        before = sized(steps)
        name = self.make("Pod", "resized", spec={"containers": [before]})
        reported = self.chance(0.7)
        if reported:
            report(before)
        shrinks = reported and self.chance(0.4)
        after = sized(self.between(1, steps - 1) if shrinks else steps + self.between(2, 40))
        self.patch("Pod", name, subresource="resize", spec={"containers": [after]})
        if shrinks:
            report(after)
        elif reported:
            reason = self.pick(["Infeasible", "Deferred"])
            report(sized(steps - 1), conditions=[{"type": "PodResizePending", "status": "True", "reason": reason}])

    def create_claim(self) -> None:
        steps = self.between(4, 32)
        spec = claim_spec(self.size(steps), self.pick([*self.classes, self.classes[0], self.classes[0], None]))
        if self.chance(0.6):
            spec["volumeAttributesClassName"] = self.pick(TIERS)
        self.sizes[self.make("PersistentVolumeClaim", "data", spec=spec)] = steps

    def change_claim(self) -> None:
        if not (name := self.recent("PersistentVolumeClaim")):
            return
        if self.chance(0.35):
            self.patch("PersistentVolumeClaim", name, spec={"volumeAttributesClassName": self.pick(TIERS)})
            return
        self.sizes[name] += self.between(1, 20)
        storage = {"storage": self.size(self.sizes[name])}
        if self.chance(0.2):
            self.patch("PersistentVolumeClaim", name, subresource="status", status={"allocatedResources": storage})
        else:
            self.patch("PersistentVolumeClaim", name, spec={"resources": {"requests": storage}})

    def create_service(self) -> None:
        ports = [{"name": f"p{i}", "port": 80 + i} for i in range(self.between(1, 3))]
        spec: Json = {"type": self.pick(SERVICE_TYPES), "ports": ports}
        if spec["type"] == "LoadBalancer" and self.chance(0.4):
            spec["allocateLoadBalancerNodePorts"] = False
        self.make("Service", "service", spec=spec)

    def change_service(self) -> None:
        if name := self.recent("Service"):
            self.patch("Service", name, spec={"type": self.pick(SERVICE_TYPES)})

    def create_device_claim(self) -> None:
        def devices() -> Json:
            amount: Json = {"allocationMode": "All"} if self.chance(0.12) else {"count": self.between(1, 3)}
            return {"deviceClassName": self.pick(DEVICE_CLASSES)} | amount

        def request() -> Json:
            if self.chance(0.7):
                return {"exactly": devices()}
            return {"firstAvailable": [{"name": f"s{i}"} | devices() for i in range(2)]}

        requests = [{"name": f"r{i}"} | request() for i in range(self.between(1, 2))]
        self.make("ResourceClaim", "devices", spec={"devices": {"requests": requests}})

    def create_counted(self) -> None:
        """Creates an object that is only counted. The workloads among them make no Pods."""
        labels = {"app": self.fresh_name("idle")}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container("c0")]}}
        job = {"suspend": True, "template": {"spec": {"restartPolicy": "Never", "containers": [container("c0")]}}}
        specs: dict[str, Json] = {
            "Job": job,
            "CronJob": {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job}},
            "Deployment": {"replicas": 0, "selector": {"matchLabels": labels}, "template": template},
            "ReplicationController": {"replicas": 0, "selector": labels, "template": template},
        }
        kind = self.pick(["Secret", "Secret", "ConfigMap", "ServiceAccount", *specs])
        self.make(kind, kind.lower(), **({"spec": specs[kind]} if kind in specs else {}))

    def delete_something(self) -> None:
        if self.made:
            self.delete(*self.made.pop(self.random.randrange(len(self.made))))

    def prepare(self) -> list[Callable[[], None]]:
        """Creates what the theme needs, and returns its steps, the likelier ones repeated."""
        if self.theme == "objects":
            services = [self.create_service] * 3 + [self.change_service] * 2
            return services + [self.create_device_claim] * 3 + [self.create_counted] * 5
        if self.theme == "storage":
            for name, grows in zip(self.classes, (True, False), strict=True):
                self.create("StorageClass", name, provisioner="csi.example.com", allowVolumeExpansion=grows)
            return [self.create_claim] * 5 + [self.change_claim] * 5
        for name, value in zip(self.priorities, (10, 1000), strict=True):
            self.create("PriorityClass", name, value=value)
        overhead = {"podFixed": {"cpu": self.cpu(50 * self.between(1, 5)), "memory": self.size(1)}}
        self.create("RuntimeClass", self.runtime, handler="sandbox", overhead=overhead)
        if self.theme == "resize":
            return [self.create_pod] + [self.resize_pod] * 5 + [self.change_pod]
        return [self.create_pod] * 9 + [self.change_pod] * 3


def generate(seed: int) -> Log:
    log = Admission(seed)
    steps = log.prepare() + [log.change_quota, log.delete_something] * 2
    for _ in range(3 if log.theme == "scopes" else log.between(1, 3)):
        log.create_quota()
    if log.theme != "objects" and log.chance(0.6):
        log.create_limit_range()
    while len(log.operations) < 42:
        log.pick(steps)()
    return log

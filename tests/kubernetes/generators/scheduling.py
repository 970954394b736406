"""Random Pods against random nodes.

The scheduler breaks ties at random, so lasting load is pinned with nodeName, and each Pod that it
places is deleted again. A claim's first user names a zone, so the volume's zone is no matter of
chance. There are fewer than 100 nodes, so that all of them are scored.
"""

from .log import GPU, HOSTNAME, INSTANT, PREFERRED, REQUIRED, ZONE, Json, Log, claim_spec, container

APPS = ["web", "api", "db"]
ZONES = ["zone-a", "zone-b", "zone-c"]
POOLS = ["general", "compute", "batch"]
SHAPES = [("2", "4Gi"), ("3920m", "14850Mi"), ("8", "16Gi"), ("7910m", "29800Mi"), ("16", "32Gi")]
TAINTS = [
    {"key": "dedicated", "value": "batch", "effect": "NoSchedule"},
    {"key": "draining", "effect": "NoExecute"},
    {"key": "spot", "value": "true", "effect": "PreferNoSchedule"},
    {"key": "aging", "effect": "PreferNoSchedule"},
]
TOLERATIONS = [
    *TAINTS,
    {"key": "dedicated", "value": "web"},
    {"key": "dedicated", "operator": "Exists"},
    {"operator": "Exists", "effect": "NoSchedule"},
    {"operator": "Exists"},
]


class Scheduling(Log):
    def __init__(self, seed: int) -> None:
        super().__init__("scheduling", seed)
        self.neighbour = f"{self.namespace}-neighbour"
        self.nodes = [f"node-{i:02}" for i in range(self.pick([4, 6, 8, 10, 12, 24]))]
        self.claims: list[str] = []

    def create_nodes(self) -> None:
        """The first three nodes are one in each zone, with room for a claim's first user."""
        for i, name in enumerate(self.nodes):
            cpu, memory = self.pick(SHAPES)
            pods = "110" if i < len(ZONES) or self.chance(0.8) else "2"
            room = {"cpu": cpu, "memory": memory, "pods": pods, "ephemeral-storage": self.pick(["20Gi", "100Gi"])}
            if self.chance(0.3):
                room[GPU] = self.pick(["1", "4"])
            labels = {"pool": self.pick(POOLS), "generation": str(self.between(3, 7))}
            if i < len(ZONES) or self.chance(0.88):
                labels[ZONE] = ZONES[i] if i < len(ZONES) else self.pick(ZONES)
            if self.chance(0.5):
                labels["disk"] = self.pick(["ssd", "hdd"])
            spec: Json = {"taints": self.some(TAINTS, 1, 2)} if self.chance(0.35) else {}
            if self.chance(0.08):
                spec["unschedulable"] = True
            self.node(name, room, labels, spec=spec)

    def labels(self) -> Json:
        return {"app": self.pick(APPS), "version": self.pick(["v1", "v2"])}

    def sized_container(self, name: str, scale: int) -> Json:
        requests = {"cpu": f"{10 * self.between(0, 15 * scale)}m", "memory": f"{16 * self.between(0, 20 * scale)}Mi"}
        if self.chance(0.3):
            requests = dict(self.some(list(requests.items()), 0, 1))
        if self.chance(0.08):
            requests["ephemeral-storage"] = f"{self.between(5, 40)}Gi"
        return container(name, requests, {GPU: str(self.between(1, 2))} if self.chance(0.07) else None)

    def sized_spec(self, scale: int) -> Json:
        containers = [self.sized_container(f"c{i}", scale) for i in range(self.pick([1, 1, 1, 2]))]
        if self.chance(0.2):
            port: Json = {"containerPort": 8080, "hostPort": self.pick([80, 443])}
            details: list[Json] = [{}, {}, {"protocol": "UDP"}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}]
            containers[0]["ports"] = [port | self.pick(details)]
        spec: Json = {"containers": containers}
        if self.chance(0.15):
            spec["initContainers"] = [
                self.sized_container(f"i{i}", scale) | ({"restartPolicy": "Always"} if self.chance(0.5) else {})
                for i in range(self.between(1, 2))
            ]
        return spec

    def selector(self) -> Json:
        """Selects by app. It never matches a Pod without labels."""
        if self.chance(0.7):
            return {"matchLabels": {"app": self.pick(APPS)}}
        others = [{"key": "app", "operator": "NotIn", "values": [self.pick(APPS)]}] if self.chance(0.6) else []
        return {"matchExpressions": [{"key": "app", "operator": "Exists"}, *others]}

    def pod_term(self, keys: list[str]) -> Json:
        extras: list[Json] = [
            {"namespaces": [self.neighbour]},
            {"namespaces": [self.namespace, self.neighbour]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"team": "neighbour"}}},
            {"namespaces": [self.namespace], "namespaceSelector": {"matchLabels": {"team": "nobody"}}},
            {"matchLabelKeys": ["version"]},
            {"mismatchLabelKeys": ["version"]},
        ]
        term = {"labelSelector": self.selector(), "topologyKey": self.pick(keys)}
        return term | (self.pick(extras) if self.chance(0.5) else {})

    def pod_affinity(self, probability: float) -> Json:
        affinity: Json = {}
        for kind, keys in (("podAffinity", [HOSTNAME, ZONE, ZONE]), ("podAntiAffinity", [HOSTNAME] * 4 + [ZONE])):
            if self.chance(probability):
                affinity.setdefault(kind, {})[REQUIRED] = [self.pod_term(keys) for _ in range(self.pick([1, 1, 1, 2]))]
            if self.chance(probability * 1.5):
                affinity.setdefault(kind, {})[PREFERRED] = [
                    {"weight": self.between(1, 100), "podAffinityTerm": self.pod_term([HOSTNAME, ZONE, "pool"])}
                    for _ in range(self.between(1, 2))
                ]
        return affinity

    def node_term(self) -> Json:
        if self.chance(0.12):
            operator = self.pick(["In", "NotIn"])
            return {"matchFields": [{"key": "metadata.name", "operator": operator, "values": [self.pick(self.nodes)]}]}
        expressions: list[Json] = [
            {"key": ZONE, "operator": self.pick(["In", "NotIn"]), "values": self.some(ZONES, 1, 2)},
            {"key": "pool", "operator": self.pick(["In", "NotIn"]), "values": self.some(POOLS, 1, 2)},
            {"key": "disk", "operator": self.pick(["Exists", "DoesNotExist"])},
            {"key": "generation", "operator": self.pick(["Gt", "Lt"]), "values": [str(self.between(4, 6))]},
        ]
        return {"matchExpressions": self.some(expressions, 1, 2)}

    def node_affinity(self) -> Json:
        rules: Json = {}
        if self.chance(0.2):
            rules[REQUIRED] = {"nodeSelectorTerms": [self.node_term() for _ in range(self.between(1, 2))]}
        if self.chance(0.3):
            terms = [self.node_term() for _ in range(self.between(1, 3))]
            rules[PREFERRED] = [{"weight": self.between(1, 100), "preference": term} for term in terms]
        return {"nodeAffinity": rules} if rules else {}

    def spread(self, key: str, app: str) -> Json:
        constraint = {
            "topologyKey": key,
            "maxSkew": self.pick([1, 1, 2, 3]),
            "whenUnsatisfiable": self.pick(["DoNotSchedule", "ScheduleAnyway"]),
            "labelSelector": {"matchLabels": {"app": app}} if self.chance(0.7) else self.selector(),
        }
        if constraint["whenUnsatisfiable"] == "DoNotSchedule" and self.chance(0.35):
            constraint["minDomains"] = self.between(2, 5)
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if self.chance(0.35):
                constraint[policy] = self.pick(["Honor", "Ignore"])
        if self.chance(0.3):
            constraint["matchLabelKeys"] = ["version"]
        return constraint

    def create_load(self) -> None:
        name = self.fresh_name("load")
        metadata = {"namespace": self.neighbour if self.chance(0.25) else self.namespace, "labels": self.labels()}
        # Without the toleration, a NoExecute taint would evict it.
        spec = self.sized_spec(8) | {"nodeName": self.pick(self.nodes), "tolerations": [TAINTS[1]]}
        if affinity := self.pod_affinity(0.1):
            spec["affinity"] = affinity
        self.create("Pod", name, INSTANT, metadata=metadata, spec=spec)
        if self.chance(0.06):
            where = {"namespace": metadata["namespace"]}
            self.patch("Pod", name, INSTANT, "status", metadata=where, status={"phase": "Succeeded"})

    def create_claims(self) -> None:
        storage_class = f"zonal-{self.seed}"
        mode = "WaitForFirstConsumer"
        self.create("StorageClass", storage_class, provisioner="disk.example.com", volumeBindingMode=mode)
        for zone in self.some(ZONES, 2, 2):
            claim = f"data-{zone}"
            self.create("PersistentVolumeClaim", claim, spec=claim_spec("1Gi", storage_class))
            spec = {"containers": [container("c0")], "nodeSelector": {ZONE: zone}, "tolerations": [TOLERATIONS[-1]]}
            self.place({}, spec | volumes([claim]), settle=2)
            self.claims.append(claim)

    def place(self, labels: Json, spec: Json, settle: float = 0.2) -> None:
        name = self.fresh_name("probe")
        self.create("Pod", name, settle, metadata={"labels": labels}, spec=spec)
        self.delete("Pod", name, 0.1)

    def probe(self) -> None:
        labels, spec = self.labels(), self.sized_spec(self.pick([3, 10, 10, 60]))
        if self.chance(0.12):
            spec["nodeSelector"] = self.pick([{"pool": self.pick(POOLS)}, {"disk": "ssd"}, {ZONE: self.pick(ZONES)}])
        if self.chance(0.45):
            spec["tolerations"] = self.some(TOLERATIONS, 1, 3)
        if affinity := self.node_affinity() | self.pod_affinity(0.16):
            spec["affinity"] = affinity
        if self.chance(0.45):
            keys = self.some([ZONE, HOSTNAME, "pool"], 1, 2)
            spec["topologySpreadConstraints"] = [self.spread(key, labels["app"]) for key in keys]
        if self.claims and self.chance(0.3):
            spec |= volumes(self.some(self.claims, 1, self.pick([1, 1, 2])))
        self.place(labels, spec)


def volumes(claims: list[str]) -> Json:
    return {"volumes": [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]}


def generate(seed: int) -> Log:
    log = Scheduling(seed)
    log.create("Namespace", log.neighbour, INSTANT, metadata={"labels": {"team": "neighbour"}})
    log.create_nodes()
    for _ in range(log.between(10, 18)):
        log.create_load()
    for selector in log.some([*({"app": app} for app in APPS), {"version": "v1"}], 1, 3):
        log.create("Service", log.fresh_name("service"), spec={"selector": selector, "ports": [{"port": 80}]})
    if seed % 3 == 0:
        log.create_claims()
    for _ in range(22):
        log.probe()
    return log

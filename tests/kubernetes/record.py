#!/usr/bin/env python3
"""Plays operation logs against a real control plane and writes its answers into them.

    with-cluster record.py [--quiet SECONDS] [--jobs N] --out DIR CASE.jsonl...

README.md beside this file gives the format. Stands in for the kubelet (a bound Pod runs and is
ready at once, a deleted one goes at once) and for a volume provisioner (it never runs out).
"""

import argparse
import http.client
import json
import os
import re
import ssl
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ZONE = "topology.kubernetes.io/zone"
PROVISIONER = "volume.kubernetes.io/storage-provisioner"
PATIENCE = 5  # Seconds to wait for a controller that is known to owe an answer.
REPEATS = 100  # The rarer of two orders comes up one time in eight.
FINAL_SCORE = re.compile(r'final score for pod".* pod="([^"]+)" node="([^"]+)" score=(\d+)')


class Api:
    """A connection to the API server. Given namespaces, it lists only what is in them."""

    def __init__(self, namespaces: list[str] | None = None) -> None:
        self.prefixes = [f"/namespaces/{name}" for name in namespaces] if namespaces else [""]
        context = ssl._create_unverified_context()
        self.connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=context)
        self.kinds: dict[tuple[str, str], Json] = {}

    def call(self, method: str, path: str, body: Any = None) -> tuple[int, Json]:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {os.environ['KUBE_TOKEN']}", "Content-Type": media}
        self.connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = self.connection.getresponse()
        return response.status, json.loads(response.read())

    def items(self, resource: str, root: str = "/api/v1") -> list[Json]:
        return [item for prefix in self.prefixes for item in self.call("GET", f"{root}{prefix}/{resource}")[1]["items"]]

    def collection(self, obj: Json) -> str:
        version, kind = obj["apiVersion"], obj["kind"]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, kind) not in self.kinds:
            for resource in self.call("GET", root)[1]["resources"]:
                if "/" not in resource["name"]:
                    self.kinds[version, resource["kind"]] = resource
        resource = self.kinds[version, kind]
        if resource["namespaced"]:
            root += f"/namespaces/{obj['metadata'].get('namespace', 'default')}"
        return f"{root}/{resource['name']}"

    def perform(self, verb: str, obj: Json, subresource: str = "") -> tuple[int, Json]:
        if verb == "create":
            return self.call("POST", self.collection(obj), obj)
        path = f"{self.collection(obj)}/{obj['metadata']['name']}"
        if verb == "patch":
            return self.call("PATCH", f"{path}/{subresource}".rstrip("/"), obj)
        return self.call("DELETE", path, {"propagationPolicy": "Background"})


def key(obj: Json) -> str:
    return f"{obj['metadata'].get('namespace', 'default')}/{obj['metadata']['name']}"


def act_as_kubelet(api: Api, pod: Json) -> None:
    meta = pod["metadata"]
    path = f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}"
    if "deletionTimestamp" in meta:
        api.call("DELETE", path, {"gracePeriodSeconds": 0})
    elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        ready = [{"type": "Ready", "status": "True", "lastTransitionTime": now}]
        status = {"phase": "Running", "startTime": now, "conditions": ready}
        api.call("PATCH", f"{path}/status", {"status": status})


def act_as_provisioner(api: Api, claim: Json) -> None:
    meta, spec = claim["metadata"], claim["spec"]
    notes = meta.get("annotations", {})
    driver = notes.get(PROVISIONER)
    if not driver or spec.get("volumeName"):
        return
    volume: Json = {
        "accessModes": spec["accessModes"],
        "capacity": {"storage": spec["resources"]["requests"]["storage"]},
        "claimRef": {field: meta[field] for field in ("namespace", "name", "uid")},
        "csi": {"driver": driver, "volumeHandle": meta["uid"]},
        "storageClassName": notes.get("volume.beta.kubernetes.io/storage-class") or spec["storageClassName"],
        "volumeAttributesClassName": spec.get("volumeAttributesClassName"),
    }
    if node := notes.get("volume.kubernetes.io/selected-node"):
        labels = api.call("GET", f"/api/v1/nodes/{node}")[1]["metadata"].get("labels", {})
        if ZONE in labels:
            term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [labels[ZONE]]}]}
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    body = {"metadata": {"name": f"pvc-{meta['uid']}"}, "spec": volume}
    api.call("POST", "/api/v1/persistentvolumes", body)


def answer_is_owed(state: dict[str, list[Json]]) -> bool:
    """Whether a quota is yet to be counted, a Pod to be tried or a claim to be bound."""
    return (
        any(quota["status"].get("hard") != quota["spec"].get("hard") for quota in state["resourcequotas"])
        or any(
            not pod["spec"].get("nodeName")
            and pod["status"]["phase"] == "Pending"
            and (not pod["status"].get("conditions") or "nominatedNodeName" in pod["status"])
            for pod in state["pods"]
        )
        or any(
            PROVISIONER in claim["metadata"].get("annotations", {}) and claim["status"]["phase"] == "Pending"
            for claim in state["persistentvolumeclaims"]
        )
    )


def settle(api: Api, quiet: float) -> dict[str, list[Json]]:
    """Returns the cluster's state once nothing in it has changed for `quiet` seconds."""
    last, since = None, time.monotonic()
    while True:
        state = {name: api.items(name) for name in ("resourcequotas", "pods", "persistentvolumeclaims")}
        for pod in state["pods"]:
            act_as_kubelet(api, pod)
        for claim in state["persistentvolumeclaims"]:
            act_as_provisioner(api, claim)
        if state != last:
            last, since = state, time.monotonic()
        elif time.monotonic() - since >= (max(quiet, PATIENCE) if answer_is_owed(state) else quiet):
            return state
        time.sleep(min(max(0.1, quiet / 10), quiet / 2))


def phases_by_owner(api: Api, pods: list[Json]) -> dict[str, Json]:
    """Counts Pods by phase under their topmost owner, since generated names are random."""
    parents = {
        key(replicas): owner
        for replicas in api.items("replicasets", "/apis/apps/v1")
        for owner in replicas["metadata"].get("ownerReferences", [])
    }
    counts: dict[str, Counter[str]] = {}
    for pod in pods:
        meta = pod["metadata"]
        owner = meta.get("ownerReferences", [{"kind": "Pod", "name": meta["name"]}])[0]
        if owner["kind"] == "ReplicaSet":
            owner = parents.get(f"{meta['namespace']}/{owner['name']}", owner)
        name = f"{meta['namespace']}/{owner['kind']}/{owner['name']}"
        counts.setdefault(name, Counter())[pod["status"]["phase"]] += 1
    return {name: dict(count) for name, count in counts.items()}


def placement(pod: Json, scheduler_log: str) -> Json:
    """The nodes tied for the best score (the scheduler picks one at random), or why none fits."""
    if node := pod["spec"].get("nodeName"):
        scores = {n: int(s) for name, n, s in FINAL_SCORE.findall(scheduler_log) if name == key(pod)}
        best = sorted(n for n, score in scores.items() if score == max(scores.values()))
        return {"best_nodes": best if node in best else [node], "scores": scores}
    conditions = pod["status"].get("conditions", [])
    return {"unschedulable": next((c.get("message") for c in conditions if c["type"] == "PodScheduled"), None)}


def every_message(api: Api, operation: Json, first: str) -> Json:
    """Repeats a denied call: which quota is named, and the order of a list of errors, are random."""
    call = operation["verb"], operation["object"], operation.get("subresource", "")
    messages = sorted({first} | {api.perform(*call)[1].get("message", "admitted") for _ in range(REPEATS)})
    return {"message": messages[0], "messages": messages} if len(messages) > 1 else {}


def changes(before: Json, after: Json) -> Json:
    return {name: after.get(name) for name in sorted(before | after) if before.get(name) != after.get(name)}


def record(api: Api, operations: list[Json], quiet: float) -> None:
    seen: dict[str, Json] = {"used": {}, "phases": {}}
    has_nodes = any(operation["object"]["kind"] == "Node" for operation in operations)
    with open(Path(os.environ["KUBE_DIR"], "kube-scheduler.log")) as scheduler_log:
        for operation in operations:
            scheduler_log.seek(0, os.SEEK_END)
            verb, obj = operation["verb"], operation["object"]
            code, answer = api.perform(verb, obj, operation.get("subresource", ""))
            expect: Json = {"code": 200 if code == 202 else code}
            if code >= 400:
                expect["message"] = answer["message"]
            if code == 403 and (len(seen["used"]) > 1 or "forbidden: [" in answer["message"]):
                expect |= every_message(api, operation, answer["message"])
            state = settle(api, operation.get("settle", quiet))
            now = {
                "used": {key(q): q["status"].get("used", {}) for q in state["resourcequotas"]},
                "phases": phases_by_owner(api, state["pods"]),
            }
            expect |= {name: delta for name in now if (delta := changes(seen[name], now[name]))}
            seen = now
            if has_nodes and code == 201 and obj["kind"] == "Pod" and not obj["spec"].get("nodeName"):
                pod = next(pod for pod in state["pods"] if key(pod) == key(obj))
                expect |= placement(pod, scheduler_log.read())
            operation["expect"] = expect


def clear(api: Api, operations: list[Json]) -> None:
    """Removes what a case made. Its namespaces go in the background: no two cases share one."""
    for operation in reversed(operations):
        if operation["verb"] == "create" and operation["expect"]["code"] == 201:
            api.perform("delete", operation["object"])
    while True:
        state = settle(api, 0.2)
        if not any(state.values()):
            break
        for resource, objects in state.items():
            for meta in (obj["metadata"] for obj in objects):
                path = f"/api/v1/namespaces/{meta['namespace']}/{resource}/{meta['name']}"
                api.call("PATCH", path, {"metadata": {"finalizers": None}})
                api.call("DELETE", path, {"gracePeriodSeconds": 0})


def play(case: Path, out: Path, quiet: float, alone: bool) -> None:
    operations = [json.loads(line) for line in case.read_text().splitlines()]
    namespaces = {o["object"]["metadata"]["name"] for o in operations if o["object"]["kind"] == "Namespace"}
    api = Api(None if alone else sorted(namespaces))
    record(api, operations, quiet)
    clear(api, operations)
    if alone:
        api.call("DELETE", "/api/v1/persistentvolumes")
    lines = (json.dumps(operation, separators=(",", ":")) + "\n" for operation in operations)
    (out / case.name).write_text("".join(lines))
    print(f"{case.name}: {len(operations)} operations", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--quiet", type=float, default=0.3, help="seconds without change that count as settled")
    parser.add_argument("--jobs", type=int, default=1, help="cases to play at once, if they cannot affect each other")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda case: play(case, args.out, args.quiet, alone=args.jobs == 1), args.cases))


if __name__ == "__main__":
    main()

"""Seeds fuzz/corpus from the project's scenarios, cases and docs. Usage: seed.py QUOTASIM"""

import gzip
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import yaml

FUZZ = Path(__file__).resolve().parent
ROOT = FUZZ.parent
BASE = (FUZZ / "base.yaml").read_text()
DOCS = "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
TABLES = [
    "time,namespace,name,kind,cpu,memory,storage,class,duration,end\n0,a,p,Pod,1,1Gi,,,10m,\n5,a,d,PVC,,,1Gi,x,,90\n",
    "Export\nTime;Namespace;CPU;Memory;End\n04.01.2027 09:00;a;0,5;1,5Gi;2027-01-14T10:00:00+01:00\n",
    (
        "time,namespace,cpu,limits.cpu,nvidia.com/gpu,priority_class,deadline,node_selector,tolerations,labels,spread\n"
        "1700000000,a,1,2,1,,60,a=b,gpu=true:NoSchedule,app=x,zone\n"
    ),
    'name,cpu,memory,pods,pool,zone,price,labels,taints\nn1,4,8Gi,110,a,z,0.5,"a=b;c=d",x=y:NoSchedule\n',
    "namespace,requests.cpu,requests.memory,pods\na,10,20Gi,5\n",
    "variant,team,resource,metric,mean\nbaseline,(all),cpu,headroom_min,1.5\n",
]


def settings(value: Any, path: str = "") -> Iterator[str]:
    """PATH=VALUE for each value in a tree."""
    if path:
        yield f"{path[1:]}={json.dumps(value, default=str)}"
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from settings(child, f"{path}.{key}")


def values() -> Iterator[str]:
    yield from settings(yaml.safe_load(BASE))
    yield from re.findall(r"`(\d[^`\n]*|[^`\n]*=[^`\n]*)`", DOCS)
    yield from (f"cron {it}" for it in ["5/25 1-3,7 ? mar SUN", "*/30 * * * *", "@hourly", "@every 1h30m"])


def scenarios() -> Iterator[str]:
    yield BASE
    yield from (
        text if "duration: " in text else f"duration: 1h\n{text}"
        for text in re.findall(r"```yaml\n(.*?)```", DOCS, re.DOTALL)
    )
    for path in ROOT.glob("scenarios/*.yaml"):
        tree = yaml.safe_load(path.read_text()) | {"duration": "5h", "warmup": "1h"}
        files = [path.parent / name for name in tree.get("manifests", []) if isinstance(name, str)]
        if files:
            tree["manifests"] = [it for file in files for it in yaml.safe_load_all(file.read_text())]
        tree.pop("expect", None)
        yield yaml.safe_dump(tree, default_flow_style=None, sort_keys=False)


def snapshot() -> list[Any]:
    return list(json.loads(gzip.decompress((ROOT / "tests/data/exports/snapshot.json.gz").read_bytes()))["items"])


def operations(path: Path) -> list[dict[str, Any]]:
    """A case without its recorded answers."""
    lines = map(json.loads, path.read_text().splitlines())
    return [{key: it[key] for key in ("verb", "subresource", "object") if key in it} for it in lines if "verb" in it]


def as_lines(documents: Iterable[Any]) -> str:
    return "".join(json.dumps(it, separators=(",", ":")) + "\n" for it in documents)


def objects() -> Iterator[str]:
    cases = (path for path in ROOT.glob("tests/kubernetes/cases/*/*.jsonl") if "random" not in path.name)
    yield from (as_lines(operations(path)[:16]) for path in cases)
    yield from (path.read_text() for path in ROOT.glob("scenarios/manifests/*.yaml"))
    yield from (path.read_text() for path in ROOT.glob("tests/kubernetes/capacity/*/cluster.yaml"))
    items = snapshot()
    yield from (json.dumps({"kind": "List", "items": items[first::40]}) for first in range(40))


def files(quotasim: str) -> Iterator[str | bytes]:
    yield from TABLES
    audit = gzip.decompress((ROOT / "scenarios/recorded/audit.jsonl.gz").read_bytes()).splitlines(keepends=True)
    yield from (b"".join(audit[first : first + 4]) for first in range(0, len(audit), 60))
    for watch in ROOT.glob("tests/data/exports/*-watch.json.gz"):
        events = re.split(rb"(?m)^(?=\{)", gzip.decompress(watch.read_bytes()))
        yield from (b"".join(events[first : first + 3]) for first in range(1, len(events), 50))
    for path in sorted(ROOT.glob("tests/kubernetes/cases/controllers/*.jsonl"))[::4]:
        yield as_lines({"time": 10 * turn} | it for turn, it in enumerate(operations(path)[:10]))
    deployment, _, cron_job = yaml.safe_load(BASE)["manifests"]
    runs = {("batch/v1.CronJob", "u/c"): {1: [{"Finished": [105, 135]}, {"Running": 140}, "Empty"]}}
    changes = [{"ts": 100, "applied_objs": [deployment, cron_job], "deleted_objs": []}]
    changes.append({"ts": 150, "applied_objs": [], "deleted_objs": [cron_job]})
    yield msgpack.packb({"version": 2, "config": {"trackedObjects": {}}, "events": changes, "pod_lifecycles": runs})
    for scenario in [FUZZ / "base.yaml", ROOT / "scenarios/two-teams.yaml"]:
        with tempfile.TemporaryDirectory() as out:
            flags = ["--seeds", "2", "--set", "resolution=1y", "--shard", "0/1", "--quiet", "--out", f"{out}/shard"]
            subprocess.run([quotasim, "run", scenario, *flags], check=True)
            line, packed = Path(out, "shard/shard.bin").read_bytes().split(b"\n", 1)
            yield line + b"\n" + gzip.decompress(packed)


def main() -> None:
    corpora = {"values": values(), "scenario": scenarios(), "objects": objects(), "files": files(sys.argv[1])}
    for target, seeds in corpora.items():
        folder = FUZZ / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        words: set[bytes] = set()
        for seed in (it.encode() if isinstance(it, str) else it for it in seeds):
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
            words.update(re.findall(rb"[A-Za-z][A-Za-z_./]{2,40}", seed))
        folder.with_suffix(".dict").write_bytes(b"".join(b'"%s"\n' % word for word in sorted(words)))


if __name__ == "__main__":
    main()

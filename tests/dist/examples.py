"""Reads the example pod as a kubelet would."""

import json
import re
from pathlib import Path
from typing import Any

from harness.processes import output_of

DOWNWARD_API = {
    "metadata.labels['app.kubernetes.io/name']": "checkout",
    "metadata.name": "checkout-1",
    "metadata.namespace": "shop",
    "spec.nodeName": "node-7",
}


def read_yaml(path: Path) -> Any:
    script = "import json, sys, yaml; json.dump(list(yaml.safe_load_all(open(sys.argv[1]))), sys.stdout)"
    return json.loads(output_of("/usr/bin/python3", "-c", script, path))


def environment_of(container: dict[str, Any]) -> dict[str, str]:
    env: dict[str, str] = {}
    for entry in container.get("env", []):
        value = entry.get("value") or DOWNWARD_API[entry["valueFrom"]["fieldRef"]["fieldPath"]]
        env[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], value)
    return env

"""One namespace of the test cluster, through kubectl and, for what tests poll, the API itself."""

import base64
import json
import os
import subprocess
from functools import cache
from typing import Any

from kubernetes.client import CoreV1Api
from kubernetes.config import new_client_from_config


class CommandError(Exception):
    """kubectl or helm failed."""


def run(*command: str, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise CommandError(
            f"{' '.join(command)} ended with exit code {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


@cache
def _api() -> CoreV1Api:
    return CoreV1Api(new_client_from_config(os.environ["KUBECONFIG"]))


class Namespace:
    def __init__(self, name: str) -> None:
        self.name = name

    def create(self) -> None:
        """Pods that do not meet the `restricted` Pod Security Standard are refused in it."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self._apply({"kind": "Namespace", "metadata": {"name": self.name, "labels": labels}})

    def delete(self) -> None:
        run("kubectl", "delete", "namespace", self.name, "--wait=false")

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        return run("kubectl", "--namespace", self.name, *arguments, stdin=stdin)

    def get(self, *arguments: str) -> Any:
        return json.loads(self.kubectl("get", *arguments, "--output", "json"))

    def pods(self, component: str | None = None) -> list[dict[str, Any]]:
        selector = "app.kubernetes.io/component" + (f"={component}" if component else "")
        pods = _api().list_namespaced_pod(self.name, label_selector=selector)
        return _api().api_client.sanitize_for_serialization(pods.items)

    def delete_pod(self, name: str) -> None:
        """Gracefully, as a drain or a rollout does. It returns while the pod is still stopping."""
        _api().delete_namespaced_pod(name, self.name)

    def secret(self, name: str) -> dict[str, str]:
        stored = _api().read_namespaced_secret(name, self.name).data
        return {key: base64.b64decode(value).decode() for key, value in stored.items()}

    def put_secret(self, name: str, values: dict[str, str]) -> None:
        self._apply({"kind": "Secret", "metadata": {"name": name}, "stringData": values})

    def node_address(self, service: str) -> tuple[str, int]:
        """Where the tests reach a NodePort Service. Unlike a port-forward, it outlives the pod behind it."""
        addresses = _api().list_node().items[0].status.addresses
        host = next(address.address for address in addresses if address.type == "InternalIP")
        return host, _api().read_namespaced_service(service, self.name).spec.ports[0].node_port

    def diagnosis(self) -> str:
        """The pods, the latest events and the end of every container's log."""
        events = self.kubectl("get", "events", "--sort-by", "lastTimestamp").splitlines()
        parts = [self.kubectl("get", "pods"), "\n".join(events[-40:])]
        for pod in self.pods():
            name, status = pod["metadata"]["name"], pod["status"]
            for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
                title = f"==> {name}, {container['name']}"
                if container["restartCount"]:
                    parts.append(
                        f"{title}, before its restart\n{self._log(name, container['name'], '--previous')}"
                    )
                parts.append(f"{title}\n{self._log(name, container['name'])}")
        return "\n\n".join(parts)

    def _log(self, pod: str, container: str, *options: str) -> str:
        try:
            return self.kubectl("logs", pod, "--container", container, "--tail", "60", *options)
        except CommandError as error:  # The container has not started, or its pod has just gone.
            return str(error)

    def _apply(self, manifest: dict[str, Any]) -> None:
        self.kubectl("apply", "--filename", "-", stdin=json.dumps({"apiVersion": "v1", **manifest}))

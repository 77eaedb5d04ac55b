"""Hand credentials to a pod in a Secret that cannot outlive it.

The pod is created first, behind a scheduling gate, so that the Secret is owned by it from the start. Kubernetes
then deletes the two together whatever becomes of the task, and Airflow needs only the right to create Secrets.
"""

from collections.abc import Collection
from http import HTTPStatus
from typing import Any

from kubernetes.client import CoreV1Api, V1EnvVar, V1PodSchedulingGate, V1Secret
from kubernetes.client.exceptions import ApiException

from bucketload.errors import ConfigError

_GATE = "bucketload/credentials"


def expect_secret(pod: Any, variables: Collection[str]) -> None:
    """Make a pod that is yet to be created wait for a Secret of its own name, and take `variables` from it."""
    loader = pod.spec.containers[0]
    loader.env = [variable for variable in loader.env if variable.name not in variables] + [
        V1EnvVar.from_dict(
            {"name": key, "valueFrom": {"secretKeyRef": {"name": pod.metadata.name, "key": key}}}
        )
        for key in variables
    ]
    pod.spec.scheduling_gates = [*(pod.spec.scheduling_gates or []), V1PodSchedulingGate(name=_GATE)]


def provide_secret(client: CoreV1Api, pod: Any, variables: dict[str, str]) -> None:
    """Create the Secret of a pod that exists, and let the pod start. Safe to repeat."""
    if not any(gate.name == _GATE for gate in pod.spec.scheduling_gates or []):
        return
    name, namespace = pod.metadata.name, pod.metadata.namespace
    try:
        client.create_namespaced_secret(namespace, owned_secret(pod, variables))
    except ApiException as error:
        if error.status == HTTPStatus.FORBIDDEN:
            # The cause is left out because an admission webhook's refusal may quote the Secret.
            raise ConfigError(
                f"Kubernetes forbade creating a Secret in {namespace}: allow it, or set pod_secret"
            ) from None
        if error.status != HTTPStatus.CONFLICT:
            raise
    client.patch_namespaced_pod(
        name,
        namespace,
        {"spec": {"schedulingGates": [{"name": _GATE, "$patch": "delete"}]}},
        _content_type="application/strategic-merge-patch+json",
    )


def owned_secret(pod: Any, variables: dict[str, str]) -> Any:
    """Build a Secret that the pod owns, so that Kubernetes deletes it with the pod."""
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.metadata.name, "uid": pod.metadata.uid}
    metadata = {"name": pod.metadata.name, "ownerReferences": [owner]}
    return V1Secret.from_dict({"metadata": metadata, "immutable": True, "stringData": variables})

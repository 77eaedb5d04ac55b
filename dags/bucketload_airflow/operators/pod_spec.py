"""Builds a loader pod's manifest from the template or a hardened default, the settings, and the source's `pod`."""

from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import V1Pod
from kubernetes.utils import parse_quantity
from pydantic import ValidationError

from bucketload.config import Pod
from bucketload.errors import ConfigError
from bucketload_airflow.operators.shared_identity import WITHOUT_SHARED_IDENTITY
from bucketload_airflow.settings import Settings

Manifest = dict[str, Any]

_DISK = "ephemeral-storage"

# Admitted by the `restricted` Pod Security Standard.
_DEFAULT_TEMPLATE = """
metadata:
  labels: {app.kubernetes.io/name: bucketload, app.kubernetes.io/component: loader}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: base
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      resources:
        requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 4Gi}
        limits: {memory: 2Gi}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
  volumes:
    - {name: scratch, emptyDir: {sizeLimit: 4Gi}}
"""


def loader_pod(settings: Settings, overrides: Pod) -> V1Pod:
    try:
        return V1Pod.model_validate(_manifest(settings, overrides))
    except ValidationError as error:
        # The error's own text would quote values, and a template may hold secrets.
        problem, *_ = error.errors()
        place = ".".join(str(part) for part in problem["loc"])
        raise ConfigError(
            f"the source's `pod` or the pod template is wrong: {place}: {problem['msg']}"
        ) from None


def _manifest(settings: Settings, overrides: Pod) -> Manifest:
    manifest = _read_template(settings.pod_template)
    spec = manifest["spec"]
    loader = spec["containers"][0]

    _set_unless_none(manifest.setdefault("metadata", {}), namespace=settings.pod_namespace)
    _set_unless_none(loader, image=settings.pod_image)
    _set_unless_none(
        spec,
        serviceAccountName=overrides.service_account or settings.pod_service_account,
        nodeSelector=overrides.node_selector,
        tolerations=overrides.tolerations,
        affinity=overrides.affinity,
    )
    if settings.pod_secret:
        loader["envFrom"] = [*(loader.get("envFrom") or []), {"secretRef": {"name": settings.pod_secret}}]
    if overrides.service_account:
        _set_variables(loader, WITHOUT_SHARED_IDENTITY)

    resources = loader["resources"] = loader.get("resources") or {}
    for bound, quantities in overrides.resources.model_dump().items():
        merged = (resources.get(bound) or {}) | quantities
        # Kubernetes' Python client refuses a quantity that is a number.
        resources[bound] = {resource: str(quantity) for resource, quantity in merged.items()}

    scratch = _size_scratch(spec, overrides.scratch_size)
    if _DISK not in overrides.resources.requests:
        _request_disk(resources, None if scratch.get("medium") else overrides.scratch_size)

    if size := scratch.get("sizeLimit"):
        _set_variables(loader, {"BUCKETLOAD_SCRATCH_MB": str(_bytes(size) // 1_000_000)})
    return manifest


def _read_template(path: str | Path | None) -> Manifest:
    try:
        manifest: Manifest = yaml.safe_load(Path(path).read_text() if path else _DEFAULT_TEMPLATE)
        manifest["spec"]["containers"][0]
    except OSError as error:
        raise ConfigError(f"cannot read the pod template {path}: {error.strerror}") from error
    except (yaml.YAMLError, LookupError, TypeError):
        # The cause is left out because YAML's errors quote the template, which may hold secrets.
        raise ConfigError(f"the pod template {path} must be the YAML of a Pod with a container") from None
    return manifest


def _set_unless_none(section: Manifest, **values: Any) -> None:
    section.update({key: value for key, value in values.items() if value is not None})


def _set_variables(container: Manifest, values: dict[str, str]) -> None:
    others = [variable for variable in container.get("env") or [] if variable["name"] not in values]
    container["env"] = [*others, *({"name": name, "value": value} for name, value in values.items())]


def _size_scratch(spec: Manifest, size: str | None) -> Manifest:
    """Give the scratch disk that size, if any, and return its `emptyDir`."""
    for volume in spec.get("volumes") or []:
        if volume["name"] == "scratch" and (disk := volume.get("emptyDir")) is not None:
            _set_unless_none(disk, sizeLimit=size)
            return dict(disk)
    if size:
        raise ConfigError("`pod.scratch_size` needs an emptyDir volume named scratch in the pod template")
    return {}


def _request_disk(resources: Manifest, scratch_size: str | None) -> None:
    """Request the scratch disk's size, up to the disk limit.

    Kubernetes chooses a node by the request alone, and refuses a request that is above its limit.
    """
    if wanted := scratch_size or resources["requests"].get(_DISK):
        resources["requests"][_DISK] = min(wanted, resources["limits"].get(_DISK, wanted), key=_bytes)


def _bytes(quantity: str) -> int:
    try:
        return int(parse_quantity(quantity))  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise ConfigError(
            f"the source's `pod` or the pod template is wrong: {quantity} is not a size such as 4Gi"
        ) from error

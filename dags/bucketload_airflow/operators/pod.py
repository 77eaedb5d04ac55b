"""Loads a batch in a pod of its own."""

import re
import time
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from http import HTTPStatus
from typing import Any

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.utils.container import get_container_status
from airflow.providers.cncf.kubernetes.utils.pod_manager import PodPhase
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException
from kubernetes.client import V1EnvVar, V1Pod
from kubernetes.client.exceptions import ApiException

from bucketload.config import Source, read_source
from bucketload.errors import BucketloadError
from bucketload_airflow.operators import TIME_LIMIT, BatchRef, Command
from bucketload_airflow.operators.failures import loader_errors_as_task_failures, task_failure
from bucketload_airflow.operators.links import file_pages
from bucketload_airflow.operators.pod_secret import expect_secret, provide_secret
from bucketload_airflow.operators.pod_spec import loader_pod
from bucketload_airflow.operators.retries import keep_label_on_retry, update_batch_on_retry
from bucketload_airflow.operators.shared_identity import WITHOUT_SHARED_IDENTITY
from bucketload_airflow.settings import Settings

_TIME_TO_START = timedelta(minutes=15)  # Enough for a new node to join the cluster and pull the image.
_ABOUT_DISK = re.compile("ephemeral|EmptyDir|DiskPressure|inodes")  # The kubelet's and the scheduler's words.


class LoadBatchPodOperator(KubernetesPodOperator):
    """Runs `bucketload load-batch` in a pod. It adds the command and credentials to the manifest from `pod_spec`."""

    def __init__(
        self,
        *,
        batch: BatchRef,
        source: Source | str,
        settings: Settings,
        command: Command = "load-batch",
        **kwargs: Any,
    ) -> None:
        source = source if isinstance(source, Source) else read_source(settings.sources_dir / source)
        defaults: dict[str, Any] = {
            "name": f"{command.removesuffix('-batch')}-{source.name}-{batch['id']}",
            "labels": {"bucketload/source": source.name.rstrip("_")},  # A label cannot end in "_".
            "cmds": ["bucketload"],
            "arguments": [command, str(batch["id"])],
            "env_vars": {"BUCKETLOAD_OUTCOME_FILE": "/dev/termination-log"},
            "kubernetes_conn_id": settings.kubernetes_conn_id,
            "startup_check_interval_seconds": 1,
            "startup_timeout_seconds": int(_TIME_TO_START.total_seconds()),
            "active_deadline_seconds": int(TIME_LIMIT.total_seconds()),
            "on_finish_action": "delete_pod",  # A Pending pod left behind would run later, outside the pool.
            "deferrable": False,  # So would a deferred one.
            "log_events_on_failure": True,
            "log_pod_spec_on_failure": False,  # The spec may hold secrets.
            "container_name_log_prefix_enabled": False,
        }
        super().__init__(**defaults | kwargs)
        self.batch = batch
        self.source = source
        self.command = command
        self.settings = settings

    @cached_property
    def _credentials(self) -> dict[str, str]:
        if self.settings.pod_secret:
            return {}
        variables = self.settings.connections.loader_environment(self.source.destination)
        withheld = WITHOUT_SHARED_IDENTITY if self.source.pod.service_account else {}
        return {name: value for name, value in variables.items() if name not in withheld}

    def execute(self, context: Context) -> None:
        keep_label_on_retry(self.batch)
        try:
            with loader_errors_as_task_failures():
                if self.command == "load-batch":
                    update_batch_on_retry(self.batch, self.source, self.settings.connections, context)
                pages = V1EnvVar(name="BUCKETLOAD_FILE_PAGES", value=file_pages(context, self.source.name))
                self.env_vars = [*self.env_vars, pages]
                super().execute(context)
        except ApiException:
            if not self._killed:
                raise
        # After a SIGTERM the base class deletes the pod, then misses it or returns as if it had succeeded.
        if self._killed:
            raise AirflowException("The task was stopped before its pod had finished.")

    def build_pod_request_obj(self, context: Context | None = None, *, dry_run: bool = False) -> V1Pod:
        # Of the ways to give the base class a pod, only this one is not rendered as Jinja.
        self.full_pod_spec = loader_pod(self.settings, self.source.pod)
        pod = super().build_pod_request_obj(context, dry_run=dry_run)
        if self._credentials:
            expect_secret(pod, self._credentials.keys())
        return pod

    def await_pod_start(self, pod: V1Pod) -> None:
        if self._credentials:
            provide_secret(self.client, self.pod_manager.read_pod(pod), self._credentials)
        super().await_pod_start(pod)

    def await_pod_completion(self, pod: V1Pod) -> None:  # type: ignore[override]
        super().await_pod_completion(pod)
        # The pod's phase lags its container's end. The base class would wait in steps of 2 s of pool slot.
        for _ in range(15):
            status = self.pod_manager.read_pod(pod).status
            if status and status.phase in PodPhase.terminal_states:
                return
            time.sleep(0.2)

    def cleanup(self, pod: V1Pod | None, remote_pod: V1Pod | None, *args: Any, **kwargs: Any) -> None:
        last_seen = self._refreshed(remote_pod)
        try:
            super().cleanup(pod, remote_pod, *args, **kwargs)
        except AirflowException as error:
            if failure := node_failure(last_seen) or loader_failure(last_seen, self.base_container_name):
                raise failure from error
            if isinstance(error.__context__, BucketloadError):  # It says why the pod never started.
                raise error.__context__ from None  # `error` came of it, and is not its cause.
            if (
                isinstance(error.__context__, ApiException)
                and error.__context__.status == HTTPStatus.NOT_FOUND
            ):
                raise AirflowException("The pod was deleted before the task saw it finish.") from error
            raise

    def _refreshed(self, pod: V1Pod | None) -> V1Pod | None:
        """Read an unfinished pod again. If waiting for it failed, the base class has it only as it was created."""
        if pod and not self._killed and not (pod.status and pod.status.phase in PodPhase.terminal_states):
            with suppress(ApiException, AirflowException):
                pod = self.pod_manager.read_pod(pod)
        return pod


def node_failure(pod: V1Pod | None) -> AirflowException | None:
    """Return the error for a pod that was evicted or found no node.

    An evicted loader knows only that it was stopped.
    """
    if not pod or not (status := pod.status):
        return None
    if status.reason == "Evicted":
        what, why = "The pod was evicted", status.message
        advice = (
            "Raise `pod.scratch_size` if the pod overfilled it, and otherwise give the nodes larger disks."
        )
    elif unschedulable := [it for it in status.conditions or [] if it.reason == "Unschedulable"]:
        what, why = "No node took the pod", unschedulable[0].message
        advice = "Lower `pod.scratch_size`, or give the nodes larger disks."
    else:
        return None
    why = (why or "Kubernetes gave no reason.").strip()
    if _ABOUT_DISK.search(why):
        return AirflowException(f"{what} for lack of disk. {advice} Kubernetes said: {why}")
    return AirflowException(f"{what}: {why}")


def loader_failure(pod: V1Pod | None, container: str) -> AirflowException | None:
    """Return the error for a loader that failed, or None if it succeeded or never ended."""
    status = get_container_status(pod, container) if pod else None
    ended = status.state.terminated if status and status.state else None
    if not ended or not ended.exit_code:
        return None
    if ended.reason == "OOMKilled":
        return AirflowException("The pod ran out of memory. If it does so again, raise its memory limit.")
    return task_failure(ended.exit_code, ended.message)

"""Wake a source's DAG when its SQS queue gets a message.

A message only ever means "list now". Its body is never read, so it can be neither stored nor rendered, and
one that is lost, repeated or late changes nothing but when the listing happens.
"""

import asyncio
import calendar
import os
import re
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from email.utils import parsedate
from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import Connection
from airflow.triggers.base import BaseEventTrigger, TriggerEvent

from bucketload_airflow.settings.connections import AwsAccess

_LONG_POLL_SECONDS = 20  # The most that SQS allows. It answers as soon as a message arrives.
_SECONDS_BETWEEN_WAKES = 2
_SECONDS_AFTER_FAILURE = 15


class QueueTrigger(BaseEventTrigger):
    """Fires once when it starts, for whatever happened while nobody watched, and then on new messages.

    The Amazon provider's trigger would store every message as an Asset event, and sleep between polls.
    """

    def __init__(self, queue_url: str, aws_conn_id: str | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.queue_url = queue_url
        self.aws_conn_id = aws_conn_id

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"queue_url": self.queue_url, "aws_conn_id": self.aws_conn_id}
        return f"{__name__}.{type(self).__name__}", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        # Long polls would use up the few threads that all of a triggerer's triggers share.
        thread = ThreadPoolExecutor(1, "bucketload-queue")
        try:
            while True:
                try:
                    async for event in self._watch(thread):
                        yield event
                except Exception as error:  # Airflow would restart a failed trigger every second.
                    self.log.error("Cannot read the queue %s: %s", self.queue_url, error)
                    await asyncio.sleep(_SECONDS_AFTER_FAILURE)
        finally:
            thread.shutdown(wait=False)

    async def _watch(self, thread: ThreadPoolExecutor) -> AsyncIterator[TriggerEvent]:
        loop = asyncio.get_running_loop()
        queue = await loop.run_in_executor(thread, _Queue, self.queue_url, await self._aws())
        should_wake, woke_at, next_wake = True, 0.0, 0.0
        while True:
            poll = await loop.run_in_executor(thread, queue.take, 1 if should_wake else _LONG_POLL_SECONDS)
            # A message sent before the last wake is already covered, so a backlog drains without a run for each.
            should_wake = should_wake or any(sent_at >= woke_at for sent_at in poll.sent_at)
            if should_wake and time.monotonic() >= next_wake:
                yield TriggerEvent("list now")  # type: ignore[no-untyped-call]
                should_wake, woke_at = False, poll.answered_at
                next_wake = time.monotonic() + _SECONDS_BETWEEN_WAKES

    async def _aws(self) -> AwsAccess:
        if not self.aws_conn_id:
            return AwsAccess()
        connection = await Connection.async_get(self.aws_conn_id)
        return AwsAccess.of(connection, await connection.aextra_dejson())


@dataclass(frozen=True)
class _Poll:
    """When a poll's messages were sent, and when it was answered.

    Both are in seconds by the queue's clock, so it does not matter if ours is wrong.
    """

    sent_at: list[float]
    answered_at: float


class _Queue:
    """A blocking client for one SQS queue."""

    def __init__(self, url: str, aws: AwsAccess) -> None:
        self._url = url
        if endpoint := _non_aws_endpoint(url, aws):
            aws = replace(aws, endpoints={"sqs": endpoint, **aws.endpoints})
        session = aws.session()
        region = queue_region(url) or session.region_name or "us-east-1"
        self._sqs: Any = session.client("sqs", region_name=region)

    def take(self, wait_seconds: int) -> _Poll:
        """Receive some messages, and delete them."""
        answer = self._sqs.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=10,
            WaitTimeSeconds=wait_seconds,
            MessageSystemAttributeNames=["SentTimestamp"],
        )
        if messages := answer.get("Messages", []):
            receipts = [{"Id": str(n), "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(messages)]
            self._sqs.delete_message_batch(QueueUrl=self._url, Entries=receipts)
        date = parsedate(answer["ResponseMetadata"]["HTTPHeaders"].get("date"))
        return _Poll(
            sent_at=[int(message["Attributes"]["SentTimestamp"]) / 1000 for message in messages],
            answered_at=calendar.timegm(date) if date else 0,
        )


def _non_aws_endpoint(queue_url: str, aws: AwsAccess) -> str | None:
    """Return the endpoint of a queue that is not on AWS's own hosts.

    Unless SQS has its own endpoint, the queue is taken to be on S3's server, as with LocalStack.
    """
    if re.search(r"\.(amazonaws\.[a-z.]+|api\.aws)$", urlsplit(queue_url).hostname or ""):
        return None
    variables = ("AWS_ENDPOINT_URL_SQS", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
    return aws.endpoints.get("s3") or next(filter(None, map(os.environ.get, variables)), None)


def queue_region(url: str) -> str | None:
    """Return the region that a queue's host names, as in `sqs.eu-west-1.amazonaws.com`."""
    found = re.search(r"(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.", urlsplit(url).hostname or "")
    return found[1] if found else None

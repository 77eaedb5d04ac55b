"""Sends notifications, so that each notifier reports each of a source's troubles only once.

What each notifier has been told is kept in an Airflow Variable, as the trouble may be that the warehouse is down.
"""

import html
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from airflow.sdk import Context, Variable

from bucketload_airflow.notifications.troubles import Trouble, TroubleKind
from bucketload_airflow.settings import DAG_ID_PREFIX, Settings

log = logging.getLogger(__name__)

_SLACK_LIMIT = 3000


@dataclass(frozen=True)
class Notice:
    """What a notifier's templates see as `bucketload`. Jinja inserts these values, and never renders them."""

    source: str
    troubles: Sequence[Trouble]
    url: str

    @property
    def title(self) -> str:
        return f"bucketload: {self.source} {' and '.join(it.headline for it in self.troubles)}"

    @property
    def text(self) -> str:
        return "\n".join(line for trouble in self.troubles for line in trouble.lines)

    @property
    def slack(self) -> str:
        escaped = html.escape(self.text, quote=False)  # Slack's mentions and links are all in angle brackets.
        return escaped if len(escaped) <= _SLACK_LIMIT else f"{escaped[: _SLACK_LIMIT - 1]}…"

    @property
    def html(self) -> str:
        paragraphs = [html.escape(line) for line in self.text.splitlines()]
        paragraphs.append(f'<a href="{html.escape(self.url)}">Open the run in Airflow</a>')
        return "\n".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


def notified_variable(dag_id: str) -> str:
    """Return the name of the Airflow Variable that records what a DAG has notified of."""
    return f"{dag_id}.notified"


def notify(
    source: str, findings: Mapping[TroubleKind, Trouble | None], settings: Settings, context: Context
) -> None:
    """Send each notifier the troubles that it has not reported yet.

    In `findings`, None means that a trouble is over, and a kind that is left out could not be checked.
    """
    key = notified_variable(DAG_ID_PREFIX + source)
    try:
        before = Variable.get(key, default={}, deserialize_json=True)
        after = {}
        for name, notifier in _notifiers(settings).items():
            if told := _send_new_troubles(name, notifier, before.get(name, {}), source, findings, context):
                after[name] = told
        if after and after != before:
            Variable.set(key, after, "What bucketload has notified of. Delete it to hear again.", True)
        elif before and not after:
            Variable.delete(key)
    except Exception:  # A failure to notify must not fail the run.
        log.exception("Could not notify. The next run tries again")


def _send_new_troubles(
    name: str,
    notifier: Callable[[Context], object],
    told: Mapping[TroubleKind, int],
    source: str,
    findings: Mapping[TroubleKind, Trouble | None],
    context: Context,
) -> dict[TroubleKind, int]:
    """Send one notifier the troubles that are new to it.

    Returns the `mark` of each trouble that it has now reported.
    """
    marks = {kind: mark for kind, mark in told.items() if kind not in findings}
    marks |= {kind: trouble.mark for kind, trouble in findings.items() if trouble}
    news = {kind: it for kind, it in findings.items() if it and it.mark > told.get(kind, -1)}
    if news:
        notice = Notice(source, list(news.values()), context["ti"].log_url)
        try:
            notifier({**context, "bucketload": notice})  # type: ignore[typeddict-unknown-key]
        except Exception as error:
            log.warning("Could not notify %s. The next run tries again: %s", name, error)
            return {kind: mark for kind, mark in marks.items() if kind not in news}
        log.info("Notified %s: %s", name, notice.title)
    return marks


def _notifiers(settings: Settings) -> dict[str, Callable[[Context], object]]:
    notifiers = {f"{type(it).__name__} {place}": it for place, it in enumerate(settings.notifiers, start=1)}
    if settings.slack_conn_id:
        from airflow.providers.slack.notifications.slack_webhook import SlackWebhookNotifier

        heading = "*<{{ bucketload.url }}|{{ bucketload.title }}>*"
        notifiers["Slack"] = SlackWebhookNotifier(
            slack_webhook_conn_id=settings.slack_conn_id,
            text="{{ bucketload.title }}",
            blocks=[
                {"type": "section", "text": {"type": "mrkdwn", "text": heading}},
                {
                    "type": "section",
                    "text": {"type": "plain_text", "text": "{{ bucketload.slack }}", "emoji": False},
                },
            ],
        )
    if settings.email_to:
        from airflow.providers.smtp.notifications.smtp import SmtpNotifier

        notifiers["email"] = SmtpNotifier(
            smtp_conn_id=settings.smtp_conn_id,
            to=settings.email_to,
            subject="{{ bucketload.title }}",
            html_content="{{ bucketload.html }}",
        )
    return notifiers

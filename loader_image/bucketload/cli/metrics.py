"""The command that prints or serves Prometheus metrics."""

from pathlib import Path

import click

from bucketload.errors import ConfigError


@click.command()
@click.argument(
    "sources_dir", metavar="FOLDER", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--port", type=click.IntRange(1, 65535), help="Serve them on this port, instead of printing them once."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to serve them on.")
def metrics(sources_dir: Path, port: int | None, host: str) -> None:
    """Give Prometheus metrics for a folder of sources."""
    from prometheus_client import CollectorRegistry, generate_latest, start_http_server

    from bucketload.reporting.metrics import LedgerCollector

    registry = CollectorRegistry()
    registry.register(LedgerCollector(sources_dir))
    if not port:
        click.echo(generate_latest(registry), nl=False)
        return
    try:
        _, thread = start_http_server(port, host, registry)
    except OSError as error:
        raise ConfigError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    thread.join()

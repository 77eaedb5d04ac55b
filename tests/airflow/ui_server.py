"""An API server with FAB's users and roles. Until it is told to `start_running`, tests load in their own process."""

import re
import subprocess
import sys
from contextlib import ExitStack

import httpx

from sandbox.airflow import POOL_SLOTS, Airflow
from sandbox.processes import is_listening

# In one process, because most of an `airflow` command's time goes on imports.
_PREPARE = """
import gc, sys
gc.disable()
from airflow.cli.cli_parser import get_parser
for command in sys.argv[1:]:
    arguments = get_parser().parse_args(command.split())
    arguments.func(arguments)
"""
_FAB = {
    "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
    "AIRFLOW__FAB__AUTH_RATE_LIMITED": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class UiServer(Airflow):
    def __init__(self, home, metadata_url, environment):
        super().__init__(home, metadata_url, _FAB | environment)

    def __enter__(self):
        self.home.mkdir(parents=True, exist_ok=True)
        admin = f"-r Admin -u {self.user} -p {self.password} -f Test -l Admin -e admin@example.invalid"
        self.run_commands("db migrate", "dags reserialize", f"users create {admin}")
        with ExitStack() as cleanup:
            self._components.append(cleanup.enter_context(self._launch("api-server")))
            self.wait_until(lambda: is_listening(self.port), "Airflow's API server to start")
            self._client = cleanup.enter_context(self.visitor())
            self._log_in()
            self._cleanup = cleanup.pop_all()
        return self

    def start_running(self):
        self.api("POST", "pools", json={"name": "warehouse", "slots": POOL_SLOTS})
        for command in (["dag-processor"], ["scheduler", "--skip-serve-logs"]):
            self._components.append(self._cleanup.enter_context(self._launch(*command)))

    def run_commands(self, *commands):
        done = subprocess.run(
            [sys.executable, "-c", _PREPARE, *commands], env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def visitor(self):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, follow_redirects=True)

    def add_role(self, name, permissions):
        actions = [{"action": {"name": action}, "resource": {"name": it}} for action, it in permissions]
        self._client.post("/auth/fab/v1/roles", json={"name": name, "actions": actions}).raise_for_status()

    def add_user(self, name, role):
        """A client that has the new user's login in a cookie, as a browser would."""
        login = {"username": name, "password": self.password}
        details = {"email": f"{name}@example.invalid", "first_name": "Test", "last_name": name}
        user = {**login, **details, "roles": [{"name": role}]}
        self._client.post("/auth/fab/v1/users", json=user).raise_for_status()
        client = self._cleanup.enter_context(self.visitor())
        client.cookies["_token"] = self._client.post("/auth/token", json=login).json()["access_token"]
        return client


def form_token(page):
    return hidden_fields(page)["token"]


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(token|stamp)" value="([^"]+)"', page.text))

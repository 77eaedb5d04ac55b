"""A sender's GnuPG, with keys that are made for the test."""

import subprocess
from tempfile import TemporaryDirectory


class GnuPG:
    def __enter__(self):
        self._home = TemporaryDirectory(prefix="gpg-")
        with open(f"{self._home.name}/gpg-agent.conf", "w") as options:  # noqa: PTH123
            options.write("s2k-count 65536\n")
        return self

    def __exit__(self, *_):
        subprocess.run(["gpgconf", "--homedir", self._home.name, "--kill", "gpg-agent"], check=True)
        self._home.cleanup()

    def new_key(self, name, passphrase="", algorithms=("ed25519", "cv25519"), *options):
        """Gives the private key, in armour."""
        options = (*options, "--passphrase", passphrase)
        self.run(*options, "--quick-generate-key", name, algorithms[0], "default", "1y")
        listed = self.run("--with-colons", "--list-keys", name).decode().splitlines()
        fingerprint = next(line for line in listed if line.startswith("fpr:")).split(":")[9]
        self.run(*options, "--quick-add-key", fingerprint, algorithms[1], "encr", "1y")
        return self.run(*options, "--armor", "--export-secret-keys", name).decode()

    def encrypt(self, body, recipient, *options):
        return self.run(*options, "--recipient", recipient, "--encrypt", body=body)

    def run(self, *arguments, body=b""):
        common = ("--batch", "--disable-dirmngr", "--pinentry-mode=loopback", "--trust-model=always")
        command = ["gpg", "--homedir", self._home.name, *common, *arguments]
        body = body.encode() if isinstance(body, str) else body
        return subprocess.run(command, input=body, capture_output=True, check=True).stdout

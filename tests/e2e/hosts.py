"""Two hosts on one machine: network namespaces with names of their own, joined by one cable."""

import contextlib
import os
import shutil
import subprocess
import uuid

from harness import needs

IP = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
NETWORK = "192.0.2"  # reserved for examples; the namespaces have no other route


class Hosts:
    names = ("alpha", "beta")

    def __init__(self, folder):
        self.prefix = f"cleanfold-{uuid.uuid4().hex[:8]}-"
        # It takes the place of ssh: HOST COMMAND...
        self.agent = folder / "agent"
        self.agent.write_text(
            f"#!/bin/sh\ncase $1 in {NETWORK}.1) host=alpha ;; *) host=beta ;; esac\nshift\n"
            f'exec {IP} netns exec {self.prefix}$host unshare --uts sh -c "hostname $host; $*"\n'
        )
        self.agent.chmod(0o755)

    def ip(self, host, *arguments):
        subprocess.run([IP, "-n", self.prefix + host, *arguments], check=True)

    def on(self, host):
        """What to put before a command."""
        named = ["unshare", "--uts", "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
        return [IP, "netns", "exec", self.prefix + host, *named]

    def across(self, mpirun):
        """Rank 0 on alpha, rank 1 on beta."""
        options = f"""-n 2 --host {NETWORK}.1,{NETWORK}.2 --bind-to none
                      --mca pml ob1 --mca btl self,tcp --mca plm_ssh_agent"""
        return [*self.on("alpha"), mpirun, *options.split(), self.agent]

    def cable(self, state):
        self.ip("beta", "link", "set", "cable", state)


@contextlib.contextmanager
def two_hosts(folder):
    needs(IP, "needs ip (iproute2)")
    hosts = Hosts(folder)
    with contextlib.ExitStack() as stack:
        for name in hosts.names:
            made = subprocess.run([IP, "netns", "add", hosts.prefix + name], capture_output=True, text=True)
            needs(made.returncode == 0, f"needs the right to make network namespaces: {made.stderr}")
            stack.callback(subprocess.run, [IP, "netns", "delete", hosts.prefix + name], check=True)
        hosts.ip("alpha", *f"link add cable type veth peer name cable netns {hosts.prefix}beta".split())
        for number, name in enumerate(hosts.names, 1):
            hosts.ip(name, "address", "add", f"{NETWORK}.{number}/24", "dev", "cable")
            for device in ("lo", "cable"):
                hosts.ip(name, "link", "set", device, "up")
        yield hosts

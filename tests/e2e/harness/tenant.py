"""One tenant, set up with the operator's commands and watched through the API."""

import itertools
import json
from functools import cached_property

from tests.e2e.harness import eventually, http
from tests.e2e.harness.agent import Agent

_numbers = itertools.count(1)


class Tenant:
    def __init__(self, gateway):
        self.gateway = gateway
        self.name = f"tenant-{next(_numbers)}"
        self.approver = f"admin-of-{self.name}"
        self.spec = {"servers": {}, "policies": {}, "agents": {}}
        self.variables = {}
        """What `${VAR}` in the spec stands for."""

    def apply(self):
        """Make the configuration match `spec`."""
        text = json.dumps({"version": 1, "tenants": {self.name: self.spec}})
        return self.gateway.run("apply", "-", "--prune", stdin=text, env=self.variables)

    def add_server(self, name, server, approve=True, **settings):
        """Add or replace a server, given as a fixture or a spec, and pin what it offers."""
        self.spec["servers"][name] = getattr(server, "spec", server) | settings
        self.apply()
        self.sync(name, approve)
        return server

    def sync(self, name="main", approve=True):
        return self.gateway.run("sync", f"{self.name}/{name}", *["--approve"] * approve)

    def add_agent(self, name="bot", **policy):
        """Add an agent, or replace its policy. By default all is in scope and no call is held.

        Its key is new, and a gateway that meets a new key reads all changes at once.
        """
        self.spec["policies"][name] = {"allow": "*", "approval": {"hold_seconds": 0}} | policy
        self.spec["agents"][name] = {"policy": name}
        self.apply()
        return self.new_key(name)

    def new_key(self, agent="bot", *options):
        key = self.gateway.run("key", "create", f"{self.name}/{agent}", *options)
        return Agent(self.gateway, key)

    def add_user(self, name, role):
        """Returns the link that sets their password."""
        return self.gateway.run("user", "add", name, "--tenant", self.name, "--role", role)

    @cached_property
    def token(self):
        self.add_user(self.approver, "admin")
        return self.gateway.run("token", "create", self.approver)

    async def api(self, verb, route, body=None, token=None):
        headers = {"authorization": f"Bearer {token or self.token}"}
        return await http.request(verb, f"{self.gateway.url}/api/v1/{route}", body, headers)

    async def approvals(self, status=""):
        return (await self.api("GET", f"approvals?status={status}")).json["results"]

    async def pending(self):
        """Wait until a call asks for a person. Returns the one approval that is pending."""
        (approval,) = await eventually(lambda: self.approvals("pending"))
        return approval

    async def decide(self, verdict="approve", reason=""):
        """Approve or deny the one pending approval. Returns its id."""
        id = (await self.pending())["id"]
        answer = await self.api("POST", f"approvals/{id}/{verdict}", {"reason": reason})
        assert answer.status == 200, answer.body
        return id

    def trail(self):
        return self.gateway.run("audit", "export", self.name)

    def records(self, **fields):
        """The records, oldest first, whose fields have these values."""
        records = map(json.loads, self.trail().splitlines())
        return [record for record in records if fields.items() <= record.items()]

    def endings(self):
        """How each tool call ended: its outcome if it was allowed, else its code."""
        calls = self.records(event="call", method="tools/call")
        return [r["outcome"] if r["decision"] == "allowed" else r["code"] for r in calls]

    def __enter__(self):
        self._logged = len(self.gateway.log())
        return self

    def __exit__(self, *error):
        """Whatever the test did, the trail verifies and the gateway raised nothing."""
        if any(self.spec.values()):
            self.spec = {}  # so that the gateway stops reading its servers
            self.apply()
            self.gateway.run("audit", "verify", self.name)
        assert "Traceback" not in (log := self.gateway.log()[self._logged :]), log

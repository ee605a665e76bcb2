"""Reading `/metrics` with Prometheus's own parser."""

import secrets
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from tests.e2e.harness import http

TOKEN = secrets.token_hex(16)


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [s for f in text_string_to_metric_families(text) for s in f.samples]

    def by(self, label, name, **labels):
        found = Counter()
        for sample in self.samples:
            if sample.name == f"doorward_{name}" and labels.items() <= sample.labels.items():
                found[sample.labels.get(label)] += sample.value
        return dict(found)

    def sum(self, name, **labels):
        """Fails if there is no such sample."""
        return self.by(None, name, **labels)[None]


async def scrape(gateway, token=TOKEN):
    headers = {"authorization": f"Bearer {token}"}
    answer = await http.request("GET", f"{gateway.url}/metrics", headers=headers)
    assert answer.status == 200, answer.body
    return Scrape(answer.body)

"""The form that explains a call. Its arguments travel only in a POST's body."""

from typing import Any

from django import forms
from django.http import QueryDict

from governance.errors import Problem
from governance.models import Agent
from proxy.simulation.explain import arguments_from, explain
from toolregistry.models import Pin
from toolregistry.models.pins import subject_of

TONES = {"pass": "good", "ask": "wait", "deny": "bad", "would ask": "wait", "would deny": "wait"}
NOTES = {"allowed": "success", "approval": "warning", "denied": "error"}


class CallForm(forms.Form):
    tool = forms.CharField(
        max_length=2000,
        help_text="SERVER/TOOL, SERVER/prompt:NAME or SERVER/resource:URI.",
        widget=forms.TextInput({"list": "tools", "autocomplete": "off", "spellcheck": "false"}),
    )
    arguments = forms.CharField(
        required=False,
        max_length=100_000,
        help_text="A JSON object.",
        widget=forms.Textarea({"rows": 5, "spellcheck": "false", "autocomplete": "off"}),
    )
    session = forms.CharField(
        required=False, max_length=256, help_text="Optional. For its budgets and marks."
    )


def explained(agent: Agent, data: QueryDict | None) -> dict[str, Any]:
    form = CallForm(data)
    pins = Pin.objects.filter(server__tenant=agent.tenant, kind__in=("tool", "prompt"))
    names = pins.exclude(current=None).values_list("server__name", "kind", "name")
    context = {"form": form, "tools": sorted(subject_of(*name) for name in names)}
    if not form.is_valid():
        return context
    asked = form.cleaned_data
    try:
        found = explain(agent, asked["tool"], arguments_from(asked["arguments"]), asked["session"])
    except Problem as problem:
        form.add_error("arguments", str(problem))
        return context
    steps = [(step, TONES.get(step.verdict, "quiet")) for step in found.steps]
    return context | {"found": found, "steps": steps, "tone": NOTES[found.outcome.decision]}

"""The form. A message only ever travels in a POST's body, which no log or history keeps."""

from dataclasses import replace
from typing import Any, NamedTuple

from django import forms
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse_lazy

from doorward.console.common.section import viewer
from doorward.console.playground.samples import SAMPLES
from doorward.console.playground.trial import Trial, try_out
from governance.access.roles import Right, may, tenants_with
from governance.errors import Problem
from governance.masks.scrubbing import Scrubber
from governance.models import Policy, User
from governance.policy.decisions import CompiledPolicy
from governance.policy.schema import PolicySpec
from proxy.snapshot.config import AgentView
from proxy.snapshot.loading import load_tenant

MAX_CHARACTERS = 100_000
LIVE = "Doorward-Live"
"""The header with which the page's script asks for the outcome alone."""


class MenuItem(NamedTuple):
    label: str
    list_url: object


MENU_ITEM = MenuItem("Playground", reverse_lazy("admin:playground"))


class Pasted(forms.Field):
    """Unlike `CharField`, this strips nothing and takes NUL, which may be the very point."""

    widget = forms.Textarea({"rows": 16, "spellcheck": "false", "autocomplete": "off"})

    def to_python(self, value: str | None) -> str:
        text = (value or "").replace("\r\n", "\n")  # as a browser sends every line break
        if len(text) > MAX_CHARACTERS:
            said = f"This is over {MAX_CHARACTERS:,} characters. Use “doorward inspect”."
            raise forms.ValidationError(said)
        return text


class TrialForm(forms.Form):
    message = Pasted(required=False, help_text="One JSON-RPC message, or plain text.")
    place = forms.ChoiceField(
        label="Read it as",
        required=False,
        choices={
            "": "JSON-RPC, or a result",
            "result": "The text of a result",
            "request": "The text of an argument",
            "definition": "A description",
        },
    )
    tool = forms.CharField(
        max_length=256,
        required=False,
        help_text="Optional. As SERVER/TOOL, if the message does not name it.",
    )

    def __init__(self, user: User, data: dict[str, Any]) -> None:
        super().__init__(data)
        self._user = user
        policies = Policy.objects.filter(tenant__in=tenants_with(user, Right.VIEW_SETUP))
        self.fields["policy"] = forms.ModelChoiceField(
            policies.select_related("tenant"), required=False, empty_label="The defaults"
        )

    def trial(self) -> Trial | None:
        if self.is_valid() and (asked := self.cleaned_data)["message"]:
            try:
                agent = self._agent_under(asked["policy"])
                return try_out(asked["message"], asked["place"] or None, agent, asked["tool"])
            except Problem as problem:
                self.add_error("message", str(problem))
        return None

    def _agent_under(self, policy: Policy | None) -> AgentView:
        tenant = load_tenant(policy.tenant.name if policy else "")
        # Whoever sees a stored credential recognized can test guesses at it.
        if policy and not may(self._user, policy.tenant, Right.MANAGE):
            tenant = replace(tenant, scrub=Scrubber(()))
        spec = PolicySpec.model_validate(policy.spec if policy else {})
        return AgentView(0, "", tenant, CompiledPolicy(spec))


def playground(request: HttpRequest, frame: dict[str, Any]) -> TemplateResponse:
    data = request.POST.dict()
    if sample := SAMPLES.get(request.POST.get("sample", "")):
        data |= {"message": sample.text, "place": ""}
    form = TrialForm(viewer(request), data)
    context = {"title": "Playground", "section": MENU_ITEM, "samples": SAMPLES, "form": form}
    template = "console/parts/trial.html" if LIVE in request.headers else "console/playground.html"
    return TemplateResponse(request, template, frame | context | {"trial": form.trial()})

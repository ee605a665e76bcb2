"""Reading and deciding approvals."""

from typing import Any, get_args

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from doorward.api.bodies import read_body
from doorward.api.errors import refusals
from doorward.api.pages import Pages
from doorward.console.common.filters import ApprovalFilter
from doorward.console.common.section import viewer
from governance.access.roles import Right, approvals_for
from governance.approvals import decisions
from governance.effects.effect import Kind
from governance.jsontext import Object
from governance.masks import revealing
from governance.models import Approval, Vote
from governance.models.approvals import as_sent
from governance.net.links import approval_url
from governance.offload.pool import from_thread
from proxy.approvals import consent


class VoteSerializer(serializers.ModelSerializer[Vote]):
    user = serializers.CharField(source="user.username")

    class Meta:
        model = Vote
        fields = ("user", "approves", "reason", "grant_seconds", "scope", "created_at")


class OriginSerializer(serializers.Serializer[Any]):
    """Where the agent first saw a value in the arguments."""

    kind = serializers.CharField()
    value = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    untrusted = serializers.BooleanField()
    seen_at = serializers.DateTimeField()


class EffectSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(get_args(Kind))
    target = serializers.CharField(
        help_text="A path, table, host, address or command, or the server."
    )


class ScopeSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="`folder:PATH`, `host:NAME`, `command` or `tool`.")
    text = serializers.CharField()


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    tenant = serializers.CharField(source="tenant.name")
    agent = serializers.CharField(source="agent.name")
    arguments = serializers.JSONField(read_only=True, allow_null=True)
    other_params = serializers.DictField(
        read_only=True, help_text="What the server receives besides `arguments`."
    )
    status = serializers.ChoiceField(Approval.Status.choices, source="current_status")
    reasons = serializers.ListField(child=serializers.CharField())
    summary = serializers.CharField(allow_blank=True, help_text="What it would do, in a sentence.")
    warnings = serializers.ListField(child=serializers.CharField())
    effects = EffectSerializer(many=True, source="does.effects")
    scopes = ScopeSerializer(many=True, help_text="For a grant, the recommended one first.")
    state = serializers.CharField(
        help_text="`waiting`, `stopped waiting`, `approved`, `running`, `done`, `failed`, "
        "`unknown`, `not run`, `denied`, `expired` or `withdrawn`."
    )
    error = serializers.CharField(allow_blank=True, help_text="If it ran and failed.")
    origins = OriginSerializer(many=True)
    votes = VoteSerializer(many=True)
    url = serializers.SerializerMethodField(help_text="Its page in the console.")

    class Meta:
        model = Approval
        fields = (
            *("id", "tenant", "agent", "session", "tool", "arguments", "other_params", "status"),
            *("reasons", "votes", "pin", "created_at", "expires_at", "previous", "call_id"),
            *("outcome", "url", "needs_person", "origins"),
            *("summary", "warnings", "effects", "scopes", "state", "error"),
        )

    @extend_schema_field(serializers.URLField)
    def get_url(self, approval: Approval) -> str:
        return approval_url(approval.id)

    def to_representation(self, instance: Approval) -> Object:
        sealed = instance.whole_params
        params = from_thread(instance.tenant.name, sealed.size, consent.opened, sealed)
        return super().to_representation(instance) | {
            "arguments": params.pop("arguments", None),
            "other_params": as_sent(params, instance.meta),
            "previous": instance.previous_id and str(instance.previous_id),
        }


class DecisionSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, max_length=decisions.MAX_REASON
    )


class ApprovingSerializer(DecisionSerializer):
    grant_seconds = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=0,
        help_text="Also grant this agent the `scope` for so long, if every approver says so.",
    )
    scope = serializers.CharField(
        required=False,
        allow_null=True,
        trim_whitespace=False,
        help_text="The id of one of the approval's `scopes`. Without it, `tool`.",
    )


class RevealedSerializer(serializers.Serializer[Any]):
    secrets = serializers.ListField(
        child=serializers.CharField(), help_text="Each with the rest of its line."
    )


_UNSEEN = {404: "There is no such approval that you may see."}
_UNDECIDABLE = {
    403: "Your roles or the policy do not let you decide it.",
    409: "It is already decided, expired or withdrawn, or you have already approved it.",
}
_DECIDED = {200: ApprovalSerializer, **refusals(_UNSEEN | _UNDECIDABLE)}
_UNREVEALED = {400: "Nothing was masked in the last day.", 403: "You did not approve it."}
_REVEALED = {200: RevealedSerializer, **refusals(_UNSEEN | _UNREVEALED)}


@extend_schema_view(
    list=extend_schema(responses={200: ApprovalSerializer(many=True), **refusals()}),
    retrieve=extend_schema(responses={200: ApprovalSerializer, **refusals(_UNSEEN)}),
)
class Approvals(viewsets.ReadOnlyModelViewSet[Approval]):
    """Calls that asked for a person, newest first."""

    rights = (Right.DECIDE, Right.OWN_AGENTS)
    queryset = Approval.objects.none()
    serializer_class = ApprovalSerializer
    filterset_class = ApprovalFilter
    pagination_class = Pages
    ordering = ("-created_at", "id")
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Approval]:
        approvals = approvals_for(viewer(self.request))
        return approvals.select_related("tenant", "agent").prefetch_related("votes__user")

    @extend_schema(request=ApprovingSerializer, responses=_DECIDED)
    def approve(self, request: Request, id: str) -> Response:
        """Let the call run once, with exactly these arguments."""
        approval = self.get_object()
        decisions.approve(approval, by=viewer(request), **_said(request, ApprovingSerializer))
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=DecisionSerializer, responses=_DECIDED)
    def deny(self, request: Request, id: str) -> Response:
        """Refuse the call. The agent is given the reason."""
        decisions.deny(self.get_object(), by=viewer(request), **_said(request, DecisionSerializer))
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=None, responses=_DECIDED)
    def reopen(self, request: Request, id: str) -> Response:
        """Take back your own denial, so that the call waits again."""
        decisions.reopen(self.get_object(), by=viewer(request))
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=None, responses=_REVEALED)
    def reveal(self, request: Request, id: str) -> Response:
        """Show the secrets that were masked in the call's result. This is recorded."""
        return Response({"secrets": revealing.reveal_under(self.get_object(), by=viewer(request))})


def _said(request: Request, form: type[DecisionSerializer]) -> Object:
    return {name: value for name, value in read_body(request, form).items() if value}

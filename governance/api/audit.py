"""Reading the audit trail."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers

from governance.accounts.roles import Right, records_for
from governance.admin.filters import RecordFilter
from governance.admin.section import viewer
from governance.api.errors import refusals
from governance.api.pages import Pages
from governance.audit import records
from governance.jsontext import Object
from governance.models import Record


class RecordSerializer(serializers.ModelSerializer[Record]):
    """A record as it was hashed, and as `doorward audit export` prints it."""

    args = serializers.JSONField(allow_null=True)
    findings = serializers.ListField(child=serializers.DictField())
    approval = serializers.DictField(allow_null=True)
    details = serializers.DictField(allow_null=True)

    class Meta:
        model = Record
        fields = records.FIELDS
        extra_kwargs = {
            name: {"allow_null": name not in ("tenant", "event"), "required": True}
            for name in records.TEXT_FIELDS
        }

    def to_representation(self, instance: Record) -> Object:
        return records.as_dict(instance)


@extend_schema(responses={200: RecordSerializer(many=True), **refusals()})
class Audit(generics.ListAPIView[Record]):
    """Records, newest first. `since` is inclusive and `until` is not."""

    rights = (Right.AUDIT, Right.OWN_AGENTS)
    queryset = Record.objects.none()
    serializer_class = RecordSerializer
    filterset_class = RecordFilter
    pagination_class = Pages
    ordering = ("-id",)

    def get_queryset(self) -> QuerySet[Record]:
        return records_for(viewer(self.request))

"""The page on which a person reveals the secrets that were masked in a write's result."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from doorward.console.common.section import Section, View, reporting, viewer
from governance.access.roles import Right
from governance.masks import revealing
from governance.models import MaskedResult, User


class MaskedResults(Section[MaskedResult]):
    rights = (Right.DECIDE, Right.OWN_AGENTS)
    list_display = ("tool", "agent", "expires_at")
    when_empty = "No result of the last day had a secret masked."
    page_template = "console/approvals/masked_result.html"
    in_menu = False

    def visible(self, user: User) -> QuerySet[MaskedResult]:
        return revealing.results_for(user).select_related("agent__tenant")

    def describe(self, row: MaskedResult, user: User) -> dict[str, Any]:
        may_reveal = revealing.revealable_by(user).filter(pk=row.pk).exists()
        return {
            "title": f"Secret in a result of {row.tool}",
            "result": row,
            "may_reveal": may_reveal,
        }

    def posts(self) -> dict[str, View]:
        return {"reveal": self.reveal}

    def reveal(self, request: HttpRequest, row: MaskedResult) -> HttpResponse:
        context = self.describe(row, viewer(request))
        with reporting(request):
            context["lines"] = revealing.reveal(row, by=viewer(request))
        return self.render(request, self.page_template, context)

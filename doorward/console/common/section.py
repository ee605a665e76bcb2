"""One model's part of the console: a list, a page for each row, and the actions on it.

A section never saves or deletes a row. It has no route for that, and its buttons call the
functions that record what they do.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, TypeVar, cast
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.contrib.admin.utils import label_for_field, lookup_field
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.views.decorators.http import require_safe
from django_filters import FilterSet

from governance.access.roles import Right, rights_anywhere
from governance.errors import Forbidden, Problem
from governance.models import User

M = TypeVar("M", bound=Model)
View = Callable[..., HttpResponse]


class Row(NamedTuple):
    url: str
    cells: list[tuple[str, object]]
    """Each value with its column's heading, which a narrow screen shows beside it."""


def viewer(request: HttpRequest) -> User:
    """The user of a request that the site has let in."""
    return cast(User, request.user)


def has_any_right(user: User, rights: Iterable[Right]) -> bool:
    """Whether the user has one of these rights anywhere."""
    return not rights_anywhere(user).isdisjoint(rights)


def page_url(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def number_in(request: HttpRequest, name: str) -> int | None:
    """A query parameter that our own paging links carry."""
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None


@contextmanager
def reporting(request: HttpRequest) -> Iterator[None]:
    """Show an action's refusal on the next page, or as a 403 if it is for want of a role."""
    try:
        yield
    except Forbidden as refusal:
        raise PermissionDenied(str(refusal)) from None
    except Problem as problem:
        messages.error(request, f"Nothing was changed: {problem}.")


class Section(admin.ModelAdmin[M]):
    rights: ClassVar[tuple[Right, ...]]
    """Any of these, in any tenant, opens the section. `visible` decides its rows."""
    filterset_class: ClassVar[type[FilterSet] | None] = None
    when_empty: ClassVar[str]
    list_template: ClassVar[str] = "console/list.html"
    page_template: ClassVar[str]
    list_per_page = 50
    in_menu = True

    def visible(self, user: User) -> QuerySet[M]:
        """All that this user may see. Every page and action starts from here."""
        raise NotImplementedError

    def describe(self, row: M, user: User) -> dict[str, Any]:
        """The context of a row's page."""
        return {}

    def posts(self) -> dict[str, View]:
        """The actions on one row, by the last part of their path. Each gets the request and row."""
        return {}

    def listed(self, user: User) -> QuerySet[M]:
        """`visible`, in the list's order and with no more columns than it needs."""
        return self.visible(user)

    @property
    def label(self) -> str:
        return str(capfirst(self.opts.verbose_name_plural))

    def list_url(self, **filters: str) -> str:
        url = reverse(f"admin:{self._route('changelist')}")
        return f"{url}?{urlencode(filters)}" if filters else url

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return self.visible(viewer(request))

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return has_any_right(viewer(request), self.rights)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", require_safe(self.changelist_view), "changelist"),
            self.route("<object_id>/change/", require_safe(self._on_row(self.page)), "change"),
            *(
                self.route(f"<object_id>/{name}/", self._on_row(self._posted(view)), name)
                for name, view in self.posts().items()
            ),
        ]

    def route(self, pattern: str, view: View, name: str) -> URLPattern:
        def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied(f"your roles do not cover {self.label.lower()}")
            return view(request, **arguments)

        return path(pattern, self.admin_site.admin_view(guarded), name=self._route(name))

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Unlike Django's, this counts nothing and takes no lookups but the declared filters."""
        rows, form = self.listed(viewer(request)), None
        if self.filterset_class:
            filters = self.filterset_class(request.GET, rows, request=request)
            rows, form = filters.qs if filters.is_valid() else rows.none(), filters.form
        shown, onward = self.paginate(request, rows)
        context = {
            "title": self.label,
            "filters": form,
            "shown": shown,
            "table": self.table(shown),
            "onward": onward,
            "is_first_page": not number_in(request, "from"),
        }
        return self.render(request, self.list_template, context | (extra_context or {}))

    def paginate(self, request: HttpRequest, rows: QuerySet[M]) -> tuple[Sequence[M], int | None]:
        """The rows of this page, and the `from` parameter of the next one if there is one."""
        start = number_in(request, "from") or 0
        end = start + self.list_per_page
        found = list(rows[start : end + 1])
        return found[: self.list_per_page], end if len(found) > self.list_per_page else None

    def table(self, rows: Iterable[M]) -> list[Row]:
        columns = {
            capfirst(str(label_for_field(name, self.model, self))): name
            for name in self.list_display
        }
        return [
            Row(
                page_url(row),
                [(h, lookup_field(name, row, self)[2]) for h, name in columns.items()],
            )
            for row in rows
        ]

    def page(self, request: HttpRequest, row: M) -> HttpResponse:
        context = {"title": str(row), self.opts.model_name or "": row}
        return self.render(
            request, self.page_template, context | self.describe(row, viewer(request))
        )

    def render(
        self, request: HttpRequest, template: str, context: dict[str, Any]
    ) -> TemplateResponse:
        frame = self.admin_site.each_context(request) | {"section": self}
        return TemplateResponse(request, template, frame | context)

    def back_to(self, row: M) -> HttpResponse:
        return HttpResponseRedirect(page_url(row))

    def _posted(self, action: View) -> View:
        """Run the action on POST only. After an expired sign-in, the browser returns with a GET."""
        return lambda request, row: (
            action(request, row) if request.method == "POST" else self.back_to(row)
        )

    def _on_row(self, view: View) -> View:
        def with_row(request: HttpRequest, object_id: str) -> HttpResponse:
            if (row := self.get_object(request, object_id)) is None:
                raise Http404
            return view(request, row)

        return with_row

    def _route(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"

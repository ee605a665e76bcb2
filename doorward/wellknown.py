"""Where an MCP client learns which provider issues tokens for Doorward."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from governance.identity import people, resources
from governance.net.links import public_url


@require_safe
@never_cache
def protected_resource(request: HttpRequest, path: str = "") -> JsonResponse:
    resource = resources.Resource.at(public_url(), path, request.META.get("QUERY_STRING", ""))
    if metadata := resources.metadata(resource, people.identities()):
        return JsonResponse(metadata)
    return JsonResponse(
        {"error": "No access token is accepted here. Send an agent's key."}, status=404
    )

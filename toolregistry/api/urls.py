"""Routes that are served beside those of `governance.api`."""

from governance.api.urls import routed
from toolregistry.api.pins import CheckPins

urlpatterns = routed({"check-pins": ("pins/check", CheckPins.as_view())})

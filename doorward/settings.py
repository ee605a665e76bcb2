"""Django settings. Importing this touches no file: secrets are made when first needed."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from doorward.limits import read_limits
from governance import keyring

# Lets annotations such as `ModelAdmin[Agent]` be evaluated.
django_stubs_ext.monkeypatch()

env = environ.Env()

HOME = Path(env.str("DOORWARD_HOME", "") or platformdirs.user_data_dir("doorward"))
HOME = HOME.expanduser().absolute()
LIMITS = read_limits(os.environ)

PUBLIC_URL: str = env.str("DOORWARD_PUBLIC_URL", "").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured("DOORWARD_PUBLIC_URL is an origin, such as https://mcp.example.com")

DEBUG = False
SECRET_KEY = lazy(lambda: keyring.secret(HOME, "django").hex(), str)()
ALLOWED_HOSTS: list[str] = [
    *("127.0.0.1", "localhost", "[::1]"),
    *filter(None, [_public.hostname]),
    *env.list("DOORWARD_ALLOWED_HOSTS", default=[]),
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
ALLOWED_ORIGINS: list[str] = CSRF_TRUSTED_ORIGINS + env.list("DOORWARD_ALLOWED_ORIGINS", default=[])
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

INSTALLED_APPS = [
    "doorward",
    "governance",
    "toolregistry",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "doorward.urls"
ASGI_APPLICATION = "doorward.asgi.application"
AUTH_USER_MODEL = "governance.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "doorward.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": LIMITS.store_seconds,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A checkout keeps them at the top; the wheel puts them inside the `doorward` app.
        "DIRS": [Path(__file__).parent.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True

CELERY_BROKER_URL = env.str("REDIS_URL", "memory://")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": env.str("DOORWARD_LOG_LEVEL", "WARNING").upper()},
    "loggers": {"django.request": {"level": "ERROR"}},
}

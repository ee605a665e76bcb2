"""E-mail, in plain text, through the operator's SMTP server."""

import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from governance.limit_settings import LIMITS
from governance.models import Channel
from governance.notifications.messages import Message, NotSent


def send(channel: Channel, message: Message) -> None:
    if not settings.EMAIL_HOST:
        raise NotSent("DOORWARD_EMAIL_URL is not set", final=True)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    mail = EmailMessage(
        # A mail client would decode `=?…?=` in a tool's name into other text.
        subject=message.title.replace("=?", "=\\x3f"),
        body=f"{message.facts}\n\nReview it in Doorward:\n{message.url}\n",
        to=[channel.used["email"]],
        headers={"Message-ID": f"<{message.id}@{domain}>", "Auto-Submitted": "auto-generated"},
        connection=EmailBackend(timeout=LIMITS.notify_seconds),
    )
    try:
        mail.send()
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(max(code for code, _ in error.recipients.values())) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(error.smtp_code) from None
    except OSError as error:
        raise NotSent(f"the mail server cannot be used: {error}") from None


def _refusal(code: int) -> NotSent:
    return NotSent(f"the mail server answered {code}", final=code >= 500)

"""fastmcp's proxy, for its own environment. Without one TLS context, it loads one for each call."""

import os
import ssl

from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.server import create_proxy

transport = StreamableHttpTransport(
    os.environ["BENCH_UPSTREAM"], verify=ssl.create_default_context(), max_sse_event_size=None
)
app = create_proxy(transport).http_app()

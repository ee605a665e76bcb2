"""A 2025-era server that lists one tool a page, and one more to a client that can sample."""

from contextlib import contextmanager

from tests.servers import Scripted, scripted, tool


class Pages(scripted.Script):
    fault = None
    """`error` fails the second page, and `stuck` never gets past it."""

    def _result(self, request, params, headers):
        if request["method"] == "initialize":
            self._samples = "sampling" in params["capabilities"]
        if request["method"] != "tools/list":
            return (yield from super()._result(request, params, headers))
        tools = self.offered()["tools"] + [tool("sample")] * self._samples
        page = int(params.get("cursor", 0))
        if page and self.fault == "error":
            raise scripted.Refuse(-32603, "the page is lost")
        following = 1 if self.fault == "stuck" else page + 1
        return {"tools": [tools[page]]} | (
            {"nextCursor": str(following)} if following < len(tools) else {}
        )


@contextmanager
def paged(folder):
    server = Scripted(folder, era=scripted.LEGACY)
    server.pages = server._http.script = Pages(folder, scripted.LEGACY)
    try:
        yield server
    finally:
        server.close()

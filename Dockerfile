FROM python:3.13-slim-trixie AS build

WORKDIR /src
RUN python -m venv /opt/doorward
COPY requirements.lock pyproject.toml README.md LICENSE ./
COPY doorward doorward
COPY governance governance
COPY proxy proxy
COPY templates templates
COPY toolregistry toolregistry
# As constraints, the lock fixes every version and leaves the development tools out.
RUN /opt/doorward/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.13-slim-trixie

# `backup` and `restore` run PostgreSQL's programs; this release has those of 17.
# The other two confine stdio servers: bubblewrap where the container allows user namespaces.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap libseccomp2 postgresql-client \
    && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home doorward \
    && install --directory --owner doorward --group doorward --mode 700 /data
COPY --from=build /opt/doorward /opt/doorward
ENV PATH=/opt/doorward/bin:$PATH \
    DOORWARD_HOME=/data \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/doorward
VOLUME /data
EXPOSE 8000

# http.client, because urllib would send the check through any proxy in the environment.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]

ENTRYPOINT ["doorward"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

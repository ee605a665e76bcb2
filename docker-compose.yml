# A cluster on one host: see docs/cluster.md. No secret has a default.
#
#   docker build --tag doorward .
#   (umask 077; set -C; docker run --rm doorward cluster secrets > .env)
#   docker compose up --detach --wait
#   docker compose logs gateway           # the link that creates the first user
x-doorward: &doorward
  image: doorward
  pull_policy: never  # Only the image built here: the name is not ours in any registry.
  init: true  # reaps what stdio servers leave behind
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - {path: doorward.env, required: false}  # any further settings
  environment:
    DATABASE_URL: postgresql://doorward:${POSTGRES_PASSWORD:?see docs/cluster.md}@postgres:5432/doorward
    REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/cluster.md}@redis:6379/0
    DOORWARD_DIGEST_KEY: ${DOORWARD_DIGEST_KEY:?see docs/cluster.md}
    DOORWARD_DJANGO_KEY: ${DOORWARD_DJANGO_KEY:?see docs/cluster.md}
    DOORWARD_ENCRYPTION_KEY: ${DOORWARD_ENCRYPTION_KEY:?see docs/cluster.md}
    DOORWARD_SIGNING_KEY: ${DOORWARD_SIGNING_KEY:?see docs/cluster.md}
    DOORWARD_PUBLIC_URL: ${DOORWARD_PUBLIC_URL:-http://127.0.0.1:${DOORWARD_PORT:-8000}}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-often: &often
  interval: 10s
  timeout: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: doorward
      POSTGRES_DB: doorward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/cluster.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *often
      # Over TCP, which the image's first-run setup does not open.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, doorward]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/cluster.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/cluster.md}
    healthcheck:
      <<: *often
      test: [CMD-SHELL, redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG]

  migrate:
    <<: *doorward
    build: .
    command: [cluster, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  gateway:
    <<: *doorward
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "${DOORWARD_WORKERS:-2}"]
    ports:
      - "127.0.0.1:${DOORWARD_PORT:-8000}:8000"
    stop_grace_period: 45s
    healthcheck:
      <<: *often
      # http.client, because urllib would send the check through any proxy in the environment.
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000);
          c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)

  jobs:
    <<: *doorward
    command: [cluster, worker]
    healthcheck:
      <<: *often
      test: [CMD-SHELL, find "$$DOORWARD_HOME/worker.alive" -mmin -1 | grep -q .]

  beat:
    <<: *doorward
    command: [cluster, beat]
    healthcheck:
      <<: *often
      test: [CMD-SHELL, find "$$DOORWARD_HOME/beat.alive" -mmin -1 | grep -q .]

volumes:
  postgres:

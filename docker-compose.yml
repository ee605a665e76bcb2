# Embedded mode: one process and SQLite. Secrets are generated into the volume on first start.
#
#   docker compose up --detach --wait
#   docker compose logs doorward          # the link that creates the first user
#   docker compose exec -T doorward doorward apply - < policy.yaml
services:
  doorward:
    build: .
    init: true  # reaps what stdio servers leave behind
    restart: unless-stopped
    ports:
      - "127.0.0.1:${DOORWARD_PORT:-8000}:8000"
    environment:
      DOORWARD_PUBLIC_URL: ${DOORWARD_PUBLIC_URL:-http://127.0.0.1:${DOORWARD_PORT:-8000}}
    volumes:
      - data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    # The health check is the image's: GET /healthz.

volumes:
  data:

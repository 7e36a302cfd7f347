name: coursecast

x-coursecast: &coursecast
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    COURSECAST_DATABASE_URL: postgresql://coursecast@database/coursecast
    # Kept out of the URL, so that any character can be in it.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  database:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: coursecast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that initialises a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=coursecast]
      interval: 3s
      retries: 20

  migrate:
    <<: *coursecast
    command: [migrate]
    depends_on:
      database:
        condition: service_healthy

  # Runs any command: docker compose run --rm trainer import /data/export.csv
  trainer:
    <<: *coursecast
    profiles: [tools]
    command: [train]
    volumes:
      - artifacts:/artifacts
      - work:/work

  api:
    <<: *coursecast
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0, --workers, "${WORKERS:-2}"]
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    volumes:
      - artifacts:/artifacts:ro

volumes:
  database:
  artifacts:
  work:

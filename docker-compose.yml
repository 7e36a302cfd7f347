name: coursecast

x-coursecast: &coursecast
  # `migrate` builds the one image, so that an upgrade reaches every service.
  image: coursecast:local
  pull_policy: never
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    COURSECAST_DATABASE_URL: postgresql://coursecast@database/coursecast
    # Kept out of the URL, so that any character can be in it.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    COURSECAST_MAX_FILE_MB: ${COURSECAST_MAX_FILE_MB:-}
    COURSECAST_PROCESSES: ${COURSECAST_PROCESSES:-}
    COURSECAST_THREADS: ${COURSECAST_THREADS:-}
    COURSECAST_ROOT_PATH: ${COURSECAST_ROOT_PATH:-}
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  database:
    image: postgres:15-bookworm
    restart: unless-stopped
    stop_grace_period: 30s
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
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-python:3.15-slim-trixie}
        TORCH_SOURCE: ${TORCH_SOURCE:---index-url https://download.pytorch.org/whl/cpu}
        SOURCE_DRIVER: ${SOURCE_DRIVER:-}
    command: [migrate]
    # `down --volumes` removes only the volumes of services with no profile, and this one holds predictions.
    volumes:
      - work:/work
    depends_on:
      database:
        condition: service_healthy

  # Runs any command: docker compose run --rm trainer import /data/export.csv
  trainer:
    <<: *coursecast
    profiles: [tools]
    command: [train]
    environment:
      <<: *environment
      COURSECAST_SOURCE_URL: ${COURSECAST_SOURCE_URL:-}
    healthcheck:
      disable: true
    volumes:
      - artifacts:/artifacts
      - work:/work

  # Imports what ./sync holds each night, and trains. COMPOSE_PROFILES=sync in .env turns it on.
  sync:
    <<: *coursecast
    profiles: [sync]
    restart: unless-stopped
    entrypoint: [nightly-sync]
    command: []
    environment:
      <<: *environment
      COURSECAST_SOURCE_URL: ${COURSECAST_SOURCE_URL:-}
      SYNC_AT: "${SYNC_AT:-02:00}"
    healthcheck:
      disable: true
    volumes:
      - artifacts:/artifacts
      - work:/work
      - ./sync:/sync:ro

  api:
    <<: *coursecast
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0, --workers, "${WORKERS:-2}"]
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    volumes:
      - artifacts:/artifacts:ro

volumes:
  database:
  artifacts:
  work:

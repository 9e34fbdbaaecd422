# `make .env` writes the three secrets that this needs. docs/operations.md has the rest.
name: resight

x-database: &database
  RESIGHT_DATABASE_URL: postgresql://resight:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/resight
x-broker: &broker
  RESIGHT_BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0

x-resight: &resight
  image: resight:api
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: [data:/data, cache:/cache]
  networks: [private]

x-worker: &worker
  <<: *resight
  command: [worker]
  environment: *broker
  depends_on:
    redis: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, resight, worker, --check]
    interval: 30s
    start_period: 180s

services:
  migrate:
    <<: *resight
    build: {context: ., target: api}
    command: [migrate]
    environment: *database
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *resight
    command: [serve]
    environment:
      <<: [*database, *broker]
      RESIGHT_API_KEY: ${RESIGHT_API_KEY:?run make .env}
      RESIGHT_AUDIT_DAYS: ${RESIGHT_AUDIT_DAYS:-}
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [private, public]
    depends_on:
      redis: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}

  worker:
    <<: *worker
    image: resight:cpu
    build: {context: ., target: cpu}

  gpu-worker:
    <<: *worker
    image: resight:cuda
    build: {context: ., target: cuda}
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: resight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, resight]
      interval: 5s
      start_period: 60s

  redis:
    image: docker.io/library/redis:7.2
    restart: unless-stopped
    # It holds pictures in passing and nothing that must last, so it writes nothing to disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    networks: [private]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  public:
  private: {internal: true}

volumes:
  data:
  cache:
  postgres:

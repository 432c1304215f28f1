# gridlab as a service, on a Prefect server and a Dask cluster. The manual is docs/guides/cluster.md.
#
#     export GRIDLAB_PASSWORD=...
#     docker compose up --detach --wait --scale cpu-worker=8
name: gridlab

x-password: &password "${GRIDLAB_PASSWORD:?set GRIDLAB_PASSWORD to a password of your own}"
x-login: &login "admin:${GRIDLAB_PASSWORD:?set GRIDLAB_PASSWORD to a password of your own}"

x-health: &health
  interval: 15s
  timeout: 10s
  start_period: 5m

x-keep-inside: &keep-inside
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  # Docker gives every container the proxy of its client's configuration.
  no_proxy: &direct "127.0.0.1,localhost,prefect-server,dask-scheduler,${NO_PROXY:-}"
  NO_PROXY: *direct

x-environment: &environment
  <<: *keep-inside
  PREFECT_API_URL: http://prefect-server:4200/api
  PREFECT_API_AUTH_STRING: *login
  # Dask admits only those who have this key, which the scheduler makes at its first start.
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: &key /store/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: *key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: *key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: *key
  # If every worker is gone for good, a run fails rather than waits.
  DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT: 5 minutes
  # These sample a process a hundred times a second, for a dashboard that is not served.
  DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED: "False"
  DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED: "False"
  DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL: 500ms

# One image for all: the scheduler unpickles every task, so it too needs gridlab.
x-image: &image
  build:
    context: .
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *image
  environment: *environment
  volumes:
    - store:/store
  depends_on:
    dask-scheduler: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8790/health"]

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: *password
    volumes:
      - history:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, database, --port, "5432", --username, postgres]

  prefect-server:
    <<: *image
    command: >-
      uvicorn --factory gridlab.flows.runtime.reports:server_with_reports
      --host 0.0.0.0 --port 4200 --log-level warning
    environment:
      <<: *keep-inside
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: database
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: postgres
      PREFECT_SERVER_DATABASE_USER: postgres
      PREFECT_SERVER_DATABASE_PASSWORD: *password
      PREFECT_SERVER_SERVICES_SCHEDULER_MAX_SCHEDULED_TIME: P400D  # to show next year's run
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/gridlab/dashboard
    volumes:
      - results:/results:ro  # for the reports that the dashboard links to
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/api/ready"]

  dask-scheduler:
    <<: *image
    command: >-
      sh -c "python -m gridlab.flows.runtime.certificate /store/dask.pem &&
      exec dask scheduler --host dask-scheduler --port 8786 --protocol tls
      --no-dashboard --dashboard-address 127.0.0.1:8787"
    environment: *environment
    volumes:
      - store:/store
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8787/health"]

  cpu-worker:
    <<: *worker
    command: >-
      dask worker tls://dask-scheduler:8786 --nthreads 1 --memory-limit 0
      --interface eth0 --no-dashboard --dashboard-address 127.0.0.1:8790
    deploy:
      replicas: 2

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      dockerfile: deployments/Dockerfile
      args: {TORCH_INDEX: "https://pypi.org/simple"}  # its torch has CUDA
    command: >-
      dask worker tls://dask-scheduler:8786 --nthreads 1 --memory-limit 0 --resources GPU=1
      --interface eth0 --no-dashboard --dashboard-address 127.0.0.1:8790
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  gridlab:
    <<: *image
    command: >-
      gridlab serve ${GRIDLAB_STUDIES:-ieee39}
      --scheduler tls://dask-scheduler:8786 --store /store --out /results
    working_dir: /studies
    environment:
      <<: *environment
      PREFECT_UI_URL: http://127.0.0.1:4200
      PREFECT_RUNNER_SERVER_ENABLE: "true"  # for the health check
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
    volumes:
      - ./studies:/studies:ro
      - store:/store
      - results:/results
    depends_on:
      prefect-server: {condition: service_healthy}
      cpu-worker: {condition: service_healthy}
    stop_grace_period: 1m  # to end a run that is under way
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

volumes:
  history:
  results:
  store:

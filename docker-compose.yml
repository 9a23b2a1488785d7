# A pool: Temporal on PostgreSQL, its UI at http://localhost:8233, and two workers.
#
#   docker compose up --build --detach
#   docker compose run --rm --build cli submit /hanks/connector-build-test/hank.json /hanks/connector-build-test/data --follow
#
# HANKLOOM_HANKS names the folder that is mounted at /hanks. Nothing here asks
# who is calling, which is why the ports are published on loopback only.
name: hankloom

x-hanks: &hanks
  type: bind
  source: ${HANKLOOM_HANKS:-./fixtures}
  target: /hanks
  read_only: true

x-needs-temporal: &needs-temporal
  temporal:
    condition: service_healthy
  namespace:
    condition: service_completed_successfully

x-worker: &worker
  build: .
  restart: unless-stopped
  depends_on: *needs-temporal
  # Time to save each session, so that another worker can continue it.
  stop_grace_period: 2m
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  # A name with no value is passed on only if it is set, in the shell or in .env.
  environment:
    ANTHROPIC_API_KEY:
    BASETEN_API_KEY:
    DEEPSEEK_API_KEY:
    GEMINI_API_KEY:
    GOOGLE_API_KEY:
    GROQ_API_KEY:
    MISTRAL_API_KEY:
    MOONSHOT_API_KEY:
    OPENAI_API_KEY:
    OPENROUTER_API_KEY:
    TOGETHER_API_KEY:
    XAI_API_KEY:
    ZAI_API_KEY:
  healthcheck:
    test: [CMD, curl, --fail, --silent, --show-error, --noproxy, "*", "http://127.0.0.1:9464/healthz"]
    interval: 10s
    timeout: 5s
    retries: 3
    start_period: 30s

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &database-password ${HANKLOOM_DB_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during first set-up answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s
      timeout: 5s
      retries: 30

  schema:
    image: &admin-tools temporalio/admin-tools:1.30.1
    entrypoint: [/bin/sh, /deploy/schema.sh]
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      SQL_PASSWORD: *database-password
    volumes:
      - ./deploy:/deploy:ro

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
      schema:
        condition: service_completed_successfully
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: config/dynamicconfig/hankloom.yaml
    volumes:
      - ./deploy/dynamic-config.yaml:/etc/temporal/config/dynamicconfig/hankloom.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      timeout: 5s
      retries: 30
      start_period: 30s

  namespace:
    image: *admin-tools
    entrypoint: [/bin/sh, /deploy/namespace.sh]
    depends_on:
      temporal:
        condition: service_healthy
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./deploy:/deploy:ro

  ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on: *needs-temporal
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # The UI is served over plain HTTP.
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports:
      - 127.0.0.1:8233:8080

  worker-1:
    <<: *worker
    hostname: worker-1
    command: worker --address temporal:7233 --store file:///store --name worker-1 --slots 2 --allow /hanks --metrics 0.0.0.0:9464
    volumes: [*hanks, "store:/store", "worker-1:/var/lib/hankloom"]
    ports:
      - 127.0.0.1:9464:9464

  worker-2:
    <<: *worker
    hostname: worker-2
    command: worker --address temporal:7233 --store file:///store --name worker-2 --slots 2 --allow /hanks --metrics 0.0.0.0:9464
    volumes: [*hanks, "store:/store", "worker-2:/var/lib/hankloom"]
    ports:
      - 127.0.0.1:9465:9464

  cli:
    build: .
    profiles: [cli]
    depends_on: *needs-temporal
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      HANKLOOM_STORE: file:///store
    volumes: [*hanks, "store:/store"]

volumes:
  postgres:
  store:
  worker-1:
  worker-2:

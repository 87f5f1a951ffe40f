# A demonstration that needs no account: incidents go to alertgate's log.
# In a clone of the repository:
#   docker compose -f examples/compose/compose.yaml up --build
name: alertgate

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./rules.yml:/etc/prometheus/rules.yml:ro
    depends_on: [alertmanager]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    depends_on: [alertgate]

  alertgate:
    build: ../..
    command:
      - --config.file=/etc/alertgate/alertgate.yml
      - --web.external-url=http://127.0.0.1:9797
    # On 127.0.0.1 only, because alertgate.yml opens the page to whoever can connect.
    ports: ["127.0.0.1:9797:9797"]
    volumes:
      - ./alertgate.yml:/etc/alertgate/alertgate.yml:ro
      - journal:/data
    read_only: true
    cap_drop: [ALL]
    # Time to finish requests and deliveries.
    stop_grace_period: 30s
    depends_on:
      redis: {condition: service_healthy}

  redis:
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  journal:
  redis:

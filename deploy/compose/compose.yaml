# Ingot with a shared cache and monitoring, on one machine:
#
#   export INGOT_TOKEN=$(openssl rand -hex 24) GRAFANA_PASSWORD=$(openssl rand -hex 12)
#   docker compose -f deploy/compose/compose.yaml up --build
#   ingot run examples/fib.ing --server 127.0.0.1:7433
#
# The dashboard is at http://127.0.0.1:3000, for the user admin. Only loopback is published.
name: ingot

services:
  ingotd:
    image: ingot
    build:
      context: ../..
      dockerfile: deploy/Containerfile
    environment:
      INGOTD_TOKEN_FILE: /run/secrets/token
      INGOTD_SHARED_CACHE: redis://redis:6379
    secrets: [token]
    ports: ["127.0.0.1:7433:7433"]
    volumes: ["cache:/var/cache/ingot"]
    networks: [default, store]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 330s
    restart: unless-stopped
    depends_on: [redis]

  # It has no password, so only the daemon shares its network.
  redis:
    image: redis:7
    command: [redis-server, --save, "", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru]
    networks: [store]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/ingot/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/ingot.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/ingot.yaml:ro
      - ../helm/ingot/monitoring/dashboard.json:/etc/grafana/dashboards/ingot.json:ro
    restart: unless-stopped
    depends_on: [prometheus]

networks:
  store:
    internal: true

secrets:
  token:
    environment: INGOT_TOKEN

volumes:
  cache:
  metrics:

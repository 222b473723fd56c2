# docker compose -f deploy/compose.yaml up. docs/cluster.md says how to submit, and to log in to Grafana.
# All three share one network, because the local launcher's workers listen on its loopback.
name: dreamweir
services:
  dreamweir:
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    # A port that is published on loopback is open to the host's other users, and before Docker 28
    # to its network. So the first start makes credentials, and a password for Grafana.
    entrypoint:
      - sh
      - -euc
      - |
        sh "$${DREAMWEIR_DEPLOY}/make-credentials" "$${DREAMWEIR_CREDENTIALS}"
        [ -s "$${GRAFANA_PASSWORD}" ] || (umask 077 && openssl rand -hex 16 >"$${GRAFANA_PASSWORD}")
        exec dreamweir "$$@"
      - dreamweir
    command: [serve, --listen, "0.0.0.0:7340", --metrics-listen, "127.0.0.1:9400", --web-listen, "0.0.0.0:7342"]
    environment:
      DREAMWEIR_CREDENTIALS: /var/lib/dreamweir/credentials
      DREAMWEIR_DEPLOY: /opt/dreamweir/share/dreamweir/deploy
      GRAFANA_PASSWORD: /var/lib/grafana-password/admin
    healthcheck:
      test: [CMD, dreamweir, list]
      interval: 10s
    ports: ["127.0.0.1:7340:7340", "127.0.0.1:7342:7342", "127.0.0.1:3000:3000"]
    volumes: ["state:/var/lib/dreamweir", "grafana-password:/var/lib/grafana-password"]
    shm_size: 1gb
    stop_grace_period: 2m
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: service:dreamweir
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
  grafana:
    image: grafana/grafana:12.1.0
    network_mode: service:dreamweir
    depends_on:
      dreamweir: {condition: service_healthy}
    user: "10001"  # The password's owner.
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /var/lib/grafana-password/admin
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/system.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/dashboards:ro
      - grafana-password:/var/lib/grafana-password:ro
volumes:
  state:
  prometheus:
  grafana-password:

# docker compose -f deploy/compose.yaml up; Grafana is then on http://127.0.0.1:3000.
# All three share one network, because the local launcher's workers listen on its loopback.
name: dreamweir
services:
  dreamweir:
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    # Without TLS, since the ports are published only on the host's loopback.
    command: [serve, --listen, "0.0.0.0:7340", --insecure, --metrics-listen, "127.0.0.1:9400"]
    ports: ["127.0.0.1:7340:7340", "127.0.0.1:9090:9090", "127.0.0.1:3000:3000"]
    volumes: ["state:/var/lib/dreamweir"]
    shm_size: 1gb
    stop_grace_period: 2m
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: service:dreamweir
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
  grafana:
    image: grafana/grafana:12.1.0
    network_mode: service:dreamweir
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/system.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/dashboards:ro
volumes:
  state:
  prometheus:

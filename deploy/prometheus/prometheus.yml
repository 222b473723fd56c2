# For a coordinator with --metrics-listen 127.0.0.1:9400.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: dreamweir
    static_configs:
      - targets: ["127.0.0.1:9400"]
    http_sd_configs:
      - url: http://127.0.0.1:9400/targets
        refresh_interval: 5s

scrape_configs:
  - job_name: society-node
    authorization:
      # A copy of api-token from the home, which only Prometheus can read.
      credentials_file: /etc/prometheus/society-token
    static_configs:
      - targets: ["127.0.0.1:7411"]

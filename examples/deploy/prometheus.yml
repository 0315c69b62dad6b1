scrape_configs:
  - job_name: society-node
    authorization:
      # From "society-node token create --scope metrics", in a file that only Prometheus can read.
      credentials_file: /etc/prometheus/society-token
    static_configs:
      - targets: ["127.0.0.1:7411"]

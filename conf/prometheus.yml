# Scrapes one ruld at each site. Each needs a token with the role read.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: ruld-north
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/ruld-north.token
    static_configs:
      - targets: ["north.example.com:8470"]
        labels: { site: north }

  - job_name: ruld-south
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/ruld-south.token
    static_configs:
      - targets: ["south.example.com:8470"]
        labels: { site: south }

# Alerts for servers that are scraped as the job "coracle". `coracle status` gives the cause of each.
groups:
- name: coracle
  rules:
  - alert: CoracleDown
    expr: up{job="coracle"} == 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "{{ $labels.instance }} cannot be scraped."}
  - alert: CoracleGroupFailing
    expr: kubernetes_healthcheck{job="coracle", type="readyz", name=~"aggregated/.+"} == 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: "{{ $labels.name }} is not available."}
  - alert: CoracleClientStuck
    expr: coracle_stuck_clients > 0
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "The lists or watches of {{ $value }} clients keep failing."}
  - alert: CoracleDiskFilling
    expr: coracle_store_disk_available_bytes / coracle_store_disk_capacity_bytes < 0.1
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "The store's disk has {{ $value | humanizePercentage }} left."}
  - alert: CoracleWritesFailing
    expr: kubernetes_healthcheck{job="coracle", type="readyz", name="store-writes"} == 0
    for: 1m
    labels: {severity: critical}
    annotations: {summary: "The store cannot write."}
  - alert: CoracleCertificateExpiring
    expr: coracle_certificate_expiry_seconds - time() < 30 * 24 * 3600
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "The {{ $labels.name }} certificate has less than 30 days left."}
  - alert: CoracleCheckFailing
    expr: kubernetes_healthcheck{job="coracle", type="readyz", name!~"aggregated/.+|store-writes"} == 0
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "The check {{ $labels.name }} fails."}

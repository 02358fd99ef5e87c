# For `promtool test rules`. Each alert has a series that must fire it and one that must not.
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="coracle", instance="bad"}', values: 0x20}
  - {series: 'up{job="coracle", instance="good"}', values: 1x20}
  - {series: 'kubernetes_healthcheck{job="coracle", type="readyz", name="aggregated/bad"}', values: 0x20}
  - {series: 'kubernetes_healthcheck{job="coracle", type="readyz", name="aggregated/good"}', values: 1x20}
  - {series: 'kubernetes_healthcheck{job="coracle", type="readyz", name="store-writes"}', values: 0x20}
  - {series: 'kubernetes_healthcheck{job="coracle", type="readyz", name="certificates"}', values: 0x20}
  - {series: 'kubernetes_healthcheck{job="coracle", type="readyz", name="ping"}', values: 1x20}
  - {series: 'coracle_stuck_clients{instance="bad"}', values: 2x20}
  - {series: 'coracle_stuck_clients{instance="good"}', values: 0x20}
  - {series: 'coracle_store_disk_available_bytes{instance="bad"}', values: 5x20}
  - {series: 'coracle_store_disk_capacity_bytes{instance="bad"}', values: 100x20}
  - {series: 'coracle_store_disk_available_bytes{instance="good"}', values: 11x20}
  - {series: 'coracle_store_disk_capacity_bytes{instance="good"}', values: 100x20}
  - {series: 'coracle_certificate_expiry_seconds{name="serving"}', values: 2505600x20}
  - {series: 'coracle_certificate_expiry_seconds{name="admin"}', values: 2678400x20}
  alert_rule_test:
  - alertname: CoracleDown
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: critical, job: coracle, instance: bad}
      exp_annotations: {summary: "bad cannot be scraped."}
  - alertname: CoracleGroupFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, job: coracle, type: readyz, name: aggregated/bad}
      exp_annotations: {summary: "aggregated/bad is not available."}
  - alertname: CoracleClientStuck
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, instance: bad}
      exp_annotations: {summary: "The lists or watches of 2 clients keep failing."}
  - alertname: CoracleDiskFilling
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, instance: bad}
      exp_annotations: {summary: "The store's disk has 5% left."}
  - alertname: CoracleWritesFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: critical, job: coracle, type: readyz, name: store-writes}
      exp_annotations: {summary: "The store cannot write."}
  - alertname: CoracleCertificateExpiring
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, name: serving}
      exp_annotations: {summary: "The serving certificate has less than 30 days left."}
  - alertname: CoracleCheckFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, job: coracle, type: readyz, name: certificates}
      exp_annotations: {summary: "The check certificates fails."}

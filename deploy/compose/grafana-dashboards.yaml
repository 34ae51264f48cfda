apiVersion: 1
providers:
  - name: Ingot
    type: file
    options:
      path: /etc/grafana/dashboards

apiVersion: 1

providers:
  - name: streamscope
    type: file
    options:
      path: /etc/grafana/dashboards

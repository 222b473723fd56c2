apiVersion: 1
providers:
  - name: Dreamweir
    type: file
    options: {path: /etc/dashboards}

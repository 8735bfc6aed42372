# A Prometheus for the demo that `./dev run` starts. The README has the commands.
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [../packaging/helm/accelstat/files/rules.yaml]
scrape_configs:
  - job_name: accelstat
    static_configs: [{targets: ["127.0.0.1:10098"]}]

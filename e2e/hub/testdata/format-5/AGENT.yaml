available_workers: [echo]
workers:
  echo: {command: [cat]}
  vault: {command: [echo, a secret], locality: local}
checks: {pass: "echo checked"}
security_policy:
  isolation: "off"
  audit_log: {retention_days: 36500}
  data_classification:
    - {type: personal_info, allowed_workers: [vault]}
    - {type: public, allowed_workers: [echo]}

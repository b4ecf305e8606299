id: "2026-0002"
prompt: "アホウドリの翼"
created_at: "2026-12-31T03:23:07Z"
status: "scheduled"
options:
  language: "en"

id: "2026-0002"
prompt: "アホウドリの翼"
created_at: "2026-12-25T16:02:31Z"
status: "scheduled"
options: {}

ollama: {api_base: "http://127.0.0.1:41719/api/chat", model: "gemma:scripted", }
language: en
search: {backend: searxng, url: "http://127.0.0.1:34553", allow_private_hosts: true, min_sources: 1}

type: rate-limit
config:
  requests_per_second: 0.5
  burst: 2
  key_from: "header:x-api-key"

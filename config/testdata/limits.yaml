defaults:
  trusted_proxies: 1
limiters:
  login: {rate: 5/min, key: ip, block_for: 15m}
  partner: {rate: 500/min, key: "header:x-api-key", shadow: true}
  api:
    rate: 10/s burst 20, 1000/h
    key: user
    plans: {pro: 100/s burst 200}

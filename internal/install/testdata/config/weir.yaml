limiters:
  login: {rate: 5/min, key: ip, trusted_proxies: 0}

version: 1
tenants:
  acme:
    budgets:
      - requests: 100000
        per: day
    pii_patterns:
      BADGE: B-[0-9]{6}
    servers:
      locked:
        command: shop-server
        env:
          SHOP_TOKEN: ${SHOP_TOKEN}
        lockfile: ${LOCKFILE}
      main:
        command: shop-server
        env:
          SHOP_TOKEN: ${SHOP_TOKEN}
    policies:
      support:
        allow:
          - main/*
          - locked/*
        deny:
          - locked/write
        rate_limits:
          - calls: 100
            seconds: 60
        approval:
          hold_seconds: 0
          use_within_seconds: 3600
          owner_may_approve: false
    agents:
      granted:
        policy: support
        credentials:
          main:
            env:
              SHOP_TOKEN: ${OWN_TOKEN}
      helpdesk:
        policy: support
        owner: olga
      retired:
        policy: support

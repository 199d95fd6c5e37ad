# One organisation's daemon. Each role is a project of its own, and so has its own volume.
name: hushmath-${HUSHMATH_ROLE:?set it to server, dealer, proxy or player}

services:
  daemon:
    image: hushmath:0.2.0
    # Never a stranger's image of the same name.
    pull_policy: never
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        FEATURES: ${HUSHMATH_FEATURES:-}
    command: >-
      hushmath-${HUSHMATH_ROLE} --home home --listen 0.0.0.0:7400 --monitor 0.0.0.0:7401
      --log-format json ${HUSHMATH_OPTIONS:-}
    ports:
      - "${HUSHMATH_PORT:-7400}:7400"
      - "127.0.0.1:${HUSHMATH_MONITOR_PORT:-7401}:7401"
    volumes:
      - state:/var/lib/hushmath
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:7401/healthz"]
      interval: 15s
      timeout: 5s
      start_period: 5m
    restart: unless-stopped
    stop_grace_period: 30s
    logging:
      driver: local

    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Memory holds keys: no core dumps, and no swap, which is what equal limits mean.
    ulimits:
      core: 0
    mem_limit: ${HUSHMATH_MEMORY:-4g}
    memswap_limit: ${HUSHMATH_MEMORY:-4g}

volumes:
  state:

name: loregate

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    # No TLS, on a network that only the replicas and the database are on.
    LOREGATE_DATABASE_URL: postgres://loregate:${POSTGRES_PASSWORD:?see README.md}@postgres/loregate?sslmode=disable
    LOREGATE_LOG_FORMAT: json
  volumes:
    # One home, so both have the same keys, policies and files.
    - home:/var/lib/loregate
    - ./loregate.toml:/var/lib/loregate/loregate.toml:ro
  networks: [front, database]
  depends_on:
    postgres: { condition: service_healthy }
  healthcheck:
    # The image has no curl.
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/8767 && printf 'GET /readyz HTTP/1.0\r\nHost:localhost\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
    interval: 5s
    timeout: 3s
    start_period: 60s
  # `unready_seconds`, `drain_seconds`, and 15 s for children and tasks.
  stop_grace_period: 60s
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  loregate-1: *replica
  loregate-2: *replica

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: loregate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see README.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, since the image's set-up server answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, loregate]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  caddy:
    image: docker.io/library/caddy:2
    environment:
      DOMAIN: ${DOMAIN:-localhost}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    networks: [front]
    restart: unless-stopped
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]

networks:
  front:
    ipam:
      config:
        # Fixed, because `trusted_proxies` in loregate.toml names it.
        - subnet: 172.30.87.0/24
  database:
    internal: true

volumes:
  home:
  postgres:
  caddy:

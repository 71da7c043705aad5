# The quickstart study through CARLA's protocol with no GPU. Its results are not CARLA's.
#
#   docker compose -f compose.embedded.yaml up
name: steerlab-embedded

services:
  simulator:
    extends: {file: docker/harness.yaml, service: image}
    # Every address of the container, of which the host publishes only its own loopback.
    command: steerlab serve --host 0.0.0.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:2000-2001:2000-2001
    healthcheck:
      # Port 2000 (07D0) is listening (0A).
      test: [CMD, grep, -qE, ":07D0 0+:0000 0A", /proc/net/tcp]
      interval: 2s
      start_period: 2m

  harness:
    extends: {file: docker/harness.yaml, service: harness}
    command: steerlab study quickstart --out studies/quickstart-served
    environment:
      CARLA_SERVER: simulator:2000
    depends_on:
      simulator: {condition: service_healthy}

# CARLA 0.9.16 on an NVIDIA GPU, and the quickstart study against it:
#
#   docker compose up
#   ADDITIONAL_MAPS=true docker compose up --build    # with Town06, a 15 GB download
#   docker compose -f compose.embedded.yaml up        # the same with no GPU
name: steerlab

services:
  carla:
    build:
      context: docker
      dockerfile: carla.Dockerfile
      args:
        ADDITIONAL_MAPS: ${ADDITIONAL_MAPS:-false}
    # Lower quality levels crash on a change of town. Without texture streaming, images repeat.
    command: >-
      bash CarlaUE4.sh -RenderOffScreen -nosound -quality-level=Epic -notexturestreaming
      -carla-rpc-port=2000
    user: carla
    init: true
    restart: unless-stopped
    # Only this runtime mounts the Vulkan driver. A device reservation alone does not.
    runtime: nvidia
    environment:
      NVIDIA_DRIVER_CAPABILITIES: all
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
    # The protocol has no authentication, so it is never published beyond this machine.
    ports:
      - 127.0.0.1:2000-2001:2000-2001
    healthcheck:
      # Port 2000 (07D0) is listening (0A). To connect and hang up can abort CARLA.
      test: [CMD, grep, -qE, ":07D0 0+:0000 0A", /proc/net/tcp]
      interval: 5s
      timeout: 5s
      retries: 6
      start_period: 5m

  harness:
    extends: {file: docker/harness.yaml, service: harness}
    command: steerlab study quickstart --out studies/quickstart-carla
    environment:
      CARLA_SERVER: carla:2000
    depends_on:
      carla: {condition: service_healthy}

# What the compose files at the root share.
services:
  image:
    build:
      context: ..
      dockerfile: docker/harness.Dockerfile
    init: true

  harness:
    extends: image
    volumes:
      - ..:/work
    # Time to remove the car and restore the server's settings.
    stop_grace_period: 1m

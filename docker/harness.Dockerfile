# CARLA's client is built for x86-64 only.
FROM --platform=linux/amd64 python:3.11-slim-bookworm

# OpenGL on the CPU for the embedded simulator, and the libraries that OpenCV links to.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libglib2.0-0 \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /opt/steerlab/
RUN pip install --no-cache-dir -r /opt/steerlab/requirements.txt
COPY . /opt/steerlab
RUN pip install --no-cache-dir --no-deps /opt/steerlab

# Commands run as the owner of /work: this one, or the user whose folder is mounted there.
RUN install -d -o nobody -g nogroup /work
WORKDIR /work
ENV PYTHONUNBUFFERED=1 ORT_DISABLE_TELEMETRY=1
ENTRYPOINT ["sh", "/opt/steerlab/docker/entrypoint.sh"]
CMD ["steerlab", "study", "quickstart"]

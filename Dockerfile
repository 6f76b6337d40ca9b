FROM python:3.13-slim

COPY LICENSE README.md pyproject.toml requirements.lock /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[postgres]" \
    && rm -r /source \
    && useradd --uid 10001 --create-home aforesaid \
    && install -d -o aforesaid /data

USER 10001
# The model is fetched into the volume on the first start.
ENV AFORESAID_HOME=/data HF_HOME=/data/models
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/ready')"]

ENTRYPOINT ["aforesaid"]
CMD ["serve", "--host", "0.0.0.0"]

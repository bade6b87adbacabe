name: host
effect: read
runtime: worker

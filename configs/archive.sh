#!/usr/bin/env bash
# Compresses some text: archive.sh BLOCK_SIZE GZIP_LEVEL
set -euo pipefail
echo "bytes=$(seq 200000 | dd bs="$1" 2>/dev/null | gzip "-$2" | wc -c | tr -d ' ')"

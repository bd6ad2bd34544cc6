# Makes a shell script fast. `seconds` is built in: the command's own run time.
#   bocli run -c configs/runtime.yaml
space:
  block: {type: int, low: 64, high: 4194304, log: true, default: 512, unit: bytes}
  level: {type: int, low: 1, high: 9, default: 6}

objective:
  minimize: seconds
  record: bytes
  command: bash archive.sh {block} {level}
  repeats: 2   # Timings are noisy.

budget:
  trials: 15

space:
  x: {low: 0, high: 1, default: 0.5}
  n: {type: int, low: 1, high: 9}
objective:
  minimize: y
  command: case $BOCLI_TRIAL in 2) exit 1;; 4) kill -INT $PPID; sleep 9;; esac; echo y={n}ms
  repeats: 2
search: {method: random}
seed: 1

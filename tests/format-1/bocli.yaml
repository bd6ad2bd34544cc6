space:
  x: {low: 0, high: 1, default: 0.5}
  n: {type: int, low: 1, high: 9}
objective:
  minimize: y
  command: case $BOCLI_TRIAL in 2) exit 1;; 3) sleep 9;; 4) kill -INT $PPID; sleep 9;; esac; for s in 1 2 3 4 5; do echo s=$s y={n}; sleep 0.1; done
  timeout: 2
  repeats: 2
search: {method: spsa}
seed: 1

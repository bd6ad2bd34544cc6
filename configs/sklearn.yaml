# Tunes a support vector regressor on scikit-learn's diabetes data. Needs `pip install scikit-learn`.
#   bocli run -c configs/sklearn.yaml
# The defaults are scikit-learn's own, so `bocli status` shows what the tuning gained.
space:
  kernel:  {choices: [rbf, poly, sigmoid], default: rbf}
  C:       {low: 0.01, high: 1000, log: true, default: 1}
  gamma:   {low: 1e-4, high: 1, log: true, default: 0.1}   # What 'scale' comes to for 10 standardised features.
  epsilon: {low: 0.01, high: 100, log: true, default: 0.1}
  degree:  {type: int, low: 1, high: 4, default: 3, when: {kernel: [poly]}}

objective:
  maximize: r2
  command: python3 train_svr.py {args}
  timeout: 2m

budget:
  trials: 25
seed: 0

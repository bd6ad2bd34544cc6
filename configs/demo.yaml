# A demo that needs nothing but bocli: a made-up training run, whose loss is 0.1 at best.
#   bocli run -c configs/demo.yaml
space:
  lr:        {low: 1e-5, high: 1, log: true, default: 1e-4}
  layers:    {type: int, low: 1, high: 12, default: 2}
  optimizer: {choices: [adam, sgd], default: adam}
  momentum:  {low: 0, high: 0.99, when: {optimizer: [sgd]}}

objective:
  minimize: loss
  command: python3 demo.py {args}

budget:
  trials: 25
seed: 0

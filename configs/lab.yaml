# A reaction that is run by hand, so there is no command.
#   bocli suggest -c configs/lab.yaml
#   bocli register 1 --value 41.5 -c configs/lab.yaml
space:
  temp:     {low: 20, high: 120, step: 5, unit: °C, label: Bath temperature}
  time:     {low: 0.5, high: 24, log: true, step: 0.5, unit: h}
  catalyst: {low: 0.1, high: 5, step: 0.1, unit: mol%}
  solvent:  {choices: [water, ethanol, toluene, DMF]}

constraints:
  - solvent != "water" or temp <= 95
  - solvent != "ethanol" or temp <= 75

objective:
  maximize: yield

budget:
  trials: 30

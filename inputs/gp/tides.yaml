# A made-up tide gauge with a gap: a drift, and a cycle that changes slowly. Forecasts two days.
problem: gp
data: {file: tides.csv, inputs: [day], target: level, target_scaling: standardize}
mean: linear
kernel:
  product:
    - {name: envelope, type: squared_exponential, length_scale: 5}
    - {name: tide, type: periodic}
predict: {grid: {from: 0, to: 12, count: 577}, samples: 3}

# Made-up soil samples: a map of ln(lead), scored on rows that were held out.
problem: gp
data:
  file: soil.csv
  rows: {to: 150}
  inputs: [east, north]
  target: lead
  target_transform: log
mean: constant
kernel: {type: matern52, ard: true}
train: {restarts: 2}
test: {file: soil.csv, rows: {from: 151}}
predict: {grid: [{count: 91}, {count: 61}]}
